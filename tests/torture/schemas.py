"""Random tables and DDL: a plain sort that every target can follow, and all that a server takes."""

import re

from ddl_catalog import InformationSchema
from ddl_generator import DATABASES, Generator
from testbed import ident

TYPES = (
    *("TINYINT", "INT", "INT", "INT UNSIGNED", "BIGINT", "BIGINT UNSIGNED", "DECIMAL(20,5)"),
    *("DOUBLE", "FLOAT", "DATE", "DATETIME(6)", "TIMESTAMP(3) NULL", "TIME(2)", "YEAR", "CHAR(8)"),
    *("VARCHAR(40)", "VARCHAR(20) CHARACTER SET latin1", "TEXT", "VARBINARY(30)", "BLOB", "JSON"),
    *("ENUM('a','B','c d')", "SET('x','y')", "BIT(9)"),
)
KEYS = (
    "k INT PRIMARY KEY",
    "k BIGINT UNSIGNED PRIMARY KEY, u INT UNIQUE",
    "k VARCHAR(30) PRIMARY KEY",
    "k VARBINARY(12) PRIMARY KEY",
    "k SMALLINT, d DATE, PRIMARY KEY (k, d)",
    "k INT NOT NULL UNIQUE",
    "k TINYINT",
)


class PlainSchema:
    """Tables t... in app. replay.py knows each form of statement that is made here."""

    databases, attempts = (), 1

    def __init__(self, kind, target):
        self._types, self._names = [text for text in TYPES if target.takes(text)], 0

    def _name(self, letter):
        self._names += 1
        return f"{letter}{self._names}"

    @staticmethod
    def owns(table):
        return table[1].startswith("t")

    def _create(self, chance):
        columns = (
            f"{self._name('c')} {chance.choice(self._types)}" for _ in range(chance.randint(1, 6))
        )
        return f"CREATE TABLE {self._name('t')} ({', '.join(columns)}, {chance.choice(KEYS)})"

    def statement(self, chance, server, cursor, tables):
        if len(tables) < 3:
            return self._create(chance)
        (_, a), (_, b) = chance.sample(list(tables), 2)
        columns = [column for column in tables["app", a] if column.name.startswith("c")]
        choices = [
            f"ALTER TABLE {a} ADD {self._name('c')} {chance.choice(self._types)}",
            f"ALTER TABLE {a} ADD {self._name('c')} INT NOT NULL DEFAULT 7 FIRST",
            f"CREATE INDEX {self._name('i')} ON {a} (k)",
            f"RENAME TABLE {a} TO {self._name('t')}",
            f"RENAME TABLE {a} TO spare, {b} TO {a}, spare TO {b}",
            f"TRUNCATE TABLE {a}",
            f"DROP TABLE {a}",
            self._create(chance),
        ]
        if columns:
            column = chance.choice(columns)
            choices.append(f"ALTER TABLE {a} DROP {column.name}")
            if column.type in ("tinyint", "int"):
                choices += [f"ALTER TABLE {a} CHANGE {column.name} {self._name('c')} BIGINT"] * 2
        return chance.choice(choices)


class WildSchema:
    """Only a target of the source's own version can follow this."""

    databases, attempts = DATABASES, 10
    # Tables that do not survive their server's crash, and what a job leaves out or stops at.
    _UNWANTED = re.compile(
        "MyISAM|Aria|SEQUENCE|VERSIONING|VIEW|TRIGGER|DROP (DATABASE|SCHEMA)"
        "|^ALTER.*(GEOMETRY|POINT|LINESTRING|POLYGON).*(NOT NULL|PRIMARY)"
        "|^ALTER(?=.*REFERENCES)(?=.*DROP (INDEX|KEY))",
        re.DOTALL,
    )

    def __init__(self, kind, target):
        self._kind, self._described = kind, {}

    @staticmethod
    def owns(table):
        return table[0] in DATABASES

    def _describe(self, server, cursor, table):
        cursor.execute(f"SHOW CREATE TABLE {ident(*table)}")
        key = (table, re.sub(r" AUTO_INCREMENT=\d+", "", cursor.fetchone()[1]))
        if key not in self._described:
            self._described[key] = InformationSchema(server).table(table)
        return self._described[key]

    def statement(self, chance, server, cursor, tables):
        described = {table: self._describe(server, cursor, table) for table in tables}
        generator, db = Generator(chance, self._kind, False), chance.choice(DATABASES)
        cursor.execute(f"USE {ident(db)}")
        while self._UNWANTED.search(sql := generator.statement(db, (), described)):
            pass
        return sql
