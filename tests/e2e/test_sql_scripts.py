"""`tail --format sql` and `tail --undo`, run by the real client and judged by the server."""

import subprocess

import pytest

from harness import FAILED, UNTIL_CAUGHT_UP, USAGE, only_if
from judge import assert_same, fingerprint
from test_scenarios import SCRIPTS, header, names
from test_types import CASES, LENIENT, apply

FAMILY = """
    CREATE DATABASE app; USE app;
    CREATE TABLE parent (id INT PRIMARY KEY, at TIMESTAMP(6) NULL ON UPDATE CURRENT_TIMESTAMP(6));
    CREATE TABLE child (id INT PRIMARY KEY, parent INT,
        CONSTRAINT up FOREIGN KEY (parent) REFERENCES parent (id)
            ON DELETE CASCADE ON UPDATE CASCADE);
    INSERT INTO parent (id) VALUES (1), (2), (3);
    INSERT INTO child VALUES (1, 1), (2, 2), (3, 3);
"""


def pipe(run, server):
    """Into the client with none of the options that would make it more careful."""
    done = subprocess.run(server.client_command(), input=run.out_bytes, capture_output=True)
    assert done.returncode == 0, done.stderr[-2000:]


def as_sql(dbweir, url, start, *options, status=0):
    return dbweir(
        "tail", url, "--from", start, *UNTIL_CAUGHT_UP, "--format", "sql", *options, status=status
    )


def undo(dbweir, url, start, *options, status=0):
    return dbweir("tail", url, "--from", start, "--undo", *options, status=status)


@pytest.mark.parametrize("case", CASES)
def test_every_type_is_replayed_and_undone(dbweir, source, target, set_global, case):
    set_global(target, "time_zone", "-03:30")
    start = source.position()
    create, statements = CASES[case](source)
    inserts = [sql for sql in statements if sql.startswith("INSERT")]
    source.script(f"CREATE DATABASE types; USE types; {LENIENT}{create}")
    marks = []
    for part in (inserts, statements[len(inserts) :]):
        marks.append((source.position(), fingerprint(source, "types")))
        apply(source, part)
    pipe(as_sql(dbweir, source.url("types"), start), target)
    assert_same(source, target, "types")

    end = source.position()
    for mark, before in reversed(marks):
        pipe(undo(dbweir, source.url("types"), mark, "--until", end), source)
        assert fingerprint(source, "types") == before
        end = mark


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)
def test_scenarios_are_replayed(dbweir, kind, source, target, script):
    servers = f"{header(script, 'checked-on')}, {header(script, 'also-runs-on')}"
    only_if(names(servers, kind), "the scenario is not for this server")
    only_if("lower_case_table_names" not in header(script, "needs"), "needs servers of its own")
    start = source.position()
    source.script(script)
    pipe(as_sql(dbweir, source.url(script.stem), start), target)
    assert_same(source, target, script.stem)


def test_cascades_happen_as_on_the_source_and_under_other_names(dbweir, source, target):
    start = source.position()
    source.script(f"""{FAMILY}
        DELETE FROM parent WHERE id = 1;
        UPDATE parent SET id = 20 WHERE id = 2;
        ALTER DATABASE CHARACTER SET latin1;
        CREATE TRIGGER again AFTER INSERT ON parent FOR EACH ROW INSERT INTO child VALUES (9, NULL);
        INSERT INTO parent (id) VALUES (4);
        SET foreign_key_checks = 0;
        DELETE FROM parent WHERE id = 3;
    """)
    run = as_sql(dbweir, source.url("app"), start, "--rename", "app.*=copy.*")
    pipe(run, target)
    assert target.query("SELECT * FROM copy.child ORDER BY id") == [(2, 20), (3, 3), (9, None)]
    assert target.checksums("copy") == source.checksums("app")
    assert "latin1" in target.query("SHOW CREATE DATABASE copy")[0][1]
    assert "left out" in run.err


def test_the_client_alters_no_ddl(dbweir, source, target):
    start = source.position()
    source.query("CREATE DATABASE app")
    source.query("CREATE TABLE app.`a;\\` (v VARCHAR(9) DEFAULT 'x\r\ny') /*M \\q ; */")
    source.query("CREATE TABLE app.b (v VARCHAR(9) DEFAULT 'it\\'s')")
    source.query("ALTER TABLE app.b ADD w INT -- no line end")
    source.query("INSERT INTO app.`a;\\` VALUES ()")
    source.query("INSERT INTO app.b VALUES ()")
    pipe(as_sql(dbweir, source.url("app"), start), target)
    assert_same(source, target, "app")
    for table in ("app.`a;\\`", "app.b"):
        show = f"SHOW CREATE TABLE {table}"
        assert target.query(show) == source.query(show)


