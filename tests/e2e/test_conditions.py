"""--where against the server's own WHERE."""

import os

import pymysql
import pytest

from condition_generator import ConditionGenerator
from harness import FAILED, SEED, USAGE

COUNT = int(os.environ.get("DBWEIR_TEST_CONDITION_COUNT") or 250)
TABLES, ROWS = 25, 80  # One run tries a condition on each table.
OUT_OF_RANGE = 1690


def judged_conditions(source, generator):
    while True:
        condition = generator.condition(3)
        try:
            rows = source.query(f"SELECT id FROM app.t0 WHERE {condition}")
        except pymysql.MySQLError as error:
            if error.args[0] != OUT_OF_RANGE:
                raise
        else:
            yield condition, {number for (number,) in rows}


def test_random_conditions_agree_with_the_server(dbweir, kind, source):
    generator = ConditionGenerator(kind, SEED)
    source.query("CREATE DATABASE app")
    for table in range(TABLES):
        source.query(f"CREATE TABLE app.t{table} {generator.definition()}")
    start = source.position()
    source.query(f"INSERT INTO app.t0 VALUES {', '.join(map(generator.row, range(ROWS)))}")
    for table in range(1, TABLES):
        source.query(f"INSERT INTO app.t{table} SELECT * FROM app.t0")

    cases, wrong, telling = judged_conditions(source, generator), [], 0
    for _ in range(COUNT // TABLES):
        tried = {f"t{table}": next(cases) for table in range(TABLES)}
        options = [f"--where={table}:{condition}" for table, (condition, _) in tried.items()]
        rows = dbweir.tail(source.url("app"), start, "--columns", "id", *options).rows
        for table, (condition, expected) in tried.items():
            got = {row["after"]["id"] for row in rows if row["table"] == table}
            telling += 0 < len(expected) < ROWS
            if got != expected:
                names = [name for name in generator.columns if name in condition]
                odd = min(got ^ expected)
                shown = source.query(f"SELECT {', '.join(names)} FROM app.t0 WHERE id = {odd}")
                row = dict(zip(names, shown[0], strict=True))
                wrong.append(f"{condition} is {odd in expected} on the server for {row}")
    assert not wrong, f"{len(wrong)} of {COUNT}:\n" + "\n".join(sorted(wrong, key=len)[:12])
    assert telling > COUNT / 2


RARE_COLUMNS = "id INT PRIMARY KEY, d DATE NOT NULL, wide DECIMAL(65, 2), doc JSON"
RARE_ROWS = f"(1, 0, -{'9' * 50}.25, 'null'), (2, '2026-01-31', {'9' * 50}.50, NULL)"
RARE_CONDITIONS = [
    "d IS NULL",
    "d IS NOT NULL",
    "NOT (d IS NULL OR id = 5)",
    "NOT (d IS NOT NULL OR id = 5)",
    "d IS NULL AND id = 1",
    "IF(d IS NULL, 1, 0)",
    "(d IS NULL) IS FALSE",
    "d IS NULL OR d = '0000-00-00'",
    f"ABS(wide) < {'9' * 50}.3",
    f"-wide = -{'9' * 50}.5",
    "id = 0x02",
    "CONCAT(id + 9, '') LIKE '_0'",
    "doc IS NULL",
]


def test_rare_conditions_agree_with_the_server(dbweir, source):
    tests = {f"t{number}": condition for number, condition in enumerate(RARE_CONDITIONS)}
    source.query("CREATE DATABASE app")
    for table in tests:
        source.query(f"CREATE TABLE app.{table} ({RARE_COLUMNS})")
    start, expected = source.position(), []
    with source.connect("app") as connection, connection.cursor() as cursor:
        cursor.execute("SET sql_mode = ''")
        for table, condition in tests.items():
            cursor.execute(f"INSERT INTO {table} VALUES {RARE_ROWS}")
            cursor.execute(f"SELECT id FROM {table} WHERE {condition} ORDER BY id")
            expected += [(condition, number) for (number,) in cursor]
    options = [f"--where={table}:{condition}" for table, condition in tests.items()]
    rows = dbweir.tail(source.url("app"), start, *options).rows
    assert [(tests[row["table"]], row["after"]["id"]) for row in rows] == expected
    doubt = ("--from", start, "--where", "d IS NULL OR id = 5")
    assert "servers differ" in dbweir("tail", source.url("app"), *doubt, status=FAILED).error


def test_updates_cross_the_filter(dbweir, source):
    source.script("CREATE DATABASE app; CREATE TABLE app.t (id INT PRIMARY KEY, n INT)")
    start = source.position()
    source.query("INSERT INTO app.t VALUES (1, 1), (2, NULL)")
    for value in (2, 0, -1, "NULL", 3):
        source.query(f"UPDATE app.t SET n = {value} WHERE id = 1")
    source.query("DELETE FROM app.t")

    def changes(*options):
        run = dbweir.tail(source.url("app"), start, "--where", "n > 0", *options)
        return [
            (line["op"], *(line[image]["n"] for image in ("before", "after") if image in line))
            for line in run.lines
        ]

    expected = [("insert", 1), ("update", 1, 2), ("delete", 2), ("insert", 3), ("delete", 3)]
    assert changes() == expected
    assert changes("--markers") == [x for one in expected for x in (("begin",), one, ("commit",))]
    assert changes("--operations", "t:Update, delete") == [expected[i] for i in (1, 2, 4)]


@pytest.mark.parametrize(
    ("condition", "said"),
    [
        ("n >", "--where n >"),
        ("d > NOW()", "cannot use NOW"),
        ("n IN (SELECT 1)", "cannot use a subquery"),
        ("LEFT(s)", "wrong number of arguments"),
        ("t:m = 1", "app.t: --where: the table has no column m"),
        ("u:n = 1", "applies to nothing"),
        ("d > '31/01/2026'", "is not a date"),
        ("d > n", "the column n cannot be used as a date"),
        ("s = 'a'", "utf8mb4_czech_ci is not known"),
    ],
)
def test_a_condition_in_doubt_is_refused(dbweir, source, condition, said):
    source.script(
        "CREATE DATABASE app; CREATE TABLE app.t (n INT, d DATE, s TEXT COLLATE utf8mb4_czech_ci)"
    )
    run = dbweir("tail", source.url("app"), "--where", condition, status=USAGE)
    assert said in run.error


def test_a_column_that_the_log_leaves_out_is_not_guessed(dbweir, source):
    source.script(
        "CREATE DATABASE app; CREATE TABLE app.t (id INT PRIMARY KEY, n INT, m INT);"
        "INSERT INTO app.t VALUES (7, 1, 1)"
    )
    start = source.position()
    source.script("SET binlog_row_image = MINIMAL; UPDATE app.t SET m = 2")
    arguments = ("--from", start, "--until", "caught-up", "--where", "n > 0")
    run = dbweir("tail", source.url("app"), *arguments, status=FAILED)
    assert "app.t: row id=7: --where: the log leaves out the column n" in run.error
    assert "binlog_row_image=FULL" in run.err
