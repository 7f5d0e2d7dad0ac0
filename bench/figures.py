"""The figures of a run that have a goal to reach, and the file that keeps them."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path


@dataclass(frozen=True)
class Figure:
    """More is better. `low` and `high` are those of single runs."""

    part: str
    title: str
    value: float
    low: float
    high: float
    goal: float
    runs: int


def load(path: Path) -> list[Figure]:
    return [Figure(**figure) for figure in json.loads(path.read_text())]


def save(path: Path, part: str, figures: list[Figure]) -> None:
    """Replaces what the file has of this part, so that parts can be run at different times."""
    earlier = load(path) if path.exists() else []
    at = next((at for at, old in enumerate(earlier) if old.part == part), len(earlier))
    merged = [*earlier[:at], *figures, *(old for old in earlier[at:] if old.part != part)]
    path.write_text("[\n" + ",\n".join(json.dumps(asdict(one)) for one in merged) + "\n]\n")
