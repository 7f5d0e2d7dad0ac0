"""Both ends of the LogProxy protocol, written apart from dbweir's: a simulator and a plain client.

No real LogProxy could be had. The scripted server stands in for it, and does what its makers'
source and documents describe.
"""

import ctypes
import hashlib
import re
import socket
import struct
import threading
from contextlib import suppress
from itertools import accumulate, pairwise
from time import monotonic
from types import SimpleNamespace

from harness import FOLLOWING, TIMEOUT_S

INSERT, UPDATE, DELETE, REPLACE, HEARTBEAT, _, BEGIN, COMMIT, DDL, ROLLBACK = range(10)
PUT = 12
MAGIC = b"xi53g]q"
REQUEST, RESPONSE, DATA, STATUS, ERROR = 1, 2, 6, 7, 255
LZ4 = ctypes.CDLL("liblz4.so.1")
EPOCH = 1_700_000_000
ITEM = (("id", 3, "binary"), ("name", 253, "utf8mb4"))
PADDING = object()


def serve(dbweir, *command, port=0):
    """Runs `sync SOURCE store:DIR` or `store serve DIR` as a server. Gives it with its port."""
    run = dbweir.start(*command, "--logproxy-listen", f"127.0.0.1:{port}").says("serving LogProxy")
    if command[0] == "sync":
        run.says(FOLLOWING)
    run.port = int(re.search(r"clients on 127\.0\.0\.1:(\d+)", run.err)[1])
    return run


def url(port, path="t1.app.*", login="reader", options="ssl-mode=disable"):
    return f"logproxy://{login}@127.0.0.1:{port}/{path}?{options}"


def as_bytes(value):
    return value if isinstance(value, bytes) else str(value).encode()


def string(value):
    return b"\x0b" + struct.pack("<I", len(as_bytes(value)) + 1) + as_bytes(value) + b"\0"


def strings(values):
    parts = [b"" if value in (None, PADDING) else as_bytes(value) + b"\0" for value in values]
    ends = list(accumulate(map(len, parts), initial=0)) if parts else []
    return b"\x1b" + struct.pack(f"<{len(ends) + 1}I", len(parts), *ends) + b"".join(parts)


def numbers(form, values):
    tag = {"B": 0x12, "i": 0x15}[form]
    return struct.pack(f"<BI{len(values)}{form}", tag, len(values), *values)


def record(type, time, safe=0, *, name=None, old=(), new=(), **row):
    """A record of layout 3.5 from OceanBase. Times are seconds after EPOCH."""
    items = {72: strings(old), 76: strings(new), 96: strings(["0", name, None])}
    seconds, micros = divmod(round((EPOCH + time) * 10**6), 10**6)
    items[100] = numbers("B", struct.pack("<3I", 1, micros, 0))
    if old or new:
        items[36] = string(row.get("db", "t1.app"))
    if (old or new) and type != DDL:
        names, types, encodings = zip(*row.get("columns", ITEM), strict=True)
        key = [at for at, column in enumerate(names) if column == row.get("key", "id")]
        items |= {40: string(row.get("table", "item")), 44: strings(names)}
        items |= {48: numbers("B", types), 88: strings(encodings), 80: numbers("i", key)}
        for at, image in ((152, old), (156, new)):
            items[at] = numbers("B", [2 * (value is PADDING) for value in image])
        items[160] = numbers("B", row.get("diffs", ()))
    table, area = bytearray(b"\xff" * 168), b""
    struct.pack_into("<4BIQq", table, 0, 3, 4, type, 1, row.get("category", 0), 5 << 56, seconds)
    checkpoint = divmod(round((EPOCH + safe) * 10**6), 10**6) if safe else (0, 0)
    struct.pack_into("<2Q", table, 56, *checkpoint)
    for at, item in items.items():
        struct.pack_into("<Q" if at == 88 else "<I", table, at, 173 + len(area))
        area += item
    return struct.pack("<2H2IBI", 3, 1, 177 + len(area), 1, 0x12, 104) + table + area


def transaction(name, time, safe, *rows):
    """Each row is a type and the rest of the arguments of `record`."""
    middle = [record(type, time, safe, **row) for type, row in rows]
    return [record(BEGIN, time, safe, name=name), *middle, record(COMMIT, time, safe)]


def heartbeat(safe):
    return [record(HEARTBEAT, safe, safe)]


def split(batch):
    while batch:
        size = 8 + struct.unpack_from("<I", batch, 4)[0]
        yield batch[:size]
        batch = batch[size:]


def parse(data):
    area = data[12:]

    def word(at):
        return struct.unpack_from("<I", area, at)[0]

    def text(field):
        at = word(5 + field)
        return None if at == 0xFFFFFFFF else area[at + 5 : at + 4 + word(at + 1)].decode()

    def texts(field):
        at = word(5 + field)
        count = word(at + 1)
        ends = [at + 9 + 4 * count + word(at + 5 + 4 * n) for n in range(count + 1)]
        return [area[a : b - 1] if b > a else None for a, b in pairwise(ends)]

    (seconds,), safe = struct.unpack_from("<q", area, 21), struct.unpack_from("<2Q", area, 61)
    return SimpleNamespace(
        type=area[7],
        time_us=seconds * 10**6 + word(word(105) + 9),
        safe_us=safe[0] * 10**6 + safe[1],
        db=text(36),
        table=text(40),
        old=texts(72),
        new=texts(76),
    )


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def protobuf(fields):
    return b"".join(
        varint(key << 3) + varint(value)
        if isinstance(value, int)
        else varint(key << 3 | 2) + varint(len(as_bytes(value))) + as_bytes(value)
        for key, value in fields.items()
    )


