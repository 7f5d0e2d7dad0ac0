"""store:DIR as a target and as a source, and the command that looks after it."""

import signal
from pathlib import Path

import pytest

from harness import CAUGHT_UP, FAILED, FOLLOWING, NO, SEED, UNTIL_CAUGHT_UP, USAGE
from judge import assert_replays, assert_same, wait_same
from samples import add_ballast
from testbed.shop import ShopWriter, load_shop

pytestmark = pytest.mark.any_flavour

SCENARIOS = Path(__file__).parent / "scenarios"
PAUSED = "capture is paused"


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "changes"


@pytest.fixture
def store(folder):
    return f"store:{folder}"


def info(dbweir, store):
    return dbweir("store", "info", store, "--format", "json").report


def ids(run):
    return [row["after"]["id"] for row in run.rows]


def add_items(source, numbers):
    for number in numbers:
        source.query("INSERT INTO app.item (id) VALUES (%s)", number)


def add_bulk(source, first, transactions):
    """Transactions of 100 kB each."""
    source.query("CREATE TABLE IF NOT EXISTS app.bulk (id INT PRIMARY KEY, filler MEDIUMTEXT)")
    for number in range(first, first + transactions):
        source.query("INSERT INTO app.bulk VALUES (%s, REPEAT('x', 100000))", number)


@pytest.mark.parametrize("options", [(), ("--store-zstd",)], ids=["plain", "zstd"])
def test_store_prints_what_the_server_does(dbweir, kind, source, store, options):
    names = ["minimal_image", "charset_latin1", "zero_dates", "savepoints"]
    names += ["create_select"] if kind.name != "5.7" else []
    names += ["partial_json_example", "xa_transactions"] if kind.is_mysql("8.0") else []
    start = source.position()
    for name in names:
        source.script(SCENARIOS / f"{name}.sql")
    add_ballast(source, "zero_dates", 8000)
    dbweir("sync", source.url(), store, "--from", start, *UNTIL_CAUGHT_UP, *options)
    stored = dbweir("tail", store, "--markers", *UNTIL_CAUGHT_UP)
    assert stored.out == dbweir.tail(source.url(), start, "--markers").out
    for name in names:
        assert_replays(stored.lines, source, name)
    report = dbweir("store", "verify", store, "--format", "json").report
    assert (report["result"], report["rows"]) == ("sound", len(stored.rows))


def test_starts_and_stops_between_any_two_transactions(dbweir, source, app, store):
    start, places = source.position(), {}
    for number in range(10, 20):
        places[number] = (source.position(), f"gtid:{source.gtid_set()}")
        add_items(source, [number])
        source.query("INSERT INTO app.log VALUES ('not selected')")
    source.query("ALTER TABLE app.item ADD extra INT DEFAULT 5")
    add_items(source, [20])
    dbweir("sync", app, store, "--tables", "item", "--from", start, *UNTIL_CAUGHT_UP)
    for form in (0, 1):
        run = dbweir("tail", store, "--from", places[13][form], "--until", places[17][form])
        assert ids(run) == [13, 14, 15, 16]
    rows = dbweir("tail", store, *UNTIL_CAUGHT_UP).rows
    assert dbweir.tail(store, rows[-1]["pos"]).rows == [rows[-1]]
    assert rows[-1]["after"]["extra"] == 5
    later = [row for row in rows if row["ts"] >= rows[5]["ts"]]
    assert dbweir.tail(store, f"time:{rows[5]['ts']}").rows == later
    assert dbweir("tail", store, "--until", f"time:{rows[5]['ts']}").rows + later == rows
    assert dbweir.tail(store, "now").rows == []
    assert "begins after" in dbweir("tail", store, "--from", f"{start.file}:4", status=FAILED).error
    beyond = f"{start.file}:999999999"
    assert "past the end" in dbweir("tail", store, "--from", beyond, status=USAGE).error


def test_time_before_the_store_began_is_refused(dbweir, source, target, app, store):
    since = ("--from", "time:2020-01-01T00:00:00Z", *UNTIL_CAUGHT_UP)
    for number in (10, 11):  # The store misses the first, and is empty then.
        add_items(source, [number])
        dbweir("sync", app, store, *UNTIL_CAUGHT_UP)
        assert "begins after" in dbweir("tail", store, *since, status=FAILED).error
        assert "begins after" in dbweir("sync", store, target.url(), *since, status=NO).error


