"""Checks that includes run one way, and that third-party headers stay where they belong."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A layer may include itself and those after it.
LAYERS = (
    "python",
    "extension",
    "bench",
    "capi",
    "sweep",
    "runtime",
    "planner",
    "expression",
    "sim",
    "synopses",
    "storage",
    "stats",
    "kernels",
    "base",
    "include/circa",
)
_INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)')
# The standard library's C++ headers have neither a folder nor an extension.
_STANDARD = re.compile(r"[a-z_]+|stdint\.h|stddef\.h")


def _fault(layer: str, header: str, quoted: bool) -> str | None:
    folder = header.partition("/")[0]
    target = "include/circa" if folder == "circa" else folder
    if ".." in header.split("/"):
        return "name it from the project's root"
    if target in LAYERS:
        above = LAYERS.index(target) < LAYERS.index(layer)
        return f"{target} lies above {layer}" if above else None
    if folder == "hwy":
        return None if layer == "kernels" else "Highway belongs in kernels"
    if layer == "include/circa" and not _STANDARD.fullmatch(header):
        return "a public header may need only the standard library"
    if quoted and folder in (header, "tests", "examples"):
        return "it is in no layer"
    return None


def faults(root: Path) -> Iterator[str]:
    for layer in LAYERS:
        sources = (path for path in (root / layer).rglob("*") if path.suffix in (".h", ".cc"))
        for path in sorted(sources):
            for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
                include = _INCLUDE.match(line)
                if include and (fault := _fault(layer, include[2], include[1] == '"')):
                    yield f"{path.relative_to(root)}:{number}: includes {include[2]}: {fault}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(__file__).resolve().parent.parent)) or None)