@pytest.mark.parametrize("drop", ["DROP TABLE app.item, app.log", "DROP DATABASE app"])
@pytest.mark.any_flavour
def test_only_selected_tables_are_dropped(dbweir, source, target, drop):
    start = source.position()
    source.script(
        "CREATE DATABASE app; CREATE TABLE app.item (a INT); CREATE TABLE app.log (a INT)"
    )
    pipe(as_sql(dbweir, source.url("app"), start), target)
    start = source.position()
    source.query(drop)
    pipe(as_sql(dbweir, source.url("app"), start, "--tables", "item"), target)
    assert target.tables("app") == ["log"]


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ("SET binlog_format = STATEMENT; DELETE FROM item", "logged as text"),
        ("RENAME TABLE item TO other", "not selected"),
    ],
)
def test_what_cannot_be_replayed_stops_the_script(dbweir, source, app, change, why):
    start = source.position()
    source.script(change, "app")
    run = as_sql(dbweir, app, start, "--tables", "item", status=FAILED)
    assert why in run.error
    assert f"--from {source.position()}" in run.err


@pytest.mark.parametrize("how", [("--format", "sql"), ("--undo",)])
def test_rows_without_column_names_need_a_definition(dbweir, source, app, tmp_path, how):
    source.rotate()
    source.query("DELETE FROM app.log WHERE what IS NULL")
    path = source.rotate()
    run = dbweir("tail", path, *how, status=FAILED)
    assert "column names of app.log" in run.error
    assert "@1" not in run.out
    (tmp_path / "log.sql").write_text("CREATE TABLE app.log (what VARCHAR(20));")
    assert "`what`" in dbweir("tail", path, *how, "--define", tmp_path / "log.sql").out


@pytest.mark.any_flavour
def test_undo_of_more_than_fits_in_memory(dbweir, source):
    source.script("""
        CREATE DATABASE app; USE app;
        CREATE TABLE t (id INT PRIMARY KEY, place INT UNIQUE, body LONGTEXT);
    """)
    rows = ",".join(f"({n}, {n}, REPEAT('{n:05}', 800))" for n in range(1500))
    source.query(f"INSERT INTO app.t VALUES {rows}")
    start, before = source.position(), source.checksums("app")
    # Each row takes the place that the one before it left, so only the reverse order can succeed.
    source.script("""
        UPDATE app.t SET place = place - 1, body = 'short' ORDER BY place;
        UPDATE app.t SET body = REPEAT('long', 300000) WHERE id = 7;
        UPDATE app.t SET place = place - 1, body = REPEAT('x', 4000) ORDER BY place;
        ANALYZE TABLE app.t;
        DELETE FROM app.t;
    """)
    run = undo(dbweir, source.url("app"), start)
    assert len(run.out_bytes) > 12 << 20
    pipe(run, source)
    assert source.checksums("app") == before


def test_undo_and_cascades(dbweir, kind, source):
    source.script(FAMILY)
    start, before = source.position(), source.checksums("app")
    source.query("UPDATE app.parent SET id = 20 WHERE id = 2")
    run = undo(dbweir, source.url("app"), start)
    pipe(run, source)
    assert source.checksums("app") == before
    assert "warning" not in run.err

    start = source.position()
    source.query("DELETE FROM app.parent WHERE id = 1")
    warned = (
        "cascaded to app.child" in undo(dbweir, source.url("app"), start, "--tables", "parent").err
    )
    assert warned == (not kind.is_mysql("9.6"))


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ("ALTER TABLE log ADD n INT", "DDL cannot be undone"),
        ("TRUNCATE log", "DDL cannot be undone"),
        ("SET binlog_format = STATEMENT; DELETE FROM log", "logged as text"),
        ("SET binlog_row_image = MINIMAL; DELETE FROM item", "only part of its row"),
    ],
)
def test_undo_refuses_before_printing_anything(dbweir, source, app, change, why):
    start = source.position()
    source.script(f"UPDATE item SET fee = 9; {change}; INSERT INTO item VALUES (9, '', 9)", "app")
    run = undo(dbweir, app, start, status=FAILED)
    assert why in run.error
    assert run.out == ""


@pytest.mark.parametrize(
    "options", [(), ("--from", "earliest", "--follow"), ("--from", "earliest", "--format", "json")]
)
@pytest.mark.any_flavour
def test_undo_needs_a_range_and_prints_only_sql(dbweir, closed_port, options):
    url = f"mysql://root@127.0.0.1:{closed_port}"
    assert "--undo" in dbweir("tail", url, "--undo", *options, status=USAGE).error
