"""DDL on the source while a job follows it."""

import random
import subprocess

import pytest

from harness import CAUGHT_UP, COPYING, FAILED, SEED, UNTIL_CAUGHT_UP
from judge import assert_same

DDL = """
    INSERT INTO item VALUES (4, 'four', 4);
    ALTER TABLE item ADD colour VARCHAR(9) DEFAULT 'red' AFTER id, DROP fee, ADD UNIQUE (name);
    INSERT INTO item VALUES (5, 'blue', 'five');
    CREATE TABLE app.extra LIKE item;
    INSERT INTO extra SELECT * FROM item WHERE id > 3;
    RENAME TABLE item TO spare, extra TO item, spare TO extra;
    DELETE FROM extra WHERE id = 1;
    TRUNCATE log;
    INSERT INTO log VALUES ('kept');
    CREATE TABLE gone (n INT);
    INSERT INTO gone VALUES (1);
    DROP TABLE gone;
"""


def test_ddl_reaches_the_target_under_its_new_names(dbweir, source, target, app):
    dbweir("copy", app, target.url("moved"))
    source.script(DDL, "app")
    dbweir("sync", app, target.url("moved"), *UNTIL_CAUGHT_UP)
    assert_same(source, target, "app", "moved")
    assert target.tables("app") == []


def test_each_run_decodes_with_the_schema_of_its_time(dbweir, source, target, app):
    dbweir("copy", app, target.url())
    stops = []
    for statement in DDL.strip().splitlines():
        source.script(statement, "app")
        stops.append(source.position())
    for stop in stops:
        dbweir("sync", app, target.url(), "--until", stop)
    assert_same(source, target, "app")


def test_on_ddl_stop(dbweir, source, target, app):
    dbweir("copy", app, target.url())
    source.script(DDL, "app")
    run = dbweir("sync", app, target.url(), "--on-ddl", "stop", *UNTIL_CAUGHT_UP, status=FAILED)
    assert "item" in run.error
    assert target.query("SELECT * FROM app.item WHERE id > 3") == [(4, "four", "4.00")]
    dbweir("sync", app, target.url(), *UNTIL_CAUGHT_UP)
    assert_same(source, target, "app")


def test_ddl_on_other_tables_is_left_alone(dbweir, source, target, app):
    job = (app, target.url(), "--tables", "app.item")
    dbweir("copy", *job)
    source.script("ALTER TABLE log ADD n INT; CREATE TABLE more (n INT); DELETE FROM item;", "app")
    dbweir("sync", *job, "--on-ddl", "stop", *UNTIL_CAUGHT_UP)
    assert target.tables("app") == ["item"]
    assert target.query("SELECT * FROM app.item") == []


def test_a_new_cascade_from_another_table_stops_the_job(
    dbweir, one_flavour, source, either_target, app
):
    job = ("migrate", app, either_target.url(), "--exclude", "item", *UNTIL_CAUGHT_UP)
    dbweir(*job)
    source.script(
        """SET foreign_key_checks = 0;
           CREATE TABLE part (id INT KEY, FOREIGN KEY (id) REFERENCES item (id) ON DELETE CASCADE);
           SET foreign_key_checks = 1;
           INSERT INTO part VALUES (1), (2); DELETE FROM item WHERE id = 1;""",
        "app",
    )
    refusal = "app.part: changes cascade into it from app.item"
    assert refusal in dbweir(*job, status=FAILED).error
    dbweir("job", "add", "app", "item")
    dbweir(*job)
    assert either_target.query("SELECT id FROM app.part") == [(2,)]


def test_a_parent_that_is_renamed_away_stops_the_job(dbweir, one_flavour, source, either_target):
    source.script("""CREATE DATABASE app; USE app; CREATE TABLE p (id INT KEY);
        CREATE TABLE c (id INT KEY, FOREIGN KEY (id) REFERENCES p (id) ON DELETE CASCADE);
        INSERT INTO p VALUES (1), (2); INSERT INTO c VALUES (1), (2)""")
    job = ("migrate", source.url("app"), either_target.url(), "--tables", "p,c", *UNTIL_CAUGHT_UP)
    dbweir(*job)
    source.script("RENAME TABLE p TO q; DELETE FROM q WHERE id = 1", "app")
    assert "app.c: changes cascade into it from app.q" in dbweir(*job, status=FAILED).error
    dbweir("job", "add", "app", "q")
    dbweir(*job)
    assert either_target.query("SELECT id FROM app.c") == [(2,)]


def test_a_counter_that_may_be_null_is_followed_with_a_warning(dbweir, one_flavour, source, target):
    source.script(
        "CREATE DATABASE app; CREATE TABLE app.t (id INT KEY, n INT AUTO_INCREMENT NULL UNIQUE)"
    )
    job = ("migrate", source.url("app"), target.url(), *UNTIL_CAUGHT_UP)
    assert "column n may hold NULL" in dbweir(*job).err
    source.query("INSERT INTO app.t (id) VALUES (7)")
    dbweir(*job)
    assert target.query("SELECT * FROM app.t") == [(7, 1)]