def test_stops_at_one_gtid_before_a_huge_transaction(dbweir, kind, source, app, store):
    add_ballast(source, "app", 5000)
    if kind.is_mariadb:  # So that one GTID does not stand for all before it.
        source.script("SET gtid_domain_id = 1; INSERT INTO app.log VALUES ('other domain')")
    start = source.position()
    add_items(source, [10, 11])
    source.query("DELETE FROM app.a_ballast")
    dbweir("sync", app, store, "--from", start, *UNTIL_CAUGHT_UP)
    rows = dbweir.tail(app, start).rows
    for count in (1, 2, len(rows)):
        run = dbweir("tail", store, "--until", f"gtid:{rows[count - 1]['txn']}")
        assert (len(run.rows), run.rows[-1]) == (count, rows[count - 1])


def test_one_gtid_that_was_not_captured_is_no_place_to_stop(dbweir, kind, source, app, store):
    if kind.is_mariadb:
        source.script("SET gtid_domain_id = 1; INSERT INTO app.log VALUES ('other domain')")
    source.rotate()
    start = source.position()
    add_items(source, [8])
    first = source.gtid_set()
    add_items(source, [9])
    source.query("CREATE TABLE app.ends_the_frame (id INT)")
    add_items(source, [10, 11])
    source.query("INSERT INTO app.log VALUES ('not selected')")
    whole, one = source.gtid_set(), dbweir.tail(app, start).rows[-1]["txn"]
    add_items(source, [12])
    dbweir("sync", source.rotate(), store, "--exclude", "log")
    for gtids, count in [(first, 1), (whole, 4)]:
        assert len(dbweir("tail", store, "--until", f"gtid:{gtids}").rows) == count
    assert "does not hold" in dbweir("tail", store, "--until", f"gtid:{one}", status=USAGE).error


def test_readers_follow_a_writer_that_is_killed(dbweir, source, target, store):
    load_shop(source, orders=500)
    capture = ("sync", source.url("shop"), store)
    with ShopWriter(source, SEED) as writer:
        writing = dbweir.start(*capture).says(FOLLOWING)
        dbweir("copy", source.url("shop"), target.url())
        job = dbweir.start("sync", store, target.url()).says(CAUGHT_UP)
        tail = dbweir.start("tail", store, "--tables", "orders").says(FOLLOWING)
        for how, status in [(signal.SIGKILL, -signal.SIGKILL), (signal.SIGTERM, 0)]:
            writer.wait_for(50)
            writing.stop(how, status)
            writer.wait_for(20)
            writing = dbweir.start(*capture).says(CAUGHT_UP)
    wait_same(job, source, target, "shop")
    first = info(dbweir, store)["first"]
    logged = dbweir.tail(source.url("shop"), first, "--tables", "orders").rows
    assert tail.until(lambda: len(tail.rows) >= len(logged), "every row").stop().rows == logged
    assert "another process" in dbweir(*capture, status=FAILED).error
    job.stop()
    writing.stop()

    # The job's checkpoint is the source's own, so it can go back to reading that.
    with ShopWriter(source, SEED + 1) as writer:
        writer.wait_for(20)
    dbweir("sync", source.url("shop"), target.url(), *UNTIL_CAUGHT_UP)
    assert_same(source, target, "shop")


def test_reader_has_no_server_to_ask_for_counters_or_triggers(
    dbweir, source, either_target, app, store
):
    start = source.position()
    dbweir("copy", app, either_target.url())
    source.script(
        "CREATE TABLE app.counted (id INT AUTO_INCREMENT PRIMARY KEY);"
        "INSERT INTO app.counted VALUES (7)"
    )
    capture = ("sync", app, store, "--from", start, *UNTIL_CAUGHT_UP)
    apply = ("sync", store, either_target.url(), *UNTIL_CAUGHT_UP)
    dbweir(*capture)
    dbweir(*apply)
    assert either_target.query("SELECT id FROM app.counted") == [(7,)]
    source.script("USE app; SET binlog_format = STATEMENT; INSERT INTO counted VALUES (1)")
    dbweir(*capture)
    assert "INSERT INTO counted" in dbweir(*apply, status=FAILED).error


