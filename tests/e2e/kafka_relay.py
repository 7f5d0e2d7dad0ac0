"""Stand before the real broker, and do to requests what a cluster or a network can."""

import socket
import struct
import threading
from contextlib import suppress

from listener import Listener
from testbed.throwaway import HOST

PRODUCE, LIST_OFFSETS, END_TRANSACTION = b"\0\0", b"\0\2", b"\0\x1a"


class Relay(Listener):
    def __init__(self, kafka):
        self._broker_port = kafka.port
        super().__init__()

    def _serve(self, client):
        with suppress(OSError):
            broker = socket.create_connection((HOST, self._broker_port))
            threading.Thread(
                target=self._pass, args=(broker, client, self._reply), daemon=True
            ).start()
            self._pass(client, broker, self._request)

    def _pass(self, source, sink, edit):
        with suppress(OSError), source, source.makefile("rb") as frames:
            while size := frames.read(4):
                if frame := edit(frames.read(int.from_bytes(size, "big"))):
                    sink.sendall(size + frame)
            sink.shutdown(socket.SHUT_WR)

    def _reply(self, frame):
        broker, relay = (
            HOST.encode() + struct.pack(">i", port) for port in (self._broker_port, self.port)
        )
        return frame.replace(broker, relay)


class FirstWriteRefused(Relay):
    """The write goes under another name, so the broker answers as one that lacks the partition."""

    def __init__(self, kafka, topic):
        self.refusals = 0
        self._name = struct.pack(">h", len(topic)) + topic.encode()
        self._alias = self._name[:-1] + b"_"
        super().__init__(kafka)

    def _request(self, frame):
        if self.refusals or not frame.startswith(PRODUCE) or self._name not in frame:
            return frame
        self.refusals += 1
        return frame.replace(self._name, self._alias, 1)

    def _reply(self, frame):
        return super()._reply(frame).replace(self._alias, self._name)


class LateCommit(Relay):
    """Once armed, breaks a connection at a commit, and delivers that after the next write."""

    is_armed = has_delivered = False
    _stray = None

    def _request(self, frame):
        if self.is_armed and frame.startswith(END_TRANSACTION):
            self.is_armed, self._stray = False, frame
            raise ConnectionResetError
        if self._stray and frame.startswith(PRODUCE):
            requests, self._stray = (frame, self._stray), None
            with socket.create_connection((HOST, self._broker_port)) as link:
                replies = link.makefile("rb")
                for request in requests:
                    link.sendall(struct.pack(">i", len(request)) + request)
                    replies.read(int.from_bytes(replies.read(4), "big"))
            self.has_delivered = True
        return frame


class OffsetsUnanswered(Relay):
    """Once armed, loses the next question about a topic's end."""

    is_armed = False

    def _request(self, frame):
        if self.is_armed and frame.startswith(LIST_OFFSETS):
            self.is_armed = False
            return None
        return frame
