"""What `tail` prints, and where it starts and ends."""

import gzip
import signal
import struct
import zlib
from datetime import datetime, timezone
from types import SimpleNamespace

import pytest

from harness import FAILED, FOLLOWING, UNTIL_CAUGHT_UP, USAGE, only_if
from testbed import Server, wait_until


def ids(run):
    return [row["after"]["id"] for row in run.rows]


def test_lines_have_the_documented_shape(dbweir, source, app):
    start, began = source.position(), source.value("SELECT UNIX_TIMESTAMP()")
    source.script(
        """BEGIN; INSERT INTO item VALUES (7, 'é"', 12.5); UPDATE item SET fee = NULL WHERE id = 7;
           COMMIT; DELETE FROM log WHERE what IS NULL; ALTER TABLE log ADD n INT;""",
        "app",
    )
    ended = source.value("SELECT UNIX_TIMESTAMP()")
    insert, update, delete, ddl = dbweir.tail(app, start).lines
    row = {"id": 7, "name": 'é"', "fee": "12.50"}
    item = {"db": "app", "table": "item", "key": ["id"]}
    for line, members in [
        (insert, {"op": "insert", **item, "after": row}),
        (update, {"op": "update", **item, "before": row, "after": {**row, "fee": None}}),
        (delete, {"op": "delete", "db": "app", "table": "log", "before": {"what": None}}),
        (ddl, {"op": "ddl", "sql": "ALTER TABLE log ADD n INT"}),
    ]:
        assert {name: line.get(name) for name in members} == members
        assert line["pos"] and line["ts"].endswith("Z")
        committed = datetime.fromisoformat(line["ts"][:19]).replace(tzinfo=timezone.utc)
        assert began <= committed.timestamp() <= ended
    assert insert["txn"] == update["txn"] != delete["txn"]


@pytest.mark.any_flavour
def test_markers_surround_each_transaction(dbweir, source, app):
    start = source.position()
    source.script("INSERT INTO log VALUES ('x'), ('y'); DELETE FROM item WHERE id = 1;", "app")
    ops = [line["op"] for line in dbweir.tail(app, start, "--markers").lines]
    assert ops == ["begin", "insert", "insert", "commit", "begin", "delete", "commit"]


@pytest.mark.any_flavour
def test_text_format_names_the_table_and_the_values(dbweir, source, app):
    start = source.position()
    source.query("UPDATE app.item SET name = 'uno', fee = 7.25 WHERE id = 1")
    text = dbweir.tail(app, start, "--format", "text").out
    assert not text.startswith("{")
    assert all(part in text for part in ("app.item", "one", "uno", "7.25"))


@pytest.mark.parametrize(
    ("db", "options", "tables"),
    [
        ("", [], ["app.item", "app.log", "other.item"]),
        ("app", [], ["app.item", "app.log"]),
        ("", ["--tables", "*.item"], ["app.item", "other.item"]),
        ("", ["--tables", "app.l*,other.item"], ["app.log", "other.item"]),
        ("app", ["--exclude", "app.item"], ["app.log"]),
        ("app", ["--rename", "app.log=sales.journal"], ["app.item", "sales.journal"]),
    ],
)
@pytest.mark.any_flavour
def test_selecting_tables(dbweir, source, app, db, options, tables):
    source.script("CREATE DATABASE other; CREATE TABLE other.item (id INT);")
    start = source.position()
    source.script(
        """DELETE FROM app.item LIMIT 1; DELETE FROM app.log LIMIT 1;
           INSERT INTO other.item VALUES (1);"""
    )
    rows = dbweir.tail(source.url(db), start, *options).rows
    assert [f"{row['db']}.{row['table']}" for row in rows] == tables


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT], ids=lambda how: how.name)
def test_follows_from_now_across_rotation_until_stopped(dbweir, source, app, how):
    tail = dbweir.start("tail", app).says(FOLLOWING)
    for id_ in (11, 12):
        source.query("INSERT INTO app.item (id) VALUES (%s)", id_)
        tail.until(lambda id_=id_: id_ in ids(tail), "the row to be printed")
        source.rotate()
    assert ids(tail.stop(how)) == [11, 12]


def next_second(server):
    now = "SELECT DATE_FORMAT(UTC_TIMESTAMP(), '%Y-%m-%dT%H:%i:%sZ')"
    second = server.value(now)
    wait_until(lambda: server.value(now) != second, "the next second")
    return server.value(now)


@pytest.fixture(scope="module", params=["GTIDs on", "GTIDs off"])
def history(request, kind):
    """A server whose whole log is a table and three transactions, with ids 1, 2 and 3."""
    gtids = request.param == "GTIDs on"
    only_if(gtids or kind.is_mysql(), "MariaDB always has GTIDs")
    with Server(kind, *([] if gtids else ["--gtid-mode=OFF"])) as server:
        server.script("CREATE DATABASE app; CREATE TABLE app.t (id INT PRIMARY KEY);")
        after, files = {}, []
        for id_ in (1, 2, 3):
            server.query("INSERT INTO app.t VALUES (%s)", id_)
            between = next_second(server)
            after[id_] = {
                "file": str(server.position()),
                "gtid": f"gtid:{server.gtid_set()}" if gtids else None,
                "time": f"time:{between}",
            }
            next_second(server)
            if id_ != 1:
                files.append(server.rotate())
        yield SimpleNamespace(url=server.url("app"), after=after, files=files)


