"""The table that most tests of Oracle use."""

from oracle.database import Table
from oracle.values import Column
from oracle.workload import ID

SHOP = ("--tables", "SHOP.*")


def add_item(oracle, *more, **named):
    columns = (ID, Column("NAME", "VARCHAR2(40)"), *more)
    return oracle.db.add(Table("ITEM", columns, ("ID",), **named))


def insert(oracle, table, number, thread=1, **values):
    with oracle.lock, oracle.db.begin(thread) as transaction:
        return transaction.insert(table, ID=number, **{"NAME": "tea"} | values)
