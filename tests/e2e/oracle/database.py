"""Tables that remember their past, and transactions that write redo."""

import itertools
from dataclasses import dataclass, field, replace

from oracle import redo
from oracle.redo import NO_ROWID, Log, Record

INLINE_LOB = 100  # Longer values are written in pieces.
LOB_PIECE = 1000
LONG_AGO = " 2020-01-01 00:00:00"


@dataclass(eq=False)
class Table:
    name: str
    columns: tuple
    key: tuple = ()
    owner: str = "SHOP"
    logging: str | None = "ALL COLUMN LOGGING"
    unique: dict = field(default_factory=dict)  # Name: columns.
    foreign: dict = field(default_factory=dict)  # Name: columns, parent table, delete rule.
    checks: dict = field(default_factory=dict)
    indexes: dict = field(default_factory=dict)
    comment: str | None = None
    id: int = 0
    partitions: tuple = ()  # Their ids.
    is_deferrable: bool = False  # Its keys.
    changed_scn: int = 0
    changed_at: str = LONG_AGO
    is_dropped: bool = False
    versions: dict = field(default_factory=dict)  # ROWID: a list of SCN and row, or None.
    locks: dict = field(default_factory=dict)  # ROWID: transaction.

    def rows(self, scn=2**64):
        found = {
            row_id: next((row for at, row in reversed(versions) if at <= scn), None)
            for row_id, versions in self.versions.items()
        }
        return {row_id: row for row_id, row in found.items() if row}

    def logged(self, row, changed=None):
        """The old values that an update of `changed`, or else a delete, puts in the redo."""
        is_whole = changed is None or self.logging == "ALL COLUMN LOGGING"
        return {
            column.name: row[column.name]
            for column in self.columns
            if not column.is_lob and (is_whole or column.name in (*self.key, *changed))
        }


