"""Model-written tables and changes, which the real Debezium and dbweir both read."""

from test_types import LENIENT, TYPES, table_of

END = "the-very-last-row"

# A column type, its default and another value. Each is a column with that default, and a key.
DEFAULTS = [
    ("TINYINT", "-3", "5"),
    ("TINYINT(1)", "1", "0"),
    ("BOOLEAN", "TRUE", "FALSE"),
    ("TINYINT UNSIGNED", "200", "255"),
    ("SMALLINT UNSIGNED", "'7'", "65535"),
    ("MEDIUMINT", "-7", "8"),
    ("INT", "0", "41"),
    ("INT UNSIGNED", "4294967295", "1"),
    ("BIGINT", "-9223372036854775808", "1"),
    ("BIGINT UNSIGNED", "9", "18446744073709551615"),
    ("DECIMAL(8,2)", "12.5", "-1.28"),
    ("DECIMAL(30,10)", "'-0.5'", "12345678901234567890.0123456789"),
    ("FLOAT", "1.1", "1e10"),
    ("FLOAT(7,3)", "1.1", "2.25"),
    ("DOUBLE", "-2", "0.0001"),
    ("BIT(1)", "b'1'", "0"),
    ("BIT(10)", "b'1000000101'", "1"),
    ("YEAR", "2025", "1999"),
    ("DATE", "'2025-03-09'", "'1969-12-31'"),
    ("TIME", "'14:05:07'", "'00:00:01'"),
    ("TIME(6)", "'14:05:07.25'", "'23:59:59.999999'"),
    ("DATETIME", "'2025-03-09 14:05:07'", "'1969-12-31 23:59:59'"),
    ("DATETIME", "CURRENT_TIMESTAMP", "'2001-01-01'"),
    ("DATETIME", "'0000-00-00 00:00:00'", "'2001-01-01'"),
    ("DATETIME(3)", "'2025-03-09 14:05:07.25'", "'1900-01-01 00:00:00.001'"),
    ("DATETIME(6)", "CURRENT_TIMESTAMP(6)", "'2025-03-09 14:05:07.2501'"),
    ("TIMESTAMP", "CURRENT_TIMESTAMP", "'2025-03-09 14:05:07'"),
    ("TIMESTAMP(3)", "CURRENT_TIMESTAMP(3)", "'2025-03-09 14:05:07'"),
    ("TIMESTAMP(3)", "'2025-03-09 14:05:07.25'", "'2025-03-09 14:05:07.001'"),
    ("CHAR(5)", "''", "'a b'"),
    ("VARCHAR(20)", "'it''s \"é\"'", r"'\0\b\t\n\r\Z\\/\"é😀'"),
    ("VARCHAR(20) CHARACTER SET latin1", "'NULL'", "'é'"),
    ("VARCHAR(36)", "(UUID())", "'x'"),
    ("BINARY(4)", "'ab'", "x'CAFE'"),
    ("VARBINARY(9)", "x'CAFE'", "x'FBFF00'"),
    ("ENUM('new','a,b','it''s')", "'new'", "'a,b'"),
    ("SET('a','b','c')", "'a,c'", "''"),
]


