import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [
    page
    for page in (*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/**/*.md")))
    if BLOCK.search(page.read_text(encoding="utf-8"))
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_python_blocks_of_a_page_run_as_one_program(page, python, tmp_path):
    python("-c", "\n".join(BLOCK.findall(page.read_text(encoding="utf-8"))), cwd=tmp_path)


def test_sales_example(python):
    output = python(ROOT / "examples" / "sales.py")
    assert "price_lo" in output
    assert "yes after" in output