def fields_of(payload):
    at, fields = 0, {}

    def number():
        nonlocal at
        at += 1
        return payload[at - 1] if payload[at - 1] < 128 else payload[at - 1] - 128 + 128 * number()

    while at < len(payload):
        key, value = number(), number()
        fields[key >> 3] = payload[at : (at := at + value)] if key & 7 == 2 else value
    return fields


def frame(type, fields):
    payload = protobuf(fields)
    return struct.pack(">HBI", 2, type, len(payload)) + payload


def data(*records, compressed=True):
    plain = packed = b"".join(records)
    if compressed:
        room = ctypes.create_string_buffer(2 * len(plain) + 64)
        size = LZ4.LZ4_compress_default(plain, room, len(plain), len(room))
        packed = room.raw[:size]
    fields = {1: int(compressed), 2: len(plain), 3: len(packed), 4: len(records), 100: packed}
    return frame(DATA, fields)


def unpacked(packed, size):
    room = ctypes.create_string_buffer(size)
    assert LZ4.LZ4_decompress_safe(packed, room, len(packed), size) == size
    return room.raw


WELCOME = frame(RESPONSE, {2: "127.0.0.1", 3: "2.0.1"})
HANG_UP = object()


class ScriptedServer:
    """Gives each subscription the next script: bytes to send, and perhaps HANG_UP.

    A script may be a generator function. The last serves all later subscriptions too, and
    `subscriptions` has the settings of each.
    """

    def __init__(self, *scripts):
        self._scripts, self._open, self.subscriptions = scripts, [], []
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._thread = threading.Thread(target=self._run)
        self._thread.start()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for end in (self._listener, *self._open):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
        self._thread.join()
        for end in (self._listener, *self._open):
            end.close()

    def starts(self):
        """Of each subscription, in seconds after EPOCH; None for now."""
        asked = [int(settings["first_start_timestamp_us"]) for settings in self.subscriptions]
        return [start / 10**6 - EPOCH if start else None for start in asked]

    def _run(self):
        with suppress(OSError):
            while True:
                self._open.append(self._listener.accept()[0])
                threading.Thread(target=self._answer, args=self._open[-1:], daemon=True).start()

    def _answer(self, client):
        with suppress(OSError):
            self._play(client)

    def _play(self, client):
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        head = client.recv(14, socket.MSG_WAITALL)
        if head[:10] != MAGIC + b"\0\2\1":
            return client.shutdown(socket.SHUT_RDWR)
        request = fields_of(client.recv(int.from_bytes(head[10:], "big"), socket.MSG_WAITALL))
        script = self._scripts[min(len(self.subscriptions), len(self._scripts) - 1)]
        self.subscriptions.append(dict(pair.split("=", 1) for pair in request[6].decode().split()))
        for step in script() if callable(script) else script:
            client.shutdown(socket.SHUT_WR) if step is HANG_UP else client.sendall(step)


class Refused(Exception):
    pass


class Client:
    """Subscribes with the given settings, and raises Refused for an error frame."""

    def __init__(self, port, user="reader@t1", password="", version=2, **settings):
        proof = hashlib.sha1(password.encode()).hexdigest().upper()
        settings |= {"cluster_user": user, "cluster_password": proof}
        texts = ["127.0.0.1", "test", "1", "".join(f"{k}={v} " for k, v in settings.items())]
        fields = dict(zip((2, 3, 4, 6), texts, strict=True))
        wrapped = protobuf({1: REQUEST, 100: protobuf(fields)})
        request = [
            struct.pack(">HIB", 0, REQUEST, 0)
            + b"".join(struct.pack(">I", len(text)) + text.encode() for text in texts),
            struct.pack(">HI", 1, len(wrapped)) + wrapped,
            frame(REQUEST, fields),
        ][version]
        self._socket = socket.create_connection(("127.0.0.1", port), TIMEOUT_S)
        self._stream, self._sequence = self._socket.makefile("rb"), 0
        self._next_frame = self._frame_of_2 if version == 2 else self._frame_of_0
        self._socket.sendall(MAGIC + request)
        try:
            assert self._next_frame() is None
        except Refused:
            self.close()
            raise
        self._records = (parse(one) for batch in iter(self._next_frame, None) for one in batch)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    def close(self):
        self._stream.close()
        self._socket.close()

    def _take(self, form):
        return struct.unpack(form, self._stream.read(struct.calcsize(form)))

    def _frame_of_2(self):
        _, type, size = self._take(">HBI")
        fields = fields_of(self._stream.read(size))
        if type == ERROR:
            raise Refused(f"{fields[1]} {fields[2].decode()}")
        return list(split(unpacked(fields[100], fields[2]))) if type == DATA else None

    def _frame_of_0(self):
        _, type, first = self._take(">HiI")
        if type == -1:
            raise Refused(f"{first} {self._stream.read(*self._take('>I')).decode()}")
        if type == RESPONSE:
            assert all(self._stream.read(*self._take("B")) for _ in range(2))
            return None
        _, plain_size, size = self._take(">BII")
        assert first == size + 9
        rest, records = unpacked(self._stream.read(size), plain_size), []
        while rest:
            sequence, size = struct.unpack_from(">II", rest)
            assert sequence == self._sequence
            self._sequence += 1
            records.append(rest[8 : 8 + size])
            rest = rest[8 + size :]
        return records

    def until(self, condition):
        """The next records, up to the first for which it holds."""
        got, deadline = [next(self._records)], monotonic() + TIMEOUT_S
        while not condition(got[-1]):
            assert monotonic() < deadline, "the record has not come"
            got.append(next(self._records))
        return got
