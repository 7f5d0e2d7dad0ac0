"""PostgreSQL as a target, owned by a user who is no superuser."""

import random
import signal
import time

import psycopg
import pytest

from harness import CAUGHT_UP, COPYING, FAILED, FOLLOWING, NO, SEED, UNTIL_CAUGHT_UP, only_if
from judge_postgres import assert_same, wait_same
from test_apply import CASES as CHANGES
from test_ddl import DDL, GH_OST
from test_scenarios import header, script  # noqa: F401
from test_types import CASES as TYPES
from test_types import LENIENT
from test_workloads import WORKLOADS, prepare, start_writing
from testbed import Postgres, ident
from testbed.shop import ShopWriter, load_shop

ANY_LOSS = ("--lossy", "zero-date=null", "--lossy", "nul=strip", "--lossy", "encoding=replace")

SWAPS = """
    CREATE TABLE other (id INT PRIMARY KEY, a INT, b INT, KEY (a));
    INSERT INTO other VALUES (1, 2, 3);
    ALTER TABLE other CHANGE a b INT, CHANGE b a BIGINT;
    RENAME TABLE item TO spare, other TO item, spare TO other;
    ALTER TABLE item DROP KEY a, ADD UNIQUE (a), RENAME TO moved;
    UPDATE moved SET b = 9; DELETE FROM other WHERE id = 1;
    CREATE TABLE made SELECT * FROM moved;
    CREATE TABLE child (p INT, q INT, CONSTRAINT up FOREIGN KEY (p) REFERENCES moved (id));
    INSERT INTO child VALUES (1, 1);
    ALTER TABLE child MODIFY q BIGINT; ALTER TABLE child DROP FOREIGN KEY up;
"""


def proposed(dbweir, *job):
    report = dbweir("check", *job, "--values", "--format", "json", status=(0, NO)).report
    return [part for c in report["checks"] if c.get("lossy") for part in ("--lossy", c["lossy"])]


@pytest.mark.parametrize("name", WORKLOADS)
def test_workload_with_alters_and_kills(dbweir, source, postgres, name):
    db = prepare(source, name)
    load_shop(source, orders=1000)
    migrate = ("migrate", source.url(), postgres.url(), "--name", "everything")
    moments = random.Random(f"{SEED} {name}")
    alters = [
        "ALTER TABLE shop.customers ADD tier INT NOT NULL",
        f"ALTER TABLE {db}.a_ballast CHANGE filler stuffing VARCHAR(300), ADD KEY (stuffing)",
        "ALTER TABLE shop.customers MODIFY tier BIGINT NOT NULL DEFAULT 3",
        "ALTER TABLE shop.orders ADD memo VARCHAR(9) DEFAULT 'none'",
    ]

    def kill_soon_after(*said):
        job = dbweir.start(*migrate).says(*said)
        time.sleep(moments.uniform(0, 0.3))
        job.kill()

    with ShopWriter(source, SEED):
        for said in (COPYING, COPYING, CAUGHT_UP):
            kill_soon_after(said, FOLLOWING if said == COPYING else said)
        with start_writing(source, name) as workload:
            for alter in alters:
                source.query(alter)
                kill_soon_after(FOLLOWING)
            workload.wait()
    dbweir(*migrate, *UNTIL_CAUGHT_UP)
    assert_same(source, postgres, db)
    assert_same(source, postgres, "shop")
    dbweir("verify", source.url(), postgres.url())


@pytest.mark.parametrize("case", TYPES)
def test_types_through_the_copy_and_the_log(dbweir, source, postgres, case):
    create, statements = TYPES[case](source)
    source.script(f"CREATE DATABASE types; USE types; {LENIENT}{create}")
    streamed = (source.url("types"), postgres.url(), *ANY_LOSS)
    dbweir("copy", *streamed)
    inserts = [sql for sql in statements if sql.startswith("INSERT")]
    for part in (inserts, statements[len(inserts) :]):
        source.script(LENIENT + "\n".join(part), "types")
        dbweir("sync", *streamed, *UNTIL_CAUGHT_UP)
        assert_same(source, postgres, "types")
    dbweir("verify", *streamed)
    dbweir("copy", *streamed, "--name", "again", "--rename", "types.*=copied.*")
    assert_same(source, postgres, "types", "copied")


def test_scenario_with_the_proposed_policies(dbweir, script, source, new_server, postgres):  # noqa: F811
    if "lower_case_table_names=1" in header(script, "needs"):
        source = new_server(source.kind, init_options=["--lower-case-table-names=1"])
    job = (source.url(script.stem), postgres.url())
    source.script(script)
    policies = proposed(dbweir, *job)
    source.query(f"DROP DATABASE {ident(script.stem)}")
    source.query(f"CREATE DATABASE {ident(script.stem)}")
    dbweir("copy", *job, *policies)
    source.script(script)
    dbweir("migrate", *job, *policies, *UNTIL_CAUGHT_UP)
    assert_same(source, postgres, script.stem)
    dbweir("verify", *job, *policies)


