"""Random DDL runs on a real server, and what it logs is applied to our catalogue.

After each statement every table must agree with information_schema, and so must our reading of its
SHOW CREATE TABLE. DBWEIR_TEST_DDL_COUNT is the number of statements that the server must accept,
and DBWEIR_TEST_SEED chooses them. A long run is made of rounds that each begin with no tables and
a seed of their own, so that the one in which a difference shows can be repeated alone.
"""

import os
import random
import re
import struct
import warnings

import pymysql
import pytest

from ddl_catalog import InformationSchema, Probe, differences
from ddl_generator import DATABASES, VIEW, Generator
from harness import SEED, only_if
from testbed import ident

COUNT = int(os.environ.get("DBWEIR_TEST_DDL_COUNT") or 300)
ROUND = 1000
MOST_REPORTS = MOST_CRASHES = 12
# Statistics and the threads of the redo log would take a fifth of the server's time.
THRIFTY = ("--innodb-stats-persistent=OFF", "--loose-innodb-log-writer-threads=OFF")
MODES = ("STRICT_ALL_TABLES", "ANSI_QUOTES", "NO_BACKSLASH_ESCAPES", "REAL_AS_FLOAT")
NEW_TIMES = "@@GLOBAL.mysql56_temporal_format"
GENERATED_KEY = "sql_generate_invisible_primary_key"
AS_SHOWN = {"sql_mode": 0, "generated": True, "legacy_times": False, "failed": False}
QUERY_EVENT, EVENT_HEADER_BYTES, CHECKSUM_BYTES = 2, 19, 4
MARIADB_GTID_EVENT, STANDALONE = 162, 1
NO_FOREIGN_KEY_CHECKS = 1 << 26
CONNECTION_LOST = (2006, 2013)


def logged_statements(log):
    """The text and the context of each new query event, apart from transactions' boundaries."""
    in_transaction = False
    while header := log.read(EVENT_HEADER_BYTES):
        event_type, size = struct.unpack_from("<4xB4xI", header)
        body = log.read(size - EVENT_HEADER_BYTES)[:-CHECKSUM_BYTES]
        if event_type == MARIADB_GTID_EVENT:
            in_transaction = not body[12] & STANDALONE
        if event_type != QUERY_EVENT:
            continue
        # The status variables begin with the session's flags and its sql_mode.
        error, status_bytes, flags, sql_mode = struct.unpack_from("<9xHHxIxQ", body)
        db, _, sql = body[13 + status_bytes :].partition(b"\0")
        if sql in (b"BEGIN", b"COMMIT", b"ROLLBACK"):
            in_transaction = sql == b"BEGIN"
            continue
        context = {"db": db.decode(), "sql_mode": sql_mode, "generated": in_transaction}
        context["no_foreign_key_checks"] = bool(flags & NO_FOREIGN_KEY_CHECKS)
        yield sql, {**context, "failed": error != 0}


