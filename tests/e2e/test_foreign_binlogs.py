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
