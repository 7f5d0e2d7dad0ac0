"""logproxy:// against a scripted server that repeats, reorders and splits transactions."""

import hashlib
import struct

import pytest

from harness import FAILED, NO, TRY_AGAIN, USAGE
from logproxy import (
    BEGIN,
    DATA,
    DDL,
    DELETE,
    ERROR,
    HANG_UP,
    INSERT,
    PADDING,
    PUT,
    ROLLBACK,
    STATUS,
    UPDATE,
    WELCOME,
    ScriptedServer,
    data,
    frame,
    heartbeat,
    record,
    transaction,
    url,
)

# Seconds 1 and 50 after the scripts' epoch.
FROM, UNTIL = ("--from", "time:2023-11-14T22:13:21Z"), ("--until", "time:2023-11-14T22:14:10Z")
END = data(*heartbeat(60))


def adds(name, time, safe, *ids, **row):
    return transaction(name, time, safe, *((INSERT, {"new": [n, name], **row}) for n in ids))


def ddl(sql, time, **row):
    return record(DDL, time, 1, name=f"ddl{time}", new=[sql, 1], **row)


A, B, C = adds("a", 10.5, 9, 1), adds("b", 10.25, 9, 2, 3), adds("c", 10.25, 9, 4)
D, E = adds("d", 12, 10.3, 5, 6), adds("e", 11, 10.3, 7)
# Each connection begins at the safe point or before it, and has its own order.
SHUFFLED = (
    [WELCOME, data(*A, *B[:2]), data(*B[2:], *C[:2], compressed=False), HANG_UP],
    [WELCOME, data(*C, *B, *A, *heartbeat(10.3), *D[:2]), data(*D[2:])[:-3], HANG_UP],
    [WELCOME, frame(ERROR, {1: 1, 2: "Failed to create oblogreader"}), HANG_UP],
    [
        WELCOME,
        *(bytes([byte]) for byte in data(*B, *D[:2])),
        frame(STATUS, {2: 1}),
        data(*heartbeat(10.3), *D[2:], *A, *E, *D, *heartbeat(20), *E),
        END,
    ],
)


def tail(dbweir, *frames, options=(), status=0, **address):
    with ScriptedServer([WELCOME, *frames]) as server:
        address = url(server.port, **address)
        return dbweir("tail", address, *FROM, *UNTIL, "--retry-for", "0", *options, status=status)


def test_each_change_comes_once(dbweir):
    with ScriptedServer(*SHUFFLED) as server:
        address = url(server.port, login="reader:secret", options="ssl-mode=prefer")
        run = dbweir("tail", address, *FROM, *UNTIL)
    assert [(row["txn"], row["after"]["id"]) for row in run.rows] == list(
        zip("abbcdde", range(1, 8), strict=True)
    )
    assert server.starts() == pytest.approx([1, 9, 10.3, 10.3], abs=1e-6)
    proof = hashlib.sha1(b"secret").hexdigest().upper()
    asked = {"cluster_user": "reader@t1", "cluster_password": proof, "tb_white_list": "t1.app.*"}
    assert asked.items() <= server.subscriptions[0].items()
    assert proof not in run.err and "secret" not in run.err


def test_a_target_gets_each_change_once_across_kills(dbweir, postgres):
    postgres.script("CREATE SCHEMA app; CREATE TABLE app.item (id int, name text)")
    scripts = (
        [WELCOME, data(*A, *B, *C[:2])],
        [WELCOME, data(*C, *B, *A, *heartbeat(10.3), *D, *E[:2])],
        [WELCOME, data(*B, *E, *D, *A), END],
    )
    with ScriptedServer(*scripts) as server:
        job = ("sync", url(server.port), postgres.url(), *FROM, *UNTIL)
        for count in (3, 6):
            dbweir.start(*job).until(
                lambda count=count: postgres.value("SELECT count(*) FROM app.item") == count, "rows"
            ).kill()
        dbweir(*job)
    assert postgres.query("SELECT id FROM app.item ORDER BY 1") == [(n,) for n in range(1, 8)]


def test_a_store_has_each_change_once_and_can_be_entered_by_pos(dbweir, tmp_path):
    store = f"store:{tmp_path / 'store'}"
    with ScriptedServer(*SHUFFLED) as server:
        dbweir("sync", url(server.port), store, *FROM, *UNTIL)
    rows = dbweir.tail(store, "earliest").rows
    assert [row["after"]["id"] for row in rows] == list(range(1, 8))
    assert dbweir.tail(store, rows[3]["pos"]).rows == rows[3:]


def test_starting_at_a_pos_loses_nothing_that_came_after_it(dbweir):
    lines = tail(dbweir, data(*A, *B, *C, *D, *E), END, options=["--markers"]).lines
    after_a = next(line["pos"] for line in lines if line["op"] == "commit")
    with ScriptedServer([WELCOME, data(*C, *A, *B, *D, *E), END]) as server:
        rows = dbweir("tail", url(server.port), "--from", after_a, *UNTIL).rows
    assert [row["after"]["id"] for row in rows] == [4, 2, 3, 5, 6, 7]


