"""file:DIR as a target, and the format csv."""

import csv
import io
import itertools
import json
import random
import re
from pathlib import Path

import pytest

import churn
from connectors import (
    LEDGER,
    files_in,
    journal_lines,
    json_lines,
    ledger_load,
    one_kind,
    unpacked,
    write_ledger,
)
from harness import CAUGHT_UP, FAILED, FOLLOWING, NO, SEED, TRY_AGAIN, UNTIL_CAUGHT_UP, USAGE
from judge import assert_replays, assert_same

pytestmark = one_kind
SCENARIOS = Path(__file__).parent / "scenarios"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def ledger(source):
    source.script(LEDGER)
    return source.url("app")


def size_of(folder):
    try:
        return sum(path.stat().st_size for path in files_in(folder))
    except FileNotFoundError:
        return 0


@pytest.mark.parametrize("compression", ["none", "zstd"])
def test_each_change_is_written_once_whenever_the_job_is_killed(
    dbweir, source, ledger, out, compression
):
    job = ("migrate", ledger, f"file:{out}", "--rotate-size", "8k", "--compress", compression)
    chance, sealed = random.Random(SEED), {}
    dbweir(*job, *UNTIL_CAUGHT_UP)
    with ledger_load(source):
        for _ in range(3):
            goal = size_of(out) + chance.randrange(1, 3000)
            dbweir.start(*job).until(lambda goal=goal: size_of(out) >= goal, "more bytes").kill()
            for path in files_in(out):
                if path.suffix == ".open":  # As if it had died in the middle of a write.
                    path.write_bytes(path.read_bytes() + b'{"op":"ins')
                else:
                    sealed.setdefault(path, path.read_bytes())
    write_ledger(source, range(30))
    dbweir(*job, *UNTIL_CAUGHT_UP)
    assert_replays(json_lines(out), source, "app")
    assert {path: path.read_bytes() for path in sealed} == sealed
    ending = {"none": ".json", "zstd": ".zst"}[compression]
    assert {path.suffix for path in files_in(out)} == {ending}


def test_files_hold_whole_transactions_and_may_be_taken_away(dbweir, source, ledger, out):
    job = ("sync", ledger, f"file:{out}", "--rotate-size", "2k", "--markers", *UNTIL_CAUGHT_UP)
    start = source.position()
    write_ledger(source, range(40))
    dbweir(*job, "--from", start)
    first = files_in(out)
    assert len(first) > 10
    for path in first:
        lines = path.read_text().splitlines()
        assert '"begin"' in lines[0] and '"commit"' in lines[-1]
        assert path.stat().st_size < 2048 + 1500
        path.unlink()
    write_ledger(source, [40])
    assert "is gone" not in dbweir(*job).err
    assert files_in(out)[0] > first[-1]
    rows = [line["after"] for line in json_lines(out) if line.get("table") == "journal"]
    assert rows == [{"serial": 40, "note": "x"}]


def test_an_open_file_that_was_removed_is_reported(dbweir, ledger, out):
    job = ("migrate", ledger, f"file:{out}")
    dbweir.start(*job).says(CAUGHT_UP).kill()
    (path,) = files_in(out)
    path.unlink()
    assert (
        f"file {path.name.split('.')[0]} of {out} was still open, and is gone"
        in dbweir(*job, *UNTIL_CAUGHT_UP).err
    )


def test_progress_in_binlog_files_wins_over_a_later_set(dbweir, source, out):
    source.query("CREATE DATABASE app")
    source.rotate()
    source.script("CREATE TABLE app.t (id INT PRIMARY KEY); INSERT INTO app.t VALUES (1)")
    first = source.rotate()
    source.query("INSERT INTO app.t VALUES (2)")
    job = (f"file:{out}", "--name", "logs")
    dbweir("sync", first, *job)
    everything = source.value(
        "SELECT @@gtid_binlog_pos" if source.kind.is_mariadb else "SELECT @@gtid_executed"
    )
    dbweir("sync", first, source.rotate(), *job, "--from", f"gtid:{everything}")
    assert [line["after"]["id"] for line in json_lines(out) if "after" in line] == [1, 2]


def test_an_idle_job_finishes_its_file_in_time(dbweir, ledger, out):
    job = dbweir.start("migrate", ledger, f"file:{out}", "--rotate-every", "1s").says(CAUGHT_UP)
    job.until(lambda: {path.suffix for path in files_in(out)} == {".json"}, "the end").stop()
    assert [line["op"] for line in json_lines(out)].count("insert") == 3


