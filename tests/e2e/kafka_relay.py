"""Stands before the real broker, and has it turn away the first write to a topic."""

import socket
import struct
import threading
from contextlib import suppress

from testbed.throwaway import HOST

PRODUCE = b"\0\0"


class Relay:
    """The write goes under another name, so the broker answers as one that lacks the partition."""

    def __init__(self, kafka, topic):
        self.refusals = 0
        self._broker_port = kafka.port
        self._name = struct.pack(">h", len(topic)) + topic.encode()
        self._alias = self._name[:-1] + b"_"
        self._listener = socket.create_server((HOST, 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                broker = socket.create_connection((HOST, self._broker_port))
                for flow in ((client, broker, self._request), (broker, client, self._reply)):
                    threading.Thread(target=self._pass, args=flow, daemon=True).start()

    def _pass(self, source, sink, edit):
        with suppress(OSError), source, source.makefile("rb") as frames:
            while size := frames.read(4):
                sink.sendall(size + edit(frames.read(int.from_bytes(size, "big"))))
            sink.shutdown(socket.SHUT_WR)

    def _request(self, frame):
        if self.refusals or not frame.startswith(PRODUCE) or self._name not in frame:
            return frame
        self.refusals += 1
        return frame.replace(self._name, self._alias, 1)

    def _reply(self, frame):
        broker, relay = (
            HOST.encode() + struct.pack(">i", port) for port in (self._broker_port, self.port)
        )
        return frame.replace(broker, relay).replace(self._alias, self._name)
