"""The proxy that other tests inject faults with, in front of an echo server."""

import random
import select
import socket
import socketserver
import threading
import time

import pytest

from testbed import Proxy, wait_until


class Echo(socketserver.BaseRequestHandler):
    def handle(self):
        try:
            while data := self.request.recv(1 << 18):
                self.server.last = data
                self.request.sendall(data)
        except ConnectionError:
            pass


@pytest.fixture
def echo():
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Echo) as server:
        server.port, server.last = server.server_address[1], b""
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def connect(proxy):
    return socket.create_connection(("127.0.0.1", proxy.port), timeout=60)


def ask(client, data):
    client.sendall(data)
    return client.recv(100)


@pytest.mark.parametrize("delay_ms", [0, 20])
def test_bytes_arrive_whole_and_in_order_up_to_the_end(echo, delay_ms):
    data = random.Random(1).randbytes(20 << 20)
    with Proxy(echo.port, delay_ms) as proxy, connect(proxy) as client:

        def send():
            client.sendall(data)
            client.shutdown(socket.SHUT_WR)

        threading.Thread(target=send).start()
        assert b"".join(iter(lambda: client.recv(1 << 18), b"")) == data


def test_a_round_trip_takes_at_least_the_delay(echo):
    with Proxy(echo.port, delay_ms=50) as proxy, connect(proxy) as client:
        start = time.monotonic()
        assert ask(client, b"a") == b"a"
        assert time.monotonic() - start >= 0.05


def test_cut_resets_open_connections_and_takes_new_ones(echo):
    with Proxy(echo.port) as proxy, connect(proxy) as one, connect(proxy) as two:
        assert ask(one, b"1") + ask(two, b"2") == b"12"
        assert proxy.cut() == 2
        for client in (one, two):
            with pytest.raises(ConnectionResetError):
                client.recv(1)
        with connect(proxy) as three:
            assert ask(three, b"3") == b"3"


def test_a_stall_holds_bytes_until_resume(echo):
    with Proxy(echo.port) as proxy, connect(proxy) as client:
        proxy.stall()
        client.settimeout(0.1)
        with pytest.raises(TimeoutError):
            ask(client, b"held")
        assert echo.last == b""
        proxy.resume()
        wait_until(lambda: echo.last == b"held", "the held bytes")


@pytest.mark.parametrize("delay_ms", [0, 20])
@pytest.mark.parametrize("packet", [b"\3COMMIT", b"Q...COMMIT\0"])
def test_cut_after_delivers_the_packet_and_loses_one_reply(echo, packet, delay_ms):
    with Proxy(echo.port, delay_ms) as proxy, connect(proxy) as one, connect(proxy) as two:
        proxy.cut_after(b"COMMIT")
        assert ask(one, b"COMMIT later") == b"COMMIT later"
        with pytest.raises(ConnectionResetError):
            ask(one, packet)
        assert (echo.last, proxy.replies_lost) == (packet, 1)
        assert ask(two, packet) == packet


def test_url_keeps_the_login_and_turns_tls_off(echo):
    with Proxy(echo.port) as proxy:
        assert (
            proxy.url(f"mysql://a:p%40@127.0.0.1:{echo.port}/db?ssl-mode=require")
            == f"mysql://a:p%40@127.0.0.1:{proxy.port}/db?ssl-mode=disable"
        )


def test_a_trap_stalls_after_the_packet_that_it_waits_for(echo):
    with Proxy(echo.port) as proxy, connect(proxy) as client:
        proxy.stall_after(b"b.", skip=1)
        assert ask(client, b"a1") + ask(client, b"b1") == b"a1b1"
        assert not proxy.has_sprung
        client.sendall(b"b2")
        wait_until(lambda: echo.last == b"b2", "the packet")
        assert proxy.has_sprung
        assert not select.select([client], [], [], 0.1)[0]
        proxy.resume()
        assert client.recv(100) == b"b2"


def test_a_stranded_packet_arrives_after_its_client_has_been_reset(echo):
    with Proxy(echo.port) as proxy, connect(proxy) as client:
        proxy.strand(b"COMMIT")
        with pytest.raises(ConnectionResetError):
            ask(client, b"COMMIT")
        assert echo.last == b""
        proxy.resume()
        wait_until(lambda: echo.last == b"COMMIT", "the packet")
