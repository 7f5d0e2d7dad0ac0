"""A writer that remembers what it committed, and the judge of a topic against that."""

import json
import random
import threading
from collections import defaultdict

import pytest

from testbed import selected_kinds

# What is tested here does not depend on the server's version.
ONE_KIND = pytest.mark.parametrize("kind", selected_kinds()[:1], indirect=True, ids=str)

LEDGER = "CREATE DATABASE bank; CREATE TABLE bank.ledger (id INT PRIMARY KEY, n BIGINT NOT NULL)"


class Ledger:
    """Changes bank.ledger on a thread. `history` has each key's (op, n), in order."""

    def __init__(self, server):
        self.history = defaultdict(list)
        self.transactions = 0
        self._server, self._present, self._serial = server, {}, 0
        self._random = random.Random(1)
        self._stop, self._failure = threading.Event(), None
        self._thread = threading.Thread(target=self._run)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *exception):
        self._stop.set()
        self._thread.join()
        if self._failure:
            raise self._failure

    def _change(self, cursor):
        key = self._random.randrange(50)
        self._serial += 1
        if key not in self._present:
            op, sql = "insert", "INSERT INTO ledger (n, id) VALUES (%s, %s)"
        elif self._random.random() < 0.8:
            op, sql = "update", "UPDATE ledger SET n = %s WHERE id = %s"
        else:
            cursor.execute("DELETE FROM ledger WHERE id = %s", (key,))
            self.history[key].append(("delete", self._present.pop(key)))
            return
        cursor.execute(sql, (self._serial, key))
        self._present[key] = self._serial
        self.history[key].append((op, self._serial))

    def _run(self):
        try:
            with self._server.connect("bank") as connection, connection.cursor() as cursor:
                while not self._stop.wait(0.01):
                    cursor.execute("BEGIN")
                    for _ in range(self._random.randrange(1, 8)):
                        self._change(cursor)
                    cursor.execute("COMMIT")
                    self.transactions += 1
        except Exception as failure:
            self._failure = failure


def history_in(messages):
    """The same of messages in the json format. Each key must keep to one partition."""
    history, homes = defaultdict(list), {}
    for message in messages:
        key, value = json.loads(message.key)["id"], json.loads(message.value)
        assert homes.setdefault(key, message.partition) == message.partition
        history[key].append((value["op"], (value.get("after") or value["before"])["n"]))
    return history


def count(kafka, topic):
    return len(kafka.read(topic)) if topic in kafka.topics() else 0


def deliver_through_kills(dbweir, kafka, command, topic, job_kills, broker_kills):
    """Each kill comes once more has been delivered than before it."""
    seen = 0

    def grows():
        nonlocal seen
        before, seen = seen, count(kafka, topic)
        return 0 < before < seen

    run = dbweir.start(*command)
    for turn in range(max(job_kills, broker_kills)):
        if turn < job_kills:
            run.until(grows, "more messages").kill()
            run, seen = dbweir.start(*command), 0
        if turn < broker_kills:
            run.until(grows, "more messages")
            kafka.kill()
            kafka.start()
            seen = 0
    return run.until(grows, "more messages")