def test_until_waits_for_the_safe_point(dbweir):
    late, early = adds("late", 55, 9, 1), adds("early", 45, 9, 2)
    assert [row["txn"] for row in tail(dbweir, data(*late, *early), END).rows] == ["early"]


def test_now_is_remembered_until_there_is_a_safe_point(dbweir):
    first, second = adds("a", 10, 0, 1), adds("b", 11, 0, 2)
    scripts = [WELCOME, data(*first), HANG_UP], [WELCOME, data(*first, *second)]
    with ScriptedServer(*scripts) as server:
        run = dbweir.start("tail", url(server.port))
        run.until(lambda: len(run.rows) > 1, "two rows").stop()
    assert [row["txn"] for row in run.rows] == ["a", "b"]
    assert server.starts() == [None, 10]


def test_a_silent_server_is_left(dbweir):
    with ScriptedServer([WELCOME, data(*A)], [WELCOME, data(*A, *C), END]) as server:
        address = url(server.port, options="ssl-mode=disable&read-timeout=1")
        run = dbweir("tail", address, *FROM, *UNTIL)
    assert [row["txn"] for row in run.rows] == ["a", "c"]
    assert "sent nothing" in run.err


def test_the_client_filters_again_and_drops_a_rollback(dbweir):
    others = [*adds("x", 5, 1, 1, table="other"), *adds("y", 6, 1, 1, db="t1.other")]
    others += [*adds("z", 7, 1, 1, db="t2.app"), *adds("r", 8, 1, 1)[:-1], record(ROLLBACK, 8, 1)]
    run = tail(dbweir, data(*others, *A), END, path="t1.app.it*")
    assert [row["txn"] for row in run.rows] == ["a"]


def test_columns_go_by_name_and_padding_is_never_written(dbweir, postgres):
    stored = {"columns": [("id", 3, "binary"), ("body", 252, "utf8mb4"), ("n", 3, "binary")]}
    changes = transaction(
        "t",
        5,
        1,
        *((INSERT, {"new": [n, f"text {n}", n], **stored}) for n in (1, 2, 3)),
        (UPDATE, {"old": [1, PADDING, 1], "new": [1, PADDING, 10], **stored}),
        (UPDATE, {"old": [2, None, None], "new": [2, "new", 20], "category": 2, **stored}),
        (DELETE, {"old": [3, PADDING, PADDING], **stored}),
    )
    create = ddl("CREATE TABLE item (n INT, body TEXT, id INT PRIMARY KEY)", 2)
    with ScriptedServer([WELCOME, data(create, create, *changes), END]) as server:
        dbweir("sync", url(server.port), postgres.url(), *FROM, *UNTIL)
    rows = postgres.query("SELECT * FROM app.item ORDER BY id")
    assert rows == [(10, "text 1", 1), (20, "new", 2)]


def test_ddl_on_a_table_that_only_its_records_describe(dbweir, postgres):
    postgres.script("CREATE SCHEMA app; CREATE TABLE app.item (id int PRIMARY KEY, name text)")
    wider = [("id", 3, "binary"), ("name", 253, "utf8mb4"), ("n", 3, "binary")]
    last = transaction("t", 13, 1, (INSERT, {"new": [2, "b", 8], "columns": wider}))
    alter = ddl("ALTER TABLE item ADD n INT DEFAULT 7", 12)
    with ScriptedServer([WELCOME, data(*A, alter, *last), END]) as server:
        dbweir("sync", url(server.port), postgres.url(), *FROM, *UNTIL)
    assert postgres.query("SELECT * FROM app.item ORDER BY id") == [(1, "a", 7), (2, "b", 8)]


def test_a_transaction_larger_than_a_batch(dbweir):
    rows = [(INSERT, {"new": [n, "x" * 20000]}) for n in range(600)]
    huge = transaction("huge", 5, 1, *rows)
    scripts = [WELCOME, data(*huge[:500]), HANG_UP], [WELCOME, data(*huge, *A), END]
    with ScriptedServer(*scripts) as server:
        run = dbweir("tail", url(server.port), *FROM, *UNTIL)
    assert [row["after"]["id"] for row in run.rows] == [*range(600), 1]


def row(type, **values):
    return data(*transaction("t", 20, 9, (type, values)))