def test_an_added_table_with_such_a_cascade_stops_the_job(dbweir, one_flavour, source, target, app):
    source.query(
        "CREATE TABLE app.part (id INT, FOREIGN KEY (id) REFERENCES item (id) ON DELETE CASCADE)"
    )
    job = dbweir.start("migrate", app, target.url(), "--tables", "log").says(CAUGHT_UP)
    dbweir("job", "add", "app", "part")
    assert "app.part: changes cascade into it from app.item" in job.wait(FAILED).error


def test_a_new_table_does_not_displace_the_targets_own(dbweir, one_flavour, source, target, app):
    job = ("migrate", app, target.url(), *UNTIL_CAUGHT_UP)
    dbweir(*job)
    target.query("CREATE TABLE app.extra (theirs INT)")
    source.script("CREATE TABLE extra (n INT); INSERT INTO extra VALUES (1);", "app")
    assert "not this job's" in dbweir(*job, "--existing", "truncate", status=FAILED).error
    dbweir(*job, "--existing", "drop")
    assert_same(source, target, "app")


def test_drop_database_stops_the_job(dbweir, source, target, app):
    dbweir("copy", app, target.url())
    before = target.checksums("app")
    source.script("DROP DATABASE app; CREATE DATABASE app;")
    assert "DROP DATABASE" in dbweir("sync", app, target.url(), *UNTIL_CAUGHT_UP, status=FAILED).err
    assert target.checksums("app") == before


def test_policy_by_kind(dbweir, source, target, app):
    dbweir("copy", app, target.url())
    source.script("CREATE INDEX by_name ON item (name); TRUNCATE log; DROP TABLE item;", "app")
    sync = ("sync", app, target.url(), *UNTIL_CAUGHT_UP, "--on-ddl")
    assert "DROP TABLE" in dbweir(*sync, "drop-table=stop,truncate=skip", status=FAILED).error
    assert "by_name" in target.query("SHOW CREATE TABLE app.item")[0][1]
    assert target.value("SELECT COUNT(*) FROM app.log") == 3
    source.script("DROP DATABASE app; CREATE DATABASE app;")
    dbweir(*sync, "drop-database=apply")
    assert target.tables("app") == []


# Model-written: each round's statements do harm if one runs twice or not at all.
ROUND = """
    ALTER TABLE item ADD c{n} INT DEFAULT {n};
    INSERT INTO item (id, name) VALUES (100 + {n}, 'round');
    RENAME TABLE a TO spare, b TO a, spare TO b;
    INSERT INTO a VALUES ({n});
    CREATE TABLE made{n} (PRIMARY KEY (id)) SELECT id FROM item;
    TRUNCATE log;
    INSERT INTO log VALUES ('{n}');
    ALTER TABLE item CHANGE name fee VARCHAR(20), CHANGE fee name VARCHAR(20);
    DROP TABLE made{n};
"""


def test_ddl_runs_exactly_once_across_kills(dbweir, kind, source, target, app):
    # MySQL 5.7 refuses CREATE ... SELECT under GTIDs.
    one = (
        ROUND.replace("(PRIMARY KEY (id)) SELECT id FROM", "LIKE") if kind.name == "5.7" else ROUND
    )
    source.script("CREATE TABLE a (n INT); CREATE TABLE b (n INT);", "app")
    dbweir("copy", app, target.url())
    source.script("".join(one.format(n=n) for n in range(15)), "app")
    chance = random.Random(SEED)
    for _ in range(12):
        job, events = dbweir.start("sync", app, target.url()), chance.randint(1, 6)
        job.until(lambda j=job, n=events: j.err.count("applying") >= n or CAUGHT_UP in j.err, "DDL")
        job.kill()
    dbweir("sync", app, target.url(), *UNTIL_CAUGHT_UP)
    assert_same(source, target, "app")


@pytest.mark.parametrize(
    ("ddl", "copies_again"),
    [
        ("ALTER TABLE item ADD at DATETIME(6) NOT NULL DEFAULT CURRENT_TIMESTAMP(6)", False),
        ("ALTER TABLE log ADD id INT AUTO_INCREMENT PRIMARY KEY", None),
        ("RENAME TABLE other.outside TO app.inside", True),
        ("CREATE TABLE app.alike LIKE other.outside", True),
    ],
)
def test_ddl_whose_result_depends_on_more_than_its_text(
    dbweir, source, target, app, ddl, copies_again
):
    source.script("CREATE DATABASE other; CREATE TABLE other.outside (n INT);")
    source.query("INSERT INTO other.outside VALUES (1)")
    dbweir("copy", app, target.url())
    source.script(f"{ddl}; UPDATE item SET fee = 5; DELETE FROM log WHERE what IS NULL;", "app")
    run = dbweir("migrate", app, target.url(), *UNTIL_CAUGHT_UP)
    assert_same(source, target, "app")
    assert copies_again in (None, COPYING in run.err)


