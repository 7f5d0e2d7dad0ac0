"""The example plug-ins, and plug-ins that misbehave."""

from urllib.parse import quote

import pytest

from connectors import (
    LEDGER,
    PROBE,
    build_plugin,
    json_lines,
    ledger_load,
    one_kind,
    sqlite_is_same,
    sqlite_rows,
    write_ledger,
)
from harness import FAILED, NO, UNTIL_CAUGHT_UP, USAGE

INT, DECIMAL, DATE, TIME, DATETIME, TIMESTAMP, TEXT, JSON, BINARY = 0, *range(3, 11)


@pytest.fixture(scope="module")
def probe(tmp_path_factory):
    return build_plugin(tmp_path_factory.mktemp("probe"), PROBE)


@one_kind
def test_the_sqlite_sink_gets_each_change_once(dbweir, tmp_path, source):
    source.script(LEDGER)
    copy = tmp_path / "copy.db"
    job = (
        "migrate",
        source.url("app"),
        f"plugin:{build_plugin(tmp_path, 'sqlite_sink')}?file={copy}",
    )

    def count():
        return len(sqlite_rows(copy, "app.journal") or [])

    with ledger_load(source):
        for _ in range(4):
            goal = count() + 20
            dbweir.start(*job).until(lambda goal=goal: count() >= goal, "more rows").kill()
    source.query("UPDATE app.journal SET note = NULL LIMIT 3")
    dbweir(*job, *UNTIL_CAUGHT_UP)
    assert sqlite_is_same(copy, source)
    source.query("TRUNCATE app.journal")
    assert "sqlite_sink.so: do this by hand" in dbweir(*job, status=FAILED).error


@one_kind
def test_a_sink_may_leave_its_progress_to_dbweir(dbweir, tmp_path, source, probe):
    source.script(LEDGER)
    seen = tmp_path / "seen"
    options = ("--tables", "journal", "--plugin-secret", "word=hunter2", *UNTIL_CAUGHT_UP)
    for serial in range(3):
        write_ledger(source, [serial])
        run = dbweir("migrate", source.url("app"), f"plugin:{probe}?file={seen}", *options)
    assert seen.read_text().splitlines() == [f"journal {serial} hunter2" for serial in range(3)]
    kept = [path.read_bytes() for path in dbweir.state.rglob("*") if path.is_file()]
    assert b"hunter2" not in b"".join([*kept, run.err.encode()])


@one_kind
def test_the_lines_source_feeds_any_target(dbweir, tmp_path, target):
    (log := tmp_path / "app.log").write_text("one\ntwo é\nunfinis")
    lines = f"plugin:{build_plugin(tmp_path, 'lines_source')}?file={log}"
    target.script(
        "CREATE DATABASE logs;"
        "CREATE TABLE logs.`lines` (start BIGINT UNSIGNED PRIMARY KEY, line LONGTEXT)"
    )
    targets = [target.url(), f"file:{tmp_path}/out", f"store:{tmp_path}/store"]
    for address in targets:
        dbweir("sync", lines, address)
    following = dbweir.start("tail", lines, "--from", "4", "--follow")
    with log.open("a") as file:
        file.write("hed\n")
    following.until(lambda: len(following.rows) == 2, "the third line").stop()
    for address in targets:
        dbweir("sync", lines, address)

    def rows(changes):
        return [tuple(change["after"].values()) for change in changes]

    expected = [(0, "one"), (4, "two é"), (11, "unfinished")]
    assert list(target.query("SELECT * FROM logs.`lines` ORDER BY start")) == expected
    assert rows(json_lines(tmp_path / "out")) == expected
    assert rows(dbweir("tail", targets[2], *UNTIL_CAUGHT_UP).rows) == expected
    assert rows(following.rows) == expected[1:]
    assert rows(dbweir("tail", lines, "--until", "11").rows) == expected[:2]


@one_kind
def test_the_redact_transform_acts_alike_in_copy_stream_and_verify(
    dbweir, tmp_path, source, target
):
    source.script(LEDGER)
    plugin = f"account:{build_plugin(tmp_path, 'redact_transform')}?column=card"
    ends = (source.url("app"), target.url())
    dbweir("copy", *ends, "--transform-plugin", plugin)
    source.query("UPDATE app.account SET card = 'é 987654' WHERE id = 2")
    dbweir("sync", *ends, "--transform-plugin", plugin, *UNTIL_CAUGHT_UP)
    cards = [card for (card,) in target.query("SELECT card FROM app.account ORDER BY id")]
    assert cards == ["**** **** **** 1234", "é **7654", 'é"5,']
    dbweir("verify", *ends, "--transform-plugin", plugin)
    dbweir("verify", *ends, status=(NO, FAILED))


VALUES = [
    (DECIMAL, "-0012.5", "-12.50"),
    (DECIMAL, "1.234", None),
    (DECIMAL, "12345", None),
    (DATE, "2026-01-31", "2026-01-31"),
    (DATE, "2026-01-31 08:00:00", None),
    (TIME, "-838:59:59.5", "-838:59:59.50"),
    (DATETIME, "2026-01-31 08:00:00.125", None),
    (TIMESTAMP, "2026-01-31T09:00:00+01:00", "2026-01-31T08:00:00.00Z"),
    (TIMESTAMP, "2026-01-31T09:00:00.125Z", None),
    (TEXT, b"\xff", None),
    (JSON, '{"a": 1}', '{"a": 1}'),
    (JSON, "{", None),
    (BINARY, b"\xff", "/w=="),
    (INT, "1", None),
]


@pytest.mark.parametrize(("kind_of_column", "given", "expected"), VALUES)
def test_a_value_fits_exactly_or_is_refused(dbweir, probe, kind_of_column, given, expected):
    address = f"plugin:{probe}?rows=1&type={kind_of_column}&value={quote(given)}"
    run = dbweir("tail", address, status=0 if expected else FAILED)
    assert [row["after"]["value"] for row in run.rows] == ([expected] if expected else [])
    assert expected or "app.probe.value" in run.error


def test_a_transaction_may_be_larger_than_a_batch(dbweir, tmp_path, probe):
    dbweir("sync", f"plugin:{probe}?rows=20000&type={TEXT}&value=x", f"file:{tmp_path}/out")
    assert [line["after"]["id"] for line in json_lines(tmp_path / "out")] == list(range(1, 20001))


def test_what_is_no_fitting_plug_in_is_refused(dbweir, tmp_path, probe):
    (tmp_path / "empty.c").write_text("int other;")
    cases = {
        tmp_path / "missing.so": "cannot be loaded",
        build_plugin(tmp_path, tmp_path / "empty.c"): "no plug-in",
        build_plugin(tmp_path, PROBE, "-DVERSION=99"): "version 99",
        build_plugin(tmp_path, "redact_transform"): "offers no source",
        build_plugin(tmp_path, "lines_source"): "needs ?file=PATH",
    }
    for path, said in cases.items():
        error = dbweir("tail", f"plugin:{path}", status=USAGE).error
        assert said in error and path.name in error
    assert "only changes" in dbweir("copy", f"plugin:{probe}", "file:out", status=USAGE).error
