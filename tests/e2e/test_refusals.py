"""Set-ups in which the target would drift in silence are refused or named. Model-written."""

import pytest

from harness import FAILED, NO, UNTIL_CAUGHT_UP, USAGE
from samples import APP

PARENT = "CREATE DATABASE app; USE app; CREATE TABLE parent (id INT PRIMARY KEY);"
PLAIN = PARENT + "CREATE TABLE child (id INT PRIMARY KEY, parent INT);"
CASCADING = PLAIN + (
    "ALTER TABLE child ADD FOREIGN KEY (parent) REFERENCES parent (id) ON DELETE CASCADE;"
)
ONE_COLUMN = "CREATE DATABASE app; CREATE TABLE app.t (id INT PRIMARY KEY, c {});"


@pytest.mark.parametrize("copies_first", [False, True], ids=["migrate", "copy and sync"])
@pytest.mark.parametrize(
    ("ours", "theirs", "options", "said"),
    [
        (CASCADING, "", ("--tables", "child"), "not selected"),
        (CASCADING, PLAIN, (), "lacks the foreign key"),
        (PLAIN, CASCADING, (), "only the target has a foreign key"),
    ],
    ids=["parent left out", "only on the source", "only on the target"],
)
def test_cascades_that_would_differ(
    dbweir, source, target, ours, theirs, options, said, copies_first
):
    source.script(ours)
    target.script(theirs)
    job = (source.url("app"), target.url(), *options)
    if copies_first:
        dbweir("copy", *job)
    run = dbweir("sync" if copies_first else "migrate", *job, *UNTIL_CAUGHT_UP, status=NO)
    assert said in run.error
