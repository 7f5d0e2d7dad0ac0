"""Tables with three kinds of key, and a seeded, model-written writer that keeps changing them."""

import random
import threading

import pymysql

from testbed import wait_until

LEAST = "SELECT, SHOW VIEW, REPLICATION SLAVE, REPLICATION CLIENT"
TABLES = ("numbered", "paired", "named")
SCHEMA = """
    CREATE DATABASE app;
    USE app;
    CREATE TABLE numbered (id BIGINT PRIMARY KEY, code INT, n INT, note VARCHAR(60),
        UNIQUE KEY by_code (code), KEY by_n (n, note(5)) COMMENT 'it''s, kept');
    CREATE TABLE paired (shop SMALLINT, day DATE, seq INT, n INT, PRIMARY KEY (shop, day, seq));
    CREATE TABLE named (name VARCHAR(20) COLLATE utf8mb4_general_ci PRIMARY KEY, n INT);
"""
REFUSALS = (1062, 1213)


def sparse(i):
    return i if i % 7 else i * 1_000_003


def pair(i):
    """Most rows are in one shop."""
    return (1 if i % 10 else i % 50, f"2030-01-{i % 28 + 1:02}", i)


def name(i):
    return f"{'aBéZ_'[i % 5]}{'kK'[i % 2]}{i}"


def load(server, rows):
    server.script(SCHEMA)
    values = {
        "numbered": [(sparse(i), i, 0, f"note {i}") for i in range(rows)],
        "paired": [(*pair(i), 0) for i in range(rows)],
        "named": [(name(i), 0) for i in range(rows)],
    }
    with server.connect("app") as connection, connection.cursor() as cursor:
        for table, some in values.items():
            marks = ", ".join(["%s"] * len(some[0]))
            cursor.executemany(f"INSERT INTO {table} VALUES ({marks})", some)


class Churn:
    """Moves rows between chunks, and unique values between rows, until it is left."""

    def __init__(self, server, rows, seed):
        self._server, self._rows, self._chance = server, rows, random.Random(seed)
        self._stop, self._failure, self.count = threading.Event(), None, 0
        self._thread = threading.Thread(target=self._run)

    def __enter__(self):
        self._thread.start()
        self.wait_for(1)
        return self

    def __exit__(self, *exception):
        self._stop.set()
        self._thread.join()
        assert not self._failure

    def wait_for(self, more):
        goal = self.count + more
        wait_until(lambda: self._failure or self.count >= goal, "the writer")

    def _statements(self):
        i, j = self._chance.sample(range(self._rows), 2)
        a, b, at = sparse(i), sparse(j), "(shop, day, seq) = ({}, '{}', {})".format(*pair(i))
        return self._chance.choice(
            [
                [f"UPDATE numbered SET n = n + 1 WHERE id IN ({a}, {b})"],
                [f"DELETE FROM numbered WHERE id = {a}"],
                [f"REPLACE INTO numbered (id, code, n, note) VALUES ({a}, {j}, 0, 'new')"],
                [f"UPDATE numbered SET id = {-b} WHERE id = {a}"],
                [
                    f"SET @a = (SELECT code FROM numbered WHERE id = {a}),"
                    f" @b = (SELECT code FROM numbered WHERE id = {b})",
                    f"UPDATE numbered SET code = NULL WHERE id = {a}",
                    f"UPDATE numbered SET code = @a WHERE id = {b}",
                    f"UPDATE numbered SET code = @b WHERE id = {a}",
                ],
                [f"UPDATE paired SET n = n + 1 WHERE {at}"],
                [f"UPDATE paired SET shop = {j % 50} WHERE {at}"],
                [f"DELETE FROM paired WHERE {at}"],
                [f"UPDATE named SET name = UPPER(name), n = n + 1 WHERE name = '{name(i)}'"],
                [f"UPDATE named SET name = 'm{j}' WHERE name = '{name(i)}'"],
                [f"REPLACE INTO named VALUES ('{name(i).lower()}', {j})"],
            ]
        )

    def _run(self):
        with self._server.connect("app") as connection, connection.cursor() as cursor:
            while not self._stop.wait(0.002):
                connection.begin()
                try:
                    for sql in self._statements():
                        cursor.execute(sql)
                except pymysql.MySQLError as error:
                    self._failure = None if error.args[0] in REFUSALS else error
                connection.commit()
                self.count += 1
                if self._failure:
                    return
