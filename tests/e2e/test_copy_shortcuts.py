"""The cheaper ways to read and load: JSON types by path, and PostgreSQL's binary COPY."""

import json
import random

import pytest

import judge_postgres
from harness import FAILED, NO, SEED, only_if
from json_documents import TYPED_ROW, TYPED_TABLE, Documents, walk

ROWS, SAMPLED = 1500, 256
LENIENT = "SET sql_mode = 'ALLOW_INVALID_DATES'"

# Model-written: scalars that print alike.
TWINS = [
    ("7", "CAST(7 AS UNSIGNED)"),
    ("CAST('4294967296' AS JSON)", "4294967296"),
    ("-7", "CAST(-7 AS DECIMAL(3))"),
    ("1.5e0", "1.5"),
    ("'2020-01-02'", "DATE'2020-01-02'"),
    ("'-01:02:03.000000'", "TIME'-01:02:03'"),
    ("'2020-01-02 03:04:05.000000'", "TIMESTAMP'2020-01-02 03:04:05'"),
    ("'base64:type15:yv4='", "X'cafe'"),
]


@pytest.fixture
def app(source, kind, set_global):
    """Its keys ignore case, and have two parts. The source notes each statement in a table."""
    only_if(kind.is_mysql("8.0"), "only MySQL 8 tells the types inside a document")
    source.script(f"""
        CREATE DATABASE app; USE app; {LENIENT}; {TYPED_TABLE}; {TYPED_ROW};
        CREATE TABLE docs (shelf VARCHAR(9), id INT, one JSON, other JSON, PRIMARY KEY (shelf, id));
        TRUNCATE mysql.general_log;
    """)
    set_global(source, "log_output", "TABLE")
    set_global(source, "general_log", 1)
    return source


def fill(source, rows):
    selects = [f"SELECT 'É''', {n}, {one}, {other} FROM typed" for n, (one, other) in rows]
    inserts = "".join(f"INSERT INTO docs {select};" for select in selects)
    source.script(f"{LENIENT}; SET sql_log_off = 1; BEGIN; {inserts} COMMIT", "app")
    source.query("ANALYZE TABLE app.docs")


def asked(source, pattern):
    sql = "SELECT COUNT(*) FROM mysql.general_log WHERE argument LIKE %s"
    return source.value(sql, f"SELECT `shelf`{pattern}")


def by_path(source):
    return asked(source, "%JSON_TYPE(JSON_EXTRACT(%")


def by_key(source):
    return asked(source, "%JSON_TABLE(%`docs` WHERE %")


def types(server):
    """What the server itself says is at each path of each document."""
    found = []
    for column in ("one", "other"):
        rows = server.query(f"SELECT id, {column} FROM app.docs WHERE {column} IS NOT NULL")
        paths = [(n, path) for n, text in rows for path, _ in walk(json.loads(text))]
        found += server.query(
            f"SELECT id, path, JSON_TYPE(JSON_EXTRACT({column}, path)) FROM JSON_TABLE(%s, '$[*]'"
            " COLUMNS (id INT PATH '$[0]', path TEXT PATH '$[1]')) AS paths"
            " JOIN app.docs USING (id)",
            json.dumps(paths),
        )
    return sorted(found)


def copy(source, target):
    return ("copy", source.url("app"), target.url(), "--tables", "docs", "--chunk-size", "1GiB")


def pad(source):
    """As many rows as a first chunk can have, so that the table is read in ranges."""
    source.script(
        "SET cte_max_recursion_depth = 20000; INSERT INTO docs (shelf, id) WITH RECURSIVE n AS"
        " (SELECT 10000 i UNION ALL SELECT i + 1 FROM n WHERE i < 29999) SELECT 'z', i FROM n",
        "app",
    )


def test_types_are_kept_at_sampled_paths_and_at_others(dbweir, app, target):
    documents = Documents(SEED)

    def row(number):
        first, second, third = (documents.scalar() for _ in range(3))
        usual = f"JSON_OBJECT('a', {first}, 'é b', JSON_ARRAY({second}, JSON_OBJECT('', {third})))"
        one = documents.document() if number > SAMPLED and number % 8 else usual
        return one, f"JSON_EXTRACT(JSON_ARRAY({documents.scalar()}), '$[0]')"

    fill(app, [(number, row(number)) for number in range(ROWS)])
    pad(app)
    dbweir(*copy(app, target))
    assert by_path(app)
    assert by_key(app) > 1
    assert target.checksums("app")["docs"] == app.checksums("app")["docs"]
    assert types(target) == types(app)


