"""Columns that are dropped, renamed, masked, hashed, added or scripted."""

import hmac

import pytest

from harness import CAUGHT_UP, FAILED, NO, UNTIL_CAUGHT_UP, USAGE
from testbed import ROOT
from transformed import KEY, KEYED, bag, hmac_sql, wait_for_rows

USERS = """
    CREATE DATABASE app; USE app;
    CREATE TABLE users (
        id INT PRIMARY KEY, email VARCHAR(40) CHARSET latin1 NOT NULL UNIQUE, card VARCHAR(20),
        password VARCHAR(20) NOT NULL, name VARCHAR(20), age INT CHECK (age > 0), KEY (name, age)
    ) CHARSET utf8mb4;
    INSERT INTO users VALUES
        (1, 'zoé@secret.example', '4111secret1111', 'secret1', 'Zoé', 30),
        (2, 'bo@secret.example', NULL, 'secret2', 'Bo', 12),
        (3, 'al@secret.example', '12', 'secret3', NULL, 50);
"""
RULES = [
    *("--where", "users:age >= 18 AND email <> 'boss@secret.example'"),
    *("--hash", "users:email", "--mask", "users:card=last:4", "--drop-columns", "pass*"),
    *("--rename-column", "users:name=label", "--add-column", "users:region=eu"),
]
CARD = "CONCAT('****', IF(CHAR_LENGTH(card) > 4, RIGHT(card, 4), LEFT(card, 0)))"
EXPECTED = f"SELECT id, {hmac_sql('email')}, {CARD}, name, 'eu'{{}} FROM app.users WHERE age >= 18"
GOT = "SELECT id, email, card, label, region{} FROM app.users"


def test_tail_shows_what_the_rules_make(dbweir, one_flavour, source):
    start = source.position()
    source.script(USERS + "DELETE FROM users WHERE id = 1;")
    more = ["--mask", "app.users.age=null"]
    for name in ("db", "table", "op", "ts", "txn", "pos"):
        more += ["--add-column", f"_{name}=meta:{name}"]
    arguments = ("--from", start, *UNTIL_CAUGHT_UP, *RULES, *more)
    run = dbweir("tail", source.url("app"), *arguments, env=KEYED)
    first, second, last = run.rows
    assert last["before"] == {
        "id": 1,
        "email": hmac.new(KEY.encode(), "zoé@secret.example".encode(), "sha256").hexdigest(),
        "card": "****1111",
        "label": "Zoé",
        "age": None,
        "region": "eu",
        **{f"_{name}": last[name] for name in ("db", "table", "op", "ts", "txn", "pos")},
    }
    assert (first["after"]["_op"], second["after"]["card"]) == ("insert", "****")
    assert "`label` varchar(20)" in run.lines[1]["sql"]
    assert "secret" not in run.out + run.err
    assert "password" not in run.out


def test_schema_changes_follow_the_rules(dbweir, source, either_target):
    source.script(USERS)
    pair = (source.url("app"), either_target.url(), *RULES, "--mask", "*_code")
    job = dbweir.start("migrate", *pair, env=KEYED).says(CAUGHT_UP)

    def change(sql, expected="", got=None):
        source.script(sql + "; UPDATE users SET id = id + 10 ORDER BY id DESC", "app")
        columns = GOT.format(expected if got is None else got)
        wait_for_rows(job, source, EXPECTED.format(expected), either_target, columns)

    change("UPDATE users SET age = 62 - age")
    change("ALTER TABLE users ADD n INT NOT NULL DEFAULT 5 AFTER password, ADD KEY (card)", ", n")
    change("ALTER TABLE users MODIFY name VARCHAR(30) FIRST, MODIFY card VARCHAR(30)", ", n")
    change("ALTER TABLE users CHANGE n m BIGINT, MODIFY password TEXT, DROP KEY name", ", m")
    change("CREATE INDEX by_name ON users (name); ALTER TABLE users ADD password2 INT", ", m")
    change("CREATE TABLE other LIKE users; ALTER TABLE users DROP password, DROP m")
    assert "again" not in job.err
    change("ALTER TABLE users ADD pin_code CHAR(6) DEFAULT 'secret'", ", '****'", ", pin_code")
    assert "copying its tables again" in job.err
    job.stop()
    assert bag(either_target, "SELECT name FROM app.other") == []
    dbweir("verify", *pair, env=KEYED)


