"""Live capture of the orders workload, against the rate at which the server sends its raw log.

The peer asks for the log and discards the socket's bytes unparsed, so only the server limits it.
dbweir checks and decodes every event, and then prints JSON, which is discarded, or fills a store
and syncs it. Neither side uses TLS. dbweir's time includes starting and reading the definitions.
"""

import socket
import struct
import tempfile
import time
from functools import partial
from pathlib import Path

import pymysql
from pymysql.constants import COMMAND

import store
from logs import count_lines, count_rows
from measure import DBWEIR, Sample, Settings, compare, time_command
from testbed import Position, Server, best_kind, run_workload
from testbed.server import HOST

GOAL = 0.6
END_WITH_THE_LOG = 1
READER_ID = 1_000_000


def drain(source: Server, start: Position, least_bytes: int) -> Sample:
    began, received, room = time.perf_counter(), 0, bytearray(1 << 20)
    with socket.create_connection((HOST, source.port)) as link:
        client = pymysql.Connection(user="root", ssl_disabled=True, defer_connect=True)
        client.connect(link.dup())
        with client.cursor() as cursor:
            cursor.execute("SET @master_binlog_checksum = 'NONE', @mariadb_slave_capability = 4")
        dump = struct.pack(
            "<BIHI", COMMAND.COM_BINLOG_DUMP, start.offset, END_WITH_THE_LOG, READER_ID
        )
        dump += start.file.encode()
        link.sendall(struct.pack("<I", len(dump)) + dump)
        while count := link.recv_into(room):  # The server hangs up after a dump.
            received += count
        wall_s = time.perf_counter() - began
    if received < least_bytes:
        raise RuntimeError(f"the server sent {received:,} bytes of a log of {least_bytes:,}")
    return Sample(wall_s)


def run(settings: Settings) -> None:
    kind = best_kind()
    with (
        Server(kind, "--innodb-buffer-pool-size=1G") as source,
        tempfile.TemporaryDirectory(prefix="dbweir-") as top,
    ):
        run_workload(source, "orders", settings.scale, "setup")
        source.rotate()
        start = source.position()
        run_workload(source, "orders", settings.scale, "run")
        log, url = source.rotate(), source.url("bench_orders") + "?ssl-mode=disable"
        rows = count_rows(kind, log)
        tail = [DBWEIR, "tail", url, "--from", str(start), "--quiet", *store.CAUGHT_UP]
        printed = count_lines([*tail, "--state", top], rb'^\{"op":"(insert|update|delete)"')
        if printed != rows:
            raise RuntimeError(f"dbweir printed {printed:,} rows, the binlog has {rows:,}")
        # MariaDB logs each statement's text too, which it sends only to those who ask.
        least_bytes = log.stat().st_size // (2 if kind.is_mariadb else 1) - start.offset
        peers = {"the raw log": partial(drain, source, start, least_bytes)}
        sides = {
            "live tail": partial(time_command, tail),
            "capture to a store": partial(
                store.capture, url, str(start), Path(top, "store"), *store.CAUGHT_UP
            ),
        }
        for title, side in sides.items():
            print(f"\n  {title}", flush=True)
            compare(settings, rows, side, peers, GOAL, title=title)
