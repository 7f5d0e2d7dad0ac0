"""`check` names each thing that would break a job, with its fix."""

import pytest

from harness import FAILED, NO, only_if
from samples import APP

IDS = {"log-bin", "log-format", "row-image", "privileges", "server-id", "log-retention"}
GRANTS = ["SELECT", "RELOAD", "LOCK TABLES", "REPLICATION SLAVE", "REPLICATION CLIENT"]


def check(dbweir, *arguments):
    """The findings by id, once the report is known to have its shape and to match the status."""
    run = dbweir("check", *arguments, "--format", "json", status=(0, NO))
    checks = run.report["checks"]
    for entry in checks:
        assert entry.keys() >= {"id", "level", "object", "message", "fix"}
        assert entry["level"] in ("ok", "note", "warning", "error")
    failed = any(entry["level"] == "error" for entry in checks)
    assert (run.report["result"], run.process.returncode) == (
        ("failed", NO) if failed else ("passed", 0)
    )
    return checks


def problems(checks, id_, levels=("warning", "error")):
    return [entry for entry in checks if entry["id"] == id_ and entry["level"] in levels]


def fixes(checks, id_, levels=("warning", "error")):
    return "\n".join(entry["fix"] for entry in problems(checks, id_, levels))


def test_sound_servers_pass(dbweir, target, app):
    checks = check(dbweir, app, target.url())
    assert {entry["id"] for entry in checks} >= IDS
    assert [entry for id_ in (*IDS, "tls") for entry in problems(checks, id_)] == []


@pytest.mark.parametrize(
    ("variable", "value", "id_"),
    [
        ("binlog_format", "STATEMENT", "log-format"),
        ("binlog_format", "MIXED", "log-format"),
        ("binlog_row_image", "MINIMAL", "row-image"),
        ("binlog_expire_logs_seconds", 600, "log-retention"),
        ("server_id", 0, "server-id"),
    ],
)
def test_bad_setting_is_named_in_the_fix(dbweir, source, app, set_global, variable, value, id_):
    only_if(source.query("SHOW VARIABLES LIKE %s", variable), f"the server has no {variable}")
    set_global(source, variable, value)
    only_if(source.value(f"SELECT @@GLOBAL.{variable}") == value, "the server refuses the value")
    found = fixes(check(dbweir, app), id_, ("note", "warning", "error"))
    assert variable in found.replace("-", "_")


def test_log_switched_off(dbweir, kind, new_server):
    source = new_server(kind, "--skip-log-bin")
    source.script(APP)
    assert "log_bin" in fixes(check(dbweir, source.url("app")), "log-bin", ["error"]).replace(
        "-", "_"
    )


@pytest.mark.parametrize("missing", ["REPLICATION SLAVE", "REPLICATION CLIENT"])
def test_fix_for_a_missing_privilege_names_the_grant(dbweir, source, app, account, missing):
    account(source, "mover", ", ".join(grant for grant in GRANTS if grant != missing))
    fix = fixes(check(dbweir, source.url("app", "mover")), "privileges", ["error"])
    assert "GRANT" in fix and "mover" in fix
    assert missing in fix.replace("BINLOG MONITOR", "REPLICATION CLIENT")
    source.query(f"GRANT {missing} ON *.* TO mover")
    assert problems(check(dbweir, source.url("app", "mover")), "privileges") == []


@pytest.mark.any_flavour
def test_grants_on_tables_and_on_columns(dbweir, source, app, account):
    account(source, "mover", "REPLICATION SLAVE, REPLICATION CLIENT")
    url = source.url("app", "mover")
    source.query("GRANT SELECT ON app.item TO mover")
    assert any(
        "left out" in found["message"] for found in problems(check(dbweir, url), "privileges")
    )
    source.query("CREATE TABLE app.part (a INT, b INT)")
    source.query("GRANT SELECT (a) ON app.part TO mover")
    assert "--exclude app.part" in dbweir("check", url, status=FAILED).err


def test_privileges_may_come_from_a_role(dbweir, kind, source, app, account):
    only_if(kind.name != "5.7", "MySQL 5.7 has no roles")
    account(source, "mover", "USAGE")
    source.script(f"""
        DROP ROLE IF EXISTS moving;
        CREATE ROLE moving;
        GRANT {", ".join(GRANTS)} ON *.* TO moving;
        GRANT moving TO mover;
        SET DEFAULT ROLE moving {"FOR" if kind.is_mariadb else "TO"} mover;
    """)
    assert problems(check(dbweir, source.url("app", "mover")), "privileges") == []


