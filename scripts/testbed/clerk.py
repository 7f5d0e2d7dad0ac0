"""An application that keeps placing orders, and notes each one that a server has acknowledged.

It knows nothing of dbweir: when one server refuses it, it tries the next.
"""

import itertools
import threading
import time
from collections.abc import Sequence
from contextlib import closing
from typing import Any, NamedTuple

import psycopg
import pymysql

from .oceanbase import OceanBase
from .postgres import Postgres
from .server import Server
from .throwaway import HOST
from .waiting import wait_until

USER = "clerk"
DESKS = 16
PAUSE_S = 0.002
SCHEMA = f"""
    CREATE DATABASE shop;
    USE shop;
    CREATE TABLE desks (id INT PRIMARY KEY, orders INT NOT NULL);
    CREATE TABLE orders (id BIGINT AUTO_INCREMENT PRIMARY KEY, desk INT NOT NULL,
        ticket BIGINT NOT NULL, changed DATETIME(6) ON UPDATE CURRENT_TIMESTAMP(6),
        CONSTRAINT at_desk FOREIGN KEY (desk) REFERENCES desks (id));
    INSERT INTO desks VALUES {", ".join(f"({desk}, 0)" for desk in range(DESKS))};
"""
REFUSALS = (pymysql.Error, psycopg.Error)
_tickets = itertools.count(1)


class Receipt(NamedTuple):
    ticket: int
    server: int  # Its place among those given.
    at_s: float


def admit(server: Server | Postgres) -> None:
    """Makes an account that may only read and write rows."""
    if isinstance(server, Postgres):
        server.as_superuser(f"DROP ROLE IF EXISTS {USER}")
        server.as_superuser(f"CREATE ROLE {USER} LOGIN IN ROLE pg_read_all_data, pg_write_all_data")
    else:
        server.query(f"CREATE USER IF NOT EXISTS {USER}")
        server.query(f"GRANT SELECT, INSERT, UPDATE, DELETE ON *.* TO {USER}")


def log_in(server: Server | Postgres) -> Any:
    """A connection of that account, in autocommit mode."""
    if isinstance(server, Postgres):
        return server.connect(user=USER)
    where: dict[str, Any] = (
        {"unix_socket": str(server.folder / "socket")}
        if isinstance(server, OceanBase)
        else {"host": HOST, "port": server.port}
    )
    return pymysql.connect(user=USER, autocommit=True, ssl_disabled=True, **where)


def order(connection: Any, desk: int = 0) -> int:
    """One transaction. Gives its ticket once that is committed."""
    ticket = next(_tickets)
    with connection.cursor() as cursor:
        cursor.execute("BEGIN")
        cursor.execute(f"UPDATE shop.desks SET orders = orders + 1 WHERE id = {desk}")
        cursor.execute(f"INSERT INTO shop.orders (desk, ticket) VALUES ({desk}, {ticket})")
        cursor.execute("COMMIT")
    return ticket


def is_writable(server: Server | Postgres) -> bool:
    """Tries a write that changes no row."""
    with closing(log_in(server)) as connection, connection.cursor() as cursor:
        try:
            cursor.execute("DELETE FROM shop.orders WHERE id = -1")
        except pymysql.OperationalError as error:
            if "read-only" not in str(error) and "read only" not in str(error):
                raise
            return False
        except psycopg.errors.ReadOnlySqlTransaction:
            return False
    return True


class Clerks:
    """Write, each at its own desk and on its own thread, until the `with` is left."""

    def __init__(self, servers: Sequence[Server | Postgres], count: int = 2) -> None:
        self.receipts: list[Receipt] = []
        self._servers = servers
        self._stop = threading.Event()
        self._threads = [threading.Thread(target=self._run, args=(n,)) for n in range(count)]

    def __enter__(self) -> "Clerks":
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stop.set()
        for thread in self._threads:
            thread.join()

    def wait_for(self, server: int, count: int = 5) -> None:
        """Until that server has acknowledged so many more."""
        start = len(self.receipts)
        wait_until(
            lambda: sum(receipt.server == server for receipt in self.receipts[start:]) >= count,
            "orders to be taken",
        )

    def longest_wait_s(self) -> float:
        times = sorted(receipt.at_s for receipt in self.receipts)
        return max(later - earlier for earlier, later in itertools.pairwise(times))

    def _run(self, desk: int) -> None:
        connections: dict[int, Any] = {}
        at = 0
        while not self._stop.wait(PAUSE_S):
            try:
                if at not in connections:
                    connections[at] = log_in(self._servers[at])
                ticket = order(connections[at], desk)
                self.receipts.append(Receipt(ticket, at, time.perf_counter()))
            except REFUSALS:
                try:
                    if at in connections:
                        connections[at].rollback()
                except REFUSALS:
                    del connections[at]
                at = (at + 1) % len(self._servers)
        for connection in connections.values():
            connection.close()
