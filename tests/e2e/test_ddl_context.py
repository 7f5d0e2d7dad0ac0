"""Statements whose text alone does not say what they did. All the cases are model-written."""

import pytest

from harness import COPYING, FAILED, UNTIL_CAUGHT_UP, only_if
from judge import assert_replays, assert_same

ROW = "CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1);"
UNORDERED = """
    CREATE TABLE t (id INT PRIMARY KEY, n INT) ENGINE=MyISAM;
    INSERT INTO t VALUES (3, 0), (1, 0), (2, 0);
"""


@pytest.fixture
def follow(dbweir, source, target):
    """Runs scripts on the source, and a job after each, which must leave the target equal."""
    source.script("CREATE DATABASE app")
    job = ("migrate", source.url("app"), target.url(), *UNTIL_CAUGHT_UP)
    dbweir(*job)

    def run(*scripts):
        for script in scripts:
            source.script(script, "app")
            last = dbweir(*job)
        assert_same(source, target, "app")
        return last

    return run


def test_strings_of_a_client_in_another_character_set(kind, follow):
    shown = "CONCAT" if kind.name == "5.7" else "HEX"  # There the bytes are those of UTF-8.
    script = f"""{ROW} SET NAMES latin1;
        ALTER TABLE t ADD a VARBINARY(9) DEFAULT 'é', ADD b VARCHAR(9) DEFAULT _latin1'é',
            ADD c VARCHAR(9) DEFAULT _utf8mb4'Ã©', ADD d VARBINARY(9) DEFAULT _binary'Ã©';
        ALTER TABLE t ADD e VARCHAR(19) AS ({shown}(CONCAT(id, 'é'))) STORED;
    """
    follow(script.encode("latin1"))


@pytest.mark.parametrize("setting", ["character_set_connection = latin1", "NAMES binary"])
def test_labels_pass_through_the_character_set_of_the_connection(dbweir, source, follow, setting):
    start = source.position()
    follow(f"""SET {setting};
        CREATE TABLE t (id INT PRIMARY KEY, a ENUM('雪a', 'é'), b ENUM('é') CHARSET latin1,
            c VARCHAR(9) DEFAULT 'é雪');
        INSERT INTO t (id, a, b) VALUES (1, 1, 1), (2, 2, 1);
    """)
    assert_replays(dbweir.tail(source.url("app"), start).lines, source, "app")


def test_definitions_that_the_server_writes_itself(dbweir, kind, source, follow):
    start = source.position()
    script = r"""SET NAMES latin1;
        CREATE TEMPORARY TABLE scratch (`à` ENUM('ñ', 'a\\b'));
        SET sql_mode = 'NO_BACKSLASH_ESCAPES';
        CREATE TABLE `ö` LIKE scratch; INSERT INTO `ö` VALUES (1), (2);
    """
    if kind.name != "5.7":  # It refuses this under GTIDs.
        script += "CREATE TABLE `é` SELECT * FROM `ö`;"
    if kind.is_mysql("8.0"):
        script += "SET sql_generate_invisible_primary_key = 1;"
        script += "CREATE TABLE `ü` (`ß` INT); INSERT INTO `ü` VALUES (1);"
    follow(script.encode("latin1"))
    assert_replays(dbweir.tail(source.url("app"), start).lines, source, "app")


def test_failed_replacement_drops_the_table(kind, source, follow):
    only_if(kind.is_mariadb, "needs CREATE OR REPLACE")
    follow(ROW)
    with pytest.raises(RuntimeError, match="Duplicate column"):
        source.script("CREATE OR REPLACE TABLE t (a INT, a INT)", "app")
    follow("DO 0")


@pytest.mark.any_flavour
def test_database_that_is_altered_without_being_named(follow):
    table = "CREATE TABLE u (s TEXT); INSERT INTO u VALUES ('ř');"
    follow(f"{ROW} ALTER DATABASE CHARACTER SET latin2", table)


def test_default_collation_of_one_session_does_not_reach_the_next(kind, follow):
    only_if(kind.is_mysql("8.0"), "only MySQL 8 has the setting")
    follow(f"""{ROW} SET default_collation_for_utf8mb4 = utf8mb4_general_ci;
        ALTER TABLE t ADD a TEXT CHARSET utf8mb4;
        SET default_collation_for_utf8mb4 = utf8mb4_0900_ai_ci;
        ALTER TABLE t ADD b TEXT CHARSET utf8mb4;
    """)


def test_temporary_table_that_hides_a_lasting_one(follow):
    follow(f"""{ROW} SET binlog_format = STATEMENT;
        CREATE TEMPORARY TABLE t (n INT); INSERT INTO t VALUES (5);
        TRUNCATE t; ALTER TABLE t ADD more INT; ALTER TABLE t RENAME u;
        ALTER TABLE t ADD lasting INT;
        ALTER TABLE u RENAME t; TRUNCATE t; DROP TABLE t;
        ALTER TABLE t ADD last INT;
    """)


def test_foreign_keys_that_the_engine_ignores_do_not_cascade(follow):
    key = "FOREIGN KEY (id) REFERENCES t (id) ON DELETE CASCADE"
    follow(f"""{ROW}
        CREATE TABLE a (id INT PRIMARY KEY, {key}) ENGINE=MyISAM;
        CREATE TABLE b (id INT PRIMARY KEY) ENGINE=MyISAM; ALTER TABLE b ADD {key};
        INSERT INTO a VALUES (1); INSERT INTO b VALUES (1); DELETE FROM t;
    """)


def test_ignored_foreign_key_that_the_target_refuses(follow):
    follow(UNORDERED, "ALTER TABLE t ADD FOREIGN KEY (id) REFERENCES t (n) ON DELETE SET NULL")


