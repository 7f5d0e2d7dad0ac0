"""The scripts of scenarios/, each through `tail` and through `migrate`."""

import re
from collections import Counter
from pathlib import Path

import pytest

from harness import CAUGHT_UP, only_if
from judge import assert_replays, replay, wait_same
from testbed import ident

SCRIPTS = sorted((Path(__file__).parent / "scenarios").glob("*.sql"))
# These log rows that a reader does not deliver: rolled back, or in a tool's scratch tables.
LOG_HOLDS_MORE = {"xa_transactions", "ghost_swap"}


def header(script, field):
    return re.search(rf"^-- {field}: (.*)$", script.read_text(), re.MULTILINE)[1]


def names(servers, kind):
    return "MariaDB" in servers if kind.is_mariadb else f" {kind.name}." in f" {servers}"


@pytest.fixture(params=SCRIPTS, ids=lambda script: script.stem)
def script(request, kind):
    servers = f"{header(request.param, 'checked-on')}, {header(request.param, 'also-runs-on')}"
    only_if(names(servers, kind), "the scenario is not for this server")
    return request.param


@pytest.fixture(params=["FULL", "MINIMAL"])
def origin(request, kind, script, source, new_server, set_global):
    """The source, set up as the script needs, with either amount of row metadata."""
    if "lower_case_table_names=1" in header(script, "needs"):
        source = new_server(kind, init_options=["--lower-case-table-names=1"])
    if kind.name == "5.7":
        only_if(request.param == "MINIMAL", "MySQL 5.7 has no row metadata")
    else:
        set_global(source, "binlog_row_metadata", request.param)
    return source


def test_replaying_tail_gives_what_select_returns(dbweir, kind, script, origin):
    start = origin.position()
    origin.script(script)
    tail = dbweir.tail(origin.url(), start)
    assert_replays(tail.lines, origin, script.stem)

    tables = replay(tail.lines, script.stem)
    for table, count in re.findall(r"`(.+?)`=(\d+)", header(script, "final-rows")):
        assert len(tables[table]) == int(count), table
    if names(header(script, "checked-on"), kind) and script.stem not in LOG_HOLDS_MORE:
        logged = re.findall(r"(\w+)=(\d+)", header(script, "logged-rows"))
        expected = Counter({op: int(count) for op, count in logged})
        assert Counter(row["op"] for row in tail.rows) == expected


def test_migrate_leaves_an_equal_target(dbweir, script, origin, target):
    origin.query(f"CREATE DATABASE {ident(script.stem)}")
    job = dbweir.start("migrate", origin.url(script.stem), target.url()).says(CAUGHT_UP)
    origin.script(script)
    wait_same(job, origin, target, script.stem)
    job.stop()
