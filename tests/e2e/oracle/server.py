"""Serves a Database to the ODBC driver, whose source describes the messages."""

import contextlib
import socketserver
import struct
import threading
from dataclasses import dataclass

from harness import BINARY
from oracle.session import OracleError, Session

DRIVER = BINARY.parent / "liboracle_simulator.so"
PASSWORD = "tiger"
LOST_CONNECTION = 3113


@dataclass
class Fault:
    """Fails the next statement that has `text`, after this share of its rows."""

    text: str
    code: int
    share: float = 0


def message(width, rows, error):
    payload = bytearray()
    for value in (*(value for row in rows for value in row), error):
        data = value if isinstance(value, bytes) else str(value).encode()
        payload += struct.pack("<i", -1) if value is None else struct.pack("<i", len(data)) + data
    return struct.pack("<3i", width, len(rows), len(payload)) + payload


class Connection(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def receive(self):
        head = self.rfile.read(4)
        return self.rfile.read(struct.unpack("<i", head)[0]).decode() if len(head) == 4 else None

    def handle(self):
        with contextlib.suppress(ConnectionError):
            greeting = self.receive() or ""
            if PASSWORD not in greeting:
                self.wfile.write(message(0, [], OracleError(1017, "invalid username/password")))
                return
            session = Session(self.server.db, greeting)
            self.wfile.write(message(0, [], ""))
            with contextlib.closing(session.sqlite):
                while sql := self.receive():
                    width, rows, error = self.server.answer(session, sql)
                    self.wfile.write(message(width, rows, error or ""))
                    if error and error.code == LOST_CONNECTION:
                        return


class Oracle(socketserver.ThreadingTCPServer):
    """Hold `lock` to use `db` while the program runs. `on_statement` is called under it."""

    daemon_threads = True
    request_queue_size = 64

    def __init__(self, db):
        super().__init__(("127.0.0.1", 0), Connection)
        self.db, self.lock = db, threading.RLock()
        self.faults, self.statements, self.crashes = [], [], []
        self.on_statement = lambda sql: None
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()
        assert not self.crashes

    def handle_error(self, request, client_address):
        self.crashes.append(client_address)
        super().handle_error(request, client_address)

    @property
    def port(self):
        return self.server_address[1]

    def url(self, *parameters, user=None, service="orcl", password=PASSWORD):
        if self.db.is_cdb and service == "orcl":
            user, parameters = user or "c%23%23miner", ("pdb=sales", *parameters)
        query = "&".join((f"driver={DRIVER}", *parameters))
        return f"oracle://{user or 'miner'}:{password}@127.0.0.1:{self.port}/{service}?{query}"

    def answer(self, session, sql):
        with self.lock:
            self.on_statement(sql)
            self.statements.append(sql)
            try:
                width, rows = session.run(sql)
            except OracleError as error:
                return 0, [], error
            if not session.is_unicode:
                rows = [[str(value).encode("ascii", "replace") for value in row] for row in rows]
            for fault in self.faults:
                if fault.text in sql:
                    self.faults.remove(fault)
                    return width, rows[: int(len(rows) * fault.share)], OracleError(fault.code)
            return width, rows, None
