"""What the tests of transforms share: the source's own SQL says what a target must hold."""

import hashlib

import psycopg
import pymysql

KEY = "a-key-that-must-stay-here"
KEYED = {"DBWEIR_HASH_KEY": KEY}


def hmac_sql(value):
    """HMAC-SHA256, spelt out for the server."""
    block = KEY.encode().ljust(hashlib.sha256().block_size, b"\0")
    inner, outer = (bytes(byte ^ pad for byte in block).hex() for pad in (0x36, 0x5C))
    text = f"BINARY CONVERT({value} USING utf8mb4)"
    return f"SHA2(CONCAT(x'{outer}', UNHEX(SHA2(CONCAT(x'{inner}', {text}), 256))), 256)"


def bag(server, sql):
    def text(value):
        return "\\N" if value is None else value.decode() if type(value) is bytes else str(value)

    return sorted(tuple(map(text, row)) for row in server.query(sql))


def wait_for_rows(job, source, expected_sql, target, sql):
    expected = bag(source, expected_sql)
    assert expected

    def same():
        try:
            return bag(target, sql) == expected
        except (pymysql.MySQLError, psycopg.Error):
            return False  # The table or a column is yet to come.

    job.until(same, f"{sql} to give the source's rows")
