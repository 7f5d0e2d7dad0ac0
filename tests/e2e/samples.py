"""Small model-written databases that several test files use."""

from testbed import ident

APP = """
CREATE DATABASE app;
USE app;
CREATE TABLE item (id INT PRIMARY KEY, name VARCHAR(20), fee DECIMAL(6,2));
CREATE TABLE log (what VARCHAR(20));
INSERT INTO item VALUES (1, 'one', 1.5), (2, 'two', NULL), (3, '', 0);
INSERT INTO log VALUES ('a'), ('a'), (NULL);
"""


def add_ballast(server, db, rows):
    """A table that takes a while to copy, and comes first by name and by size."""
    table = ident(db, "a_ballast")
    server.query(f"CREATE TABLE {table} (id INT PRIMARY KEY, filler VARCHAR(200))")
    server.query(f"INSERT INTO {table} VALUES (1, REPEAT('x', 200))")
    have = 1
    while have < rows:
        server.query(
            f"INSERT INTO {table} SELECT id + {have}, filler FROM {table} WHERE id <= {rows - have}"
        )
        have *= 2