JSON = [("id", 3, "binary"), ("doc", 245, "utf8mb4")]
REFUSALS = {
    "another protocol": (b"HTTP/1.1 400 Bad Request\r\n", "not version 2"),
    "an endless frame": (struct.pack(">HBI", 2, DATA, 2**32 - 1), "limit"),
    "a malformed frame": (struct.pack(">HBI", 2, DATA, 2) + b"\x0a\x7f", "malformed"),
    "a wrong length": (frame(DATA, {1: 1, 2: 2**30, 100: b"\0"}), "decompress"),
    "unknown compression": (frame(DATA, {1: 9, 100: b"x"}), "compression 9"),
    "half a record": (data(A[0][:100]), "cut short"),
    "a wrong value": (row(INSERT, new=["1x", "a"]), "no value of column id"),
    "a value out of range": (row(INSERT, new=[2**31, "a"]), "no value of column id"),
    "too few values": (row(INSERT, new=[1]), "number of columns"),
    "a partial document": (row(UPDATE, new=[1, "?"], diffs=[0, 1], columns=JSON), "partial JSON"),
    "padding for a key": (row(DELETE, old=[PADDING, "a"]), "which row"),
    "padding and no key": (row(DELETE, old=[1, PADDING], key=None), "which row"),
    "padding in an insert": (row(INSERT, new=[2, PADDING]), "padding for column name"),
    "padding in a put": (row(PUT, new=[2, PADDING]), "padding for column name"),
    "an unknown type": (row(77, new=[1, "a"]), "unknown type 77"),
    "two tenants": (row(INSERT, new=[1, "a"], db="t2.app"), "would be mixed"),
    "another tenant's DDL": (data(ddl("TRUNCATE TABLE item", 20, db="t2.app")), "would be mixed"),
    "DDL with a tenant alone": (data(ddl("DROP TABLE app.item", 20, db="t2")), "would be mixed"),
}


@pytest.mark.parametrize("case", REFUSALS)
def test_bad_input_is_refused_after_what_came_before(dbweir, case):
    sent, reason = REFUSALS[case]
    run = tail(dbweir, data(*A), sent, END, status=FAILED, path="*.app.*")
    assert reason in run.error
    assert [line["txn"] for line in run.lines] == ["a"]


def test_a_transaction_that_breaks_off_is_asked_for_again(dbweir):
    run = tail(dbweir, data(*B[:2], record(BEGIN, 11, 10.9, name="x")), END, status=TRY_AGAIN)
    assert "transaction b breaks off" in run.error and not run.rows


def test_a_refusal_is_explained(dbweir, closed_port):
    with ScriptedServer([frame(ERROR, {1: 502, 2: "Failed to auth"}), HANG_UP]) as server:
        assert "Failed to auth" in dbweir("tail", url(server.port), status=FAILED).error
        assert "Failed to auth" in dbweir("check", url(server.port), status=NO).out
    nowhere = url(closed_port)
    dbweir("tail", nowhere, "--retry-for", "0", status=TRY_AGAIN)
    target = f"mysql://root@127.0.0.1:{closed_port}"
    assert "only changes" in dbweir("migrate", nowhere, target, status=USAGE).error
    assert "not a place" in dbweir("tail", nowhere, "--from", "binlog.1:4", status=USAGE).error
    assert "tenant.db.table" in dbweir("tail", url(closed_port, "a.b.c.d"), status=USAGE).error


def test_events_shows_every_record_as_it_came(dbweir):
    with ScriptedServer([WELCOME, data(*A, *A), END]) as server:
        lines = dbweir("events", url(server.port), *FROM, *UNTIL).lines
    assert [line["type"] for line in lines] == [6, 0, 7, 6, 0, 7]


def test_twins_without_an_id_each_come_once(dbweir):
    twin = transaction(None, 5, 1, (INSERT, {"new": [1, "a"], "key": None}))
    scripts = [WELCOME, data(*twin * 2), HANG_UP], [WELCOME, data(*twin * 3), END]
    with ScriptedServer(*scripts) as server:
        run = dbweir("tail", url(server.port), *FROM, *UNTIL)
    assert len(run.rows) == len({row["txn"] for row in run.rows}) == 3
    assert "without an id" in run.err


def test_a_minimal_insert_leaves_its_padding_out(dbweir):
    run = tail(dbweir, row(INSERT, new=[1, PADDING], category=3), END)
    assert [row["after"] for row in run.rows] == [{"id": 1}]


def test_an_access_key_is_hidden(dbweir):
    texts = (
        "CREATE EXTERNAL TABLE e (a INT) LOCATION = 'oss://b?access_key=sesame&host=h'",
        "CREATE EXTERNAL TABLE f (a INT) PROPERTIES (TYPE = 'ODPS', ACCESSKEY = 'sesame')",
        "ALTER SYSTEM SET data_backup_dest = 's3://b?access_key=sesame'",
        "CREATE TABLE login (access_key INT)",
    )
    run = tail(dbweir, data(*(ddl(sql, 2 + n) for n, sql in enumerate(texts))), END)
    assert "sesame" not in run.out + run.err
    assert run.lines[0]["sql"].endswith("?access_key <hidden>")
    assert run.lines[-1]["sql"] == texts[-1]