def test_a_stopped_job_knows_the_tables_that_were_added_to_it(dbweir, source, out):
    source.query("CREATE DATABASE app")
    for name in "abc":
        source.script(f"CREATE TABLE {name} (id INT PRIMARY KEY) SELECT 1 id UNION SELECT 2", "app")
    job = ("migrate", source.url("app"), f"file:{out}", "--tables", "a", *UNTIL_CAUGHT_UP)
    dbweir(*job)

    def after(*order):
        for path in files_in(out):
            path.unlink()
        dbweir("job", *order)
        dbweir(*job)
        lines = map(json.loads, b"".join(map(unpacked, files_in(out))).splitlines())
        return [(line["op"], line["table"]) for line in lines if "sql" not in line]

    assert after("add", "app", "b") == [("read", "b")] * 2
    source.query("DELETE FROM app.b WHERE id = 1")
    assert after("add", "app", "c") == [("delete", "b"), ("read", "c"), ("read", "c")]
    assert after("recopy", "app", "b") == [("read", "b")]


def test_each_sql_file_runs_by_itself(dbweir, source, target, ledger, out):
    target.query("CREATE DATABASE app")
    job = ("migrate", ledger, f"file:{out}", "--format", "sql", "--rotate-size", "3k")
    write_ledger(source, range(60), note="it's \\ é\n")
    dbweir(*job, *UNTIL_CAUGHT_UP)
    source.query("ALTER TABLE app.account ADD since TIMESTAMP NULL")
    source.query("UPDATE app.account SET since = '2026-01-31 08:00:00'")
    source.query("DELETE FROM app.journal LIMIT 50")
    dbweir(*job, *UNTIL_CAUGHT_UP)
    assert len(files_in(out)) > 2
    for path in files_in(out):
        target.script(path)
    assert_same(source, target, "app")


def test_sql_files_give_tables_that_were_copied_under_writes(dbweir, source, target, out):
    """An UPDATE cannot stand in for a row that its chunk left out, as an event with the row can."""
    churn.load(source, 2000)
    target.query("CREATE DATABASE app")
    job = ("migrate", source.url("app"), f"file:{out}", "--format", "sql", "--chunk-size", "4KiB")
    with churn.Churn(source, 2000, SEED):
        dbweir(*job, *UNTIL_CAUGHT_UP)
    dbweir(*job, *UNTIL_CAUGHT_UP)
    for path in files_in(out):
        target.script(path)
    assert_same(source, target, "app")


@pytest.mark.parametrize("name", ["debezium", "canal", "maxwell"])
def test_files_hold_what_tail_prints(dbweir, source, ledger, out, name):
    """But for the time at which each line was made, and the number of Canal's batch."""
    start = source.position()
    write_ledger(source, range(5))
    options = ("--format", name, "--compress", "gzip", "--rotate-size", "1", *UNTIL_CAUGHT_UP)
    dbweir("sync", ledger, f"file:{out}", "--from", start, *options)
    printed = dbweir.tail(ledger, start, "--format", name).out_bytes
    assert len(files_in(out)) == 5
    written = b"".join(map(unpacked, files_in(out)))
    assert re.sub(MADE_AT, b"", written) == re.sub(MADE_AT, b"", printed) != b""


MADE_AT = rb'"(ts|ts_ms|ts_us|ts_ns)":\d+|"id":\d+,"isDdl"'
TEXTS = ["", " ", 'a"b', "a,b", "a\nb\r\n", "\\.", "\\N", "NULL", "é𝄞", '"', None]


def test_postgresql_reads_csv_as_it_was_meant(dbweir, source, postgres, out):
    source.script('CREATE DATABASE app; CREATE TABLE app.`../t.1` (id INT PRIMARY KEY, `a,"` TEXT)')
    for row in enumerate(TEXTS):
        source.query("INSERT INTO app.`../t.1` VALUES (%s, %s)", *row)
    for folder, options, settings in (
        (out / "a", [], ""),
        (out / "b", ["delimiter=tab", "null=NULL"], ", DELIMITER E'\\t', NULL 'NULL'"),
    ):
        given = [word for option in options for word in ("--format-option", option)]
        dbweir("copy", source.url("app"), f"file:{folder}", "--format", "csv", *given)
        (path,) = folder.glob("app.%2E%2E%2Ft%2E1/*.csv")
        postgres.query(
            "DROP TABLE IF EXISTS t; CREATE TABLE t (_op text, _db text, _table text,"
            ' _ts timestamptz, _pos text, id int, "a,""" text)'
        )
        command = f"COPY t FROM STDIN (FORMAT csv, HEADER match{settings})"
        with postgres.connect() as connection, connection.cursor().copy(command) as copy:
            copy.write(path.read_bytes())
        assert postgres.query('SELECT id, "a,""" FROM t ORDER BY id') == list(enumerate(TEXTS))


