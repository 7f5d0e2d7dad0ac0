"""ChunJun's row shapes, and its Sync and SQL jobs."""

import json
import time

import pytest

from harness import UNTIL_CAUGHT_UP, USAGE
from oracle import dumps
from oracle.database import Database, Table
from oracle.server import DRIVER, Oracle
from oracle.values import Column

ENVIRONMENT = {"DBWEIR_ORACLE_DRIVER": str(DRIVER)}
NAME = '"TIEZHU"."RESULT1"'
# The example of ChunJun's manual.
STATEMENTS = {
    (49982945, 19): f"""insert into {NAME}("id","name","age") values ('1','a','12')""",
    (49982969, 29): f"""update {NAME} set "id" = '2', "age" = '112' """
    """where "id" = '1' and "name" = 'a' and "age" = '12'""",
    (49982973, 34): f"""delete from {NAME} where "id" = '2' and "name" = 'a' and "age" = '112'""",
}
INSERT, UPDATE, DELETE = (
    [scn, "TIEZHU", "RESULT1", f"2021-06-29 23:42:{second}.0"] for scn, second in STATEMENTS
)
OLD, NEW = {"id": 1, "name": "a", "age": 12}, {"id": 2, "name": "a", "age": 112}
SHAPES = {
    ("true", "false"): [
        [*INSERT, "INSERT", None, None, None, 1, "a", 12],
        [*UPDATE, "UPDATE", 1, "a", 12, 2, "a", 112],
        [*DELETE, "DELETE", 2, "a", 112, None, None, None],
    ],
    ("false", "false"): [
        [*INSERT, "INSERT", None, OLD],
        [*UPDATE, "UPDATE", OLD, NEW],
        [*DELETE, "DELETE", NEW, None],
    ],
    ("true", "true"): [
        [*INSERT, "INSERT", None, None, None, 1, "a", 12],
        [*UPDATE, "UPDATE_BEFORE", 1, "a", 12],
        [*UPDATE, "UPDATE_AFTER", 2, "a", 112],
        [*DELETE, "DELETE", 2, "a", 112, None, None, None],
    ],
    ("false", "true"): [
        [*INSERT, "INSERT", None, OLD],
        [*UPDATE, "UPDATE_BEFORE", OLD],
        [*UPDATE, "UPDATE_AFTER", NEW],
        [*DELETE, "DELETE", NEW, None],
    ],
}


@pytest.mark.parametrize(("paving", "split"), SHAPES)
def test_the_four_shapes(dbweir, tmp_path, paving, split):
    tables = {"TIEZHU.RESULT1": dumps.table(id="NUMBER", name="VARCHAR2(20)", age="NUMBER")}
    rows = []
    for (scn, second), text in STATEMENTS.items():
        rows += dumps.transaction(
            scn, "TIEZHU", "RESULT1", text, timestamp=f"2021-06-29 23:42:{second}"
        )
    dump = dumps.write(tmp_path / "dump", tables, [*rows, {"end_scn": 50_000_000}])
    options = ("--format-option", f"pavingData={paving}", "--format-option", f"splitUpdate={split}")
    lines = dbweir("tail", dump, "--format", "chunjun", *options).lines

    ids = [line.pop(3) for line in lines]
    assert lines == SHAPES[paving, split]
    assert ids == sorted(ids)
    assert len(set(ids)) == len(STATEMENTS)
    assert abs((ids[0] >> 22) / 1000 - time.time()) < 600


@pytest.mark.any_flavour
def test_the_format_serves_other_sources(dbweir, source):
    source.query("CREATE DATABASE shop")
    source.query("CREATE TABLE shop.item (id INT PRIMARY KEY, name TEXT)")
    source.query("INSERT INTO shop.item VALUES (1, 'tea')")
    lines = dbweir("tail", source.rotate(), "--tables", "shop.item", "--format", "chunjun").lines
    assert lines[-1][1:3] + lines[-1][5:] == [
        "shop",
        "item",
        "INSERT",
        None,
        {"id": 1, "name": "tea"},
    ]


@pytest.fixture
def oracle():
    """It has run the example's insert and update."""
    db = Database(release=11)
    columns = (
        Column("id", "NUMBER(9)"),
        Column("name", "VARCHAR2(20)"),
        Column("age", "NUMBER(3)"),
    )
    table = db.add(Table("RESULT1", columns, ("id",), owner="TIEZHU"))
    with db.begin() as transaction:
        transaction.update(table, transaction.insert(table, **OLD), **NEW)
    with Oracle(db) as server:
        yield server


def sync_job(oracle, folder, writer, settings, **more):
    reader = {
        "jdbcUrl": f"jdbc:oracle:thin:@127.0.0.1:{oracle.port}:xe",
        "username": "miner",
        "password": "tiger",
        "table": ["TIEZHU.RESULT1"],
        "cat": "UPDATE,INSERT,DELETE",
        "readPosition": "all",
        "queryTimeout": 300,
        "fetchSize": 1,
        "supportAutoAddLog": False,
    }
    content = {
        "reader": {"name": "oraclelogminerreader", "parameter": reader | more},
        "writer": {"name": writer, "parameter": settings},
    }
    job = {"job": {"content": [content], "setting": {"speed": {"channel": 1, "bytes": 0}}}}
    (folder / "job.json").write_text(json.dumps(job, indent=1))
    return folder / "job.json"


