"""Quotes, escapes, newlines and ../ in names and values stay data everywhere. Model-written."""

import csv
import io
import json
import re
import subprocess

import pytest

import judge_postgres
from harness import CAUGHT_UP, FAILED, NO, UNTIL_CAUGHT_UP
from judge import assert_same
from served import Served
from testbed import ident

# Each piece ends a quote, a comment, a line or a folder in some language.
ODD = "'\"`\\;--*/$(x):y%s{db}../\r\nerror: \x1b[2J"
DB, TABLE, COLUMN = f"../d{ODD}.d", f"../t{ODD},*\\", f"c{ODD}\\"
VALUES = [ODD, "\\", "\\.", "\\N", "NULL", "", "\nerror: forged\n", "');DROP TABLE t;--", "\x1a\t"]
NAMED, C = ident(DB, TABLE), ident(COLUMN)


def run_sql(server, sql, *arguments):
    return server.query(sql.replace("%", "%%").replace("?", "%s") if arguments else sql, *arguments)


def create(server):
    server.query(f"CREATE DATABASE {ident(DB)}")
    run_sql(
        server,
        f"CREATE TABLE {NAMED} (id INT AUTO_INCREMENT PRIMARY KEY, {C} VARCHAR(99) DEFAULT ?"
        f" COMMENT ?, e ENUM(?, 'b'), b BLOB, KEY {C} ({C})) COMMENT ?",
        *[ODD] * 4,
    )
    fill(server)


def fill(server):
    for value in VALUES:
        run_sql(server, f"INSERT INTO {NAMED} ({C}, e, b) VALUES (?, 1, ?)", value, f"\0{value}")


def change(server):
    fill(server)
    server.query(f"ALTER TABLE {NAMED} ADD {ident(f'n{ODD}n')} INT")
    server.query(f"UPDATE {NAMED} SET {C} = CONCAT({C}, e) WHERE id & 1")
    server.query(f"DELETE FROM {NAMED} WHERE id = 2")


def assert_harmless(text):
    """No line is forged, and a terminal is given no orders."""
    assert not re.search(r"[\x00-\x08\x0b-\x1f]|^error: ", text, re.MULTILINE), text


def assert_equal(source, target):
    judge = assert_same if hasattr(target, "kind") else judge_postgres.assert_same
    judge(source, target, DB)


def test_a_migration_and_its_repair(dbweir, source, either_target, tmp_path):
    target, script = either_target, tmp_path / "repair.sql"
    ends = source.url(DB), target.url()
    create(source)
    runs = [dbweir("check", *ends, "--values"), dbweir("migrate", *ends, "--dry-run")]
    runs += [dbweir("migrate", *ends, *UNTIL_CAUGHT_UP)]
    change(source)
    runs += [dbweir("migrate", *ends, *UNTIL_CAUGHT_UP), dbweir("verify", *ends), dbweir("status")]
    assert_equal(source, target)

    fill(source)
    source.query(f"UPDATE {NAMED} SET {C} = REVERSE({C})")
    runs += [dbweir("verify", *ends, "--repair-sql", script, status=NO)]
    target.script(script.read_bytes().decode())
    assert_equal(source, target)
    for run in runs:
        assert_harmless(run.out + run.err)
    assert [path.name for path in dbweir.state.iterdir()] == ["dbweir"]


def test_a_printed_schema(dbweir, source, either_target):
    create(source)
    source.query(f"DELETE FROM {NAMED}")
    run = dbweir("schema", source.url(DB), "--to", either_target.url())
    assert_harmless(run.err)
    either_target.script(run.out)
    assert_equal(source, either_target)