def test_csv_has_the_values_of_json(dbweir, source):
    start = source.position()
    for name in (
        "charset_latin1",
        "enum_set_labels",
        "binary_padding",
        "zero_dates",
        "decimal_scale",
    ):
        source.script(SCENARIOS / f"{name}.sql")
    expected = [
        (op, line["table"], {name: str("" if v is None else v) for name, v in line[image].items()})
        for line in dbweir.tail(source.url(), start).rows
        for image, op in (("before", line["op"].replace("update", "before")), ("after", line["op"]))
        if image in line
    ]
    got, names = [], []
    for fields in csv.reader(io.StringIO(dbweir.tail(source.url(), start, "--format", "csv").out)):
        if fields[0] == "_op":
            names = fields[5:]
        elif fields[0] != "ddl":
            got.append((fields[0], fields[2], dict(zip(names, fields[5:], strict=True))))
    assert {"insert", "before", "update", "delete"} == {op for op, *_ in expected}
    assert got == expected


def test_csv_files_are_numbered_round_each_statement(dbweir, source, ledger, out):
    start = source.position()
    source.script("""
        USE app; INSERT INTO journal VALUES (1, 'a'); TRUNCATE journal;
        INSERT INTO journal VALUES (2, 'b'); ALTER TABLE journal DROP note; TRUNCATE account;
        INSERT INTO journal VALUES (3)""")
    options = ("--format", "csv", "--compress", "gzip", "--from", start, *UNTIL_CAUGHT_UP)
    dbweir("sync", ledger, f"file:{out}", *options)
    assert [
        (path.parent.name, [row[5:] for row in csv.reader(io.StringIO(unpacked(path).decode()))])
        for path in sorted(out.glob("*/*.csv.gz"), key=lambda path: path.name)
    ] == [
        ("app.journal", [["serial", "note"], ["1", "a"]]),
        ("_statements", [["sql"], ["TRUNCATE journal"]]),
        ("app.journal", [["serial", "note"], ["2", "b"]]),
        ("_statements", [["sql"], ["ALTER TABLE journal DROP note"], ["TRUNCATE account"]]),
        ("app.journal", [["serial"], ["3"]]),
    ]


def test_no_csv_file_is_finished_ahead_of_an_earlier_statement(dbweir, source, ledger, out):
    options = ("--format", "csv", "--rotate-size", "1k", "--from", source.position())
    source.script("TRUNCATE app.journal; INSERT INTO app.journal VALUES (1, REPEAT('x', 2000))")
    job = dbweir.start("sync", ledger, f"file:{out}", *options)
    job.until(lambda: list(out.glob("app.journal/*.csv")), "a finished file")
    assert [path.suffix for path in out.glob("_statements/*")] == [".csv"]
    job.stop()


def test_csv_refuses_a_row_that_the_log_has_only_in_part(dbweir, source, ledger):
    start = source.position()
    source.script("SET binlog_row_image = MINIMAL; UPDATE app.account SET balance = 7")
    run = dbweir("tail", ledger, "--from", start, "--format", "csv", status=FAILED)
    assert "app.account.card" in run.error


def test_a_directory_belongs_to_one_job(dbweir, tmp_path, source, ledger, out):
    job = ("migrate", ledger, f"file:{out}")
    (out / "000000000001.json").parent.mkdir()
    (out / "000000000001.json").write_text("someone's")
    assert "numbered files" in dbweir(*job, status=(NO, FAILED)).err
    (out / "000000000001.json").unlink()
    run = dbweir.start(*job).says(FOLLOWING)
    assert "another job" in dbweir(*job, "--state", tmp_path / "other", status=TRY_AGAIN).error
    serials = itertools.count()
    run.until(
        lambda: write_ledger(source, [next(serials)]) or journal_lines(out) > 1, "rows"
    ).kill()
    assert "the job app" in dbweir(*job, "--name", "other", status=FAILED).error
    files_in(out)[-1].write_text("")
    assert "were written to it" in dbweir(*job, status=FAILED).error


def test_options_for_files_are_refused_elsewhere(dbweir, ledger, out):
    assert "file:DIR" in dbweir("copy", ledger, ledger, "--compress", "gzip", status=USAGE).error
    assert "not a source" in dbweir("tail", f"file:{out}", status=USAGE).error
    assert (
        "nosuch" in dbweir("copy", ledger, f"file:{out}", "--format", "nosuch", status=USAGE).error
    )
