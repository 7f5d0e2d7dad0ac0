"""Writes the small logs, without checksums, that tests damage. Takes no arguments."""

import shutil
from pathlib import Path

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


# Model-written, for the fuzzer alone: rarer types and forms, with the servers' usual metadata.
RARE_FOLDER = ROOT / "tests/fuzz/binlogs"
RARE_WORK = """
    CREATE DATABASE d; USE d;
    CREATE TABLE m (id INT PRIMARY KEY, v CHAR(9) CHARACTER SET gbk) ENGINE MyISAM;
    CREATE TABLE p (id INT PRIMARY KEY, n MEDIUMINT, v CHAR(99) CHARACTER SET utf16,
        twice INT AS (n * 2), g GEOMETRY);
    BEGIN; INSERT INTO p (id, n, v) VALUES (1, -1, 'é'); COMMIT; INSERT INTO m VALUES (1, '仓');
    BEGIN; DELETE FROM p; SAVEPOINT s; INSERT INTO p (id) VALUES (2);
    CREATE TEMPORARY TABLE kept (a INT); ROLLBACK TO s;
    INSERT INTO p (id) VALUES (3); COMMIT;
    SET binlog_row_image = MINIMAL;
    UPDATE p SET g = ST_GeomFromText('GEOMETRYCOLLECTION(POLYGON((0 0,0 1,1 1,0 0)),POINT(1 2))');
    SET binlog_row_image = FULL;
    CREATE TABLE c SELECT id, v FROM p; RENAME TABLE c TO e; DELETE FROM e; CREATE USER u;
"""
RARE_VARIANTS = {
    "8.4": """
        CREATE TABLE j (doc JSON);
        INSERT INTO j VALUES (JSON_ARRAY(CURDATE(), CURTIME(), NOW(6), x'00', ~0, -1, 'é\\n'));
    """,
    "mariadb": """
        CREATE TABLE a (u UUID, four INET4, six INET6, t TEXT UNIQUE) WITH SYSTEM VERSIONING;
        INSERT INTO a VALUES (UUID(), '10.0.0.7', '::ffff:1.2.3.4', 'a'); UPDATE a SET t = 'b';
        SET GLOBAL mysql56_temporal_format = OFF;
        CREATE TABLE o (a TIME, b TIME(2), c DATETIME, d DATETIME(5), e TIMESTAMP, f TIMESTAMP(3));
        INSERT INTO o VALUES (NOW(), NOW(2), NOW(), NOW(5), NOW(), NOW(3));
        CREATE SEQUENCE q; DO NEXTVAL(q);
    """,
}


def write(kind: str, script: str, folder: Path, *options: str) -> None:
    with Server(kind, "--binlog-checksum=NONE", *options) as server:
        server.script("CREATE DATABASE earlier")
        server.rotate()
        server.script(script)
        name = "mariadb" if kind == "mariadb" else "mysql"
        shutil.copyfile(server.rotate(), folder / f"{name}.binlog")


def main() -> None:
    for kind, variant in VARIANTS.items():
        write(kind, WORK.format(**variant), FOLDER, "--binlog-row-metadata=FULL")
        write(kind, RARE_WORK + RARE_VARIANTS[kind], RARE_FOLDER)


if __name__ == "__main__":
    main()