def assert_one_alter(source, target, start):
    assert_same(source, target, "app")
    show = f"SHOW BINLOG EVENTS IN '{start.file}' FROM {start.offset}"
    events = subprocess.check_output([*target.client_command(), "-e", show]).decode("latin1")
    texts = [line for line in events.splitlines() if "Annotate_rows" not in line]
    assert sum("`item` ADD zone" in text for text in texts) == 1
    assert not [text for text in texts if "(app._item" in text], "a working copy's rows came too"


@pytest.mark.parametrize("tables", ["app.*", "app.item,app.log"])
def test_pt_online_schema_change_becomes_one_alter(dbweir, source, target, app, tables):
    job = (app, target.url(), "--tables", tables)
    dbweir("copy", *job)
    start = target.position()
    command = ["pt-online-schema-change", "--execute", "--no-version-check"]
    command += ["--recursion-method=none", "--alter", "ADD zone INT DEFAULT 7 AFTER id"]
    subprocess.run([*command, f"h=127.0.0.1,P={source.port},u=root,D=app,t=item"], check=True)
    source.script("INSERT INTO app.item VALUES (9, 1, 'nine', 9)")
    assert COPYING not in dbweir("sync", *job, *UNTIL_CAUGHT_UP).err
    assert_one_alter(source, target, start)


# Model-written, after the statements that gh-ost sends.
GH_OST = """
    create /* gh-ost */ table `app`.`_item_ghc` (id BIGINT PRIMARY KEY, hint VARCHAR(64));
    create /* gh-ost */ table `app`.`_item_gho` like `app`.`item`;
    alter /* gh-ost */ table `app`.`_item_gho` ADD zone INT DEFAULT 7 AFTER id;
    INSERT INTO _item_ghc VALUES (1, 'state');
    INSERT IGNORE INTO _item_gho (id, name, fee) SELECT * FROM item;
    UPDATE item SET fee = 4; UPDATE _item_gho SET fee = 4;
    create /* gh-ost */ table `app`.`_item_del` (id INT PRIMARY KEY);
    drop /* gh-ost */ table if exists `app`.`_item_del`;
    rename /* gh-ost */ table `app`.`item` to `app`.`_item_del`, `app`.`_item_gho` to `app`.`item`;
    INSERT INTO item VALUES (9, 1, 'nine', 9);
    drop /* gh-ost */ table if exists `app`.`_item_ghc`;
    drop /* gh-ost */ table if exists `app`.`_item_del`;
"""


@pytest.mark.parametrize("tables", ["app.*", "app.item,app.log"])
def test_gh_ost_becomes_one_alter_across_restarts(dbweir, source, target, app, tables):
    job = (app, target.url(), "--tables", tables)
    dbweir("copy", *job)
    start = target.position()
    statements = GH_OST.strip().splitlines()
    for first in range(0, len(statements), 4):
        source.script("\n".join(statements[first : first + 4]), "app")
        dbweir("sync", *job, *UNTIL_CAUGHT_UP)
    assert_one_alter(source, target, start)


@pytest.mark.any_flavour
@pytest.mark.parametrize(
    "ddl", ["TRUNCATE item", "TRUNCATE _item_gho", "ALTER TABLE item ADD n INT"]
)
def test_ddl_that_parts_a_table_from_its_working_copy(dbweir, source, target, app, ddl):
    dbweir("copy", app, target.url())
    source.script(
        GH_OST.replace("UPDATE _item_gho SET fee = 4", f"UPDATE _item_gho SET fee = 4; {ddl}"),
        "app",
    )
    assert "run migrate" in dbweir("sync", app, target.url(), *UNTIL_CAUGHT_UP, status=FAILED).err
    dbweir("migrate", app, target.url(), *UNTIL_CAUGHT_UP)
    assert_same(source, target, "app")


def test_table_that_is_only_named_like_a_working_copy_keeps_its_rows(dbweir, source, target, app):
    dbweir("copy", app, target.url())
    swap = """
        CREATE TABLE _item_gho (id INT PRIMARY KEY); INSERT INTO _item_gho VALUES (7);
        CREATE TABLE _log_ghc (id INT PRIMARY KEY); INSERT INTO _log_ghc VALUES (8);
        RENAME TABLE item TO _item_del, _item_gho TO item;
    """
    source.script(swap, "app")
    dbweir("sync", app, target.url(), *UNTIL_CAUGHT_UP)
    assert_same(source, target, "app")


def test_statements_on_other_tables_get_a_warning(dbweir, source, target, app):
    job = (app, target.url(), "--tables", "app.item")
    dbweir("copy", *job)
    source.script("SET binlog_format = STATEMENT; INSERT INTO app.log VALUES ('x')")
    assert "through a routine" in dbweir("sync", *job, *UNTIL_CAUGHT_UP).err