@pytest.mark.parametrize("case", CHANGES)
@pytest.mark.any_flavour
def test_changes_that_are_easy_to_get_wrong(dbweir, source, postgres, case):
    start, changes = CHANGES[case]
    source.script(f"CREATE DATABASE app; USE app; {start}")
    job = (source.url("app"), postgres.url(), *ANY_LOSS, "--lossy", "orphan=keep")
    dbweir("copy", *job)
    source.script(changes, "app")
    dbweir("sync", *job, *UNTIL_CAUGHT_UP)
    assert_same(source, postgres, "app")


@pytest.mark.parametrize(
    "ddl",
    [DDL, GH_OST, SWAPS],
    ids=["plain", "gh-ost", "swaps"],
)
def test_ddl_is_translated_while_streaming(dbweir, source, postgres, app, ddl):
    dbweir("copy", app, postgres.url())
    source.script(ddl, "app")
    dbweir("sync", app, postgres.url(), *UNTIL_CAUGHT_UP)
    assert_same(source, postgres, "app")


def test_partial_json_without_a_before_image(dbweir, kind, source, postgres):
    only_if(kind.is_mysql("8.0"), "needs MySQL 8")
    source.script("""
        CREATE DATABASE app; CREATE TABLE app.t (id INT PRIMARY KEY, doc JSON);
        INSERT INTO app.t VALUES (1, JSON_OBJECT('a', JSON_ARRAY(1, 2, 3), 'it''s "k"', 'long text',
                                                 'padding', REPEAT('x', 500)));
    """)
    dbweir("copy", source.url("app"), postgres.url())
    source.script(r"""
        SET binlog_row_value_options = PARTIAL_JSON, binlog_row_image = MINIMAL;
        UPDATE app.t SET doc = JSON_REMOVE(JSON_SET(doc, '$."it''s \\"k\\""', 5), '$.a[0]');
        UPDATE app.t SET doc = JSON_SET(doc, '$.a[last]', 7, '$.new', 1e100, '$.a[9]', 'end');
    """)
    dbweir("sync", source.url("app"), postgres.url(), *UNTIL_CAUGHT_UP)
    assert_same(source, postgres, "app")


@pytest.mark.parametrize("ends", ["caught up", "stopped"])
@pytest.mark.any_flavour
def test_target_is_ready_for_use_when_the_job_ends(dbweir, source, postgres, ends):
    source.script("""
        CREATE DATABASE app; USE app;
        CREATE TABLE parent (id INT AUTO_INCREMENT PRIMARY KEY, u INT UNIQUE);
        CREATE TABLE child (parent INT, FOREIGN KEY (parent) REFERENCES parent (id));
        INSERT INTO parent VALUES (1, 1);
    """)
    job = ("migrate", source.url("app"), postgres.url())
    running = dbweir.start(*job).says(CAUGHT_UP)
    source.script(
        "INSERT INTO parent VALUES (5, 5), (9, 9); DELETE FROM parent WHERE id = 9", "app"
    )
    wait_same(running, source, postgres, "app")
    if ends == "stopped":
        running.stop()
    else:
        running.kill()
        dbweir(*job, *UNTIL_CAUGHT_UP)
    assert postgres.value("INSERT INTO app.parent (u) VALUES (0) RETURNING id") == 10
    with pytest.raises(psycopg.errors.UniqueViolation):
        postgres.query("INSERT INTO app.parent (u) VALUES (5)")
    with pytest.raises(psycopg.errors.ForeignKeyViolation):
        postgres.query("INSERT INTO app.child VALUES (77)")
    assert postgres.value("SELECT bool_and(convalidated) FROM pg_constraint")
    assert postgres.value("SELECT reltuples FROM pg_class WHERE relname = 'parent'") >= 0


@pytest.mark.any_flavour
def test_long_and_reserved_names(dbweir, source, postgres):
    names = ["é" * 40 + suffix for suffix in "ab"]
    source.query("CREATE DATABASE app")
    for name in names:
        source.query(f"CREATE TABLE app.{name} (xmin INT PRIMARY KEY, {name} INT)")
    job = (source.url("app"), postgres.url())
    dbweir("copy", *job)
    for n, name in enumerate(names):
        source.script(f"INSERT INTO {name} VALUES (1, {n}); ALTER TABLE {name} ADD ctid INT", "app")
    dbweir("sync", *job, *UNTIL_CAUGHT_UP)
    rows = [postgres.query(f'SELECT * FROM app."{table}"') for table in postgres.tables("app")]
    assert sorted(rows) == [[(1, 0, None)], [(1, 1, None)]]
    dbweir("verify", *job)


