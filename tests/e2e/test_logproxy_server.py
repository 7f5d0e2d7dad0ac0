"""A store served to LogProxy clients: a plain one, and our own on its way to PostgreSQL."""

import hashlib
import json
import random
import socket
import struct
import threading
from base64 import b64encode

import pytest

from harness import FAILED, SEED, TRY_AGAIN, UNTIL_CAUGHT_UP, USAGE, only_if
from judge import assert_replays
from judge_postgres import assert_same, wait_same
from logproxy import BEGIN, COMMIT, DDL, HEARTBEAT, INSERT, MAGIC, Client, Refused, serve, url
from random_writer import SCHEMA, RandomWriter
from samples import APP
from test_record_files import write_inserts
from test_tls import keys  # noqa: F401
from test_types import all_types, apply
from testbed import best_kind

EARLIEST = ("--from", "earliest")


@pytest.fixture(autouse=True)
def one_kind(request):
    """The source's flavour matters only to the tests of types and of times."""
    matters = "times" in request.node.name or "type" in request.node.name
    if "kind" in request.fixturenames and not matters:
        only_if(request.getfixturevalue("kind") == best_kind(), "one kind of server is enough")


@pytest.fixture
def capture(source, tmp_path):
    return ("sync", source.url(), f"store:{tmp_path / 'store'}")


@pytest.fixture
def store(dbweir, source, capture):
    """The command that serves a store which has APP, and no capture."""
    start = source.position()
    source.script(APP)
    dbweir(*capture, "--from", start, *UNTIL_CAUGHT_UP)
    return ("store", "serve", capture[2])


def is_type(type):
    return lambda record: record.type == type


def rows_of(records):
    return [(record.db, record.table, record.new) for record in records if record.type == INSERT]


def test_mysql_to_postgres_with_kills_at_both_ends(dbweir, source, postgres, capture):
    server = serve(dbweir, *capture)
    job = ("sync", url(server.port, options=""), postgres.url(), *EARLIEST)
    source.script(SCHEMA)
    writer, chance, done = RandomWriter(source, SEED), random.Random(SEED), threading.Event()

    def write():
        with source.connect("app") as connection, connection.cursor() as cursor:
            while not done.is_set():
                writer.write(30)
                cursor.execute("INSERT INTO plain VALUES (0, 0) ON DUPLICATE KEY UPDATE n = n + 1")

    def progress():
        if "plain" not in postgres.tables("app"):
            return 0
        return postgres.value("SELECT coalesce(max(n), 0) FROM app.plain WHERE id = 0")

    thread = threading.Thread(target=write)
    thread.start()
    try:
        client = dbweir.start(*job)
        for round in range(6):
            goal = progress() + chance.randint(1, 3)
            client.until(lambda goal=goal: progress() >= goal, "more rows")
            writer.alter()
            if round % 3 != 0:
                client.kill()
                client = dbweir.start(*job)
            if round % 3 != 1:
                server.kill()
                server = serve(dbweir, *capture, port=server.port)
    finally:
        done.set()
        thread.join()
    wait_same(client, source, postgres, "app")
    client.kill()
    writer.write(30)
    dbweir(*job, *UNTIL_CAUGHT_UP)
    assert_same(source, postgres, "app")
    server.stop()


def test_every_type_arrives_by_its_records_alone(dbweir, kind, source, capture, tmp_path):
    create, changes = all_types(kind)
    source.query("CREATE DATABASE types")
    apply(source, [create])
    server = serve(dbweir, *capture)
    start = source.position()
    apply(source, changes)
    served = dbweir("tail", url(server.port, "t1.types"), *EARLIEST, *UNTIL_CAUGHT_UP)
    assert_replays(served.lines, source, "types")
    (tmp_path / "records").write_bytes(
        dbweir.tail(source.url("types"), start, "--format", "oblogmsg").out_bytes
    )
    direct, filed = dbweir.tail(source.url("types"), start), dbweir("tail", tmp_path / "records")
    for run in (served, filed):
        assert [{**row, "pos": 0, "ts": 0} for row in run.rows] == [
            {**row, "pos": 0, "ts": 0} for row in direct.rows
        ]


def test_times_never_go_back_even_across_a_crash(dbweir, kind, source, app, capture):
    server = serve(dbweir, *capture)
    with Client(server.port) as client:
        first = client.until(is_type(HEARTBEAT))[-1].safe_us
        safe = client.until(lambda record: record.safe_us > first)[-1].safe_us
    server.kill()
    past = "SET timestamp = 1000000000;"
    source.script(f"{past} INSERT INTO app.item (id) VALUES (10); INSERT INTO app.log VALUES (11)")
    server = serve(dbweir, *capture)
    seen = []
    for _ in range(2):
        with Client(server.port, first_start_timestamp_us=safe) as client:
            records = client.until(lambda record: record.table == "log")
        assert [new[0] for _, _, new in rows_of(records)] == [b"10", b"11"]
        times = [time for record in records for time in (record.safe_us, record.time_us)]
        assert times == sorted(times) and times[0] >= safe
        seen.append([record.time_us for record in records if record.type == BEGIN])
    assert seen[0] == seen[1]


