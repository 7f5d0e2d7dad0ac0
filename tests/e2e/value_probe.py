"""Talks to tests/probes/value_probe.c, and reads the bytes that it is given from a server's log."""

import re
import struct
import subprocess
from contextlib import contextmanager

from harness import BINARY

WRITE_ROWS_V1, WRITE_ROWS, UPDATE_ROWS, PARTIAL_UPDATE_ROWS = 23, 30, 31, 39


def ask(requests):
    """The reply to each request, which is a name and then bytes, text, numbers or None."""

    def encode(argument):
        if argument is None:
            return "-"
        return "x" + (argument if isinstance(argument, bytes) else str(argument).encode()).hex()

    lines = "".join(" ".join([name, *map(encode, args)]) + "\n" for name, *args in requests)
    command = [BINARY.parent / "value_probe"]
    output = subprocess.run(command, input=lines, stdout=subprocess.PIPE, text=True, check=True)
    return [
        tuple(None if field == "-" else bytes.fromhex(field[1:]) for field in line.split())
        for line in output.stdout.splitlines()
    ]


def version_of(server):
    major, minor, patch = re.findall(r"\d+", server.value("SELECT VERSION()"))[:3]
    return int(major) * 10000 + int(minor) * 100 + int(patch)


class RowBytes:
    """The row images of one rows event, for a table of at most eight columns."""

    def __init__(self, event_type, images):
        self.event_type = event_type
        self.left = images

    def take(self, size):
        taken, self.left = self.left[:size], self.left[size:]
        assert len(taken) == size
        return taken

    def counted(self, prefix_size):
        return self.take(int.from_bytes(self.take(prefix_size), "little"))


@contextmanager
def logged_rows(server):
    """Gives a list that, after the block, holds a RowBytes for each rows event logged in it."""
    server.rotate()
    events = []
    yield events
    log = server.rotate().read_bytes()
    at = 4
    while at < len(log):
        event_type, size = struct.unpack_from("<4xB4xI", log, at)
        body = log[at + 19 : at + size - 4]
        at += size
        if event_type in (WRITE_ROWS_V1, WRITE_ROWS, UPDATE_ROWS, PARTIAL_UPDATE_ROWS):
            extra = 0 if event_type == WRITE_ROWS_V1 else int.from_bytes(body[8:10], "little")
            bitmaps = 1 if event_type in (WRITE_ROWS_V1, WRITE_ROWS) else 2
            events.append(RowBytes(event_type, body[8 + extra + 1 + bitmaps :]))


def inserted(events, read_row):
    """What `read_row` makes of each inserted row, which must have no NULL."""
    rows = []
    for event in events:
        while event.left:
            event.take(1)
            rows.append(read_row(event))
    return rows
