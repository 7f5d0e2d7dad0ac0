"""The real Flink, as a local cluster that runs one script of SQL."""

from collections import Counter
from pathlib import Path

from .java import Java

JAVA = Java("flink")
_PROGRAM = Path(__file__).parent / "java/RunFlink.java"

Row = tuple[bytes | None, ...]


def run_flink(script: str) -> list[Counter[Row]]:
    """The final rows of each SELECT, each field as its bytes or as Java prints it."""
    results: list[Counter[Row]] = []
    for line in JAVA.run(_PROGRAM, stdin=script.encode()).splitlines():
        kind, *fields = line.split(",")
        if kind == "query":
            results.append(Counter())
            continue
        row = tuple(None if field == "-" else bytes.fromhex(field) for field in fields)
        results[-1][row] += 1 if kind.startswith("+") else -1
    # A row that was taken back more often than it was given stays, with a negative count.
    return [Counter({row: count for row, count in rows.items() if count}) for rows in results]
