"""Redo threads and their logs, and the rows that LogMiner makes of them."""

import datetime
import heapq
from dataclasses import dataclass, field
from typing import Any

from oracle.values import literal, stored

INSERT, DELETE, UPDATE, DDL, START, COMMIT, LOB_WRITE, LOB_TRIM, ROLLBACK = (
    (1, "INSERT"),
    (2, "DELETE"),
    (3, "UPDATE"),
    (5, "DDL"),
    (6, "START"),
    (7, "COMMIT"),
    (10, "LOB_WRITE"),
    (11, "LOB_TRIM"),
    (36, "ROLLBACK"),
)
NO_ROWID = "A" * 18
ONLINE_GROUPS = 3
PIECE_BYTES = 4000
CONTAINERS = {3: "SALES", 4: "OTHER"}
CONTENTS = (
    "SCN TIMESTAMP THREAD# RS_ID SSN XIDUSN XIDSLT XIDSQN OPERATION_CODE OPERATION ROLLBACK "
    "SEG_OWNER TABLE_NAME DATA_OBJ# ROW_ID CSF STATUS INFO SQL_REDO SRC_CON_ID SRC_CON_NAME"
)
LOB_BLOCK = (
    "DECLARE \n loc_c CLOB; \n buf_c VARCHAR2(6200); \n loc_b BLOB; \n buf_b RAW(6200); \n"
    " loc_nc NCLOB; \n buf_nc NVARCHAR2(6200); \n e_len NUMBER; \nBEGIN\n"
    ' select "{}" into loc_{} from {} where {} for update;\n\n{}\nEND;\n\n'
)


def now():
    """The server's clock, which is two hours ahead of UTC."""
    return f" {datetime.datetime.now(datetime.UTC) + datetime.timedelta(hours=2):%Y-%m-%d %H:%M:%S}"


@dataclass
class Record:
    operation: tuple[int, str]
    table: Any = None
    row_id: str = NO_ROWID
    where: dict = field(default_factory=dict)
    values: dict = field(default_factory=dict)
    text: str | None = None
    offset: int = 0
    is_undo: bool = False
    # These are filled in when it is logged.
    scn: int = 0
    xid: tuple = ()
    container: int = 0
    time: str = ""
    columns: tuple = ()


@dataclass
class Log:
    thread: int
    sequence: int
    first: int
    time: str = field(default_factory=now)
    next: int | None = None
    records: list = field(default_factory=list)
    is_deleted: bool = False  # As RMAN does it, which tells the control file.
    is_lost: bool = False  # As rm does it.

    @property
    def group(self):
        return self.thread * 10 + self.sequence % ONLINE_GROUPS

    @property
    def member(self):
        return f"/oradata/redo{self.group}.log"

    @property
    def archive(self):
        return f"/archive/{self.thread}_{self.sequence}.arc"


def statement(record, has_formats):
    """Gives SQL_REDO and STATUS. Rows from before a table's last DDL have no column names."""
    table = record.table
    is_stale = record.columns is not table.columns or table.is_dropped
    name = f'"UNKNOWN"."OBJ# {table.id}"' if table.is_dropped else f'"{table.owner}"."{table.name}"'

    def terms(row):
        for number, column in enumerate(record.columns, 1):
            if column.name not in row:
                continue
            value = row[column.name]
            if not is_stale:
                yield f'"{column.name}"', literal(column, value, has_formats)
            else:
                raw = "NULL" if value is None else f"HEXTORAW('{stored(column, value).hex()}')"
                yield f'"COL {number}"', raw

    tests = [f"{a} IS NULL" if b == "NULL" else f"{a} = {b}" for a, b in terms(record.where)]
    where, values = " and ".join(tests), dict(terms(record.values))
    if record.operation == INSERT:
        text = f"insert into {name}({','.join(values)}) values ({','.join(values.values())})"
    elif record.operation == DELETE:
        text = f"delete from {name} where " + (where or f"ROWID = '{record.row_id}'")
    elif record.operation == UPDATE:
        text = f"update {name} set " + ", ".join(f"{a} = {b}" for a, b in values.items())
        text += f" where {where}" if where else ""
    else:
        ((column, data),) = record.values.items()
        kind = "b" if isinstance(data, bytes) else "c"
        call = f"  dbms_lob.trim(loc_{kind}, {record.offset});"
        if record.operation == LOB_WRITE:
            call = f" buf_{kind} := {next(iter(values.values()))}; \n"
            call += f"  dbms_lob.write(loc_{kind}, {len(data)}, {record.offset}, buf_{kind});"
        return LOB_BLOCK.format(column, kind, name, where, call), 2
    return text, 2 if is_stale else 0


def rows_of(log, first, last, has_formats):
    for block, record in enumerate(log.records, 2):
        if not first <= record.scn <= last:
            continue
        table, info = record.table, None
        text, status = (record.text, 0) if record.text else statement(record, has_formats)
        names = (table.owner, table.name, table.id) if table else (None, None, 0)
        if record.operation == DDL:
            info = "USER DDL (PlSql=0 RecDep=0)"
        elif table and table.is_dropped:
            names = ("UNKNOWN", f"OBJ# {table.id}", table.id)
        head = (record.scn, record.time, log.thread, f" 0x{log.sequence:06x}.{block:08x}.0010 ", 0)
        head += (*record.xid, *record.operation, int(record.is_undo), *names, record.row_id)
        container = (record.container, CONTAINERS.get(record.container))
        data = text.encode()
        for at in range(0, len(data), PIECE_BYTES):
            goes_on = int(at + PIECE_BYTES < len(data))
            yield (*head, goes_on, status, info, data[at : at + PIECE_BYTES], *container)


def contents(logs, first, last, has_formats):
    """Each thread's rows keep the order in which they were written, whatever their SCNs."""
    threads = {}
    for log in sorted(logs, key=lambda log: log.sequence):
        threads.setdefault(log.thread, []).extend(rows_of(log, first, last, has_formats))
    return list(heapq.merge(*threads.values(), key=lambda row: row[0]))