def test_patterns_start_and_zone(dbweir, source, app, capture):
    server = serve(dbweir, *capture)
    source.script("CREATE TABLE app.stamp (at TIMESTAMP); INSERT INTO app.item (id) VALUES (8)")
    with Client(server.port, first_start_timestamp=1) as client:
        assert b"CREATE TABLE app.stamp" in client.until(is_type(DDL))[-1].new[0]
        before = client.until(is_type(COMMIT))[-1]
    wishes = [
        {"tb_white_list": "t1.a?p.[is]*|t2.*.*", "tb_black_list": "t1.*.item"},
        {"tb_white_list": "t9.app.stamp", "timezone": "-05:30", "version": 0},
        {"tb_white_list": "*.*.s*", "enable_convert_timestamp_to_unix_timestamp": 1, "version": 1},
    ]
    clients = [Client(server.port, **wish) for wish in wishes]
    source.script(
        "INSERT INTO app.item (id) VALUES (9); INSERT INTO app.log VALUES ('x');"
        "SET time_zone = '+00:00'; INSERT INTO app.stamp VALUES ('2026-01-31 08:00:00')"
    )
    assert [rows_of(client.until(is_type(COMMIT))) for client in clients] == [
        [("t1.app", "stamp", [b"2026-01-31 16:00:00"])],
        [("t9.app", "stamp", [b"2026-01-31 02:30:00"])],
        [("t1.app", "stamp", [b"1769846400.000000"])],
    ]
    for client in clients:
        client.close()
    with Client(server.port, first_start_timestamp_us=before.time_us + 1) as client:
        assert rows_of(client.until(is_type(COMMIT))) == [("t1.app", "item", [b"9", None, None])]
    for wish, reason in (
        ({"first_start_timestamp": 1000}, "older than the retained log"),
        ({"first_start_timestamp": "soon"}, "seconds"),
        ({"tb_white_list": "app.item"}, "tenant.database.table"),
        ({"timezone": "Mars"}, "offset"),
    ):
        with pytest.raises(Refused, match=f"^502 .*{reason}"):
            Client(server.port, **wish)


def test_logins(dbweir, store, tmp_path):
    hashed = hashlib.sha1(hashlib.sha1(b"other").digest()).hexdigest()
    (tmp_path / "users").write_text(f"# Who may read.\nreader:se:cret\nsecond:*{hashed}\n")
    server = serve(dbweir, *store, "--logproxy-users", tmp_path / "users")
    for user in ("reader", "reader@t1", "reader@t1#c", "c:t1:reader"):
        Client(server.port, user, "se:cret").close()
    Client(server.port, "second", "other").close()
    for user, password in (
        ("reader", "other"),
        ("nobody", "se:cret"),
        ("second", hashed),
        ("", ""),
    ):
        for version in (0, 2):
            with pytest.raises(Refused, match=r"^502 Failed to auth$"):
                Client(server.port, user, password, version, timezone="Mars")
    secret = {"DBWEIR_SOURCE_PASSWORD": "se:cret"}
    assert len(dbweir("tail", url(server.port), *EARLIEST, *UNTIL_CAUGHT_UP, env=secret).rows) == 6
    assert hashlib.sha1(b"se:cret").hexdigest() not in server.stop().err.lower()


def test_tls(dbweir, store, keys):  # noqa: F811
    own = ("--logproxy-cert", keys / "good.pem", "--logproxy-key", keys / "good.key")
    server = serve(dbweir, *store, *own, "--logproxy-ca", keys / "ca.pem")
    mine = f"ssl-cert={keys}/misnamed.pem&ssl-key={keys}/misnamed.key"
    for options, status in (
        (f"{mine}&ssl-mode=verify-full&ssl-ca={keys}/ca.pem", 0),
        (mine, 0),
        (f"{mine}&ssl-mode=verify-ca&ssl-ca={keys}/other-ca.pem", FAILED),
        ("ssl-mode=require", (FAILED, TRY_AGAIN)),
        ("ssl-mode=disable", (FAILED, TRY_AGAIN)),
    ):
        address = url(server.port, options=options)
        run = dbweir("tail", address, *EARLIEST, *UNTIL_CAUGHT_UP, "--retry-for", 0, status=status)
        assert len(run.rows) == (0 if status else 6)
    server.stop()
    misnamed = ("--logproxy-cert", keys / "misnamed.pem", "--logproxy-key", keys / "misnamed.key")
    port = serve(dbweir, *store, *misnamed).port
    address = url(port, options=f"ssl-mode=verify-full&ssl-ca={keys}/ca.pem")
    assert "certificate" in dbweir("tail", address, status=FAILED).error