def test_rds_has_its_own_fix_for_retention(dbweir, kind, new_server):
    """A model-written imitation of the objects through which RDS sets its retention."""
    source = new_server(kind)
    source.script(f"""{APP}
        CREATE TABLE mysql.rds_configuration (
            name VARCHAR(100) PRIMARY KEY, value VARCHAR(100), description VARCHAR(300));
        INSERT INTO mysql.rds_configuration VALUES ('binlog retention hours', NULL, '');
        CREATE PROCEDURE mysql.rds_show_configuration() SELECT * FROM mysql.rds_configuration;
        CREATE PROCEDURE mysql.rds_set_configuration(setting VARCHAR(30), hours INT)
            UPDATE mysql.rds_configuration SET value = hours WHERE name = setting;
    """)
    assert "rds_set_configuration" in fixes(check(dbweir, source.url("app")), "log-retention")
    source.query("CALL mysql.rds_set_configuration('binlog retention hours', 168)")
    assert problems(check(dbweir, source.url("app")), "log-retention") == []


def test_purged_start_position(dbweir, kind, new_server):
    source = new_server(kind)
    source.script(APP)
    starts = [source.position(), f"gtid:{source.gtid_set()}"]
    source.query("DELETE FROM app.log")
    for start in starts:
        assert not problems(check(dbweir, source.url("app"), "--from", start), "start-position")
    source.purge_logs()
    for start in starts:
        assert fixes(check(dbweir, source.url("app"), "--from", start), "start-position", ["error"])


def test_migrate_checks_before_it_touches_the_target(dbweir, source, target, app, set_global):
    set_global(source, "binlog_format", "STATEMENT")
    before = target.position()
    assert "binlog_format" in dbweir("migrate", app, target.url(), status=NO).err
    assert target.position() == before


def test_streams_are_warned_of_cascades_that_are_not_logged(dbweir, kind, source, target, app):
    key = "FOREIGN KEY (id) REFERENCES app.item (id) ON DELETE CASCADE"
    source.query(f"CREATE TABLE app.part (id INT, {key})")
    warned = [entry["object"] for entry in problems(check(dbweir, app), "cascade")]
    assert warned == ([] if kind.is_mysql("9.6") else ["app.part"])
    assert problems(check(dbweir, app, target.url()), "cascade") == []


def test_row_times_that_the_target_sets_are_warned_of(dbweir, kind, source, app):
    only_if(kind.is_mariadb, "needs system versioning")
    source.query(
        "CREATE TABLE app.kept (id INT, s TIMESTAMP(6) AS ROW START, e TIMESTAMP(6) AS ROW END,"
        " PERIOD FOR SYSTEM_TIME (s, e)) WITH SYSTEM VERSIONING"
    )
    warned = [entry["object"] for entry in problems(check(dbweir, app), "generated")]
    assert warned == ["app.kept.s"]


@pytest.mark.parametrize(
    ("table", "on_mysql", "on_mariadb"),
    [
        ("(id INT PRIMARY KEY)", [], []),
        ("(id INT)", ["warning"], []),
        ("(id INT PRIMARY KEY) ENGINE=MyISAM", ["error"], ["error"]),
    ],
)
def test_only_some_tables_need_a_lock(dbweir, kind, source, account, table, on_mysql, on_mariadb):
    source.script(f"CREATE DATABASE d; CREATE TABLE d.t {table}")
    account(source, "mover", "SELECT, REPLICATION SLAVE, REPLICATION CLIENT")
    found = problems(check(dbweir, source.url("d", "mover")), "privileges")
    assert [entry["level"] for entry in found] == (on_mariadb if kind.is_mariadb else on_mysql)


def test_target_privileges_are_read_from_grants_or_tried(dbweir, kind, target, app, account):
    def lacking():
        found = problems(check(dbweir, app, target.url(user="mover")), "privileges")
        return [entry["fix"].split(" TO ")[0] for entry in found]

    account(target, "mover", "SELECT, INSERT, UPDATE, CREATE VIEW, ALTER ROUTINE")
    target.query("GRANT ALL ON `%dbweir`.* TO mover")
    assert lacking() == ["GRANT DELETE, CREATE, ALTER, DROP, INDEX, REFERENCES, TRIGGER ON `app`.*"]
    target.query("GRANT DELETE, CREATE, ALTER, DROP ON app.* TO mover")
    assert lacking() == []


def test_a_partial_revoke_on_the_target_counts(dbweir, kind, target, app, set_global, account):
    only_if(kind.is_mysql("8.0"), "needs partial revokes")
    set_global(target, "partial_revokes", 1)
    account(target, "mover")
    target.query("REVOKE UPDATE ON app.* FROM mover")
    assert "GRANT UPDATE" in fixes(check(dbweir, app, target.url(user="mover")), "privileges")


@pytest.mark.parametrize("on", [0, 1])
def test_a_target_that_refuses_load_data_is_noted(dbweir, target, app, set_global, on):
    set_global(target, "local_infile", on)
    assert bool(problems(check(dbweir, app, target.url()), "local-infile", ["note"])) != on
