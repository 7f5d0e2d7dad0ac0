"""Writes the small logs, without checksums, that the unit tests damage. Takes no arguments."""

import shutil

from testbed import ROOT, Server

FOLDER = ROOT / "tests/unit/mysql/binlog"
# Model-written. Six rows are logged as rows.
WORK = """
    CREATE DATABASE d; USE d;
    CREATE TABLE t (id INT UNSIGNED, v VARCHAR(300), c CHAR(3) CHARACTER SET latin1, b BINARY(3),
        n DECIMAL(9,2), w DECIMAL(30,9), f FLOAT, r DOUBLE, bits BIT(9), y YEAR, day DATE,
        span TIME(3), at DATETIME(6), stamp TIMESTAMP(2) NULL, e ENUM('a','b'), s SET('x','y'),
        j JSON, g POINT, {more}, PRIMARY KEY (id, c(2)));
    CREATE TABLE u (id INT AUTO_INCREMENT PRIMARY KEY, v TEXT);
    INSERT INTO t VALUES (1, 'é', 'abc', 'b', -1.5, 1e15, 0.1, 0.2, 257, 2031, '2031-02-03',
        '-1:02:03.5', '2031-02-03 04:05:06.7', '2031-02-03 04:05:06.7', 'b', 'x,y',
        JSON_OBJECT('k', JSON_ARRAY(1, 'two', 3.50, 1e9), 'long', REPEAT('x', 40)), POINT(1, 2),
        REPEAT('z', 200));
    {partial} UPDATE t SET j = JSON_REMOVE(JSON_SET(j, '$.k[0]', 7), '$.k[1]');
    BEGIN; INSERT INTO u VALUES (1, 'a'); SAVEPOINT p; DELETE FROM u; COMMIT;
    XA START 'x'; INSERT INTO u VALUES (2, 'b'); XA END 'x'; XA PREPARE 'x'; XA COMMIT 'x';
    {packed} INSERT INTO u VALUES (3, REPEAT('c', 500));
    SET binlog_format = STATEMENT, @s = 's', @d = 1.50, @r = 1e0, @i = 1;
    INSERT INTO u (v) VALUES (CONCAT(@s, @d, @r, @i, RAND()));
"""
VARIANTS = {
    "8.4": {
        "more": "z BLOB",
        "partial": "SET binlog_row_value_options = PARTIAL_JSON, gtid_next = 'AUTOMATIC:tag';",
        "packed": "SET binlog_transaction_compression = ON;",
    },
    "mariadb": {
        "more": "z BLOB COMPRESSED",
        "partial": "",
        "packed": "SET GLOBAL log_bin_compress = ON;",
    },
}


def main() -> None:
    for kind, variant in VARIANTS.items():
        with Server(kind, "--binlog-checksum=NONE", "--binlog-row-metadata=FULL") as server:
            server.script("CREATE DATABASE earlier")
            server.rotate()
            server.script(WORK.format(**variant))
            name = "mariadb" if kind == "mariadb" else "mysql"
            shutil.copyfile(server.rotate(), FOLDER / f"{name}.binlog")


if __name__ == "__main__":
    main()