class Transaction:
    """A private one keeps its redo to itself until it ends or the log is switched."""

    def __init__(self, database, thread, is_private, container):
        self.database, self.thread, self.container = database, thread, container
        number = next(database.numbers)
        self.xid = (number % 10 + 1, number // 10 % 30, number)
        self.start_scn = database.scn
        self.strand = [] if is_private else None
        self.changes = []  # Table, ROWID, the new row, and the record that undoes it.
        database.open.append(self)
        self.log(Record(redo.START, text="set transaction read write"))

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.commit()

    def log(self, record):
        columns = record.table.columns if record.table else ()
        stamp = {"scn": self.database.scn, "time": redo.now(), "columns": columns}
        record = replace(record, xid=self.xid, container=self.container, **stamp)
        current = self.database.threads[self.thread][-1]
        (current.records if self.strand is None else self.strand).append(record)

    def flush(self):
        self.database.threads[self.thread][-1].records.extend(self.strand or [])
        self.strand = None

    def rows(self, table):
        """Those that it sees and may change."""
        rows = table.rows() | {at: row for owner, at, row, _ in self.changes if owner is table}
        return {at: row for at, row in rows.items() if row and table.locks.get(at, self) is self}

    def _change(self, table, row_id, row, undo):
        self.database.scn += 1
        table.locks[row_id] = self
        self.changes.append((table, row_id, row, replace(undo, is_undo=True)))

    def _write_lob(self, table, row, name, start=0):
        for at in range(start, len(row[name]), LOB_PIECE):
            piece = {name: row[name][at : at + LOB_PIECE]}
            self.log(
                Record(redo.LOB_WRITE, table, NO_ROWID, table.logged(row, ()), piece, None, at + 1)
            )

    def insert(self, table, **values):
        row = {column.name: values.get(column.name) for column in table.columns}
        row_id = f"AAAWq3AAM{next(self.database.numbers):09}"
        self._change(table, row_id, row, Record(redo.DELETE, table, row_id))
        lobs = [column.name for column in table.columns if column.is_lob]
        first = row | dict.fromkeys(lobs, "")
        self.log(Record(redo.INSERT, table, NO_ROWID if lobs else row_id, values=first))
        inline = {name: row[name] for name in lobs if len(row[name] or "") <= INLINE_LOB}
        for name in lobs:
            if name not in inline:
                self._write_lob(table, row, name)
        if inline:
            self.log(Record(redo.UPDATE, table, row_id, table.logged(row, ()), inline))
        return row_id

    def update(self, table, row_id, **values):
        old = self.rows(table)[row_id]
        lobs = [column.name for column in table.columns if column.is_lob and column.name in values]
        undone = {name: "" if name in lobs else old[name] for name in values}
        self._change(table, row_id, old | values, Record(redo.UPDATE, table, row_id, values=undone))
        long = [name for name in lobs if len(values[name] or "") > INLINE_LOB]
        inline = {name: value for name, value in values.items() if name not in long}
        if inline:
            where = table.logged(old, values)
            self.log(Record(redo.UPDATE, table, NO_ROWID if long else row_id, where, inline))
        for name in long:
            self._write_lob(table, old | values, name)
            where, lob = table.logged(old | values, ()), {name: values[name]}
            self.log(Record(redo.LOB_TRIM, table, NO_ROWID, where, lob, None, len(values[name])))

    def append(self, table, row_id, name, more):
        """Its redo does not say what the LOB had before. It cannot be rolled back alone."""
        old = self.rows(table)[row_id]
        new = old | {name: old[name] + more}
        self._change(table, row_id, new, Record(redo.UPDATE, table, row_id, values={name: ""}))
        self._write_lob(table, new, name, len(old[name]))

    def delete(self, table, row_id):
        old = table.logged(self.rows(table)[row_id])
        self._change(table, row_id, None, Record(redo.INSERT, table, row_id, values=old))
        self.log(Record(redo.DELETE, table, row_id, old))

    def roll_back_to(self, change_count):
        while len(self.changes) > change_count:
            self.log(self.changes.pop()[-1])

    def _end(self, operation):
        self.database.scn += 1
        self.log(Record(operation, text=operation[1].lower()))
        self.flush()
        self.database.open.remove(self)
        for table in self.database.tables.values():
            table.locks = {at: owner for at, owner in table.locks.items() if owner is not self}

    def commit(self):
        self._end(redo.COMMIT)
        for table, row_id, row, _ in self.changes:
            table.versions.setdefault(row_id, []).append((self.database.scn, row))

    def roll_back(self):
        self.roll_back_to(0)
        self._end(redo.ROLLBACK)


class Database:
    def __init__(self, release=19, threads=1, is_cdb=False, is_standby=False):
        self.release, self.is_cdb, self.is_standby = release, is_cdb, is_standby
        self.scn = 2**32 - 500
        self.numbers = itertools.count(1)
        self.threads = {n: [Log(n, 10 * n, self.scn, LONG_AGO)] for n in range(1, threads + 1)}
        self.scn += 10
        self.tables, self.views, self.sequences, self.open = {}, {}, {}, []
        self.resetlogs = 1
        self.settings = {"LOG_MODE": "ARCHIVELOG", "SUPPLEMENTAL_LOG_DATA_MIN": "YES"}
        self.privileges = {"SELECT ANY TRANSACTION", "SELECT ANY TABLE", "FLASHBACK ANY TABLE"}
        self.privileges |= {"LOGMINING"} if release >= 12 else set()

    @property
    def logs(self):
        return [log for logs in self.threads.values() for log in logs]

    @property
    def online_logs(self):
        return [log for logs in self.threads.values() for log in logs[-redo.ONLINE_GROUPS :]]

    def begin(self, thread=1, is_private=False, container=3):
        return Transaction(self, thread, is_private, container if self.is_cdb else 0)

    def switch_log(self, thread=1):
        """Gives the log that was current."""
        for transaction in self.open:
            if transaction.thread == thread:
                transaction.flush()
        self.scn += 1
        last = self.threads[thread][-1]
        last.next = self.scn
        self.threads[thread].append(Log(thread, last.sequence + 1, self.scn))
        return last

    def ddl(self, table, text, columns=None):
        """With `columns`, old rows get NULL in those that are new."""
        self.scn += 1
        with self.begin() as transaction:
            transaction.log(Record(redo.DDL, table, text=text))
        table.changed_scn, table.changed_at = self.scn, redo.now()
        table.columns = columns or table.columns
        for versions in table.versions.values():
            versions[:] = [
                (scn, row and {column.name: row.get(column.name) for column in table.columns})
                for scn, row in versions
            ]

    def add(self, table):
        """As if it had been made before the oldest log."""
        table.id = 90_000 + next(self.numbers)
        self.tables[table.owner, table.name] = table
        return table

    def create(self, table):
        parts = [f"{column.name} {column.type}" for column in table.columns]
        parts += [f"primary key ({', '.join(table.key)})"] if table.key else []
        self.ddl(self.add(table), f"create table {table.name.lower()} ({', '.join(parts)})")
        return table

    def add_column(self, table, column):
        text = f"alter table {table.name} add ({column.name} {column.type})"
        self.ddl(table, text, (*table.columns, column))

    def drop_column(self, table, name):
        kept = tuple(column for column in table.columns if column.name != name)
        self.ddl(table, f'ALTER TABLE {table.owner}.{table.name} DROP COLUMN "{name}"', kept)

    def add_partition(self, table):
        """Without DDL, as for a new interval. Changes to the result are the partition's."""
        partition = replace(table, id=90_000 + next(self.numbers))
        table.partitions += (partition.id,)
        return partition

    def rename(self, table, name):
        self.ddl(table, f"rename {table.name} to {name}")
        self.tables[table.owner, name] = self.tables.pop((table.owner, table.name))
        table.name = name

    def rename_column(self, table, old, new):
        """LogMiner then has the new name in earlier changes too."""

        def renamed(row):
            return row and {new if name == old else name: value for name, value in row.items()}

        columns = tuple(replace(c, name=new) if c.name == old else c for c in table.columns)
        for record in (record for log in self.logs for record in log.records):
            if record.columns is table.columns:
                record.columns = columns
                record.where, record.values = renamed(record.where), renamed(record.values)
        for versions in table.versions.values():
            versions[:] = [(scn, renamed(row)) for scn, row in versions]
        self.ddl(table, f"alter table {table.name} rename column {old} to {new}", columns)

    def truncate(self, table):
        self.ddl(table, f"truncate table {table.name.lower()}")
        table.versions.clear()

    def drop(self, table):
        self.ddl(table, f"drop table {table.name} purge")
        self.tables.pop((table.owner, table.name)).is_dropped = True
