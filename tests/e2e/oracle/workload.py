"""Random transactions, DDL, log switches and failures, from a seed."""

import datetime
import itertools
import random
from decimal import Decimal

from oracle.database import Table
from oracle.server import Fault
from oracle.values import Column

WORDS = [
    "tea",
    "it's",
    "茶",
    "🍵",
    "Ünï",
    '"',
    " and ",
    "\\",
    "NULL",
    "\n",
    ", ",
    "')",
    "%",
    "x" * 9,
]
ADDED_TYPES = ["NUMBER(9)", "VARCHAR2(20 CHAR)", "DATE", "NUMBER(12,4)", "RAW(8)"]
ID = Column("ID", "NUMBER(10)")
FAULTS = [("V$LOGMNR_CONTENTS", code) for code in (310, 334, 1291, 1013, 3113)]
FAULTS += [("ADD_LOGFILE", 1284), ("WHERE 1 = 1", 1555)]
STEPS_BEFORE = {'ORDER BY "': 4, "FROM V$THREAD": 15, "FROM V$LOGMNR": 10, "GV$TRANSACTION": 2}


def tables():
    kinds = {
        "NAME": "VARCHAR2(40 CHAR)",
        "LOCAL_NAME": "NVARCHAR2(40)",
        "PRICE": "NUMBER(12,2)",
        "HUGE": "NUMBER(38,10)",
        "RATIO": "BINARY_DOUBLE",
        "ADDED": "DATE",
        "SEEN": "TIMESTAMP(6)",
        "PAID": "TIMESTAMP(6) WITH TIME ZONE",
        "TOOK": "INTERVAL DAY(2) TO SECOND(6)",
        "TOKEN": "RAW(16)",
    }
    note, wide = Column("NOTE", "VARCHAR2(40 CHAR)"), Column("WIDE", "VARCHAR2(4000)")
    lobs = (Column("BODY", "CLOB"), Column("PICTURE", "BLOB"))
    pair = (Column("DAY", "DATE"), Column("CODE", "VARCHAR2(20)"))
    return [
        Table("ITEM", (ID, *itertools.starmap(Column, kinds.items())), ("ID",)),
        Table("DOC", (ID, note, *lobs), ("ID",)),
        Table("LINE", (*pair, note, wide), ("DAY", "CODE"), logging="PRIMARY KEY LOGGING"),
        Table("HEAP", (Column("N", "NUMBER(1)"), Column("M", "NUMBER(1)"))),
        Table("CHANGING", (ID, note), ("ID",)),
        Table("IGNORED", (ID, note), ("ID",), owner="HR"),
    ]


