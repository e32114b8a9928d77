import sys

from circa.cli import main

sys.exit(main())
