"""What `dbweir schema` reads: dumps as programs and people save them, and its options."""

import gzip
import subprocess
from pathlib import Path

import pytest

from harness import FAILED, USAGE
from schema_judge import fates

DEPOT = Path(__file__).parent / "schemas/depot.sql"

# Model-written, in the manner of a web GUI: keys and counters come after the tables.
GUI_DUMP = """\
-- Host: localhost
-- Server version: 10.11.6-MariaDB
SET SQL_MODE = "NO_AUTO_VALUE_ON_ZERO";
START TRANSACTION;
/*!40101 SET NAMES utf8mb4 */;
--
-- Database: `café`
--
CREATE TABLE `line` (`id` int(11) NOT NULL, `bill` int(11) DEFAULT NULL) ENGINE=InnoDB;
CREATE TABLE `bill` (
  `id` int(11) NOT NULL, # the number; it's unique
  `paid` tinyint(1) NOT NULL DEFAULT 0,
  `note` varchar(20) DEFAULT 'a;b é😀'
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4;
INSERT INTO `bill` VALUES (1, 0, 'it\\'s; CREATE TABLE no (a INT);'), (2, 1, '-- /*');
CREATE TABLE `unpaid` (`id` int(11));
DELIMITER $$
CREATE TRIGGER `t` BEFORE INSERT ON `line` FOR EACH ROW BEGIN SET NEW.bill = 1; END
$$
DELIMITER ;
DROP TABLE IF EXISTS `unpaid`;
CREATE ALGORITHM=UNDEFINED DEFINER=`app`@`%` SQL SECURITY DEFINER VIEW `unpaid`
  AS SELECT * FROM bill WHERE NOT paid ;
ALTER TABLE `line` ADD PRIMARY KEY (`id`), ADD KEY `bill` (`bill`);
ALTER TABLE `bill` ADD PRIMARY KEY (`id`);
ALTER TABLE `bill` MODIFY `id` int(11) NOT NULL AUTO_INCREMENT, AUTO_INCREMENT=41;
ALTER TABLE `line` ADD CONSTRAINT `of_bill` FOREIGN KEY (`bill`) REFERENCES `bill` (`id`);
CREATE USER app IDENTIFIED BY 'hunter2';
COMMIT;
"""

SAVED_AS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16-be": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "no last semicolon": lambda text: text.removesuffix(";\n").encode(),
    "many rows": lambda text: text.replace("(2, 1,", "(3, 0, '😀;'), " * 50000 + "(2, 1,").encode(
        "utf-16"
    ),
}


@pytest.fixture
def convert(dbweir, tmp_path):
    def run(content, *options, to="postgres", **named):
        path = tmp_path / "saved.sql"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return dbweir("schema", path, "--to", to, *options, **named)

    return run


@pytest.mark.parametrize(
    "options", [[], ["--databases"], ["--default-character-set=utf8", "--no-data"]]
)
def test_a_dump_converts_as_its_server_does(dbweir, convert, source, options):
    source.script(DEPOT)
    command = [*source.client_command("mysqldump"), "--routines", "--events", *options, "depot"]
    dump = subprocess.run(command, capture_output=True, check=True).stdout
    live = dbweir("schema", source.url("depot"), "--to", "postgres", "--format", "json").report
    saved = convert(dump, "--format", "json").report
    assert fates(saved) == fates(live)
    assert sorted(s["sql"] for s in saved["statements"]) == sorted(
        s["sql"] for s in live["statements"]
    )


@pytest.mark.any_flavour
@pytest.mark.parametrize("mode", ["", "ANSI_QUOTES", "NO_BACKSLASH_ESCAPES"])
def test_carriage_returns_in_a_routine_outlast_the_client(dbweir, source, mode):
    with source.connect() as session:
        session.query("CREATE DATABASE app")
        session.query(f"SET sql_mode = '{mode}'")
        session.query(
            "CREATE FUNCTION app.f() RETURNS TEXT NO SQL\r\n"
            "RETURN CONCAT('a\r\nb\rc\\\r\nd\\\\\r\n', -- it's\r\n'\r\r\n')"
        )
    run = dbweir("schema", source.url("app"), "--to", source.url(), "--rename", "app.*=again.*")
    source.script(run.out)
    assert source.value("SELECT again.f()") == source.value("SELECT app.f()")


def test_a_dump_keeps_its_programs_within_the_family(convert, source):
    source.script(DEPOT)
    command = [*source.client_command("mysqldump"), "--routines", "--events", "depot"]
    dump = subprocess.run(command, capture_output=True, check=True).stdout
    options = ("--rename", "depot.*=again.*")
    source.script(convert(dump, *options, to=source.url()).out)
    source.query("INSERT INTO again.bin VALUES (1)")
    assert not source.query("SHOW EVENTS FROM again")
    source.script(convert(dump, *options, "--parts", "cutover", to=source.url()).out)
    source.query("INSERT INTO again.bin VALUES (2)")
    assert sorted(source.query("SELECT n FROM again.doubled")) == [(2,), (204,)]
    assert source.value("CALL again.restock(1)") == "//;"
    assert "it's; kept" in source.query("SHOW CREATE FUNCTION again.twice")[0][2]
    assert len(source.query("SHOW EVENTS FROM again")) == 1