@pytest.mark.parametrize(
    "sql", ["ALTER TABLE users CHANGE card pan VARCHAR(20)", "RENAME TABLE users TO people"]
)
def test_a_new_name_does_not_unmask(dbweir, one_flavour, source, sql):
    source.script(USERS)
    start = source.position()
    source.script(f"CREATE TABLE _users_gho LIKE users; INSERT INTO _users_gho SELECT * FROM users;"
                  f"{sql}", "app")  # fmt: skip
    rules = ("--mask", "user*:card,email,password")
    arguments = ("--from", start, *UNTIL_CAUGHT_UP, *rules)
    run = dbweir("tail", source.url("app"), *arguments, status=FAILED)
    assert "which the rules would no longer hide" in run.error
    assert [row["after"]["card"] for row in run.rows] == ["****", None, "****"]
    assert "secret" not in run.out + run.err


def test_a_hidden_value_appears_nowhere(dbweir, one_flavour, source, target):
    source.script(USERS + "ALTER TABLE users DROP PRIMARY KEY, ADD PRIMARY KEY (email);")
    log = target.rotate()
    pair = (source.url("app"), target.url(), *RULES)
    runs = [dbweir.start("migrate", *pair, env=KEYED).says(CAUGHT_UP)]
    source.query("INSERT INTO app.users VALUES (4, 'di@secret', 'secret4444', 'secret', 'Di', 40)")
    wait_for_rows(runs[0], source, EXPECTED.format(""), target, GOT.format(""))
    target.query("DELETE FROM app.users WHERE id = 4")
    source.query("UPDATE app.users SET card = 'secret5555' WHERE id = 4")
    assert "update of app.users, row email=" in runs[0].wait(FAILED).error
    runs.append(dbweir("verify", *pair, env=KEYED, status=NO))
    runs.append(dbweir("check", *pair, "--values", env=KEYED))
    source.script(
        "SET binlog_format = STATEMENT; UPDATE app.users SET card = 'secret6' /* secret */"
    )
    runs.append(dbweir("migrate", *pair, "--on-drift", "overwrite", env=KEYED, status=FAILED))
    assert "logged as a statement" in runs[-1].error
    runs += [dbweir("status"), dbweir("job", "recopy", "app", "users")]

    files = [target.rotate(), *(path for path in dbweir.state.rglob("*") if path.is_file())]
    assert log != files[0]
    assert b"****5555" in files[0].read_bytes()
    for text in [
        *(run.out_bytes + run.err.encode() for run in runs),
        *map(type(log).read_bytes, files),
    ]:
        assert b"secret" not in text
        assert KEY.encode() not in text
    other = dbweir("migrate", *pair, env={"DBWEIR_HASH_KEY": "another"}, status=FAILED)
    assert "already has a job named app" in other.error


def test_a_reshaped_table_keeps_all_else(dbweir, source, target):
    source.script(ROOT / "tests/e2e/schemas/depot.sql")
    dbweir("copy", source.url("depot"), target.url(), "--add-column", "origin=meta:db")
    script = dbweir("schema", source.url("depot"), "--to", target.url("printed"),
                    "--add-column", "origin=meta:db").out  # fmt: skip
    target.script(script)
    for facts, where in {
        "column_name, data_type, character_maximum_length, numeric_precision, numeric_scale,"
        " column_type LIKE '%%unsigned%%', is_nullable, column_default, collation_name, extra,"
        " column_comment FROM information_schema.columns": "column_name <> 'origin'",
        "index_name, seq_in_index, column_name, non_unique, sub_part, index_type"
        " FROM information_schema.statistics": "TRUE",
        "constraint_name, constraint_type FROM information_schema.table_constraints": "TRUE",
    }.items():
        sql = f"SELECT table_name, {facts} WHERE {where} AND table_name IN %s AND table_schema = %s"
        tables = source.tables("depot")
        expected = sorted(source.query(sql, tables, "depot"), key=str)
        for db in ("depot", "printed"):
            assert sorted(target.query(sql, tables, db), key=str) == expected


