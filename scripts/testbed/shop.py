"""The sample shop of examples/shop.sql, and a writer that keeps changing it."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pymysql
from pymysql.constants import ER
from pymysql.cursors import Cursor

from .kinds import ROOT
from .server import Server
from .waiting import wait_until

PAUSE_S = 0.005


def load_shop(server: Server, orders: int) -> None:
    server.script(
        f"SET @orders = {orders:d};\n".encode() + (ROOT / "examples/shop.sql").read_bytes()
    )


class ShopWriter:
    """Commits a steady trickle of transactions from a thread, for the length of a `with` block."""

    def __init__(self, server: Server, seed: int = 1) -> None:
        self.transactions = 0
        self.last_order = int(server.value("SELECT MAX(id) FROM shop.orders"))
        self._skus = [sku for (sku,) in server.query("SELECT sku FROM shop.products ORDER BY sku")]
        self._server = server
        self._random = random.Random(seed)
        self._stop = threading.Event()
        self._thread = ThreadPoolExecutor(1)

    def __enter__(self) -> "ShopWriter":
        self._outcome = self._thread.submit(self._write)
        self.wait_for(1)
        return self

    def __exit__(self, *exception: object) -> None:
        self._stop.set()
        self._thread.shutdown()
        self._outcome.result()

    def wait_for(self, transactions: int) -> None:
        """Returns once that many more have been committed."""
        goal = self.transactions + transactions
        wait_until(lambda: self.transactions >= goal or self._outcome.done(), "the shop's writer")
        if self._outcome.done():
            self._outcome.result()

    def _write(self) -> None:
        actions = [self._order, self._advance, self._cancel, self._browse, self._relabel]
        with self._server.connect("shop") as connection, connection.cursor() as cursor:
            while not self._stop.wait(PAUSE_S):
                connection.begin()
                try:
                    self._random.choices(actions, weights=[40, 25, 5, 29, 1])[0](cursor)
                except pymysql.IntegrityError as error:
                    # MariaDB can miss a parent row while an ALTER swaps that table for its copy.
                    if error.args[0] != ER.NO_REFERENCED_ROW_2 or self._server.kind.is_mysql():
                        raise
                    connection.rollback()
                    continue
                connection.commit()
                self.transactions += 1

    def _order(self, cursor: Cursor) -> None:
        customer = self._random.randint(1, 1000)
        cursor.execute("INSERT INTO orders (customer_id) VALUES (%s)", (customer,))
        self.last_order = cursor.lastrowid
        for line, sku in enumerate(self._random.sample(self._skus, self._random.randint(1, 3))):
            cursor.execute(
                "INSERT INTO order_lines (order_id, line, sku, quantity, price)"
                " SELECT %s, %s, sku, 2, price FROM products WHERE sku = %s",
                (self.last_order, line + 1, sku),
            )
            cursor.execute("UPDATE products SET stock = stock - 2 WHERE sku = %s", (sku,))

    def _advance(self, cursor: Cursor) -> None:
        order = self.last_order - self._random.randrange(50)
        cursor.execute("UPDATE orders SET status = LEAST(status + 1, 3) WHERE id = %s", (order,))

    def _cancel(self, cursor: Cursor) -> None:
        """The order's lines go by cascade, which most servers leave out of the log."""
        order = self.last_order - self._random.randint(1, 500)
        cursor.execute("DELETE FROM orders WHERE id = %s", (order,))

    def _browse(self, cursor: Cursor) -> None:
        """Adds, changes and removes single copies of duplicate rows in the keyless table."""
        new, changed, old = (f"/products/{self._random.randint(1, 200)}" for _ in range(3))
        cursor.execute("INSERT INTO page_views VALUES (%s, NULL), (%s, NULL)", (new, new))
        cursor.execute("UPDATE page_views SET referrer = 'ad' WHERE page = %s LIMIT 1", (changed,))
        cursor.execute("DELETE FROM page_views WHERE page = %s LIMIT 1", (old,))

    def _relabel(self, cursor: Cursor) -> None:
        """Changes a primary key, and by cascade the order lines that refer to it."""
        index = self._random.randrange(len(self._skus))
        old = self._skus[index]
        new = self._skus[index] = old[:-2] if old.endswith("-B") else f"{old}-B"
        cursor.execute("UPDATE products SET sku = %s WHERE sku = %s", (new, old))