def tables(db):
    """The statements that make the tables, and those that then change their rows."""
    # Debezium stops at an impossible date.
    types = {**TYPES, "DATE": [text for text in TYPES["DATE"] if "02-31" not in text]}
    create, changes = table_of(types, "PRIMARY KEY")
    schema = [f"CREATE DATABASE {db}; USE {db};", create]
    for name, null in (("optional", "NULL"), ("required", "NOT NULL")):
        columns = [f"c{n} {kind} {null} DEFAULT {d}" for n, (kind, d, _) in enumerate(DEFAULTS)]
        schema.append(f"CREATE TABLE {name} (id INT PRIMARY KEY, {', '.join(columns)});")
        changes.append(f"INSERT INTO {name} (id) VALUES (1);")
        changes.append(f"INSERT INTO {name} VALUES (2, {', '.join(v for *_, v in DEFAULTS)});")
    changes.append(f"INSERT INTO optional VALUES (3{', NULL' * len(DEFAULTS)});")
    for n, (kind, default, value) in enumerate(DEFAULTS):
        schema.append(f"CREATE TABLE key{n} (k {kind} DEFAULT {default} PRIMARY KEY);")
        changes.append(f"INSERT INTO key{n} VALUES ({value});")
    schema.append(
        """
        CREATE TABLE pair (a INT, b VARCHAR(9), note TEXT, PRIMARY KEY (b, a));
        CREATE TABLE counted (id BIGINT UNSIGNED AUTO_INCREMENT PRIMARY KEY, n INT COMMENT 'n',
            twice INT AS (n * 2), kept INT AS (n + 1) STORED, unseen INT INVISIBLE);
        CREATE TABLE only_unique (n INT, u INT NOT NULL, UNIQUE KEY (u));
        CREATE TABLE null_unique (n INT, u INT, UNIQUE KEY (u));
        CREATE TABLE keyless (n INT, note VARCHAR(30));
        CREATE TABLE `odd-name é$` (`1 key` INT PRIMARY KEY, `a"b` INT);
        CREATE TABLE zeros (id INT PRIMARY KEY, d DATE NOT NULL, t DATETIME(6) NOT NULL,
            s TIMESTAMP(2) NOT NULL, j JSON NOT NULL, p POINT NOT NULL, y YEAR NOT NULL);
        """
    )
    changes.append(
        """
        INSERT INTO pair VALUES (1, 'x', 'one'), (2, 'x', NULL), (3, 'y', '');
        BEGIN;
        UPDATE pair SET note = 'both' WHERE b = 'x';
        UPDATE pair SET a = 4 WHERE a = 3;
        INSERT INTO counted (n) VALUES (5), (6);
        DELETE FROM pair WHERE a = 1;
        COMMIT;
        INSERT INTO only_unique VALUES (1, 2);
        INSERT INTO null_unique VALUES (1, 2), (3, NULL);
        INSERT INTO keyless VALUES (1, 'a'), (2, 'b');
        UPDATE keyless SET n = 3 WHERE n = 1;
        DELETE FROM keyless WHERE n = 2;
        INSERT INTO `odd-name é$` VALUES (1, 2);
        INSERT INTO zeros VALUES (1, 0, 0, 0, 'null', ST_GeomFromText('POINT(3 4.5)', 4326), 0);
        INSERT INTO zeros VALUES (2, '1582-10-04', '0001-01-01', 0, '{"a": [1.0, 1e20, "x, y: z"]}',
            POINT(0, 0), 1901);
        INSERT INTO zeros SELECT 3, '0099-12-31', '1582-10-10', s, JSON_OBJECT('d', 1.50,
            'day', DATE '2031-02-03', 'at', TIMESTAMP '2031-02-03 04:05:06.007', 'b', x'CAFE',
            't', TIME '01:02:03.5'), p, y FROM zeros WHERE id = 2;
        TRUNCATE only_unique;
        ALTER TABLE pair ADD COLUMN grams INT DEFAULT 7, ADD flag BOOLEAN;
        INSERT INTO pair VALUES (5, 'z', 'after', NULL, TRUE);
        CREATE TABLE later (id SERIAL, fee DECIMAL(6,2) UNSIGNED, ratio DOUBLE, tag CHAR(3),
            state ENUM('a','b') CHARACTER SET latin1, at DATETIME(3) DEFAULT NOW(3));
        CREATE INDEX by_fee ON later (fee);
        INSERT INTO later (fee, ratio) VALUES (1, 2);
        RENAME TABLE later TO renamed;
        DROP TABLE renamed;
        """
    )
    changes.append(f"INSERT INTO keyless VALUES (0, '{END}');")
    return LENIENT + "\n".join(schema), LENIENT + f"USE {db};" + "\n".join(changes)


PLAIN = {"key.converter.schemas.enable": "false", "value.converter.schemas.enable": "false"}
UNWRAP = {"transforms.flat.type": "io.debezium.transforms.ExtractNewRecordState"}

# Settings of a connector, beside those that it cannot do without.
MODES = {
    "default": {},
    "faithful": {
        **PLAIN,
        "value.converter.replace.null.with.default": "false",
        "decimal.handling.mode": "string",
        "bigint.unsigned.handling.mode": "precise",
        "binary.handling.mode": "hex",
        "enable.time.adjuster": "false",
        "tombstones.on.delete": "false",
        "skipped.operations": "none",
    },
    "iso": {
        "decimal.handling.mode": "double",
        "time.precision.mode": "isostring",
        "binary.handling.mode": "base64-url-safe",
        "provide.transaction.metadata": "true",
        "column.exclude.list": r"shop\.pair\.a,shop\.t\.\d+ .*TEXT",
    },
    "micro": {
        "value.converter.decimal.format": "NUMERIC",
        "bigint.unsigned.handling.mode": "precise",
        "time.precision.mode": "microseconds",
        "binary.handling.mode": "base64",
        "message.key.columns": r"shop.keyless:note,n;shop\.pa.*:a",
        "skipped.operations": "none",
    },
    "connect": {
        "time.precision.mode": "connect",
        "table.exclude.list": "shop.t",
        "converters": "flags",
        "flags.type": "io.debezium.connector.binlog.converters.TinyIntOneToBooleanConverter",
        "transforms": "shards",
        "transforms.shards.type": "io.debezium.transforms.ByLogicalTableRouter",
        "transforms.shards.topic.regex": r"(.*)\.key(\d+|less)",
        "transforms.shards.topic.replacement": "$1.keys",
    },
    "unwrapped": {
        **UNWRAP,
        "table.include.list": r"shop\.(pair|optional|required|later|renamed),shop.key\w+",
        "time.precision.mode": "nanoseconds",
        "transforms": "flat,route",
        "transforms.route.type": "org.apache.kafka.connect.transforms.RegexRouter",
        "transforms.route.regex": r"([^.]+)\.([^.]+)\.([^.]+)",
        "transforms.route.replacement": "$3-of-$2",
    },
    "bare": {
        **PLAIN,
        **UNWRAP,
        "table.include.list": "shop.pair,shop.keyless,shop.later,shop.renamed",
        "transforms": "flat",
    },
    "rewritten": {
        **UNWRAP,
        "table.include.list": "shop.pair,shop.keyless,shop.optional",
        "include.schema.changes": "false",
        "transforms": "flat",
        "transforms.flat.delete.tombstone.handling.mode": "rewrite",
        "transforms.flat.add.fields": "op,table,source.ts_ms,db:base,source.pos",
    },
}