@pytest.mark.any_flavour
def test_tables_and_settings_of_the_users_own(dbweir, source, postgres):
    source.script("""
        CREATE DATABASE app; USE app;
        CREATE TABLE words (w VARCHAR(9) COLLATE utf8mb4_bin);
        INSERT INTO words VALUES ('a'), ('A');
        CREATE TABLE codes (id INT PRIMARY KEY, code VARCHAR(9));
        INSERT INTO codes VALUES (1, 'a'), (2, 'b');
    """)
    postgres.script("""
        ALTER DATABASE target SET idle_session_timeout = '1h';
        CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
        CREATE DOMAIN short AS varchar(3); CREATE DOMAIN code AS short;
        CREATE SCHEMA app; CREATE TABLE app.words (w varchar(9) COLLATE loose);
        CREATE TABLE app.codes (id int PRIMARY KEY, code code);
    """)
    job = (source.url("app"), postgres.url())
    dbweir("copy", *job)
    postgres.query("ALTER TABLE app.words ADD idle text")
    postgres.query(
        "ALTER TABLE app.words ALTER idle SET DEFAULT current_setting('idle_session_timeout')"
    )
    source.script("DELETE FROM words WHERE w = 'A'; INSERT INTO words VALUES ('b')", "app")
    dbweir("sync", *job, *UNTIL_CAUGHT_UP)
    words = sorted(postgres.query("SELECT * FROM app.words"))
    source.query("UPDATE app.codes SET code = 'too long'")
    run = dbweir("sync", *job, *UNTIL_CAUGHT_UP, status=(0, FAILED))
    assert (words, "overflow" in run.err) == ([("a", None), ("b", "0")], True)


@pytest.mark.any_flavour
def test_verify_finds_planted_differences(dbweir, postgres, app):
    dbweir("copy", app, postgres.url())
    postgres.query("UPDATE app.item SET name = 'One' WHERE id = 1")
    postgres.query("UPDATE app.item SET fee = 'NaN' WHERE id = 2")
    postgres.query("INSERT INTO app.log VALUES ('a')")
    report = dbweir("verify", app, postgres.url(), "--format", "json", status=NO).report
    assert [(t["missing"], t["extra"], t["changed"]) for t in report["tables"]] == [
        (0, 0, 2),
        (0, 1, 0),
    ]


@pytest.mark.any_flavour
def test_row_that_the_target_lost_stops_the_job(dbweir, source, postgres, app):
    dbweir("copy", app, postgres.url())
    postgres.query("DELETE FROM app.item WHERE id = 2")
    source.query("UPDATE app.item SET fee = 7")
    assert "id=2" in dbweir("sync", app, postgres.url(), *UNTIL_CAUGHT_UP, status=FAILED).error
    assert postgres.value("SELECT count(*) FROM app.item WHERE fee = 7") == 0


@pytest.mark.any_flavour
def test_target_crashes_and_a_second_process_takes_over(dbweir, source, tmp_path):
    load_shop(source, orders=1000)
    with Postgres() as postgres:
        migrate = ("migrate", source.url("shop"), postgres.url())
        with ShopWriter(source, SEED) as writer:
            first = dbweir.start(*migrate).says(CAUGHT_UP)
            postgres.stop(signal.SIGQUIT)
            postgres.start()
            writer.wait_for(100)
            second = dbweir.start(*migrate, "--state", tmp_path / "b", "--if-running", "take-over")
            second.says(CAUGHT_UP)
            writer.wait_for(100)
        first.wait(FAILED)
        wait_same(second, source, postgres, "shop")
        second.stop()


@pytest.mark.any_flavour
def test_check_names_what_is_in_the_way(dbweir, postgres, app):
    postgres.as_superuser("DROP ROLE IF EXISTS guest; CREATE ROLE guest LOGIN")
    assert "GRANT CREATE" in dbweir("check", app, postgres.url(user="guest"), status=NO).out
    assert "absent" in dbweir("check", app, postgres.url("absent"), status=FAILED).error
    postgres.script("""
        CREATE SCHEMA app; CREATE TABLE app.log (what text);
        CREATE TRIGGER same BEFORE UPDATE ON app.log FOR EACH ROW
            EXECUTE FUNCTION suppress_redundant_updates_trigger();
    """)
    assert "DISABLE TRIGGER" in dbweir("check", app, postgres.url(), status=NO).out
