"""A simulator of OceanBase's binlog service and of the proxy before it. No real one could be had.

Like that proxy, it answers the commands about the binlog itself, and passes all else to a real
OceanBase. The events have the quirks that the service's source shows.
"""

import select
import socket
import struct
import threading
import zlib
from contextlib import suppress

from listener import Listener

FILE = b"mysql-bin.000001"
QUERY, ROTATE, FORMAT, XID, TABLE_MAP, HEARTBEAT, WRITE, DELETE, GTID = (
    2,
    4,
    15,
    16,
    19,
    27,
    30,
    32,
    33,
)
OK, EOF = b"\0\0\0\2\0\0\0", b"\xfe\0\0\2\0"
SECONDS, MICROS = 1_700_000_000, 123_456


def counted(text):
    return bytes([len(text)]) + text


def event(type, body, end, flags=0):
    head = struct.pack("<IBIIIH", SECONDS, type, 1, 23 + len(body), end, flags)
    return head + body + struct.pack("<I", zlib.crc32(head + body))


class Binlog:
    def __init__(self):
        self.events, self.end, self._number = [], 4, 0
        lengths = bytes([56, 13, 0, 8, 0, 18, 0, 4, 4, 4, 4, 18, 0, 0, 95, 0, 4, 26, 8, 0, 0, 0, 8])
        lengths += bytes([8, 8, 2, 0, 0, 0, 10, 10, 10, 42, 42, 0, 18, 52, 0])
        self._add((FORMAT, struct.pack("<H50sIB", 4, b"5.7.38", 0, 19) + lengths + b"\1"))

    def __bytes__(self):
        return b"\xfebin" + b"".join(bytes for _, bytes in self.events)

    def _add(self, *events):
        made, end = [], self.end
        for type, body in events:
            made.append((end, event(type, body, end := end + 23 + len(body))))
        self.events += made
        self.end = end

    def _open(self, sql):
        """The commit time is where MySQL has its logical clock, and there is no SQL mode."""
        self._number += 1
        gtid = struct.pack("<B16sQBqq", 0, b"\1" * 16, self._number, 2, SECONDS, MICROS)
        settings = struct.pack("<BIB3H", 0, 0, 4, 45, 45, 45)
        query = (
            struct.pack("<IIBHH", 1, 0, 3, 0, len(settings)) + settings + b"app\0" + sql.encode()
        )
        return (GTID, gtid), (QUERY, query)

    def ddl(self, sql):
        self._add(*self._open(sql))

    def transaction(self, *rows):
        """Each row is WRITE or DELETE, a table, and values: an INT, or a geometry as text."""
        events = []
        for type, table, values in rows:
            types = bytes(3 if isinstance(value, int) else 255 for value in values)
            start = struct.pack("<IHH", 1, 0, 1)
            names = counted(b"app") + b"\0" + counted(table.encode()) + b"\0"
            layout = counted(types) + counted(b"\4" * types.count(255)) + b"\xfe"
            fields = b"".join(
                struct.pack("<i", v)
                if isinstance(v, int)
                else struct.pack("<I", len(v)) + v.encode()
                for v in values
            )
            row = struct.pack("<H3B", 2, len(values), 0xFF, 0) + fields
            events += [(TABLE_MAP, start + names + layout), (type, start + row)]
        self._add(*self._open("BEGIN"), *events, (XID, bytes(8)))


def result(*row):
    column = (
        counted(b"def") + b"\0" * 3 + counted(b"c") + b"\0\x0c" + struct.pack("<HIB5x", 63, 99, 253)
    )
    return [bytes([len(row)]), *[column] * len(row), EOF, b"".join(map(counted, row)), EOF]


class Service(Listener):
    """With `alone` it is reached without the proxy, and answers other SQL with a bare OK."""

    def __init__(self, oceanbase, binlog, alone=False):
        self._socket, self._binlog, self._alone = str(oceanbase.folder / "socket"), binlog, alone
        super().__init__()
        self.url = f"mysql://root@127.0.0.1:{self.port}/app?ssl-mode=disable"

    def _dump(self, offset, flags):
        yield b"\0" + event(ROTATE, struct.pack("<Q", offset) + FILE, 0, 0x20)
        yield b"\0" + event(FORMAT, self._binlog.events[0][1][19:-4], 0)
        offset = max(offset, 4 + len(self._binlog.events[0][1]))
        while True:
            for start, bytes in [pair for pair in self._binlog.events if pair[0] >= offset]:
                offset = start + len(bytes)
                yield b"\0" + bytes
            if flags & 1:
                yield EOF
                return
            yield b"\0" + event(HEARTBEAT, FILE, offset)
            threading.Event().wait(0.05)

    def _answer(self, command):
        end = b"%d" % self._binlog.end
        if command[0] == 0x12:
            return self._dump(*struct.unpack_from("<IH", command, 1))
        if command == b"\3SHOW MASTER STATUS":
            return result(FILE, end, b"", b"", b"")
        if command == b"\3SHOW BINARY LOGS":
            return result(FILE, end)
        return [OK] if self._alone and command[0] == 3 else None

    def _serve(self, client):
        with client, socket.socket(socket.AF_UNIX) as server, suppress(OSError):
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            server.connect(self._socket)
            while True:
                if server in select.select([client, server], [], [])[0]:
                    if not (reply := server.recv(1 << 16)):
                        return
                    client.sendall(reply)
                    continue
                if not (head := client.recv(4, socket.MSG_WAITALL)):
                    return
                command = client.recv(int.from_bytes(head[:3], "little"), socket.MSG_WAITALL)
                if head[3] or (packets := self._answer(command)) is None:
                    server.sendall(head + command)
                    continue
                for number, packet in enumerate(packets, 1):
                    client.sendall(struct.pack("<I", len(packet) | number % 256 << 24) + packet)