def sql_job(oracle, folder, sink):
    (folder / "job.sql").write_text(f"""
        CREATE TABLE source (id int, name varchar, age int) WITH (
            'connector' = 'oraclelogminer-x', -- The reader.
            'url' = 'jdbc:oracle:thin:@//127.0.0.1:{oracle.port}/xe',
            'username' = 'miner', 'password' = 'tiger', 'table' = 'TIEZHU.RESULT1',
            'cat' = 'insert,delete,update', 'read-position' = 'all', 'io-threads' = '2',
            'timestamp-format.standard' = 'SQL'
        );
        CREATE TABLE sink (id int, name varchar, age int) WITH ({sink});
        insert into sink select * from source u;
    """)
    return folder / "job.sql"


def run_job(dbweir, path, status=0):
    return dbweir("run", path, *UNTIL_CAUGHT_UP, env=ENVIRONMENT, status=status)


def test_a_sync_job_prints(dbweir, oracle, tmp_path):
    shape = {"pavingData": True, "splitUpdate": True, "cat": "update"}
    job = sync_job(oracle, tmp_path, "streamwriter", {"print": True}, **shape)
    lines = [line[5:] for line in run_job(dbweir, job).lines]
    assert lines == [["UPDATE_BEFORE", 1, "a", 12], ["UPDATE_AFTER", 2, "a", 112]]


def test_a_job_starts_at_an_scn_or_a_time(dbweir, oracle, tmp_path):
    scn, now_ms = oracle.db.scn, int(time.time()) * 1000
    for start, count in (
        ({"readPosition": "scn", "startSCN": scn}, 2),
        ({"readPosition": "scn", "startSCN": scn + 1}, 0),
        ({"readPosition": "time", "startTime": now_ms - 3_600_000}, 2),
    ):
        job = sync_job(oracle, tmp_path, "streamwriter", {"print": True}, **start)
        assert len(run_job(dbweir, job).lines) == count


def test_a_sql_job_prints(dbweir, oracle, tmp_path):
    assert (
        len(run_job(dbweir, sql_job(oracle, tmp_path, "'connector' = 'stream-x'")).out.splitlines())
        == 3
    )


def test_jobs_write_to_kafka(dbweir, oracle, tmp_path, kafka, prefix):
    servers = kafka.url(prefix).split("/")[2]
    settings = {"topic": prefix, "producerSettings": {"bootstrap.servers": servers}}
    run_job(dbweir, sync_job(oracle, tmp_path, "kafkawriter", settings))
    assert [json.loads(message.value)["after"] for message in kafka.read(prefix)] == [OLD, NEW]

    sink = f"'connector' = 'kafka-x', 'topic' = '{prefix}s', 'format' = 'json', "
    run_job(
        dbweir, sql_job(oracle, tmp_path, f"{sink}'properties.bootstrap.servers' = '{servers}'")
    )
    assert json.loads(kafka.read(f"{prefix}s")[-1].value) == {"rowKind": "+U"} | NEW


@pytest.mark.any_flavour
@pytest.mark.parametrize("language", ["sync", "sql"])
def test_jobs_write_to_mysql(dbweir, oracle, tmp_path, target, language):
    target.query("CREATE DATABASE copy")
    target.query("CREATE TABLE copy.result (id INT PRIMARY KEY, name VARCHAR(20), age INT)")
    url = f"jdbc:mysql://127.0.0.1:{target.port}/copy?useSSL=false"
    if language == "sync":
        connection = [{"jdbcUrl": url, "table": ["result"]}]
        job = sync_job(
            oracle, tmp_path, "mysqlwriter", {"username": "root", "connection": connection}
        )
    else:
        sink = f"'connector' = 'mysql-x', 'url' = '{url}', 'table-name' = 'result'"
        job = sql_job(oracle, tmp_path, f"{sink}, 'username' = 'root'")
    run_job(dbweir, job)
    assert [tuple(map(str, row)) for row in target.query("SELECT * FROM copy.result")] == [
        ("2", "a", "112")
    ]


@pytest.mark.parametrize(
    ("wrong", "named"),
    [
        ({"readPosition": "soon"}, "read position"),
        ({"readPosition": "scn"}, "startSCN"),
        ({"ioThreads": 4}, "3"),
        ({"table": ["RESULT1"]}, "SCHEMA.TABLE"),
    ],
)
def test_a_wrong_option_is_named(dbweir, oracle, tmp_path, wrong, named):
    job = sync_job(oracle, tmp_path, "streamwriter", {}, **wrong)
    assert named in run_job(dbweir, job, USAGE).error


def test_a_kafka_login_comes_from_the_jaas_setting(dbweir, oracle, tmp_path):
    def error(login):
        producer = {
            "bootstrap.servers": "127.0.0.1:1,127.0.0.1:2",
            "sasl.jaas.config": f"org.example.LoginModule required {login};",
            "sasl.unheard.of": "1",  # So that the client is set up, but never connects.
        }
        settings = {"topic": "t", "producerSettings": producer}
        run = run_job(dbweir, sync_job(oracle, tmp_path, "kafkawriter", settings), USAGE)
        assert "s3cret" not in run.err
        return run.error

    assert "sasl.unheard.of" in error('username="me" password="s3cret/@"')
    assert "needs username" in error('password="s3cret"')