class Comparison:
    def __init__(self, server, probe, log, script):
        self.server, self.probe, self.log, self.script = server, probe, log, script
        self.schema = InformationSchema(server)
        self.cursor = server.connect().cursor()
        self.settings = {"explicit_defaults_for_timestamp": 1}
        self.definitions, self.tables = {}, {}  # The server's, by (db, name).
        version = re.match(r"(\d+)\.(\d+)\.(\d+)", server.value("SELECT VERSION()"))
        server.query("SET sql_mode = ''")
        probe.set(
            mariadb=server.kind.is_mariadb,
            version=int("{}{:0>2}{:0>2}".format(*version.groups())),
            server_collation=server.value("SELECT @@collation_server"),
            lower_case_names=server.value("SELECT @@lower_case_table_names"),
        )

    def configure(self, db, **settings):
        self.settings.update(settings)
        self.cursor.execute(f"USE {ident(db)}")
        self.cursor.execute("SET " + ", ".join(f"{k} = {v!r}" for k, v in self.settings.items()))

    def run(self, sql):
        """Whether the server accepted it, and how we differ afterwards."""
        accepted = True
        try:
            self.cursor.execute(sql)
        except pymysql.MySQLError as error:
            if error.args[0] in CONNECTION_LOST:
                raise
            accepted = False
            if "RENAME KEY" in sql:  # The open table has forgotten that the index was implicit.
                self.cursor.execute("FLUSH LOCAL TABLES")
        logged = list(logged_statements(self.log))
        self.probe.set(
            explicit_timestamps=self.settings["explicit_defaults_for_timestamp"],
            legacy_times=not self.settings.get(NEW_TIMES, 1),
        )
        errors = []
        for text, context in logged:
            self.probe.set(**context)
            errors.append(self.probe.apply(text))
            self.script.write(text + b";\n")
        definitions = self.show_tables()
        # Now and then a server damages a table, which is nothing that a log could show.
        if definitions is None or (not accepted and not logged and definitions != self.definitions):
            self.start_afresh()
            return False, []
        found = [*filter(None, errors), *self.read_server(definitions)]
        return accepted, [*found, *differences(self.probe.tables, self.tables)]

    def show_tables(self):
        """None if the server cannot open one of them."""
        rows = self.server.query(
            "SELECT table_schema, table_name FROM information_schema.tables"
            " WHERE table_schema IN %s AND table_name <> %s",
            DATABASES,
            VIEW,
        )
        try:
            return {
                name: self.server.query(f"SHOW CREATE TABLE {ident(*name)}")[0][1] for name in rows
            }
        except pymysql.OperationalError as error:
            if error.args[0] in CONNECTION_LOST:
                raise
            return None

    def read_server(self, definitions):
        """Brings `tables` up to date, and yields how we misread the definitions that changed."""
        before, self.definitions = self.definitions, definitions
        self.tables = {name: self.tables.get(name) for name in self.definitions}
        for name, text in self.definitions.items():
            if before.get(name) != text:
                self.tables[name] = self.schema.table(name)
                self.probe.set(db=name[0], **AS_SHOWN)
                described = self.probe.describe(text.encode())
                yield from differences(described, self.tables[name], f"SHOW CREATE TABLE {name}")

    def start_afresh(self):
        self.cursor.execute("SET foreign_key_checks = 0")
        for db in DATABASES:
            self.cursor.execute(f"DROP DATABASE IF EXISTS {ident(db)}")
        self.cursor.execute("SET foreign_key_checks = 1")
        self.restore_databases()

    def restore_databases(self):
        for db in DATABASES:
            self.run(f"CREATE DATABASE IF NOT EXISTS {ident(db)}")


def random_settings(rng, kind):
    modes = [mode for mode in MODES if rng.random() < 0.25]
    if kind.is_mariadb and rng.random() < 0.1:
        modes.append(rng.choice(("ORACLE", "MAXDB")))
    settings = {
        "sql_mode": ",".join(modes),
        "explicit_defaults_for_timestamp": int(rng.random() < 0.7),
    }
    if kind.is_mariadb:
        settings["system_versioning_alter_history"] = "KEEP"
        settings[NEW_TIMES] = int(rng.random() < 0.9)
    elif kind.is_mysql("8.0"):
        settings[GENERATED_KEY] = int(rng.random() < 0.15)
        # Elsewhere it changes how an added key is named, in a way that the log does not show.
        settings["foreign_key_checks"] = int(rng.random() < 0.9)
    return settings