def test_change_columns_and_an_archive(dbweir, one_flavour, source, target):
    source.script(
        USERS + "CREATE TABLE bare (a INT, b INT); INSERT INTO bare VALUES (1, 1), (2, 2);"
    )
    pair = (source.url("app"), target.url(), "--operations", "users:insert,update")
    pair += ("--add-column", "op=meta:op", "--add-column", "changed=meta:ts")
    dbweir("copy", *pair)
    source.script(
        "UPDATE users SET age = 31 WHERE id = 1; DELETE FROM users WHERE id = 2;"
        "UPDATE bare SET b = 3 WHERE a = 1; UPDATE bare SET b = 4 WHERE a = 1;"
        "DELETE FROM bare WHERE a = 2",
        "app",
    )
    dbweir("sync", *pair, *UNTIL_CAUGHT_UP)
    assert target.query("SELECT id, op, changed IS NULL FROM app.users ORDER BY id") == [
        (1, "update", 0), (2, "read", 1), (3, "read", 1)
    ]  # fmt: skip
    assert target.query("SELECT a, b, op FROM app.bare") == [(1, 4, "update")]
    dbweir("verify", *pair)


def test_a_script_can_be_corrected(dbweir, one_flavour, source, postgres, tmp_path):
    source.script(USERS)
    script = tmp_path / "users.lua"
    script.write_text(
        "function transform(row, info)\n"
        "  row.months, row.name = row.age * 12, info.table .. ' ' .. (row.name or row.card)\n"
        "  return row.age >= 18\n"
        "end\n"
    )
    pair = (source.url("app"), postgres.url(), "--lua", f"users:{script}", "--mask", "card")
    pair += ("--add-column", "months=type:bigint", "--columns", "id,name")
    dbweir("copy", *pair)
    source.script("UPDATE users SET age = 62 - age; UPDATE users SET name = NULL", "app")
    run = dbweir("sync", *pair, *UNTIL_CAUGHT_UP, status=FAILED)
    assert "app.users: row id=2: users.lua:2: attempt to concatenate a nil" in run.error
    script.write_text(script.read_text().replace("row.card", "row.card or '?'"))
    dbweir("sync", *pair, *UNTIL_CAUGHT_UP)
    expected = [(1, "users ****", 384), (2, "users ?", 600)]
    assert postgres.query("SELECT * FROM app.users ORDER BY id") == expected
    dbweir("verify", *pair)


def test_foreign_keys_stay_where_they_hold(dbweir, one_flavour, source, either_target):
    source.script(
        USERS + "CREATE TABLE notes (id INT PRIMARY KEY, owner VARCHAR(40) CHARSET latin1,"
        " FOREIGN KEY (owner) REFERENCES users (email) ON DELETE CASCADE);"
        "INSERT INTO notes SELECT id, email FROM users;"
    )
    pair = (source.url("app"), either_target.url(), *UNTIL_CAUGHT_UP)
    for rule in (("--hash", "email"), ("--where", "users:age > 18")):
        run = dbweir("migrate", *pair, *rule, env=KEYED, status=USAGE)
        assert "app.notes: changes cascade into it from app.users" in run.error
    pair += ("--hash", "email,owner", "--rename-column", "email=who")
    dbweir("migrate", *pair, env=KEYED)
    source.query("DELETE FROM app.users WHERE id = 2")
    dbweir("migrate", *pair, env=KEYED)
    expected = bag(source, f"SELECT id, {hmac_sql('owner')} FROM app.notes")
    assert bag(either_target, "SELECT id, owner FROM app.notes") == expected


def test_rules_in_doubt_are_refused_before_anything_is_written(dbweir, one_flavour, source, target):
    source.script(
        USERS + "ALTER TABLE users ADD tail CHAR(9) AS (RIGHT(card, 9)) STORED,"
        " ADD tip CHAR(8) AS (RIGHT(tail, 8)) STORED, ADD spare TEXT DEFAULT (LOWER(name));"
    )
    for *rule, said in [
        ("--mask", "users:emial", "the table has no column emial"),
        ("--mask", "emial", "--mask applies to nothing"),
        ("--mask", "user:email", "no selected table app.user with a column email"),
        ("--mask", "email=stars", "stars is not a mask"),
        ("--mask", "card", "tail is computed from card"),
        ("--mask", "card", "--drop-columns", "tail", "tip is computed from card"),
        ("--mask", "name", "spare is computed from name"),
        ("--mask", "id,email", "would lose its key"),
        ("--hash", "email", "--hash needs a key"),
        ("--rename-column", "name=Age", "two columns"),
        ("--add-column", "x=meta:time", "after meta: comes"),
        ("--operations", "insert,truncate", "list those to keep"),
        ("--lua-code", "row.id = ", "--lua-code:1: unexpected symbol"),
        ("--lua", "users:missing.lua", "missing.lua"),
    ]:
        assert said in dbweir("copy", source.url("app"), target.url(), *rule, status=USAGE).error
    assert not target.query("SHOW DATABASES WHERE `Database` IN ('app', '_dbweir')")