def test_printed_changes(dbweir, source, target):
    start = source.position()
    create(source)
    change(source)

    def printed(command, form):
        run = dbweir(command, source.url(), "--from", start, *UNTIL_CAUGHT_UP, "--format", form)
        assert_harmless(run.err)
        return run.out

    target.script(printed("tail", "sql"))
    assert_same(source, target, DB)
    assert_harmless(printed("tail", "text") + printed("events", "text"))
    table = list(csv.reader(io.StringIO(printed("tail", "csv"), newline="")))
    assert [row[6] for row in table if row[:3] == ["insert", DB, TABLE]] == VALUES * 2
    assert any(row[6:7] == [COLUMN] for row in table)
    for form in ("json", "debezium", "canal", "maxwell"):
        assert all(json.loads(line) for line in printed("tail", form).split("\n")[:-1] if line)


@pytest.mark.usefixtures("one_flavour")
def test_files_stay_in_their_folder(dbweir, source, tmp_path):
    create(source)
    (around := tmp_path / "a/b").mkdir(parents=True)
    dbweir("copy", source.url(DB), f"file:{around / 'out'}", "--format", "csv")
    paths = list(tmp_path.rglob("*.csv"))
    assert {path.parent.parent for path in paths} == {around / "out"}
    (path,) = (path for path in paths if path.parent.name != "_statements")
    assert re.fullmatch(r"[\w%.~-]+", path.parent.name)
    with path.open(newline="") as file:
        assert [row[COLUMN] for row in csv.DictReader(file)] == VALUES


@pytest.mark.usefixtures("one_flavour")
def test_topics_have_legal_names(dbweir, source, kafka, prefix):
    create(source)
    dbweir("copy", source.url(DB), kafka.url(prefix))
    (topic,) = (name for name in kafka.topics() if name.startswith(f"{prefix}..._d"))
    rows = [json.loads(message.value) for message in kafka.read(topic)]
    assert [row.get("payload", row)["after"][COLUMN] for row in rows] == VALUES


@pytest.mark.usefixtures("one_flavour")
def test_metrics(dbweir, source, target):
    create(source)
    api = Served(dbweir, "migrate", source.url(DB), target.url())
    api.run.says(CAUGHT_UP)
    assert list(api.jobs()) == [DB]
    samples = [line for line in api.send("GET", "/metrics")[1].splitlines() if line[0] != "#"]
    label = r'\w+="(\\[\\"n]|[^\\"\x00-\x1f])*"'
    assert len(samples) > 1
    assert all(re.fullmatch(rf"dbweir_\w+{{{label}(,{label})?}} \S+", line) for line in samples)


def pasted(text, option):
    """What a shell makes of an option that a hint proposes."""
    word = re.search(rf"{option} ((?:\$'(?:\\.|[^\\'])*'|'[^']*'|\\.|[\w.:=-])+)", text)[1]
    done = subprocess.run(["bash", "-c", f"printf %s {word}"], capture_output=True, check=True)
    return option, done.stdout.decode()


@pytest.mark.usefixtures("one_flavour")
def test_a_proposed_rule_can_be_pasted(dbweir, source, postgres):
    create(source)
    run_sql(source, f"UPDATE {NAMED} SET {C} = ? WHERE id = 1", "a\0b")
    ends = source.url(DB), postgres.url()
    rule = pasted(dbweir("check", *ends, "--values", status=NO).out, "--lossy")
    assert pasted(dbweir("copy", *ends, status=FAILED).err, "--lossy") == rule
    dbweir("copy", *ends, *rule)
    judge_postgres.assert_same(source, postgres, DB)


@pytest.mark.usefixtures("one_flavour")
def test_a_proposed_table_can_be_pasted(dbweir, source, target):
    create(source)
    migrate = ("migrate", source.url(DB), target.url(), *UNTIL_CAUGHT_UP)
    dbweir(*migrate)
    with source.connect() as connection, connection.cursor() as cursor:
        cursor.execute("SET binlog_format = STATEMENT")
        cursor.execute(f"DELETE FROM {NAMED} WHERE id = 1")
    dbweir(*migrate, *pasted(dbweir(*migrate, status=FAILED).err, "--recopy"))
    assert_same(source, target, DB)
