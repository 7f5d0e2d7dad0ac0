"""Our own overhead in parsing and assembling a LogMiner dump on one core; not Oracle's speed."""

import json
import os
import random
import tempfile
from collections.abc import Iterator
from pathlib import Path

from logs import count_lines
from measure import DBWEIR, Settings, median_s, table_head, table_line, time_command, verdict

GOAL_ROWS_PER_S = 500_000
ROWS = 1_000_000
ROWS_PER_TRANSACTION = 10
TABLE = '"SHOP"."ORDERS"'
COLUMNS = {
    "ID": "NUMBER(12)",
    "CUSTOMER": "NUMBER(10)",
    "QUANTITY": "NUMBER(5)",
    "AMOUNT": "NUMBER(12,2)",
    "STATUS": "VARCHAR2(10)",
    "RECIPIENT": "VARCHAR2(60)",
    "CITY": "VARCHAR2(40)",
    "NOTE": "VARCHAR2(200)",
    "PLACED": "DATE",
    "CHANGED": "TIMESTAMP(6)",
}


def change(number: int, pick: random.Random) -> tuple[int, str, str]:
    """Of ten changes, six are inserts, three updates and one a delete, each with every column."""
    time = f" 2024-05-{pick.randint(10, 28)} 07:{pick.randint(10, 59)}:09"
    plain = [number, pick.randrange(10**6), pick.randint(1, 99), pick.randrange(10**6) / 100]
    texts = ["new", f"Recipient {pick.randrange(10**5)}", "Hangzhou", "Leave it at the back door"]
    values = [f"'{value}'" for value in (*plain, *texts)]
    values += [f"TO_DATE('{time}', 'SYYYY-MM-DD HH24:MI:SS')", f"TO_TIMESTAMP('{time}.123456000')"]
    names = [f'"{name}"' for name in COLUMNS]
    where = " and ".join(f"{name} = {value}" for name, value in zip(names, values, strict=True))
    if number % 10 < 6:
        return 1, "INSERT", f"insert into {TABLE}({','.join(names)}) values ({','.join(values)})"
    if number % 10 < 9:
        return 3, "UPDATE", f"""update {TABLE} set "STATUS" = 'paid' where {where}"""
    return 2, "DELETE", f"delete from {TABLE} where {where}"


def dump(rows: int) -> Iterator[object]:
    columns = [{"name": name, "type": kind} for name, kind in COLUMNS.items()]
    yield {"logminer": 1, "tables": {"SHOP.ORDERS": {"key": ["ID"], "columns": columns}}}
    pick, scn = random.Random(1), 1000
    for first in range(0, rows, ROWS_PER_TRANSACTION):
        changes = [change(first + at, pick) for at in range(ROWS_PER_TRANSACTION)]
        whole = [(6, "START", "set transaction read write"), *changes, (7, "COMMIT", "commit")]
        for code, operation, text in whole:
            scn += 1
            yield {
                "scn": scn,
                "timestamp": "2024-05-06 10:00:00",
                "thread": 1,
                "rs_id": f" 0x0001a4.{scn:08x}.0010 ",
                "ssn": 0,
                "src_con_id": 0,
                "xidusn": 4,
                "xidslt": 11,
                "xidsqn": first + 1,
                "operation_code": code,
                "operation": operation,
                "rollback": 0,
                "seg_owner": "SHOP" if code < 6 else None,
                "table_name": "ORDERS" if code < 6 else None,
                "row_id": f"AAAWq3AAM{scn:09}",
                "csf": 0,
                "status": 0,
                "info": None,
                "sql_redo": text,
            }
    yield {"end_scn": scn}


def run(settings: Settings) -> None:
    rows = max(int(ROWS * settings.scale) // ROWS_PER_TRANSACTION, 1) * ROWS_PER_TRANSACTION
    with tempfile.TemporaryDirectory(prefix="dbweir-") as folder:
        path = Path(folder, "dump.jsonl")
        with path.open("w") as out:
            out.writelines(json.dumps(line, separators=(",", ":")) + "\n" for line in dump(rows))
        core = str(max(os.sched_getaffinity(0)))
        tail = ["taskset", "--cpu-list", core, DBWEIR, "tail", str(path), "--format", "json"]
        if count_lines(tail, rb'^\{"op":"(insert|update|delete)"') != rows:
            raise RuntimeError("the dump did not give all its rows")
        samples = [time_command(tail) for _ in range(settings.runs)]

    print(table_head(rows))
    print(table_line("dump to JSON", samples, rows))
    is_met = rows / median_s(samples) >= GOAL_ROWS_PER_S
    print(f"\n  Goal of {GOAL_ROWS_PER_S:,} rows/s on one core: {verdict(is_met)}")
