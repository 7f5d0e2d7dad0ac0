"""The makers' Java client as the judge of our server and of our records."""

import json
import subprocess
from base64 import b64decode
from contextlib import ExitStack

import pytest

from harness import TIMEOUT_S, only_if
from logproxy import serve
from test_tls import keys  # noqa: F401
from testbed import ROOT, Proxy, best_kind, wait_until
from testbed.java import Java

CLIENT, PROGRAM = Java("oblogclient"), ROOT / "tests/logmsg/Subscriber.java"
# A column's definition, a value, the type that the client should see, and how to SELECT its bytes.
COLUMNS = [
    ("TINYINT", "-128", "INT8", "{}"),
    ("BIGINT UNSIGNED", "18446744073709551615", "INT64", "{}"),
    ("DECIMAL(30,4)", "-12345678901234567890.67", "DECIMAL", "{}"),
    ("DOUBLE", "1.5", "DOUBLE", "{}"),
    ("BIT(9)", "b'100000101'", "BIT", "{}+0"),
    ("YEAR", "2155", "YEAR", "{}"),
    ("DATE", "'2024-02-29'", "DATE", "{}"),
    ("TIME(3)", "'-838:59:58.5'", "TIME", "{}"),
    ("DATETIME(6)", "'2024-02-29 23:59:59.000001'", "DATETIME", "{}"),
    ("TIMESTAMP", "'2024-02-29 23:59:59'", "TIMESTAMP", "CONVERT_TZ({}, @@time_zone, '{zone}')"),
    ("VARCHAR(9)", "'汉😀'", "STRING", "{}"),
    ("CHAR(4) CHARSET gbk", "'汉'", "STRING", "{}"),
    ("VARCHAR(9)", "''", "STRING", "{}"),
    ("BLOB", "x'00ff00'", "BLOB", "{}"),
    ("ENUM('a','b')", "'b'", "ENUM", "{}"),
    ("SET('a','b','c')", "'a,c'", "SET", "{}"),
    ("POINT", "POINT(1, 2.5)", "GEOMETRY", "CONCAT('SRID=0;', ST_AsText({}))"),
]
NAMES = [f"c{at}" for at in range(len(COLUMNS))]
CREATE = "CREATE DATABASE app CHARSET utf8mb4; CREATE TABLE app.t (id INT PRIMARY KEY, {})".format(
    ", ".join(f"{name} {column[0]} NULL" for name, column in zip(NAMES, COLUMNS, strict=True))
)
VALUES = ", ".join(column[1] for column in COLUMNS)


@pytest.fixture(autouse=True)
def empty_table(kind, source):
    only_if(kind == best_kind(), "one kind of server is enough")
    source.script(CREATE)


@pytest.fixture
def subscribe(tmp_path):
    """Starts the client, and gives a function that waits for a line and gives all so far."""
    with ExitStack() as stack:

        def start(*words):
            path = tmp_path / f"java-{words[1]}"
            with path.open("w") as out:
                process = subprocess.Popen(CLIENT.command(PROGRAM, *words), stdout=out)
            stack.callback(process.wait)
            stack.callback(process.kill)

            def lines():
                return [json.loads(line) for line in path.read_text().split("\n")[:-1]]

            def until(condition):
                wait_until(lambda: any(map(condition, lines())), "the Java client", TIMEOUT_S)
                return lines()

            return until

        yield start


def values(image):
    return {name: None if v is None else b64decode(v) for name, (_, _, v) in image.items()}


def selected(source, id, zone):
    forms = [column[3].format(name, zone=zone) for name, column in zip(NAMES, COLUMNS, strict=True)]
    fields = ", ".join(f"HEX(CAST({form} AS BINARY))" for form in ["id", *forms])
    (row,) = source.query(f"SELECT {fields} FROM app.t WHERE id = {id}")
    return dict(
        zip(["id", *NAMES], (v if v is None else bytes.fromhex(v) for v in row), strict=True)
    )