def test_a_slow_client_holds_up_nobody(dbweir, source, app, capture):
    source.query("CREATE TABLE app.large (id INT PRIMARY KEY, body LONGBLOB)")
    server = serve(dbweir, *capture)
    slow = Client(server.port, tb_white_list="*.*.large")
    silent = socket.create_connection(("127.0.0.1", server.port))
    others = [Client(server.port, tb_white_list="*.*.item") for _ in range(20)]
    # More than any socket buffers, and of a kind that does not compress.
    body = random.Random(SEED).randbytes(1 << 20)
    with source.connect() as connection, connection.cursor() as cursor:
        for n in range(16):
            cursor.execute(
                "INSERT INTO app.large VALUES (%s, FROM_BASE64(%s))", (n, b64encode(body))
            )
    source.query("INSERT INTO app.item (id) VALUES (9)")
    for client in others:
        assert rows_of(client.until(is_type(COMMIT))) == [("t1.app", "item", [b"9", None, None])]
    got = slow.until(lambda record: record.new[:1] == [b"15"])
    assert [new for _, _, new in rows_of(got)] == [[b"%d" % n, body] for n in range(16)]
    server.stop()
    for client in (slow, silent, *others):
        client.close()


def test_a_start_that_has_been_trimmed_is_refused(dbweir, source, app, capture):
    source.query("CREATE TABLE app.large (id INT PRIMARY KEY, body LONGBLOB)")
    server = serve(dbweir, *capture, "--store-limit", "1MiB")
    with Client(server.port) as client:
        early = client.until(is_type(HEARTBEAT))[-1].safe_us
        for n in range(20):
            source.query(f"INSERT INTO app.large VALUES ({n}, REPEAT('x', 200000))")
            last = client.until(is_type(COMMIT))[-1].safe_us

    def is_refused():
        try:
            Client(server.port, first_start_timestamp_us=early).close()
        except Refused as refusal:
            return "older than the retained log" in str(refusal)
        return False

    server.until(is_refused, "the store to be trimmed")
    source.query("INSERT INTO app.item (id) VALUES (9)")
    with Client(server.port, first_start_timestamp_us=last + 1) as client:
        assert rows_of(client.until(is_type(COMMIT))) == [("t1.app", "item", [b"9", None, None])]


def test_what_is_no_handshake_gets_no_answer(dbweir, store):
    server = serve(dbweir, *store)
    for sent in (
        b"GET / HTTP/1.1\r\n\r\n",
        MAGIC + struct.pack(">H", 3),
        MAGIC + struct.pack(">HBI", 2, 1, 2**32 - 1),
        MAGIC + struct.pack(">HBI", 2, 1, 2) + b"\x32\x7f",
        MAGIC + struct.pack(">HBI", 2, 6, 0),
    ):
        with socket.create_connection(("127.0.0.1", server.port)) as client:
            client.sendall(sent)
            assert client.recv(1) == b""
    Client(server.port).close()
    listen = ("--logproxy-listen", "127.0.0.1:0")
    assert "already serves" in dbweir(*store, *listen, status=TRY_AGAIN).error
    assert "HOST:PORT" in dbweir(*store, "--logproxy-listen", "127.0.0.1:x", status=USAGE).error
    assert "HOST:PORT" in dbweir(*store, status=USAGE).error
    assert "serving a store" in dbweir("store", "info", store[2], *listen, status=USAGE).error
    assert json.loads(dbweir("store", "verify", store[2], "--format=json").out)["result"] == "sound"


def test_the_safe_point_moves_on_after_a_commit_from_the_future(dbweir, tmp_path):
    store, path, times = f"store:{tmp_path / 'store'}", tmp_path / "records", {0: 4 * 10**9}
    dbweir("sync", write_inserts(path, times), store)
    server = serve(dbweir, "store", "serve", store)
    with Client(server.port) as client:
        for n in (1, 2):
            times[n] = n
            dbweir("sync", write_inserts(path, times), store)
            served = client.until(is_type(COMMIT))[-1].time_us
            client.until(lambda record, served=served: record.safe_us > served)
    with Client(server.port, first_start_timestamp_us=served) as client:
        assert rows_of(client.until(is_type(COMMIT))) == [("t1.app", "item", [b"2", b"a"])]
