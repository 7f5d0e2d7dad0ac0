"""A loopback TCP proxy that delays, stalls and cuts the connections to a throwaway server.

The relay is this file run as a program, so that it does not share an interpreter with the test.
It takes one order a line on standard input, answers each with a number, and ends with that input.
"""

import math
import os
import re
import select
import socket
import struct
import subprocess
import sys
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

HOST = "127.0.0.1"
READ_BYTES = 256 << 10
# In one direction of one connection; enough for 100 MB/s at 300 ms. Past it, the sender waits.
HELD_BYTES = 32 << 20


class Proxy:
    """Listens on `port` once made. Use it in a `with`, or call close().

    `delay_ms` is added to a round trip, half of it each way. Each method has taken effect when it
    returns, and any thread may call it. A `server` is a loopback port or the path of a socket.
    Patterns are regular expressions, which are searched for in each piece that a client sends.
    """

    def __init__(self, server: int | Path, delay_ms: float = 0) -> None:
        self._lock = threading.Lock()
        self._process = subprocess.Popen(
            [sys.executable, "-I", __file__, str(server), str(delay_ms)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        self.port = self._order("port")

    def __enter__(self) -> "Proxy":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        if self._process.returncode is None:
            self._process.kill()
            self._process.communicate()

    def url(self, server_url: str) -> str:
        """The same URL through the proxy, without TLS so that cut_after() can see the packets."""
        parts = urlsplit(server_url)
        login, at, _ = parts.netloc.rpartition("@")
        query = urlencode({**dict(parse_qsl(parts.query)), "ssl-mode": "disable"}, quote_via=quote)
        return parts._replace(netloc=f"{login}{at}{HOST}:{self.port}", query=query).geturl()

    def cut(self) -> int:
        """Resets every open connection, on both sides, and says how many there were."""
        return self._order("cut")

    def stall(self) -> None:
        """Passes nothing on until resume(). Connections stay open, and new ones are accepted."""
        self._order("stall")

    def resume(self) -> None:
        """Also forgets a trap that has not sprung, and delivers what strand() has kept back."""
        self._order("resume")

    def delay(self, delay_ms: float) -> None:
        self._order("delay", str(delay_ms).encode())

    def redirect(self, server: int | Path | None) -> None:
        """Leads new connections to another server; with None, resets them."""
        self._order("redirect", str(server or "").encode())

    def stall_after(self, pattern: bytes, skip: int = 0) -> None:
        """A trap: stalls once it has passed on a match, other than the first `skip`."""
        self._order("stall_after", b"%d %b" % (skip, pattern))

    def strand(self, pattern: bytes) -> None:
        """A trap: keeps the next match back and resets its client, but does not tell the server."""
        self._order("strand", b"0 " + pattern)

    def count(self, pattern: bytes) -> None:
        """Sets what `matches` counts."""
        self._order("count", pattern)

    def cut_after(self, ending: bytes) -> None:
        """Loses the reply to the next client packet that ends so, by resetting that connection.

        The server has answered by then. The NUL that ends a PostgreSQL query need not be given.
        """
        self._order("cut_after", ending)

    @property
    def has_sprung(self) -> bool:
        """Whether a trap has, since the last resume()."""
        return bool(self._order("has_sprung"))

    @property
    def matches(self) -> int:
        return self._order("matches")

    @property
    def connections(self) -> int:
        return self._order("connections")

    @property
    def pieces(self) -> int:
        """How many reads have brought something, from either side."""
        return self._order("pieces")

    @property
    def replies_lost(self) -> int:
        """How often cut_after() has struck."""
        return self._order("replies_lost")

    @property
    def round_trips(self) -> int:
        """How often a client has spoken next after the server, on all connections so far."""
        return self._order("round_trips")

    def _order(self, verb: str, argument: bytes = b"") -> int:
        assert self._process.stdin and self._process.stdout
        with self._lock:
            self._process.stdin.write(f"{verb} {argument.hex()}\n".encode())
            self._process.stdin.flush()
            answer = self._process.stdout.readline()
        if not answer:
            raise RuntimeError("the proxy has ended")
        return int(answer)


class _Flow:
    """One direction of a connection: the pieces read, each with the time that it is due."""

    def __init__(self, source: socket.socket, sink: socket.socket) -> None:
        self.source, self.sink = source, sink
        self.pieces: deque[tuple[float, memoryview]] = deque()
        self.held = 0
        self.recent = b""  # The last bytes read, since a packet may arrive in parts.
        self.ended = False

    def take(self, due: float) -> bytes:
        data = self.source.recv(READ_BYTES)
        self.pieces.append((due, memoryview(data)))  # An empty piece is the end.
        self.held += len(data)
        self.recent = (self.recent + data[-1024:])[-1024:]
        self.ended = not data
        return data

    def give(self, now: float) -> None:
        while self.pieces and self.pieces[0][0] <= now:
            due, data = self.pieces[0]
            if not data:
                self.sink.shutdown(socket.SHUT_WR)
            try:
                sent = self.sink.send(data) if data else 0
            except BlockingIOError:
                return
            self.held -= sent
            if sent < len(data):
                self.pieces[0] = (due, data[sent:])
                return
            self.pieces.popleft()


class _Link:
    def __init__(self, client: socket.socket, server: socket.socket) -> None:
        for end in (client, server):
            end.setblocking(False)
            if end.family == socket.AF_INET:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.up, self.down = _Flow(client, server), _Flow(server, client)
        self.flows = (self.up, self.down)
        self.doomed = self.answered = False


@dataclass
class _Trap:
    strands: bool
    skip: int
    pattern: bytes


def _reset(end: socket.socket) -> None:
    end.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    end.close()


def _connect(server: str) -> socket.socket:
    if server.isdigit():
        return socket.create_connection((HOST, int(server)))
    if not server:
        raise ConnectionRefusedError
    end = socket.socket(socket.AF_UNIX)
    end.connect(server)
    return end


class _Relay:
    READINGS = ("port", "replies_lost", "round_trips", "has_sprung", "matches", "pieces")

    def __init__(self, server: str, delay_ms: float) -> None:
        self.server, self.one_way_s = server, delay_ms / 2000
        self.listener = socket.create_server((HOST, 0))
        self.port = self.listener.getsockname()[1]
        self.links: list[_Link] = []
        self.stranded: list[_Flow] = []
        self.trap: _Trap | None = None
        self.stalled = self.has_sprung = False
        self.ending = self.counted = b""
        self.replies_lost = self.round_trips = self.matches = self.pieces = 0

    def obey(self, verb: str, argument: bytes) -> int:
        count = len(self.links)
        match verb:
            case _ if verb in self.READINGS:
                return int(getattr(self, verb))
            case "cut":
                for link in list(self.links):
                    self.drop(link)
            case "cut_after":
                self.ending = argument
            case "stall":
                self.stalled = True
            case "resume":
                self.resume()
            case "delay":
                self.one_way_s = float(argument) / 2000
            case "redirect":
                self.server = argument.decode()
            case "stall_after" | "strand":
                skip, _, pattern = argument.partition(b" ")
                self.trap = _Trap(verb == "strand", int(skip), pattern)
            case "count":
                self.counted = argument
        return count

    def resume(self) -> None:
        self.trap, self.stalled, self.has_sprung = None, False, False
        while self.stranded:
            flow = self.stranded.pop()
            with flow.sink, suppress(OSError):
                flow.give(math.inf)

    def accept(self) -> None:
        client, _ = self.listener.accept()
        try:
            self.links.append(_Link(client, _connect(self.server)))
        except OSError:
            _reset(client)

    def drop(self, link: _Link) -> None:
        self.links.remove(link)
        for flow in link.flows:
            _reset(flow.source)

    def inspect(self, link: _Link, data: bytes) -> None:
        self.round_trips += link.answered
        link.answered = False
        if self.ending and link.up.recent.endswith((self.ending, self.ending + b"\0")):
            link.doomed, self.ending = True, b""
        if self.counted and re.search(self.counted, data, re.DOTALL):
            self.matches += 1
        if not (data and self.trap and re.search(self.trap.pattern, data, re.DOTALL)):
            return
        if self.trap.skip:
            self.trap.skip -= 1
            return
        if self.trap.strands:
            self.links.remove(link)
            self.stranded.append(link.up)
            _reset(link.up.source)
        else:
            self.stalled = True
        self.trap, self.has_sprung = None, True

    def serve(self, link: _Link, readable: set[object]) -> None:
        now = time.monotonic()
        self.pieces += sum(flow.source in readable for flow in link.flows)
        if link.up.source in readable:
            self.inspect(link, link.up.take(now + self.one_way_s))
            if link.up in self.stranded:
                return
        if link.down.source in readable:
            if link.doomed and not link.up.held:
                self.replies_lost += 1
                raise ConnectionResetError
            link.down.take(now + self.one_way_s)
            link.answered = True
        for flow in link.flows:
            flow.give(now)
        if all(flow.ended and not flow.pieces for flow in link.flows):
            self.links.remove(link)
            for flow in link.flows:
                flow.source.close()

    def wait(self) -> set[object]:
        """Sleeps until there is something to do, and gives what can be read."""
        flows = [] if self.stalled else [flow for link in self.links for flow in link.flows]
        sources = [flow.source for flow in flows if not flow.ended and flow.held < HELD_BYTES]
        now = time.monotonic()
        waits = [(flow.pieces[0][0] - now, flow.sink) for flow in flows if flow.pieces]
        # select() takes microseconds; epoll would round each delay up to a millisecond.
        readable, _, _ = select.select(
            [sys.stdin, self.listener, *sources],
            [sink for wait_s, sink in waits if wait_s <= 0],
            [],
            min((wait_s for wait_s, _ in waits if wait_s > 0), default=None),
        )
        return set(readable)

    def run(self) -> None:
        while True:
            readable = self.wait()
            if self.listener in readable:
                self.accept()
            for link in [] if self.stalled else list(self.links):
                try:
                    self.serve(link, readable)
                except OSError:
                    self.drop(link)
            if sys.stdin in readable:
                verb, _, argument = os.read(sys.stdin.fileno(), 4096).decode().partition(" ")
                if not verb:
                    return
                print(self.obey(verb, bytes.fromhex(argument)), flush=True)


if __name__ == "__main__":
    _Relay(sys.argv[1], float(sys.argv[2])).run()
