"""Files of oblogmsg records: the real library's, and our own."""

import gzip
import json
import os
import subprocess
from pathlib import Path

from harness import FAILED, USAGE, only_if
from judge import assert_same
from logproxy import BEGIN, COMMIT, DDL, HEARTBEAT, INSERT, parse, split, transaction
from samples import APP
from testbed import ROOT, best_kind

RECORDS = ROOT / "tests/logmsg/records"
SHARED = Path(os.environ.get("DBWEIR_SHARED") or ROOT.parent / "shared") / "data/logmsg"
# The project's own copies, and any others that are at hand.
CASES = list({p.name: p for f in (SHARED, RECORDS) for p in sorted(f.glob("*.bin"))}.values())


# A partial JSON update, a BEGIN that nothing ends, and another tenant.
ODD = ("origins_and_diff", "v32_begin", "utf8_names")


def golden(*names):
    return b"".join((RECORDS / f"{name}.bin").read_bytes() for name in names)


def test_every_real_record_parses_to_what_its_library_read(dbweir):
    lines = dbweir("events", *CASES, "--format", "json").lines
    assert len(lines) == len(CASES) >= 30
    for path, line in zip(CASES, lines, strict=True):
        assert line == json.loads(path.with_suffix(".json").read_text())["expected"], path.name
    assert "UPDATE tenant1.shop.docs" in dbweir("events", *CASES, "--format", "text").out


def test_real_records_as_changes(dbweir, tmp_path):
    names = ("begin", "all_mysql_types", "composite_pk_reversed", "commit", "column_attributes")
    (tmp_path / "in.gz").write_bytes(gzip.compress(golden(*names, "heartbeat", "ddl")))
    with subprocess.Popen(["cat", tmp_path / "in.gz"], stdout=subprocess.PIPE) as cat:
        run = dbweir("tail", "-", "--records-zone", "+08:00", stdin=cat.stdout)
    types, deleted, hidden, ddl = run.lines
    assert (types["db"], types["txn"], deleted["txn"]) == ("shop", "1002_77001", "1002_77001")
    assert {
        "c_ubig": 2**64 - 1,
        "c_dec": "-12345.6700",
        "c_time": "-838:59:59",
        "c_dt": "2024-02-29 23:59:59.123456",
        "c_ts": "2024-02-29T07:59:59Z",
        "c_set": "a,c",
        "c_blob": "AAH+",
        "c_geo": "AAAAAAEBAAAAAAAAAAAA8D8AAAAAAAAAQA==",
    }.items() <= types["after"].items()
    assert (deleted["op"], deleted["key"]) == ("delete", ["c", "a"])
    assert hidden["after"] == {"amount": "9.99", "gen": "x"}
    assert ddl["sql"].startswith("CREATE TABLE users")
    dbweir("tail", *(p for p in sorted(RECORDS.glob("*.bin")) if p.stem not in ODD))


def test_damage_is_an_error_that_names_its_place(dbweir, tmp_path):
    good, checked, path = golden("insert_basic"), golden("crc"), tmp_path / "records"
    for rest, reason in (
        (checked[:-1], "cut short"),
        (checked[:3], "cut short"),
        (checked.replace(b"users", b"usars"), "CRC"),
        (b"not a record at all", "does not begin"),
        (b"\3\0\1\0\xff\xff\xff\xff", "1 GiB"),
    ):
        path.write_bytes(good + rest)
        for command in ("tail", "events"):
            run = dbweir(command, path, status=FAILED)
            assert f"offset {len(good)}" in run.error and reason in run.error
            assert len(run.lines) == 1
    assert "no schema" in dbweir("schema", path, "--to", "postgres", status=USAGE).error


def test_files_into_a_target_a_part_at_a_time(dbweir, kind, source, target, tmp_path):
    only_if(kind == best_kind(), "one kind of server is enough")
    files = []
    for sql in (
        APP,
        "USE app; SET sql_mode = 'ANSI_QUOTES'; ALTER TABLE \"item\" ADD mood ENUM('é', 'o''k');"
        "INSERT INTO log VALUES ('b'); CREATE TABLE made SELECT * FROM item;",
        "USE app; UPDATE item SET mood = 2; DELETE FROM log WHERE what = 'a' LIMIT 1;",
    ):
        start = source.position()
        source.script(sql)
        files.append(tmp_path / f"part{len(files)}")
        files[-1].write_bytes(dbweir.tail(source.url(), start, "--format", "oblogmsg").out_bytes)
    types = [parse(record).type for record in split(files[0].read_bytes())]
    assert types == [DDL] * 3 + [BEGIN, INSERT, INSERT, INSERT, COMMIT] * 2
    lines = dbweir("tail", *files).lines
    assert dbweir("tail", *files, "--from", lines[-1]["pos"]).lines == lines[-1:]
    assert dbweir("tail", *files, "--until", lines[-1]["pos"]).lines == lines[:-1]
    assert len(dbweir("tail", files[0], *files).lines) == len(lines)

    for given in (files[:1], files[:2], files[1:2], files[2:], files):
        dbweir("sync", *given, target.url())
    assert_same(source, target, "app")
    assert "do not carry on" in dbweir("sync", files[0], target.url(), status=FAILED).error


def test_heartbeats_on_request_and_a_tenant(dbweir, kind, source, app):
    only_if(kind == best_kind(), "one kind of server is enough")
    start = source.position()
    source.query("DELETE FROM app.item WHERE id = 1")
    options = ("--format", "oblogmsg", "--format-option", "tenant=t1", "--heartbeats")
    run = dbweir.start("tail", app, "--from", start, *options)
    run.until(lambda: len(list(split(run.out_bytes))) > 3, "a heartbeat").stop()
    records = [parse(record) for record in split(run.out_bytes)]
    assert (records[1].db, records[1].old) == ("t1.app", [b"1", b"one", b"1.50"])
    assert records[3].type == HEARTBEAT


def write_inserts(path, times):
    """A transaction for each id, at its time."""
    each = (transaction(f"t{n}", at, 1, (INSERT, {"new": [n, "a"]})) for n, at in times.items())
    path.write_bytes(b"".join(record for records in each for record in records))
    return path


def test_files_that_overlap_from_one_run_to_the_next(dbweir, tmp_path):
    store = f"store:{tmp_path / 'store'}"

    def sync(times, status=0):
        path = write_inserts(tmp_path / "records", times)
        return dbweir("sync", path, store, "--name", "files", status=status)

    sync({1: 2, 2: 3, 3: 3})
    sync({3: 3, 4: 3})
    assert "repeat" not in sync({3: 3, 4: 3}).err
    sync({2: 3, 3: 3, 4: 3, 5: 4})
    sync({5: 4} | dict.fromkeys(range(6, 1100), 5))
    assert "do not carry on" in sync({1099: 5, 1100: 6}, FAILED).error
    sync({1100: 6})
    assert [row["after"]["id"] for row in dbweir.tail(store, "earliest").rows] == [*range(1, 1101)]
