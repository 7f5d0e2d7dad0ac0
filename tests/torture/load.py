"""Model-written work for a source. Every transaction adds a numbered row to a keyless ledger.

The ledger is never truncated or dropped, so nothing hides a lost or repeated transaction.
"""

import itertools
import queue
import random
import threading
import time
from decimal import Decimal

import pymysql

import random_writer
from oracle.database import Table
from oracle.values import Column
from oracle.workload import Workload
from testbed import ident, wait_until
from torture import rows

COUNTERS, FAMILIES = 500, 2
TABLES = """
    CREATE TABLE ledger (serial INT NOT NULL, note VARCHAR(20));
    CREATE TABLE counter (id INT PRIMARY KEY, n INT NOT NULL, pad VARCHAR(300));
    CREATE TABLE bulk (id INT PRIMARY KEY, n INT NOT NULL, body MEDIUMBLOB);
""" + random_writer.tables(FAMILIES)
STEP_PAUSE_S, IDLE_PAUSE_S = 0.005, 0.15


class Load:
    """Takes steps on a thread: those that are ordered, and meanwhile a `tick` now and then."""

    def __init__(self):
        self._orders, self._failure = queue.Queue(), None
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._serials = itertools.count(1)
        self.alters = True

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *exception):
        self._orders.put(("tick", None))
        self._orders.put((None, None))
        if not exception[0]:
            self._thread.join()
            self.check()

    def order(self, chance, *steps):
        """Each is the name of a method, which gets random numbers of its own."""
        for step in steps:
            self._orders.put((step, random.Random(chance.random())))

    def check(self):
        if self._failure:
            raise self._failure

    def _run(self):
        try:
            while True:
                try:
                    step, chance = self._orders.get(timeout=IDLE_PAUSE_S)
                except queue.Empty:
                    step, chance = "tick", None
                if not step:
                    return
                self.take(step if step != "alter" or self.alters else "tick", chance)
                time.sleep(STEP_PAUSE_S)
        except Exception as failure:
            self._failure = failure


def log_settings(kind, chance, whole_rows):
    image = "FULL" if whole_rows else chance.choice(("FULL", "FULL", "FULL", "MINIMAL", "NOBLOB"))
    settings = [f"SESSION binlog_row_image = {image}"]
    if kind.is_mariadb or kind.is_mysql("8.0"):
        packing = "GLOBAL log_bin_compress"
        packing = packing if kind.is_mariadb else "SESSION binlog_transaction_compression"
        settings.append(f"{packing} = {chance.choice(('OFF', 'OFF', 'ON'))}")
        settings.append(f"GLOBAL binlog_row_metadata = {chance.choice(('MINIMAL', 'FULL'))}")
    return f"SET {', '.join(settings)}"