@pytest.mark.parametrize(
    ("ddl", "only_mariadb"),
    [
        ("ALTER TABLE t ADD serial INT AUTO_INCREMENT UNIQUE", False),
        ("ALTER TABLE t MODIFY n INT AUTO_INCREMENT UNIQUE", False),
        ("ALTER IGNORE TABLE t ADD UNIQUE (n)", True),
        ("ALTER TABLE t DROP n, ADD n CHAR(36) DEFAULT UUID()", True),
    ],
)
def test_result_that_the_target_would_not_repeat_is_copied(kind, follow, ddl, only_mariadb):
    only_if(kind.is_mariadb or not only_mariadb, "MySQL refuses it")
    assert COPYING in follow(UNORDERED, ddl).err


@pytest.mark.parametrize("zone", ["EAST-03:30", "WEST05SUMMER,M3.2.0,M11.1.0"])
def test_source_in_another_system_time_zone(dbweir, kind, new_server, target, monkeypatch, zone):
    monkeypatch.setenv("TZ", zone)
    source = new_server(kind)
    source.script("""
        CREATE DATABASE app; CREATE TABLE app.t (id INT PRIMARY KEY, a TIMESTAMP NULL, b DATETIME);
        INSERT INTO app.t VALUES (1, '2020-01-01 10:00:00', '2020-07-01 10:00:00');
    """)
    job = ("migrate", source.url("app"), target.url(), *UNTIL_CAUGHT_UP)
    dbweir(*job)
    for ddl, converts in [
        ("ADD c DATETIME DEFAULT CURRENT_TIMESTAMP", False),
        ("MODIFY a DATETIME, MODIFY b TIMESTAMP NULL", True),
    ]:
        source.script(f"ALTER TABLE app.t {ddl}")
        assert (COPYING in dbweir(*job).err) == (converts and "SUMMER" in zone)
        assert_same(source, target, "app")


def test_versioned_table_is_altered(kind, follow):
    only_if(kind.is_mariadb, "needs system versioning")
    follow(f"""{ROW} SET system_versioning_alter_history = KEEP;
        ALTER TABLE t ADD SYSTEM VERSIONING; ALTER TABLE t ADD n INT; UPDATE t SET n = 1;
        INSERT INTO t VALUES (2, 2); DELETE FROM t WHERE id = 1; DELETE HISTORY FROM t;
    """)


def test_rarer_statements_of_mariadb(kind, follow):
    only_if(kind.is_mariadb, "most are MariaDB's own")
    follow(f"""{ROW}
        CREATE SEQUENCE s; ALTER SEQUENCE s INCREMENT 5; BEGIN; DO NEXTVAL(s); ROLLBACK;
        SET binlog_alter_two_phase = 1; ALTER TABLE t PARTITION BY HASH (id) PARTITIONS 4;
        INSERT INTO t VALUES (2), (3); ALTER TABLE t COALESCE PARTITION 2;
        ALTER TABLE t ADD PARTITION PARTITIONS 1; ALTER TABLE t TRUNCATE PARTITION p0;
        CREATE TABLE v (id INT PRIMARY KEY, s TIMESTAMP(6) AS ROW START, e TIMESTAMP(6) AS ROW END,
            PERIOD FOR SYSTEM_TIME (s, e)) WITH SYSTEM VERSIONING;
        INSERT INTO v (id) VALUES (1), (2); UPDATE v SET id = id + 2; DELETE FROM v WHERE id = 3;
        SET system_versioning_alter_history = KEEP;
        ALTER TABLE v DROP s, DROP e, DROP PERIOD FOR SYSTEM_TIME, DROP SYSTEM VERSIONING;
    """)


def test_sequence_is_copied(dbweir, kind, source, target):
    only_if(kind.is_mariadb, "needs sequences")
    source.script("CREATE DATABASE app; CREATE SEQUENCE app.s CACHE 2; DO NEXTVAL(app.s);")
    dbweir("copy", source.url("app"), target.url(), "--retry-for", 0)
    assert_same(source, target, "app")


def test_minimal_insert_that_omits_a_column_with_no_default(follow):
    follow("""CREATE TABLE t (id INT PRIMARY KEY, n INT NOT NULL, s TEXT NOT NULL);
        SET binlog_row_image = MINIMAL, sql_mode = ''; INSERT INTO t (id) VALUES (1), (2);
    """)


SAVEPOINTS = """
    CREATE TABLE t (id INT PRIMARY KEY); CREATE TABLE m (id INT) ENGINE=MyISAM;
    BEGIN; INSERT INTO t VALUES (1); SAVEPOINT `{}`; INSERT INTO t VALUES (2); SAVEPOINT `{}`;
    INSERT INTO t VALUES (3); INSERT INTO m VALUES (1); ROLLBACK TO `{}`; COMMIT;
"""


@pytest.mark.parametrize("names", ["жяЖ", "ébE"])
def test_savepoint_names_ignore_case_and_accents(kind, follow, names):
    only_if(kind.is_mariadb, "MySQL refuses the mix of engines under GTIDs")
    follow(SAVEPOINTS.format(*names))


def test_savepoint_that_may_have_been_replaced_is_not_guessed(dbweir, kind, source, app):
    only_if(kind.is_mariadb, "MySQL refuses the mix of engines under GTIDs")
    start = source.position()
    source.script(SAVEPOINTS.format(*"aáa"), "app")
    assert (
        "savepoint" in dbweir("tail", app, "--from", start, *UNTIL_CAUGHT_UP, status=FAILED).error
    )