def test_a_difference_in_type_alone_is_found(dbweir, app, target):
    def documents(scalar):
        usual = "JSON_OBJECT('usual', {})".format
        return [usual(scalar), f"JSON_OBJECT('rare', {scalar})", f"JSON_ARRAY({usual(scalar)})"]

    pairs = [pair for a, b in TWINS for pair in zip(documents(a), documents(b), strict=True)]
    plain = [(number, ("JSON_OBJECT('usual', 1)", "NULL")) for number in range(SAMPLED)]
    fill(app, plain + [(n, (one, "NULL")) for n, (one, _) in enumerate(pairs, SAMPLED)])
    pad(app)
    dbweir(*copy(app, target))
    verify = ("verify", *copy(app, target)[1:], "--format", "json")
    dbweir(*verify)
    for number, (_, twin) in enumerate(pairs, SAMPLED):
        target.query(f"UPDATE app.docs SET one = NULL WHERE id = {number}")
        target.query(f"UPDATE app.docs SET one = {twin} WHERE id = {number}")
    assert target.checksums("app")["docs"] == app.checksums("app")["docs"]
    before = by_path(app)
    (table,) = dbweir(*verify, status=NO).report["tables"]
    assert by_path(app) > before
    assert (table["missing"], table["extra"], table["changed"]) == (0, 0, len(pairs))


def test_rows_that_were_put_off_are_read_as_of_the_same_moment(dbweir, app, target):
    shapes = ["JSON_ARRAY(1)"] * SAMPLED + ["JSON_ARRAY(1, 2.0)"] * 10
    fill(app, [(number, (shape, "NULL")) for number, shape in enumerate(shapes)])
    pad(app)
    run = dbweir.start(*copy(app, target), "--workers", 1, "--rows-per-second", 4000)
    reading = "SELECT COUNT(*) FROM mysql.general_log WHERE argument LIKE 'START TRANSACTION READ%'"
    run.until(lambda: app.value(reading) and by_path(app), "the scan")
    app.query(f"DELETE FROM app.docs WHERE id BETWEEN {SAMPLED} AND {SAMPLED + 5}")
    run.wait()
    dbweir("sync", *copy(app, target)[1:5], "--until", "caught-up")
    assert types(target) == types(app)


# Model-written: for each type that goes in binary, its limits and what lies next to zero.
EDGES = {
    "SMALLINT": [-32768, 32767, -1],
    "INT": [-(2**31), 2**31 - 1, -1],
    "BIGINT": [-(2**63), 2**63 - 1, -1],
    "BIGINT UNSIGNED": [2**64 - 1, 10000, 9999],
    "BIT(1)": [0, 1],
    "FLOAT": ["1.0000001", "-3.4e38", "1e-45"],
    "DOUBLE": ["0.30000000000000004", "-1.7976931348623157e308", "5e-324"],
    "DECIMAL(4, 4)": ["0.0001", "-0.9999", 0],
    "DECIMAL(18, 5)": ["-9999999999999.99999", "0.00001", "10000.0001"],
    "DECIMAL(65, 30)": [f"-{'9' * 35}.{'9' * 30}", f"0.{'0' * 29}1", 10**34, 0],
    "DATE": ["'0001-01-01'", "'1999-12-31'", "'2000-02-29'", "'9999-12-31'"],
    "DATETIME(6)": ["'0001-01-01'", "'1999-12-31 23:59:59.999999'", "'9999-12-31 23:59:59'"],
    "TIMESTAMP(3) NULL": ["'1970-01-01 00:00:01'", "'2038-01-19 03:14:07.999'"],
    "TIME(6)": ["'-838:59:59'", "'838:59:59'", "'-00:00:00.000001'"],
    "VARCHAR(5)": ["''", r"'\\N'", r"'\\.\n\t\r'", "'é键🎂'"],
    "BLOB": ["''", "X'00ffff00'"],
    "JSON": ["'null'", """'{"a": [1.5, "é"]}'"""],
}


def load_edges(source, count):
    columns = ", ".join(f"c{i} {name}" for i, name in enumerate(EDGES))
    pick = random.Random(SEED).choice
    rows = ([n, *(pick([*each, "NULL"]) for each in EDGES.values())] for n in range(count))
    source.script(f"""
        CREATE DATABASE app; SET time_zone = '+00:00';
        CREATE TABLE app.edges (id BIGINT PRIMARY KEY, {columns});
        INSERT INTO app.edges VALUES {", ".join(f"({', '.join(map(str, row))})" for row in rows)};
    """)


@pytest.mark.any_flavour
def test_binary_values_arrive_as_they_were(dbweir, source, postgres):
    load_edges(source, 200)
    dbweir("copy", source.url("app"), postgres.url())
    judge_postgres.assert_same(source, postgres, "app")


@pytest.mark.any_flavour
def test_binary_values_never_go_into_a_column_of_another_type(dbweir, source, postgres):
    load_edges(source, 3000)
    slowly = ("--chunk-size", "1KiB", "--rows-per-second", 20, "--workers", 1)
    run = dbweir.start("copy", source.url("app"), postgres.url(), *slowly)
    run.until(lambda: postgres.tables("app") and postgres.query("TABLE app.edges"), "a chunk")
    postgres.query("ALTER TABLE app.edges ALTER id TYPE double precision")
    assert "has been given another type" in run.wait(status=FAILED).err
