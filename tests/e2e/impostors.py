"""Small mocks on loopback that misbehave as a server might, and keep all that they are told."""

import select
import socket
import ssl
import struct
import threading
from contextlib import suppress

PROTOCOL_41, HAS_TLS, SECURE_LOGIN, PLUGINS = 0x200, 0x800, 0x8000, 0x80000
FILE_REQUEST = b"\xfb"


def packet(number, body):
    return struct.pack("<I", len(body) | number << 24) + body


def read_packet(link):
    head = link.recv(4, socket.MSG_WAITALL)
    size = int.from_bytes(head[:3], "little")
    return head + (link.recv(size, socket.MSG_WAITALL) if size else b"")


def greeting(offers_tls):
    flags = 1 | PROTOCOL_41 | SECURE_LOGIN | PLUGINS | HAS_TLS * offers_tls
    fixed = struct.pack("<I8sxHBHHB10x", 1, b"s" * 8, flags & 0xFFFF, 45, 2, flags >> 16, 21)
    return packet(0, b"\n8.4.0\0" + fixed + b"s" * 12 + b"\0caching_sha2_password\0")


class Impostor:
    """Gives each connection to `serve`. `heard` is complete once the `with` has ended."""

    def __init__(self):
        self.heard, self.connections = [], 0
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._threads = [threading.Thread(target=self._accept)]

    def __enter__(self):
        self._threads[0].start()
        return self

    def __exit__(self, *exception):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._threads[0].join()
        self._listener.close()
        for thread in self._threads:
            thread.join(60)

    def _accept(self):
        with suppress(OSError):
            while True:
                link = self._listener.accept()[0]
                link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self.connections += 1
                thread = threading.Thread(target=self._run, args=[link], daemon=True)
                self._threads.append(thread)
                thread.start()

    def _run(self, link):
        with link, suppress(OSError):
            self.serve(link)

    def serve(self, link):
        raise NotImplementedError


class TlsDoor(Impostor):
    """Starts TLS as the servers of `scheme` do, hears what comes first inside it, and hangs up."""

    def __init__(self, scheme, stem):
        super().__init__()
        self._scheme, self._context = scheme, ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._context.load_cert_chain(f"{stem}.pem", f"{stem}.key")

    def serve(self, link):
        if self._scheme in ("mysql", "oceanbase"):
            link.sendall(greeting(True))
            read_packet(link)
        elif self._scheme == "postgres":
            link.recv(8, socket.MSG_WAITALL)
            link.sendall(b"S")
        with self._context.wrap_socket(link, server_side=True) as inner:
            if told := inner.recv(4096):
                self.heard.append(told)


class Downgrader(Impostor):
    """A MySQL that asks for the bare password in plain text, having offered TLS `offers` times."""

    def __init__(self, offers):
        super().__init__()
        self._offers = offers

    def serve(self, link):
        offers_tls = self.connections <= self._offers
        link.sendall(greeting(offers_tls))
        self.heard.append(read_packet(link))
        if not offers_tls:
            link.sendall(packet(2, b"\1\4"))  # "The cache lacks you: send the password."
            self.heard.append(read_packet(link))


class FileAsker(Impostor):
    """Stands before a real MySQL, and answers a command that holds `cue` by asking for `path`.

    Where the server itself asks for a file, it asks for `path` instead.
    """

    def __init__(self, server, path, cue=None):
        super().__init__()
        self._port, self._cue, self.requests = server.port, cue, 0
        self._request = FILE_REQUEST + bytes(path)

    def url(self, db=""):
        return f"mysql://root@127.0.0.1:{self.port}/{db}?ssl-mode=disable"

    def serve(self, link):
        with socket.create_connection(("127.0.0.1", self._port)) as server:
            server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            loads = False
            while True:
                sender = select.select([link, server], [], [])[0][0]
                if len(told := read_packet(sender)) < 4:
                    return
                if sender is server:
                    asks = loads and told[4:5] == FILE_REQUEST
                    self.requests += asks
                    link.sendall(packet(told[3], self._request) if asks else told)
                    continue
                self.heard.append(told)
                if told[3] == 0:
                    loads = b"LOAD DATA" in told
                if told[3] == 0 and self._cue and self._cue in told:
                    self.requests += 1
                    link.sendall(packet(1, self._request))
                    self.heard.append(read_packet(link))
                    return
                server.sendall(told)