@pytest.mark.parametrize("form", ["file", "gtid", "time"])
def test_from_and_until_each_form(dbweir, history, form):
    first, second = history.after[1][form], history.after[2][form]
    only_if(first, "needs GTIDs")
    assert ids(dbweir.tail(history.url, first)) == [2, 3]
    assert ids(dbweir("tail", history.url, "--from", first, "--until", second)) == [2]


def test_from_earliest_and_from_now(dbweir, history):
    assert ids(dbweir.tail(history.url, "earliest")) == [1, 2, 3]
    assert ids(dbweir("tail", history.url, *UNTIL_CAUGHT_UP)) == []


def test_printed_positions_resume(dbweir, history):
    lines = dbweir.tail(history.url, history.after[1]["file"], "--markers").lines
    _, row, commit, *_ = lines
    assert ids(dbweir.tail(history.url, row["pos"])) == [2, 3]
    assert ids(dbweir.tail(history.url, commit["pos"])) == [3]
    assert ids(dbweir("tail", history.url, "--from", "earliest", "--until", commit["pos"])) == [
        1,
        2,
    ]


def test_files_give_the_same_rows_as_the_server(dbweir, history, tmp_path):
    def changes(run):
        return [(row["table"], row["after"], row["ts"]) for row in run.rows]

    expected = changes(dbweir.tail(history.url, "earliest"))
    assert changes(dbweir("tail", *history.files)) == expected
    with history.files[0].open("rb") as log:
        assert changes(dbweir("tail", "-", stdin=log)) == expected[:2]
    packed = tmp_path / "packed"
    packed.write_bytes(gzip.compress(history.files[0].read_bytes()))
    assert changes(dbweir("tail", packed)) == expected[:2]


def log_of(source, *values):
    """A closed file that makes a table, and has a transaction for each id."""
    source.script("CREATE DATABASE IF NOT EXISTS app; DROP TABLE IF EXISTS app.t")
    source.rotate()
    source.query("CREATE TABLE app.t (id INT PRIMARY KEY)")
    for id_ in values:
        source.query("INSERT INTO app.t VALUES (%s)", id_)
    return source.rotate()


@pytest.mark.any_flavour
def test_a_job_does_not_resume_in_another_file_of_the_same_name(dbweir, source, tmp_path):
    path = tmp_path / "saved.000001"
    job = ("sync", path, f"file:{tmp_path / 'out'}", "--name", "saved")
    path.write_bytes(log_of(source, 1).read_bytes())
    dbweir(*job)
    dbweir(*job)
    next_second(source)
    path.write_bytes(log_of(source, 2, 3, 4).read_bytes())
    assert "another file" in dbweir(*job, status=FAILED).error


def test_files_do_not_repeat_a_transaction_of_the_set_to_start_from(dbweir, kind, source):
    only_if(kind.is_mysql(), "MariaDB's sets have no gaps")
    log = log_of(source, 1, 2, 3)
    origin, number = dbweir("tail", log).rows[-1]["txn"].split(":")
    last = int(number)
    assert ids(dbweir("tail", log, "--from", f"gtid:{origin}:1-{last - 2}")) == [2, 3]
    run = dbweir("tail", log, "--from", f"gtid:{origin}:1-{last - 2}:{last}", status=USAGE)
    assert (ids(run), f"{origin}:{last}" in run.error) == ([2], True)


@pytest.mark.any_flavour
def test_files_joined_across_a_restart(dbweir, source, tmp_path):
    first = log_of(source, 1)
    _, start, _, server_id, *_ = source.query("SHOW BINLOG EVENTS IN %s", first.name)[-1]
    stop = struct.pack("<IBIIIH", 0, 3, server_id, 23, start + 23, 0)  # In place of its rotation.
    stopped = first.read_bytes()[:start] + stop + struct.pack("<I", zlib.crc32(stop))
    source.query("INSERT INTO app.t VALUES (2)")
    second = source.rotate()
    joined = tmp_path / first.name
    joined.write_bytes(stopped + second.read_bytes())
    rows = dbweir("tail", joined).rows
    assert [row["pos"].split(":")[0] for row in rows] == [first.name, second.name]


def test_file_that_is_still_being_written(dbweir, source, app):
    source.rotate()
    source.query("INSERT INTO app.item VALUES (4, 'four', 4)")
    (row,) = dbweir("tail", source.datadir / source.position().file).rows
    assert (row["after"]["@1"], row["after"]["@3"]) == (4, "4.00")


def test_old_rows_never_get_todays_names(dbweir, source, app):
    start = source.position()
    source.script(
        """INSERT INTO item VALUES (4, 'four', 4);
           ALTER TABLE item DROP name, ADD colour VARCHAR(20) AFTER id;
           INSERT INTO item VALUES (5, 'red', 5);""",
        "app",
    )
    old, new = dbweir.tail(app, start).rows
    assert "colour" not in old["after"]
    assert new["after"] == {"id": 5, "colour": "red", "fee": "5.00"}


def test_position_that_the_server_lacks(dbweir, history):
    run = dbweir("tail", history.url, "--from", "binlog.999999:4", status=FAILED)
    assert "binlog.999999" in run.error