def test_a_dump_from_a_gui_loads_on_postgres(convert, postgres):
    run = convert(GUI_DUMP, "--type", "tinyint(1)=boolean", "--type", "line.id=bigint")
    postgres.script(run.out)
    assert postgres.tables("café") == ["bill", "line"]
    postgres.query('INSERT INTO "café".bill DEFAULT VALUES')
    assert postgres.query('SELECT * FROM "café".bill') == [(41, False, "a;b é😀")]
    assert postgres.query('SELECT id FROM "café".unpaid') == [(41,)]
    postgres.query('INSERT INTO "café".line VALUES (9000000000, 41)')
    assert "trigger café.t" in run.err and "CREATE USER at line 28" in run.err
    assert "hunter2" not in run.err + run.out


def test_a_dump_from_a_gui_loads_within_the_family(convert, target):
    target.script(convert(GUI_DUMP, "--type", "bill.note=varchar(99)", to=target.url()).out)
    target.query("INSERT INTO café.bill (note) VALUES (REPEAT('x', 99))")
    assert target.query("SELECT id FROM café.unpaid") == [(41,)]
    assert "of_bill" in target.query("SHOW CREATE TABLE café.line")[0][1]


@pytest.mark.parametrize("way", SAVED_AS)
def test_the_way_a_dump_is_saved_does_not_matter(convert, way):
    expected = convert(GUI_DUMP, "--format", "json").report
    assert convert(SAVED_AS[way](GUI_DUMP), "--format", "json").report == expected


def test_a_dump_is_read_in_the_character_set_that_it_names(convert):
    dump = "SET NAMES latin1; CREATE TABLE t (a CHAR(1) DEFAULT 'é');".encode("latin1")
    assert '"saved"."t"' in convert(dump).out and "DEFAULT 'é'" in convert(dump).out


@pytest.mark.parametrize(
    ("content", "says"),
    [
        ("", "no CREATE statement"),
        ("\n\nCREATE TABLE t (a INT", "line 3"),
        ("CREATE TABLE t (a INT);\nINSERT INTO t VALUES ('cut", "line 2: a quote is never closed"),
        ("CREATE TABLE t (a INT);\nALTER TABLE u ADD b INT;", "line 2: it needs a table"),
        ("CREATE TABLE t (a INT);\nCREATE TABLE t (b INT);", "line 2: there is a table"),
        ("CREATE TABLE t AS SELECT 1;", "only a server can tell"),
        ("id,name\n1,a\n", "line 1"),
        ("CREATE TABLE é (a INT);".encode("latin1"), "not UTF-8"),
    ],
)
def test_a_damaged_dump_is_refused_with_its_line(convert, content, says):
    run = convert(content, status=FAILED)
    assert says in run.error and "saved.sql" in run.error and not run.out


@pytest.mark.parametrize(
    ("to", "options", "says"),
    [
        ("oracle", [], "not a dialect"),
        ("postgres:9.6", [], "from 13.0 on"),
        ("mysql:new", [], "not a version"),
        ("postgres", ["--type", "bill.nothing=text"], "no column bill.nothing"),
        ("postgres", ["--type", "bill.note=text); DROP TABLE bill; --"], "not a rule"),
        ("postgres", ["--type", "text"], "not a rule"),
        ("postgres", ["--parts", "indexes"], "not one of"),
    ],
)
def test_wrong_options_are_refused(convert, to, options, says):
    assert says in convert(GUI_DUMP, *options, to=to, status=USAGE).error


@pytest.mark.parametrize(
    "query",
    [
        "SELECT " + "(" * 250 + "- " * 300 + "1" + ")" * 250,
        "SELECT 1" + " + 1" * 5000,
        "SELECT 1" + " UNION SELECT 1" * 5000,
        "SELECT 1 FROM t" + ", t" * 5000,
        "SELECT " + "SUBSTRING(" * 60 + "a" + ", a)" * 60 + " FROM t",
        "SELECT "
        + "CASE " * 60
        + "a"
        + " WHEN 1 THEN 2 WHEN 2 THEN 3 END" * 60
        + " FROM t GROUP BY a",
        "SELECT * FROM v",
    ],
    ids=range(7),
)
def test_a_view_past_the_limits_is_reported(convert, query):
    report = convert(
        f"CREATE TABLE t (a INT); CREATE VIEW v AS {query};", "--format", "json"
    ).report
    assert fates(report)["view", "saved.v"][0] == "not converted"