class Trial:
    """Statements until enough have been accepted, on as many servers as that takes."""

    def __init__(self, count, script):
        self.rng, self.count, self.script = random.Random(), count, script
        self.accepted, self.seed, self.reports, self.sql = 0, None, [], None

    def step(self, generator, comparison):
        if self.seed != (seed := SEED + self.accepted // ROUND * ROUND):
            self.seed = seed
            self.rng.seed(seed)
            comparison.start_afresh()
        db, settings = self.rng.choice(DATABASES), random_settings(self.rng, generator.kind)
        before = comparison.definitions
        self.sql = generator.statement(db, settings["sql_mode"].split(","), comparison.tables)
        if "REFERENCES" in self.sql and GENERATED_KEY in settings:
            settings[GENERATED_KEY] = 0  # The rewritten text would hide which indexes were implied.
        comparison.configure(db, **settings)
        accepted, found = comparison.run(self.sql)
        self.accepted += accepted
        if found:
            old = [
                text for name, text in before.items() if comparison.definitions.get(name) != text
            ]
            where = f"-- seed {self.seed}, in {db}, {settings}"
            self.reports.append("\n".join([*old, where, self.sql, *found[:6]]))
            comparison.start_afresh()
        elif re.search("DROP (DATABASE|SCHEMA)", self.sql):
            # MariaDB forgets the options even of a database that it fails to drop.
            (comparison.restore_databases if accepted else comparison.start_afresh)()

    def run_on(self, server):
        """False if the server crashed, as each of them does on some unusual DDL."""
        folds_names = server.value("SELECT @@lower_case_table_names")
        generator, position = Generator(self.rng, server.kind, folds_names), server.position()
        with server, Probe() as probe, (server.datadir / position.file).open("rb") as log:
            log.seek(position.offset)
            comparison = Comparison(server, probe, log, self.script)
            comparison.start_afresh()
            try:
                while self.accepted < self.count and len(self.reports) < MOST_REPORTS:
                    self.step(generator, comparison)
            except pymysql.OperationalError as error:
                if error.args[0] not in CONNECTION_LOST:
                    raise
                warnings.warn(f"{server.kind} crashed on: {self.sql}", stacklevel=1)
                return False
        return True


def compare(start_server, count, folder):
    with (folder / "logged.sql").open("wb") as script:
        trial = Trial(count, script)
        finished = any(trial.run_on(start_server()) for _ in range(MOST_CRASHES))
    assert not trial.reports, "\n\n".join([f"all statements are in {script.name}", *trial.reports])
    assert finished


def test_random_ddl_leaves_the_catalogue_equal_to_the_server(kind, new_server, tmp_path):
    compare(lambda: new_server(kind, *THRIFTY), COUNT, tmp_path)


def test_so_it_does_where_names_are_stored_in_lower_case(kind, new_server, tmp_path):
    options = ["--lower-case-table-names=1"]
    compare(lambda: new_server(kind, *THRIFTY, init_options=options), COUNT // 5, tmp_path)


@pytest.mark.parametrize(
    "statements",
    [
        """CREATE TABLE p (id INT PRIMARY KEY) ENGINE=MyISAM; RENAME TABLE p TO gone;
           CREATE TABLE c (p INT, FOREIGN KEY (p) REFERENCES p (id)); RENAME TABLE gone TO p;
           RENAME TABLE p TO q""",
        "CREATE TABLE t (g INT); ALTER TABLE t CONVERT TO CHARSET latin1, MODIFY g LONGTEXT",
        """CREATE TABLE t (c VARBINARY(4000), KEY (c(1000))) ENGINE=MyISAM;
           ALTER TABLE t ADD FOREIGN KEY (c) REFERENCES p (c)""",
        """CREATE TABLE t (e ENUM('a'), f ENUM('ab'), KEY (e, f)) CHARSET ascii;
           ALTER TABLE t MODIFY e VARCHAR(9), MODIFY f VARCHAR(9)""",
        """CREATE TABLE t (c CHAR);
           ALTER TABLE t COLLATE latin1_german1_ci, CONVERT TO CHARSET latin1;
           ALTER TABLE t CONVERT TO CHARSET gbk, COLLATE gbk_bin;
           ALTER TABLE t CONVERT TO CHARSET ascii COLLATE ascii_bin, CHARSET ascii""",
        """CREATE TABLE t (my_row_id BIGINT UNSIGNED AUTO_INCREMENT INVISIBLE PRIMARY KEY, z INT);
           ALTER TABLE t ADD a INT FIRST; CREATE TABLE u LIKE t; ALTER TABLE u ENGINE=MyISAM;
           ALTER TABLE t ADD b INT FIRST, ENGINE=MyISAM; CREATE TABLE w LIKE u;
           ALTER TABLE u ADD b INT FIRST; ALTER TABLE w ADD b INT FIRST, ENGINE=InnoDB""",
        """CREATE TABLE t (a INT, b CHAR(2), c INT, KEY (a), KEY (b));
           ALTER TABLE t DROP a, ADD a INT, ADD FOREIGN KEY (a) REFERENCES p (a);
           ALTER TABLE t DROP b, ADD b CHAR(2), ADD FOREIGN KEY (b) REFERENCES p (b)""",
    ],
    ids=[
        *("parent that is not InnoDB", "LONGTEXT", "long implied index", "label as a prefix"),
        *("options around CONVERT", "generated key outside InnoDB", "replaced column"),
    ],
)
def test_rare_cases_that_long_runs_found(kind, source, tmp_path, statements):
    only_if(kind.is_mysql("8.0"), "found on MySQL 8")
    position = source.position()
    with (
        Probe() as probe,
        (source.datadir / position.file).open("rb") as log,
        (tmp_path / "logged.sql").open("wb") as script,
    ):
        log.seek(position.offset)
        mode = source.value("SELECT @@sql_mode")
        comparison = Comparison(source, probe, log, script)
        comparison.start_afresh()
        comparison.configure(
            DATABASES[0], sql_mode="", explicit_defaults_for_timestamp=1, foreign_key_checks=0
        )
        results = [comparison.run(sql) for sql in statements.split(";")]
        source.query("SET sql_mode = %s", mode)
    assert results == [(True, [])] * len(results)