def test_job_stops_inside_a_batch_and_goes_on_from_there(dbweir, source, target, app, store):
    start = source.position()
    add_items(source, [10])
    dbweir("copy", app, target.url())
    add_items(source, [11])
    middle = source.position()
    add_items(source, [12, 13])
    dbweir("sync", app, store, "--from", start, *UNTIL_CAUGHT_UP)
    dbweir("sync", store, target.url(), "--until", middle)
    assert target.value("SELECT MAX(id) FROM app.item") == 11
    dbweir("sync", app, target.url(), *UNTIL_CAUGHT_UP)
    assert_same(source, target, "app")


def test_store_of_log_files_and_store_of_a_store(dbweir, source, app, store, tmp_path):
    source.rotate()
    source.script("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)", "app")
    first = source.rotate()
    source.script("INSERT INTO t VALUES (2); INSERT INTO t VALUES (3)", "app")
    logs, second = (first, source.rotate()), f"store:{tmp_path}/second"
    for count in (1, 2):
        dbweir("sync", *logs[:count], store)
        dbweir("sync", store, second, *UNTIL_CAUGHT_UP)
    copied = dbweir("tail", second, *UNTIL_CAUGHT_UP)
    assert (ids(copied), copied.out) == ([1, 2, 3], dbweir("tail", *logs).out)
    assert ids(dbweir.tail(second, copied.rows[2]["pos"])) == [3]
    (consumer,) = info(dbweir, store)["consumers"]
    assert consumer["pos"] == info(dbweir, second)["last"]


def test_capture_pauses_for_the_slowest_consumer(dbweir, source, app, folder, store):
    capture = dbweir.start("sync", app, store, "--store-limit", "1MiB").says(FOLLOWING)
    for name in ("fast", "slow"):
        dbweir("tail", store, "--name", name, *UNTIL_CAUGHT_UP)
    add_bulk(source, 0, 30)
    fast = dbweir.start("tail", store, "--name", "fast")
    capture.says(PAUSED)
    assert dbweir("store", "trim", folder, "--format", "json").report["removed"] == 0
    slow = dbweir("tail", store, "--name", "slow", *UNTIL_CAUGHT_UP)
    assert 0 < len(slow.rows) < 30
    rest = dbweir.start("tail", store, "--name", "slow")
    for run, count in [(fast, 30), (rest, 30 - len(slow.rows))]:
        run.until(lambda run=run, count=count: len(run.rows) >= count, "every row").stop()
    assert ids(fast) == ids(slow) + ids(rest) == list(range(30))
    assert sum(file.stat().st_size for file in folder.glob("*.seg")) < 2 << 20
    capture.stop()

    assert [consumer["name"] for consumer in info(dbweir, store)["consumers"]] == ["fast", "slow"]
    assert dbweir("store", "trim", folder, "--forget", "slow", "--format", "json").report
    assert (info(dbweir, store)["segments"], len(info(dbweir, store)["consumers"])) == (1, 1)


def test_warns_of_a_purge_while_it_is_paused(dbweir, kind, source, app, store, set_global):
    if kind.name == "5.7":
        pytest.skip("MySQL 5.7 keeps its log for whole days")
    start = source.position()
    add_bulk(source, 0, 30)
    source.rotate()
    capture = dbweir.start("sync", app, store, "--from", start, "--store-limit", "1MiB")
    capture.says(PAUSED)
    assert "may purge" not in capture.err
    set_global(source, "binlog_expire_logs_seconds", 2)
    capture.says("the source may purge log that has not been captured").stop()


