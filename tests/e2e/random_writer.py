"""A seeded, model-written workload of the changes that parallel apply could get wrong."""

import random

import pymysql

TABLES = 6
REFUSALS = (1062, 1451, 1452, 1761, 1762)


def tables(families):
    return "CREATE TABLE plain (id INT PRIMARY KEY, n INT);" + "".join(
        f"""
        CREATE TABLE named{n} (id INT PRIMARY KEY, name VARCHAR(9) UNIQUE, n INT);
        CREATE TABLE parent{n} (id INT PRIMARY KEY, n INT);
        CREATE TABLE child{n} (id INT PRIMARY KEY, parent INT,
            FOREIGN KEY (parent) REFERENCES parent{n} (id) ON DELETE CASCADE ON UPDATE CASCADE);
        CREATE TABLE keyless{n} (a INT, b VARCHAR(3));"""
        for n in range(families)
    )


SCHEMA = "CREATE DATABASE app; USE app;" + tables(TABLES)


class RandomWriter:
    """Each transaction keeps to one family of tables, so that there is something to overtake."""

    def __init__(self, server, seed, families=TABLES):
        self._server, self._chance = server, random.Random(seed)
        self._families, self._columns = families, 0

    def statements(self):
        pick, n = self._chance.choice, self._chance.randrange(self._families)
        a, b = self._chance.sample(range(1, 40), 2)
        name = pick(["e{}", "E{}", "e{} ", "é{}" if n < 2 else "e{}"]).format(b)
        return pick(
            [
                [f"INSERT INTO named{n} (id, name, n) VALUES ({a}, '{name}', {b})"],
                [f"UPDATE named{n} SET name = '{name}' WHERE id = {a}"],
                [f"UPDATE named{n} SET id = {b} WHERE id = {a}"],
                [f"DELETE FROM named{n} WHERE name = '{name}'"],
                [
                    f"SET @a = (SELECT name FROM named{n} WHERE id = {a}),"
                    f" @b = (SELECT name FROM named{n} WHERE id = {b})",
                    f"UPDATE named{n} SET name = NULL WHERE id = {a}",
                    f"UPDATE named{n} SET name = @a WHERE id = {b}",
                    f"UPDATE named{n} SET name = @b WHERE id = {a}",
                ],
                [
                    f"INSERT INTO parent{n} VALUES ({a}, 0)",
                    f"INSERT INTO child{n} VALUES ({b}, {a})",
                ],
                [f"REPLACE INTO child{n} VALUES ({b}, {a})"],
                [f"UPDATE parent{n} SET id = {b} WHERE id = {a}"],
                [f"DELETE FROM parent{n} WHERE id = {a}"],
                [f"INSERT INTO keyless{n} VALUES ({a % 3}, 'x'), ({a % 3}, 'x'), ({b % 3}, 'X')"],
                [f"UPDATE keyless{n} SET a = {b % 3} WHERE a = {a % 3} LIMIT 1"],
                [f"DELETE FROM keyless{n} WHERE a = {a % 3} LIMIT 2"],
                [f"INSERT INTO plain VALUES ({a * b}, 0) ON DUPLICATE KEY UPDATE n = n + 1"],
            ]
        )

    def write(self, transactions):
        with self._server.connect("app") as connection, connection.cursor() as cursor:
            for _ in range(transactions):
                connection.begin()
                try:
                    for sql in self.statements():
                        cursor.execute(sql)
                except pymysql.MySQLError as error:
                    if error.args[0] not in REFUSALS:
                        raise
                connection.commit()

    def alter(self):
        self._columns += 1
        table = f"app.named{self._chance.randrange(self._families)}"
        self._server.query(f"ALTER TABLE {table} ADD c{self._columns} INT DEFAULT 7")
