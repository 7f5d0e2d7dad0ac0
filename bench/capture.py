"""Live capture of the orders workload, against the rate at which the server sends its raw log.

The peer asks for the log and discards the socket's bytes unparsed, so only the server limits it.
dbweir checks and decodes every event, fills a store and syncs it. Neither side uses TLS.

One capture was begun before the workload, and now resumes. The other is new and starts --from that
place, so the server first sends it the whole log once more, in which it looks for later DDL.
"""

import shutil
import socket
import struct
import tempfile
import time
from functools import partial
from pathlib import Path

import pymysql
from pymysql.constants import COMMAND

from logs import count_lines, count_rows
from measure import DBWEIR, Sample, Settings, compare, time_command
from testbed import Position, Server, best_kind, run_workload
from testbed.throwaway import HOST

GOAL = 0.6
CAUGHT_UP = ("--until", "caught-up")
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
        url = source.url("bench_orders") + "?ssl-mode=disable"
        begun, folder = Path(top, "begun"), Path(top, "store")
        sync = [DBWEIR, "sync", url, "--from", str(start), *CAUGHT_UP]
        time_command([*sync, f"store:{begun}"])
        run_workload(source, "orders", settings.scale, "run")
        log = source.rotate()
        rows = count_rows(kind, log)

        def capture(resumes: bool) -> Sample:
            if resumes:
                shutil.copytree(begun, folder)
            sample = time_command([*sync, f"store:{folder}"])
            tail = [DBWEIR, "tail", f"store:{folder}", "--from", "earliest", "--quiet", *CAUGHT_UP]
            if (kept := count_lines(tail, rb'^\{"op":"(insert|update|delete)"')) != rows:
                raise RuntimeError(f"the store has {kept:,} rows, the binlog {rows:,}")
            shutil.rmtree(folder)
            return sample

        # MariaDB logs each statement's text too, which it sends only to those who ask.
        least_bytes = log.stat().st_size // (4 if kind.is_mariadb else 1) - start.offset
        peers = {"the raw log": partial(drain, source, start, least_bytes)}
        for title, resumes in [("a resumed capture", True), ("a new capture", False)]:
            print(f"\n  {title}", flush=True)
            compare(settings, rows, partial(capture, resumes), peers, GOAL, title=title)