def test_key_gives_the_history_of_one_row(dbweir, source, app, store):
    start = source.position()
    source.script(
        """INSERT INTO item VALUES (7, 'a,b', 1), (8, 'other', 1);
        UPDATE item SET fee = 2.5;
        INSERT INTO log VALUES ('7');
        UPDATE item SET id = 70 WHERE id = 7;
        DELETE FROM item""",
        "app",
    )
    dbweir("sync", app, store, "--from", start, *UNTIL_CAUGHT_UP)
    for key, ops in [
        ("id=7", ["insert", "update", "update"]),
        ("name=a,b,fee=2.50", ["update", "update", "delete"]),
        ("id=9", []),
    ]:
        run = dbweir("tail", store, "--key", key, "--tables", "app.item")
        assert [line["op"] for line in run.lines] == ops
    marked = dbweir("tail", store, "--key", "id=70", "--markers")
    assert (
        " ".join(line["op"] for line in marked.lines) == "begin update commit begin delete commit"
    )
    assert "app.log has no column id" in marked.err


def test_damage_is_named_and_never_read_past(dbweir, source, app, folder, store):
    start = source.position()
    add_bulk(source, 0, 20)
    dbweir("sync", app, store, "--from", start, *UNTIL_CAUGHT_UP)
    (segment,) = folder.glob("*.seg")
    content = bytearray(segment.read_bytes())
    content[len(content) // 2] ^= 4
    segment.write_bytes(content)
    assert f"{segment} is damaged at offset" in dbweir("store", "verify", folder, status=NO).out
    tail = dbweir("tail", store, *UNTIL_CAUGHT_UP, status=FAILED)
    assert f"{segment} is damaged at offset" in tail.error
    assert ids(tail) == list(range(len(tail.rows))) and 0 < len(tail.rows) <= 10


def test_refusals(dbweir, source, target, app, folder, store):
    assert "no store" in dbweir("tail", store, status=FAILED).error
    dbweir("sync", app, store, "--tables", "item", *UNTIL_CAUGHT_UP)
    target.query("CREATE DATABASE app")
    for arguments, status, said in [
        (("sync", app, store), NO, "holds other tables"),
        (("sync", target.url("app"), store, "--tables", "item"), NO, "another source"),
        (("sync", app, store, "--rename", "item=thing"), USAGE, "--rename does not go"),
        (("sync", app, store, "--store-keep", "soon"), USAGE, "not a time"),
        (("sync", store, target.url()), USAGE, "needs --from"),
        (("tail", store, "--tables", "log"), USAGE, "reaches past the store"),
        (("tail", store, "--key", "7"), USAGE, "COLUMN=VALUE"),
        (("migrate", app, store), USAGE, "holds only changes"),
        (("verify", store, target.url()), USAGE, "holds only changes"),
        (("store", "trim", folder, "--forget", "nobody"), USAGE, "no consumer"),
        (("store", "mend", folder), USAGE, "info, verify, trim or serve"),
    ]:
        assert said in dbweir(*arguments, status=status).error


@pytest.mark.parametrize("table", ["app.log", "mysql.db"])
def test_table_that_was_left_out_is_refused(dbweir, source, app, store, table):
    dbweir("sync", source.url(), store, "--exclude", "app.log", *UNTIL_CAUGHT_UP)
    dbweir("tail", store, "--tables", "app.*", *UNTIL_CAUGHT_UP)
    dbweir("tail", store, "--tables", f"app.item,{table}", "--exclude", table, *UNTIL_CAUGHT_UP)
    run = dbweir("tail", store, "--tables", f"app.item,{table}", *UNTIL_CAUGHT_UP, status=USAGE)
    assert f"{table} reaches past the store" in run.error


def test_each_database_of_a_target_is_its_own_consumer(dbweir, target, app, store):
    dbweir("sync", app, store, *UNTIL_CAUGHT_UP)
    for db in ("one", "two"):
        progress = ("--progress-db", f"{db}_progress", "--from", "earliest")
        dbweir("sync", store, target.url(db), *progress, *UNTIL_CAUGHT_UP)
    assert len(info(dbweir, store)["consumers"]) == 2


def test_check_weighs_the_limit_against_the_rate_of_writing(dbweir, source, target, app):
    add_bulk(source, 0, 30)
    for limit, level in [("1MiB", "warning"), ("2GiB", "ok")]:
        report = dbweir(
            "check", app, target.url(), "--store-limit", limit, "--format", "json"
        ).report
        (found,) = [check for check in report["checks"] if check["id"] == "store-size"]
        assert found["level"] == level or "its disk has room for only" in found["message"]
        source.purge_logs()
