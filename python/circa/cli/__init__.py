"""The `circa` command. docs/cli.md describes it."""

import gc
import io
import os
import signal
import sys
import warnings
from collections.abc import Sequence

from circa import Error
from circa.cli.arguments import parse
from circa.cli.commands import check, connected, load, query
from circa.cli.output import say


class _SparedImports:
    """pyarrow imports these if it finds them, which takes longer than reading most files.

    A None in sys.modules would not do: pyarrow's compiled code takes that for the module.
    """

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> None:
        if name in ("numpy", "pandas"):
            raise ModuleNotFoundError(f"the command line does without {name}", name=name)


def main(argv: Sequence[str] | None = None) -> int:
    sys.stderr = sys.stderr or io.StringIO()  # if it is closed, `print` would take standard output
    if sys.stdout is None:
        say("error", "standard output is closed")
        return 1
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    warnings.showwarning = lambda message, *_, **__: say("warning", message)
    try:
        arguments = parse(argv)
        if arguments.command == "demo":
            from circa.cli.demo import demo

            demo(arguments)
        elif arguments.command == "shell":
            from circa.cli.shell import shell

            shell(arguments)
        elif arguments.command == "sweep":
            from circa.cli.sweep import sweep

            sweep(arguments)
        elif arguments.command == "reproduce":
            from circa.cli.reproduce import reproduce

            reproduce(arguments)
        else:
            if argv is None:  # the process is the command's own
                sys.meta_path.insert(0, _SparedImports())
            {"query": query, "load": load, "check": check}[arguments.command](arguments)
        sys.stdout.flush()
        if argv is None and connected and "duckdb" not in sys.modules:  # which may have files
            os._exit(0)  # the system unmaps a large table sooner than the database would
        if argv is None:
            gc.freeze()  # spares the search for garbage at exit
    except BrokenPipeError:  # the reader has seen enough
        os._exit(128 + signal.SIGPIPE)
    except KeyboardInterrupt:  # without waiting for a query on another thread
        os._exit(128 + signal.SIGINT)
    except (Error, OSError) as error:
        say("error", error)
        return 1
    except MemoryError:
        say("error", "out of memory. Put large tables in a folder with `circa load`")
        return 1
    finally:
        connected.clear()
    return 0
