"""Binlog files from other projects, MySQL 5.0 to 9.6. They are not ours to put in this tree."""

import csv
import os
from collections import Counter
from pathlib import Path

import pytest

from testbed import ROOT

FOLDER = Path(os.environ.get("DBWEIR_SHARED") or ROOT.parent / "shared") / "data/binlogs"


def entries():
    if not (FOLDER / "index.tsv").exists():
        return [pytest.param(None, marks=pytest.mark.skip(reason=f"{FOLDER} is not there"))]
    index = csv.DictReader((FOLDER / "index.tsv").read_text().splitlines(), delimiter="\t")
    return [pytest.param(entry, id=entry["file"]) for entry in index]


@pytest.mark.parametrize("entry", entries())
def test_row_counts_match_the_index(dbweir, entry):
    expected = Counter({op: int(entry[f"{op}_rows"]) for op in ("insert", "update", "delete")})
    assert Counter(row["op"] for row in dbweir("tail", FOLDER / entry["file"]).rows) == expected


@pytest.mark.parametrize("entry", entries())
def test_events_match_the_index(dbweir, entry):
    events = dbweir("events", FOLDER / entry["file"]).lines
    outer = [event for event in events if "in_payload" not in event]
    assert sum(event["size"] for event in outer) + 4 == int(entry["bytes"])
    assert len(outer) == int(entry["events"])
    assert {event["code"] for event in outer} == set(map(int, entry["event_types"].split(",")))
    rows = Counter(tuple(row)[:2] for event in events for row in event.get("rows", []))
    shapes = {"insert": ("after",), "update": ("before", "after"), "delete": ("before",)}
    assert rows == Counter({shape: int(entry[f"{op}_rows"]) for op, shape in shapes.items()})