class SqlLoad(Load):
    def __init__(self, source, schema, chance, script, whole_rows):
        """`script` is a file for the DDL."""
        super().__init__()
        self._settings = log_settings(source.kind, chance, whole_rows)
        print(f"{self._settings};", file=script)
        self._has_prepared = False
        self._source, self._schema, self._script = source, schema, script
        self._tangles = random_writer.RandomWriter(None, chance.random(), FAMILIES)
        self._server = self._cursor = None
        self._tables = {}
        self.databases = ("app", *schema.databases)
        for db in self.databases:
            source.server.query(f"CREATE DATABASE {ident(db)}")

    def fill(self, chance):
        self._source.server.script(TABLES, "app")
        self._connect()
        counters = ", ".join(f"({n}, 0, REPEAT('p', {n % 300}))" for n in range(COUNTERS))
        self._transact(f"INSERT INTO counter VALUES {counters}", "INSERT INTO bulk VALUES (1,0,'')")
        for step in ("alter",) * 4 + ("tangle",) * 10:
            self.take(step, chance)
        for table, columns in self._tables.items():
            self._transact(rows.insert(chance, table, columns, 60))

    def _connect(self):
        self._disconnect()
        self._server = self._source.server
        self._cursor = self._server.connect("app").cursor()
        self._cursor.execute(self._settings)
        self._survey()

    def _disconnect(self):
        if self._cursor and self._cursor.connection.open:
            self._cursor.connection.close()
        self._cursor = None

    def _survey(self):
        found = rows.writable_columns(self._cursor, self.databases)
        self._tables = {table: found[table] for table in found if self._schema.owns(table)}

    def take(self, step, chance):
        """A step that meets a server's end is left half done."""

        def is_connected():
            try:
                if self._server is not self._source.server or not self._cursor:
                    self._connect()
                if self._has_prepared:
                    self._attempt("XA COMMIT 'x'")
                    self._has_prepared = bool(self._cursor.execute("XA RECOVER"))
            except pymysql.Error:
                self._disconnect()
            return self._cursor and not self._has_prepared

        with self._source.writable:
            wait_until(is_connected, "the source", 600)
            try:
                getattr(self, step)(chance)
            except (pymysql.OperationalError, pymysql.InterfaceError, pymysql.InternalError):
                self._disconnect()

    def _attempt(self, sql):
        """False if the server refuses it."""
        try:
            self._cursor.execute(sql)
        except pymysql.Error:
            self._cursor.execute("DO 0")
            return False
        return True

    def _enter(self):
        self._cursor.execute(f"INSERT INTO ledger VALUES ({next(self._serials)}, 'entry')")

    def _transact(self, *statements, ending="COMMIT"):
        self._cursor.execute("BEGIN")
        for sql in statements:
            self._attempt(sql)
        self._enter()
        self._cursor.execute(ending)

    def tick(self, chance):
        self._transact()

    def write(self, chance):
        statements = [f"UPDATE counter SET n = n + 1 WHERE id = {chance.randrange(COUNTERS)}"]
        for table in chance.choices(list(self._tables), k=3) if self._tables else ():
            statements.append(rows.change(chance, table, self._tables[table]))
        if chance.random() < 0.2:
            statements[1:2] = ["SAVEPOINT s", *statements[1:2], "ROLLBACK TO s"]
        self._transact(*statements, ending="COMMIT" if chance.random() < 0.9 else "ROLLBACK")

    def tangle(self, chance):
        """Unique values that change hands, and cascades."""
        self._transact(*self._tangles.statements(), *self._tangles.statements())

    def prepare(self, chance):
        """The next step commits it. Older servers' logs can disagree with XA after a crash."""
        if self._source.kind.is_mysql("8.4"):
            self._has_prepared = True
            self._cursor.execute("XA START 'x'")
            self._enter()
            self._cursor.execute("XA END 'x'")
            self._cursor.execute("XA PREPARE 'x'")

    def burst(self, chance):
        """Enough, in transactions that share no row, for several workers."""
        for part in range(5):
            self._transact(f"UPDATE counter SET n = n + 1 WHERE id % 5 = {part}")

    def flood(self, chance):
        """One transaction that is too large for a round, or to wait for its commit in memory."""
        update = "UPDATE bulk SET n = n + 1, body = REPEAT(MD5(n), 3000)"
        self._transact(*[update] * 100)

    def alter(self, chance):
        """Even a statement that is refused may have changed something."""
        for _ in range(self._schema.attempts):
            before = self._tables
            sql = self._schema.statement(chance, self._server, self._cursor, before)
            outcome = "" if self._attempt(sql) else " -- refused"
            print(f"{sql};{outcome}", file=self._script, flush=True)
            self._cursor.execute("USE app")
            self._survey()
            for table, columns in self._tables.items():
                if columns != before.get(table):
                    self._transact(rows.insert(chance, table, columns, 5))


class OracleLoad(Load):
    databases = ("SHOP",)

    def __init__(self, source, chance):
        super().__init__()
        self._oracle = source.server
        self._workload = Workload(self._oracle, chance.random())
        # The random workload changes this table too, but each row stays unlike all others.
        self._ledger = self._oracle.db.add(Table("LEDGER", (Column("SERIAL", "NUMBER(12)"),)))

    def fill(self, chance):
        """The workload has."""

    def take(self, step, chance):
        with self._oracle.lock:
            if step == "alter":
                self._workload.alter()
            for _ in range(0 if step == "tick" else 6):
                self._workload.step()
            with self._oracle.db.begin() as transaction:
                transaction.insert(self._ledger, SERIAL=Decimal(next(self._serials)))

    def __exit__(self, *exception):
        super().__exit__(*exception)
        self._workload.finish()
