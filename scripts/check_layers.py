"""Checks from the #include lines that each folder of src/ uses only the layers beneath it."""

import posixpath
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Lowest first. A folder may use those on earlier lines, but none on its own line.
LAYERS = [
    ["base"],
    ["model"],
    ["sql", "state", "store"],
    ["format", "transform", "driver"],
    ["engine"],
    ["mysql", "postgres", "oracle", "oceanbase", "kafka", "file", "plugin"],
    ["job"],
    ["web"],
    ["cli", "library"],
]
LEVEL = {folder: level for level, folders in enumerate(LAYERS) for folder in folders}
INCLUDE = re.compile(r'\s*#\s*include\s*"([^"]+)"')


def may_use(user: str, used: str) -> bool:
    if user == used or (user in ("oceanbase", "kafka") and used == "mysql"):
        return True
    # The engine and the outside systems meet only in the driver tables.
    if used == "engine" and LEVEL[user] == LEVEL["mysql"]:
        return False
    return LEVEL[used] < LEVEL[user]


def problems(src: Path) -> Iterator[str]:
    for path in sorted(src.rglob("*")):
        if path.suffix not in (".c", ".h", ".cpp", ".inc"):
            continue
        name = path.relative_to(src)
        user = name.parts[0]
        if user not in LEVEL:
            yield f"{name}: {user} is not in the layer table"
            continue
        for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
            if not (include := INCLUDE.match(line)):
                continue
            used = posixpath.normpath(include[1]).split("/")[0]
            if used not in LEVEL:
                yield f"{name}:{number}: write {include[1]} as a path from src/"
            elif not may_use(user, used):
                yield f"{name}:{number}: {user} may not use {used}"


def main() -> int:
    found = list(problems(Path(__file__).resolve().parents[1] / "src"))
    for problem in found:
        print(f"src/{problem}", file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