class Workload:
    def __init__(self, oracle, seed, rows=40):
        self.oracle, self.db, self.random = oracle, oracle.db, random.Random(seed)
        self.keys = itertools.count(1)
        self.steps = 0
        self.alters = False  # Constant DDL would keep a copy from ever ending.
        with self.db.begin() as transaction:
            for table in map(self.db.add, tables()):
                for _ in range(rows):
                    self.insert(transaction, table)
        for thread in self.db.threads:
            self.db.switch_log(thread)

    def text(self, longest):
        count = self.random.randint(1, longest // 9)
        return "".join(self.random.choices(WORDS, k=count))

    def value(self, column):
        pick, (_, length, precision, scale, characters, _) = self.random, column.described
        if pick.random() < 0.15:
            return None
        if column.kind == "NUMBER":
            most = 10 ** pick.randint(1, precision) - 1
            return Decimal(f"{pick.randint(-most, most)}E{-scale}")
        if column.kind == "BINARY_DOUBLE":
            return pick.uniform(-1, 1) * 10.0 ** pick.randint(-30, 30)
        if "CHAR" in column.kind:
            return self.text(characters if pick.random() < 0.2 else min(characters, 40))
        if column.kind == "RAW":
            return pick.randbytes(pick.randint(1, length))
        if column.is_lob:
            text = self.text(pick.choice([40, 40, 9000])) * (pick.random() > 0.1)
            return text.encode() if column.kind == "BLOB" else text
        microseconds = 0 if column.kind == "DATE" else pick.randrange(10**6)
        if column.kind.startswith("INTERVAL"):
            return datetime.timedelta(0, pick.randint(-(10**6), 10**6), microseconds)
        zone = datetime.timezone(datetime.timedelta(minutes=pick.choice([-210, 0, 345])))
        start = datetime.datetime(1980, 1, 1, tzinfo=zone if "ZONE" in column.kind else None)
        return start + datetime.timedelta(0, pick.randrange(10**9), microseconds)

    def new_key(self, table):
        number = next(self.keys)
        day = datetime.datetime(2024, 1, 1 + number % 5)
        key = {"ID": Decimal(number), "DAY": day, "CODE": f"{'aB'[number % 2]}'{number}"}
        return {name: key[name] for name in table.key}

    def insert(self, transaction, table):
        row = {column.name: self.value(column) for column in table.columns}
        transaction.insert(table, **row | self.new_key(table))

    def change(self, transaction):
        pick = self.random
        table = pick.choice(list(self.db.tables.values()))
        rows, chance = transaction.rows(table), pick.random()
        if chance < 0.35 or not rows:
            return self.insert(transaction, table)
        row_id = pick.choice(list(rows))
        others = [column for column in table.columns if column.name not in table.key]
        if chance < 0.55:
            return transaction.delete(table, row_id)
        if chance < 0.62 and table.key:
            return transaction.update(table, row_id, **self.new_key(table))
        chosen = pick.sample(others, pick.randint(1, min(3, len(others))))
        values = {column.name: self.value(column) for column in chosen}
        # No source shows what undoes a change of nothing but a long LOB.
        if any(column.is_lob for column in chosen):
            values["NOTE"] = self.text(40)
        return transaction.update(table, row_id, **values)

    def append(self):
        table = self.db.tables["SHOP", "DOC"]
        with self.db.begin() as transaction:
            rows = [at for at, row in transaction.rows(table).items() if row["BODY"]]
            if rows:
                transaction.append(table, self.random.choice(rows), "BODY", self.text(40))

    def alter(self):
        table, chance = self.db.tables["SHOP", "CHANGING"], self.random.random()
        for transaction in list(self.db.open):
            if transaction in table.locks.values():
                transaction.commit()
        if chance < 0.5:
            self.db.add_column(
                table, Column(f"C{next(self.keys)}", self.random.choice(ADDED_TYPES))
            )
        elif chance < 0.75 and len(table.columns) > 2:
            self.db.drop_column(table, self.random.choice(table.columns[1:]).name)
        elif chance < 0.85:
            self.db.truncate(table)
        else:
            self.db.create(Table(f"NEW{next(self.keys)}", (ID, Column("N", "NUMBER(5)")), ("ID",)))

    def disturb_from_another_container(self):
        """The same table's name and transaction's id, which must not be mixed up with ours."""
        table = Table("ITEM", (ID,), ("ID",), id=self.db.tables["SHOP", "ITEM"].id)
        with self.db.begin(container=4) as transaction:
            transaction.xid = self.db.open[0].xid
            self.insert(transaction, table)

    def step(self):
        pick, db = self.random, self.db
        self.steps += 1
        thread, chance = pick.choice(list(db.threads)), pick.random()
        if (chance < 0.15 and len(db.open) < 5) or not db.open:
            db.begin(thread, is_private=pick.random() < 0.3)
        transaction = pick.choice(db.open)
        if chance < 0.76:
            self.change(transaction)
        elif chance < 0.89:
            transaction.commit()
        elif chance < 0.91:
            transaction.roll_back()
        elif chance < 0.95:
            transaction.roll_back_to(pick.randint(0, len(transaction.changes)))
        elif chance < 0.97:
            db.switch_log(thread)
        elif chance < 0.975:
            self.append()
        elif chance < 0.985:
            if self.alters:
                self.alter()
        elif chance < 0.988 and not self.oracle.faults:
            self.oracle.faults.append(Fault(*pick.choice(FAULTS), pick.random()))
        elif db.is_cdb:
            self.disturb_from_another_container()

    def _step_before(self, sql):
        for _ in range(sum(steps for text, steps in STEPS_BEFORE.items() if text in sql)):
            self.step()

    def run_along(self):
        """The program's own statements then set the pace, so changes fall between all of them."""
        self.oracle.on_statement = self._step_before

    def finish(self):
        with self.oracle.lock:
            self.oracle.on_statement = lambda sql: None
            self.oracle.faults.clear()
            for transaction in list(self.db.open):
                transaction.commit()