def change_everything(source, zone):
    """Gives the operation and both images of each change."""
    source.query(f"INSERT INTO app.t VALUES (1, {VALUES})")
    full = selected(source, 1, zone)
    source.query(f"UPDATE app.t SET {', '.join(f'{name} = NULL' for name in NAMES)}")
    empty = selected(source, 1, zone)
    source.query("DELETE FROM app.t")
    return [("INSERT", {}, full), ("UPDATE", full, empty), ("DELETE", empty, {})]


def changes(lines):
    rows = [line for line in lines if line["op"] in ("INSERT", "UPDATE", "DELETE")]
    return [(row["op"], values(row["old"]), values(row["new"])) for row in rows]


@pytest.mark.peers
def test_it_gets_every_change_and_resumes(dbweir, source, tmp_path, subscribe):
    (tmp_path / "users").write_text("reader:secret\n")
    store, users = f"store:{tmp_path / 'store'}", ("--logproxy-users", tmp_path / "users")
    server = serve(dbweir, "sync", source.url("app"), store, *users)
    with Proxy(server.port) as proxy:
        until = subscribe(proxy.port, "secret", 2)
        until(lambda line: line["op"] == "HEARTBEAT")
        expected = change_everything(source, "+08:00")
        lines = until(lambda line: line["op"] == "DELETE")
        assert changes(lines) == expected
        insert = next(line for line in lines if line["op"] == "INSERT")
        assert (insert["db"], insert["table"]) == ("t1.app", "t")
        assert [type for type, _, _ in insert["new"].values()] == ["INT32"] + [
            c[2] for c in COLUMNS
        ]
        assert [name for name, (_, is_key, _) in insert["new"].items() if is_key] == ["id"]

        # Some of these are lost with the connection, and some are written while there is none.
        proxy.stall()
        for id in range(2, 42):
            source.query(f"INSERT INTO app.t (id) VALUES ({id})")
            if id == 20:
                assert proxy.cut() == 1
                proxy.resume()
        source.query("ALTER TABLE app.t ADD 名 INT")
        lines = until(lambda line: line["op"] == "DDL")
    ids = {int(new["id"]) for op, _, new in changes(lines) if op == "INSERT"}
    assert ids == set(range(1, 42))
    assert "ADD 名".encode() in values(next(x for x in lines if x["op"] == "DDL")["new"])["ddl"]
    assert server.err.count("has subscribed") >= 2
    assert all(line["op"] != "exception" for line in lines)


def test_it_parses_our_files(dbweir, source):
    start = source.position()
    expected = change_everything(source, "+00:00")
    records = dbweir.tail(source.url("app"), start, "--format", "oblogmsg").out_bytes
    lines = [json.loads(line) for line in CLIENT.run(PROGRAM, stdin=records).splitlines()]
    assert changes(lines) == expected
    assert [line["op"] for line in lines[:3]] == ["BEGIN", "INSERT", "COMMIT"]


@pytest.mark.peers
def test_version_0_over_tls_and_a_wrong_password(dbweir, source, tmp_path, subscribe, keys):  # noqa: F811
    (tmp_path / "users").write_text("reader:secret\n")
    options = ("--logproxy-users", tmp_path / "users", "--logproxy-cert", keys / "good.pem")
    options += ("--logproxy-key", keys / "good.key")
    server = serve(dbweir, "sync", source.url("app"), f"store:{tmp_path / 'store'}", *options)
    until = subscribe(server.port, "secret", 0, keys / "ca.pem")
    until(lambda line: line["op"] == "HEARTBEAT")
    expected = change_everything(source, "+08:00")
    assert changes(until(lambda line: line["op"] == "DELETE")) == expected
    until = subscribe(server.port, "wrong", 2, keys / "ca.pem")
    assert "Failed to auth" in until(lambda line: line["op"] == "exception")[0]["text"]
