"""Runs clang-tidy on the C++ files that changed. Usage: tidy.py BUILD_FOLDER [--all | FILE...]"""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def _git(*arguments: str) -> list[str] | None:
    done = subprocess.run(["git", *arguments], cwd=ROOT, capture_output=True, text=True)
    return done.stdout.splitlines() if done.returncode == 0 else None


def changed_files() -> set[Path] | None:
    """Those that differ from the upstream branch or, if none does, that the last commit touched.

    None if there is no history to compare with.
    """
    untracked = _git("ls-files", "--others", "--exclude-standard") or []
    changed = _git("diff", "--name-only", "--merge-base", "@{upstream}")
    changed = changed or _git("diff", "--name-only", "HEAD~")
    return None if changed is None else {ROOT / name for name in changed + untracked}


def sources_for(changed: set[Path], compiled: list[Path]) -> set[Path]:
    """The changed sources, and for each changed header one source that includes it."""
    chosen = changed.intersection(compiled)
    for header in sorted(path for path in changed if path.suffix == ".h"):
        name = header.relative_to(ROOT).as_posix().removeprefix("include/")
        users = [path for path in compiled if f'"{name}"' in path.read_text(encoding="utf-8")]
        if users and chosen.isdisjoint(users):
            chosen.add(min(users, key=lambda user: user.stem != header.stem))
    return chosen


def _is_clean(build: Path, source: Path) -> bool:
    command = [
        str(Path(sys.executable).with_name("clang-tidy")),
        f"-p={build}",
        "--quiet",
        # Otherwise each kernel is parsed and checked once for every instruction set.
        "--extra-arg=-DHWY_COMPILE_ONLY_STATIC",
        "--extra-arg=-Wno-unknown-warning-option",
        str(source),
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        print(done.stdout or done.stderr, flush=True)
    return done.returncode == 0


def main(build: Path, arguments: list[str]) -> int:
    commands = json.loads((build / "compile_commands.json").read_text(encoding="utf-8"))
    files = {Path(command["file"]).resolve() for command in commands}
    compiled = sorted(
        path for path in files if ROOT / ".venv" not in path.parents and path.exists()
    )
    changed = {Path(name).resolve() for name in arguments} or changed_files()
    sources = (
        compiled if changed is None or "--all" in arguments else sources_for(changed, compiled)
    )
    print(f"clang-tidy: {len(sources)} of {len(compiled)} files", flush=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda source: _is_clean(build, source), sorted(sources)))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))
