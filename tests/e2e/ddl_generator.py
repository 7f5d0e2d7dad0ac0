"""Random DDL. It aims at the tables that exist, so that the server accepts much of it."""

DATABASES = ("ddl_a", "ddl b")
TABLES = ("t1", "t2", "t3", "Mixed", "order", "1st", "a`b", "仓库")
COLUMNS = (*"abcdefgh", "id", "Name", "a_2", "key", "comment", "2nd", 'x"y', "Été", "数", "primary")
INDEXES = ("i1", "i2", "i3", "a", "b", "a_2", "Key One")
PERIOD, VIEW = "p", "v"
MOST_TABLES = 6

INTEGERS = (
    *("TINYINT", "SMALLINT", "MEDIUMINT", "INT", "INT", "INT", "INT", "INTEGER", "BIGINT", "INT1"),
    *("INT2", "INT3", "INT4", "INT8", "MIDDLEINT", "INT(5)", "BIGINT(20)", "TINYINT(1)"),
)
FRACTIONS = (
    *("DECIMAL", "DECIMAL(7)", "DEC(20,5)", "NUMERIC(65,30)", "FIXED(3,3)", "DECIMAL(0)", "FLOAT"),
    *("FLOAT(24)", "FLOAT(25)", "FLOAT(7,3)", "FLOAT4", "FLOAT8", "DOUBLE", "DOUBLE PRECISION"),
    *("DOUBLE(12,2)", "REAL", "REAL(8,2)"),
)
TIMES = (
    *("DATE", "TIME", "TIME(3)", "DATETIME", "DATETIME(6)", "TIMESTAMP", "TIMESTAMP"),
    *("TIMESTAMP(2)", "YEAR", "YEAR(4)"),
)
TEXTS = (
    *("CHAR", "CHAR(0)", "CHAR(10)", "CHARACTER(255)", "VARCHAR(5)", "VARCHAR(20)", "VARCHAR(20)"),
    *("CHAR VARYING(300)", "VARCHARACTER(800)", "VARCHAR(4000)", "VARCHAR(22000)", "TINYTEXT"),
    *("VARCHAR(70000)", "TEXT", "TEXT(63)", "TEXT(100)", "TEXT(20000)", "MEDIUMTEXT", "LONGTEXT"),
    *("LONG", "LONG VARCHAR"),
)
OTHERS = (
    *("BOOL", "BOOLEAN", "BIT", "BIT(9)", "BIT(64)", "BINARY", "BINARY(16)", "VARBINARY(30)"),
    *("VARBINARY(70000)", "TINYBLOB", "BLOB", "BLOB(255)", "BLOB(65536)", "MEDIUMBLOB", "LONGBLOB"),
    *("LONG VARBINARY", "NCHAR(4)", "NATIONAL CHAR", "NVARCHAR(9)", "NCHAR VARYING(9) BINARY"),
    *("NATIONAL VARCHAR(12)", "JSON", "JSON", "GEOMETRY", "POINT", "LINESTRING", "MULTIPOLYGON"),
    *("GEOMETRYCOLLECTION", "SERIAL"),
)
MARIADB_TYPES = (
    *(
        "UUID",
        "INET4",
        "INET6",
        "TEXT COMPRESSED",
        "VARCHAR(50) COMPRESSED=zlib",
        "BLOB COMPRESSED",
    ),
    *("mariadb_schema.DATE", "oracle_schema.DATE", "VARCHAR(9) COLLATE uca1400_ai_ci"),
    "CHAR(3) COLLATE DEFAULT",
)
ORACLE_TYPES = ("VARCHAR2(30)", "NUMBER", "NUMBER(9)", "NUMBER(9,2)", "RAW(8)", "CLOB", "BLOB")
LABELS = ("'a'", "'B'", "'x y'", "'pad  '", "''", "'it''s'", "'(1)'", "'c:\\\\'", "x'7a7a'", "0x71")
WIDE_LABELS = ("'é'", "'甲'", "b'1110111'")
COLLATIONS = {
    "utf8mb4": ("utf8mb4_bin", "utf8mb4_unicode_ci", "UTF8MB4_GENERAL_CI"),
    "utf8": ("utf8_bin", "utf8_unicode_ci"),
    "latin1": ("latin1_bin", "latin1_german1_ci"),
    "ascii": ("ascii_bin",),
    "gbk": ("gbk_bin",),
    "utf16": ("utf16_unicode_ci",),
    "binary": ("`binary`",),
}
ACTIONS = ("CASCADE", "SET NULL", "RESTRICT", "NO ACTION")
TABLE_OPTIONS = (
    *("ENGINE=InnoDB", "ENGINE innodb", "ENGINE = 'MyISAM'", "COMMENT 'a, (b)'", "COMMENT=''"),
    *("AUTO_INCREMENT=7", "ROW_FORMAT DYNAMIC", "STATS_PERSISTENT=DEFAULT", "MAX_ROWS 1000"),
    *("PACK_KEYS=1", "/*!50100 MIN_ROWS=2 */", "/*!99999 ENGINE=Nothing */ CHECKSUM=0"),
)
NO_TABLE = {"columns": {}, "indexes": {}, "foreign_keys": {}, "checks": [], "partitions": []}


class Generator:
    def __init__(self, rng, kind, folds_names):
        self.rng, self.kind, self.folds_names = rng, kind, folds_names
        self.mariadb, self.mysql8 = kind.is_mariadb, kind.is_mysql("8.0")
        self.modern = self.mariadb or self.mysql8
        self.db, self.modes, self.tables = DATABASES[0], (), {}
        # The table that the statement at hand is about, and its columns' types by name.
        self.name, self.table, self.types = None, NO_TABLE, {}

    # Choices

    def one(self, *options):
        return self.rng.choice(options)

    def chance(self, probability):
        return self.rng.random() < probability

    def maybe(self, probability, *options):
        return self.one(*options) if self.chance(probability) else ""

    def weighted(self, *choices):
        """Calls one of (weight, function). A weight may be False, for what the server lacks."""
        weights, functions = zip(*choices, strict=True)
        return self.rng.choices(functions, weights)[0]()

    def condition(self, words):
        return self.maybe(0.2 * self.mariadb, words)

    # Names

    def quote(self, name):
        reserved = name.lower() in ("order", "key", "primary", "comment")
        if name.replace("_", "").isalnum() and not reserved and self.chance(0.6):
            return name
        mark = self.one("`", '"') if "ANSI_QUOTES" in self.modes else "`"
        return mark + name.replace(mark, mark * 2) + mark

    def recased(self, name):
        return self.quote(name.swapcase() if self.chance(0.1) else name)

    def qualified(self, name):
        db, table = map(self.recased if self.folds_names else self.quote, name)
        return (
            table if name[0] == self.db and self.chance(0.7) else db + self.one(".", " . ") + table
        )

    def any_table(self):
        return (self.one(*DATABASES, self.db), self.one(*TABLES))

    def new_table(self):
        return self.one(
            *[
                (db, name)
                for db in DATABASES
                for name in TABLES
                if (db, name.lower() if self.folds_names else name) not in self.tables
            ]
        )

    def old_table(self):
        return self.one(*sorted(self.tables)) if self.tables else self.any_table()

    def subject(self):
        name = self.name = self.old_table()
        self.table = self.tables.get(name, NO_TABLE)
        self.types = {key: column["type"] for key, column in self.table["columns"].items()}
        return self.qualified(name)

    def pick_column(self, *types):
        fitting = [name for name, text in self.types.items() if any(t in text for t in types)]
        return self.one(*(fitting or self.types or COLUMNS))

    def column(self, *types):
        return self.recased(self.pick_column(*types))

    def fresh_column(self):
        taken = {name.lower() for name in self.types} if self.chance(0.9) else ()
        return self.one(*[name for name in COLUMNS if name.lower() not in taken] or COLUMNS)

    def existing(self, *sorts):
        return self.quote(
            self.one(*[n for sort in sorts for n in self.table[sort] if n] or INDEXES)
        )

    def constraint(self):
        name = f"c{self.rng.randrange(40)}"
        return self.one("", "", "CONSTRAINT", f"CONSTRAINT {self.quote(name)}")

    # Columns

    def charset(self, equals=""):
        name = self.one(*COLLATIONS)
        charset = f"{self.one('CHARACTER SET', 'CHARSET', 'CHAR SET')} {equals} {name}"
        collate = f"COLLATE {equals} {self.one(*COLLATIONS[name])}"
        return self.one(charset, charset, collate, f"{charset} {collate}")

    def text_attributes(self):
        short = ("BINARY", "ASCII", "UNICODE", "BYTE", "BINARY ASCII", "CHARSET latin1 BINARY")
        return self.one("", "", "", self.charset(), self.charset(), self.one(*short))

    def labelled_type(self):
        labels = self.rng.sample(LABELS + WIDE_LABELS, self.rng.randint(1, 4))
        return f"{self.one('ENUM', 'SET')}({','.join(labels)}) {self.text_attributes()}"

    def type(self):
        sign = self.maybe(0.3, "UNSIGNED", "UNSIGNED", "SIGNED", "ZEROFILL", "UNSIGNED ZEROFILL")
        return self.weighted(
            (4, lambda: "INT"),
            (3, lambda: f"{self.one(*INTEGERS)} {sign}"),
            (2, lambda: f"{self.one(*FRACTIONS)} {sign}"),
            (2, lambda: self.one(*TIMES)),
            (5, lambda: f"{self.one(*TEXTS)} {self.text_attributes()}"),
            (2, self.labelled_type),
            (3, lambda: self.one(*OTHERS)),
            (self.mariadb, lambda: self.one(*MARIADB_TYPES)),
            (5 * (self.mariadb and "ORACLE" in self.modes), lambda: self.one(*ORACLE_TYPES)),
            (self.kind.is_mysql("9.0"), lambda: self.one("VECTOR", "VECTOR(3)")),
        )

    def default(self, type_text):
        if "TIMESTAMP" in type_text and "(" not in type_text:
            return self.one("NOW()", "CURRENT_TIMESTAMP ON UPDATE LOCALTIME", "'2031-01-02'")
        if "CHAR" in type_text:
            return self.one("''", "_latin1 ''", "'' ''", "NULL", "x''")
        if "INT" in type_text:
            return self.one(
                "0", "+1", "1e1", "TRUE", "b'1'", "'7'", "(1 + 2)" if self.modern else "3"
            )
        return "NULL"

    def column_definition(self, name):
        type_text = self.type()
        generation = self.one("AS", "GENERATED ALWAYS AS") + f" ({self.column('int')} IS NULL) "
        attributes = [
            self.maybe(0.35, "NOT NULL", "NOT NULL", "NULL"),
            self.maybe(0.15, f"DEFAULT {self.default(type_text)}"),
            self.maybe(0.08, "COMMENT 'a) b'", "COMMENT 'é'", "/* NOT NULL, */", "-- x\n"),
            self.maybe(0.08, "UNIQUE", "UNIQUE KEY", "UNIQUE", "PRIMARY KEY", "KEY"),
            self.maybe(
                0.05 * ("INT" in type_text), "AUTO_INCREMENT UNIQUE", "SERIAL DEFAULT VALUE"
            ),
            self.maybe(0.06 * self.modern, "INVISIBLE"),
            self.maybe(0.03 * (not self.mariadb), "COLUMN_FORMAT FIXED", "STORAGE DISK"),
        ]
        self.rng.shuffle(attributes)
        if self.types and self.chance(0.06):
            attributes = [generation + self.one("", "VIRTUAL", "STORED"), self.maybe(0.2, "UNIQUE")]
        attributes.append(self.maybe(0.03, f"CHECK ({self.quote(name)} IS NOT NULL)"))
        if type_text == "INT" and self.chance(0.05):
            attributes.append(self.references()[0])
        self.types[name] = type_text.lower()
        return " ".join([self.quote(name), type_text, *filter(None, attributes)])

    # Keys

    def part(self):
        name = self.pick_column()
        text = self.types.get(name, "")
        if self.mysql8 and self.chance(0.06):
            return f"(({self.quote(name)} IS NULL) + 1)"
        wants_prefix = 0.8 * any(t in text for t in ("text", "blob", "long"))
        wants_prefix += 0.3 * any(t in text for t in ("char", "binary"))
        prefix = self.maybe(wants_prefix, "(1)", "(5)", "(10)", "(20)", "(900)")
        return f"{self.recased(name)}{prefix} {self.maybe(0.15, 'ASC', 'DESC')}"

    def parts(self):
        parts = ", ".join(self.part() for _ in range(self.one(1, 1, 1, 2, 2, 3)))
        return f"({parts}) {self.maybe(0.2, 'USING BTREE', 'USING HASH', 'COMMENT ' + repr('k'))}"

    def index(self):
        name = (
            f"{self.condition('IF NOT EXISTS')} {self.maybe(0.5, self.quote(self.one(*INDEXES)))}"
        )
        unique = self.one("UNIQUE", "UNIQUE KEY", "UNIQUE INDEX")
        return self.weighted(
            (20, lambda: f"{self.one('KEY', 'INDEX')} {name} {self.parts()}"),
            (16, lambda: f"{self.constraint()} {unique} {name} {self.parts()}"),
            (10, lambda: f"{self.constraint()} PRIMARY KEY {self.parts()}"),
            (1, lambda: f"FULLTEXT {name} ({self.column('char', 'text')})"),
            (1, lambda: f"SPATIAL KEY {name} ({self.column('point', 'geom', 'line')})"),
        )

    def references(self):
        """The clause, and the types of the columns that it needs."""
        keys = [
            (name, [part[0] for part in index["parts"]])
            for name, table in sorted(self.tables.items())
            for index in table["indexes"].values()
            if all(
                part[0] and "int" in table["columns"][part[0]]["type"] for part in index["parts"]
            )
        ]
        if not keys:
            return f"REFERENCES {self.qualified(self.any_table())} (id)", ["int"]
        name, columns = self.one(*keys)
        rules = [self.maybe(0.3, f"ON {on} {self.one(*ACTIONS)}") for on in ("DELETE", "UPDATE")]
        listed = ", ".join(map(self.recased, columns))
        types = [self.tables[name]["columns"][column]["type"] for column in columns]
        return f"REFERENCES {self.qualified(name)} ({listed}) {' '.join(rules)}", types

    def foreign_key(self):
        clause, types = self.references()
        columns = [
            self.one(
                *[n for n, t in self.types.items() if t.strip() == wanted] or [self.pick_column()]
            )
            for wanted in types
        ]
        name = self.maybe(0.2, f"f{self.rng.randrange(40)}")
        listed = ", ".join(map(self.recased, columns))
        return f"{self.constraint()} FOREIGN KEY {name} ({listed}) {clause}"

    def check(self):
        head, first, second = self.constraint(), self.column(), self.one(self.column(), "1")
        return f"{head} CHECK ({first} IS NULL OR {second} <> 2)"

    def key(self):
        return self.weighted((5, self.index), (3, self.foreign_key), (1, self.check))

    # Tables

    def table_option(self):
        return self.weighted(
            (3, lambda: self.one(*TABLE_OPTIONS)),
            (3, lambda: f"{self.maybe(0.5, 'DEFAULT')} {self.charset(self.one('', '='))}"),
            (0.3 * (not self.mysql8), lambda: "CHARACTER SET DEFAULT"),
            (0.3 * self.mariadb, lambda: self.one("COLLATE DEFAULT", "COLLATE uca1400_as_cs")),
            (0.4 * self.mariadb, lambda: self.one("WITH SYSTEM VERSIONING", "ENGINE=Aria")),
        )

    def range_partition(self, bound):
        return f"PARTITION r{bound} VALUES LESS THAN ({bound})"

    def partitioning(self):
        column = self.column("int")
        ranges = ", ".join(map(self.range_partition, (10, 20, 30)))
        return "PARTITION BY " + self.one(
            f"HASH ({column}) PARTITIONS 3",
            f"LINEAR KEY ALGORITHM=2 ({column})",
            f"KEY ({column}) (PARTITION x COMMENT 'c', PARTITION y)",
            f"RANGE ({column}) ({ranges})",
            f"RANGE COLUMNS ({column}) SUBPARTITION BY KEY ({column}) SUBPARTITIONS 2 ({ranges})",
        )

    def create_prefix(self, what="TABLE"):
        self.table, self.types = NO_TABLE, {}
        if self.mariadb and self.chance(0.15):
            return f"CREATE OR REPLACE {what} {self.qualified(self.any_table())}"
        return (
            f"CREATE {what} {self.maybe(0.2, 'IF NOT EXISTS')} {self.qualified(self.any_table())}"
        )

    def temporal_elements(self):
        period = f"s DATE, t DATE, PERIOD FOR {PERIOD} (s, t)"
        return self.one(
            "s TIMESTAMP(6) AS ROW START, t TIMESTAMP(6) GENERATED ALWAYS AS ROW END INVISIBLE,"
            " PERIOD FOR SYSTEM_TIME (s, t), v INT WITH SYSTEM VERSIONING",
            period,
            f"{period}, UNIQUE ({self.column()}, {PERIOD} WITHOUT OVERLAPS)",
        )

    def may_select(self, elements=""):
        """Whether the text that the server writes for CREATE ... SELECT tells all.

        It never says which indexes were implied, and in two modes it leaves attributes out.
        """
        return "REFERENCES" not in elements and not {"ORACLE", "MAXDB"} & set(self.modes)

    def create_table(self):
        prefix = self.create_prefix()
        elements = [
            self.column_definition(self.fresh_column()) for _ in range(self.rng.randint(1, 6))
        ]
        for _ in range(self.one(0, 1, 1, 2, 3)):
            elements.insert(self.rng.randint(0, len(elements)), self.key())
        if self.mariadb and self.chance(0.08):
            elements.append(self.temporal_elements())
        options = self.one(" ", ", ").join(self.table_option() for _ in range(self.one(0, 0, 1, 2)))
        ending = self.maybe(0.15, self.partitioning())
        if self.may_select("".join(elements)):
            ending += self.maybe(0.06, " SELECT 1 AS z, 'x' y")
        return f"{prefix} ({', '.join(elements)}) {options} {ending}"

    def copy_table(self):
        model = self.qualified(self.old_table())
        forms = (f"LIKE {model}", f"LIKE {model}", f"(LIKE {model})")
        if self.may_select():
            forms += (f"AS SELECT * FROM {model}",)
        return f"{self.create_prefix()} {self.one(*forms)}"

    def position(self):
        return self.maybe(0.4, "FIRST", f"AFTER {self.column()}", f"AFTER {self.column()}")

    def add_columns(self):
        head = f"ADD {self.maybe(0.5, 'COLUMN')} {self.condition('IF NOT EXISTS')}"
        position, first = self.position(), self.column_definition(self.fresh_column())
        if self.chance(0.15):
            return f"{head} ({first}, {self.column_definition(self.fresh_column())})"
        return f"{head} {first} {position}"

    def change_column(self):
        words, old = (
            f"{self.maybe(0.5, 'COLUMN')} {self.condition('IF EXISTS')}",
            self.pick_column(),
        )
        if self.chance(0.5):
            return f"MODIFY {words} {self.column_definition(old)} {self.position()}"
        new = self.column_definition(self.one(old, self.fresh_column(), self.fresh_column()))
        return f"CHANGE {words} {self.recased(old)} {new} {self.position()}"

    def swap_columns(self):
        a, b = self.pick_column(), self.pick_column()
        if self.modern and self.chance(0.5):
            a, b = self.quote(a), self.quote(b)
            return f"RENAME COLUMN {a} TO {b}, RENAME COLUMN {b} TO {a}"
        pairs = [f"CHANGE {self.quote(x)} {self.column_definition(y)}" for x, y in ((a, b), (b, a))]
        return ", ".join(pairs)

    def replace_column(self):
        name = self.pick_column()
        return f"DROP {self.quote(name)}, ADD {self.column_definition(name)}"

    def drop_part(self):
        exists = self.condition("IF EXISTS")
        return "DROP " + self.weighted(
            (8, lambda: f"{self.maybe(0.5, 'COLUMN')} {exists} {self.column()}"),
            (3, lambda: f"{self.one('INDEX', 'KEY')} {exists} {self.existing('indexes')}"),
            (1, lambda: "PRIMARY KEY"),
            (2, lambda: f"FOREIGN KEY {exists} {self.existing('foreign_keys')}"),
            (self.mysql8, lambda: f"CHECK {self.existing('checks')}"),
            (
                self.mysql8 or (self.mariadb and not self.table["foreign_keys"]),
                lambda: f"CONSTRAINT {self.existing('checks', 'foreign_keys', 'indexes')}",
            ),
            (0.3 * self.mariadb, lambda: self.one("SYSTEM VERSIONING", f"PERIOD FOR {PERIOD}")),
        )

    def alter_column(self):
        visibility = ("SET VISIBLE", "SET INVISIBLE") if self.mysql8 else ()
        return f"ALTER {self.column()} {self.one('SET DEFAULT 1', 'DROP DEFAULT', *visibility)}"

    def convert(self):
        # The server keeps a label's bytes, and cannot show those that the conversion makes invalid.
        labelled = [column for column in self.table["columns"].values() if column["labels"]]
        if any(column["charset"] in ("utf16", "ucs2") for column in labelled):
            return "FORCE"
        if labelled:
            plain = all(label.isascii() for column in labelled for label in column["labels"])
            return (
                f"CONVERT TO CHARSET {self.one('utf8mb4', 'gbk', 'binary') if plain else 'latin1'}"
            )
        name = self.one(*COLLATIONS)
        collate = self.maybe(0.3, f"COLLATE {self.one(*COLLATIONS[name])}")
        return f"CONVERT TO CHARACTER SET {self.one(f'{name} {collate}', name, name, 'DEFAULT')}"

    def rename_clause(self):
        return f"RENAME {self.one('', 'TO', 'AS')} {self.qualified(self.any_table())}"

    def may_rename_too(self, clauses):
        """Whether the servers can rename the table and change it in one statement.

        With foreign keys about, MySQL 8 can crash and MariaDB loses the keys. If the name is not
        its file's too, MariaDB leaves the old definition behind.
        """
        is_plain = self.name[1].isascii() and self.name[1].isalnum()
        has_keys = any(table["foreign_keys"] for table in self.tables.values())
        has_keys |= "REFERENCES" in "".join(clauses)
        return not has_keys and (is_plain or not self.mariadb)

    def clause(self):
        hiding = "IGNORED" if self.mariadb else "INVISIBLE"
        return self.weighted(
            (8, self.add_columns),
            (8, self.change_column),
            (9, self.drop_part),
            (12, lambda: f"ADD {self.key()}"),
            (1, self.swap_columns),
            (1, self.replace_column),
            (2, self.alter_column),
            (2, self.table_option),
            (1.5, self.convert),
            (
                2 * self.modern,
                lambda: f"RENAME COLUMN {self.column()} TO {self.quote(self.fresh_column())}",
            ),
            (
                1,
                lambda: (
                    f"RENAME KEY {self.existing('indexes')} TO {self.quote(self.one(*INDEXES))}"
                ),
            ),
            (1, lambda: self.one("FORCE", "ALGORITHM=COPY", "LOCK = SHARED", "ENABLE KEYS")),
            (0.3 * self.modern, lambda: f"ALTER INDEX {self.existing('indexes')} {hiding}"),
            (0.3 * self.mariadb, lambda: "ADD SYSTEM VERSIONING"),
        )

    def partition_command(self):
        if not self.table["partitions"]:
            return self.partitioning()
        name, bound = self.existing("partitions"), self.rng.randrange(31, 99)
        other = self.qualified(self.one(self.old_table(), self.any_table()))
        return self.one(
            f"ADD PARTITION ({self.range_partition(bound)})",
            "ADD PARTITION PARTITIONS 2",
            "COALESCE PARTITION 1",
            f"DROP PARTITION {name}",
            f"TRUNCATE PARTITION {name}",
            f"REORGANIZE PARTITION {name} INTO ({self.range_partition(bound)})",
            f"EXCHANGE PARTITION {name} WITH TABLE {other}",
            f"CONVERT PARTITION {name} TO TABLE {self.qualified(self.new_table())}",
            f"CONVERT TABLE {other} TO {self.range_partition(bound)}",
            "REMOVE PARTITIONING",
        )

    def alter_table(self):
        head = (
            f"ALTER TABLE {self.condition('IF EXISTS')} {self.subject()} {self.condition('WAIT 5')}"
        )
        if self.chance(0.3 if self.table["partitions"] else 0.03):
            return f"{head} {self.partition_command()}"
        if self.chance(0.02):
            return f"{head} {self.rename_clause()}"
        # MariaDB ignores this whenever it decides to copy the table.
        if self.mysql8 and self.chance(0.02):
            return f"{head} DROP CONSTRAINT {self.existing('foreign_keys')}"
        clauses = [self.clause() for _ in range(self.one(1, 1, 1, 2, 2, 3, 4))]
        if self.may_rename_too(clauses) and self.chance(0.1):
            clauses.insert(self.rng.randint(0, len(clauses)), self.rename_clause())
        return f"{head} {', '.join(clauses)}"

    def index_statement(self):
        table = self.subject()
        if self.chance(0.4):
            return f"DROP INDEX {self.condition('IF EXISTS')} {self.existing('indexes')} ON {table}"
        words = f"{self.condition('OR REPLACE')} {self.maybe(0.4, 'UNIQUE')} INDEX"
        return f"CREATE {words} {self.quote(self.one(*INDEXES))} ON {table} {self.parts()}"

    def rename_tables(self):
        a, b, spare = self.old_table(), self.old_table(), self.any_table()
        pairs = self.one([(a, spare)], [(a, spare), (b, a)], [(a, spare), (b, a), (spare, b)])
        listed = ", ".join(f"{self.qualified(old)} TO {self.qualified(new)}" for old, new in pairs)
        return f"RENAME TABLE {self.condition('IF EXISTS')} {listed}"

    def drop_tables(self):
        names = [self.old_table(), *([self.any_table()] if self.chance(0.3) else [])]
        return f"DROP TABLE {self.maybe(0.5, 'IF EXISTS')} {', '.join(map(self.qualified, names))}"

    def database_statement(self):
        name, word = self.quote(self.one(*DATABASES)), self.one("DATABASE", "SCHEMA")
        return self.one(
            f"ALTER {word} {self.one(name, '')} {self.charset('=')}",
            f"ALTER {word} {name} DEFAULT {self.charset()}",
            f"CREATE {word} IF NOT EXISTS {name} {self.charset()}",
            f"DROP {word} {name}",
        )

    def bystander(self):
        table = self.qualified(self.old_table())
        return self.one(
            f"TRUNCATE {self.maybe(0.5, 'TABLE')} {table}",
            f"ANALYZE TABLE {table}",
            f"CREATE OR REPLACE VIEW {VIEW} AS SELECT 1 AS one FROM {table} x",
            f"DROP VIEW IF EXISTS {VIEW}",
            f"CREATE TRIGGER g BEFORE DELETE ON {table} FOR EACH ROW SET @a = 1",
            "DROP TRIGGER IF EXISTS g",
        )

    def statement(self, db, modes, tables):
        self.db, self.modes, self.tables = db, modes, tables
        room = len(tables) < MOST_TABLES
        sql = self.weighted(
            (30 * room, self.create_table),
            (4 * room, self.copy_table),
            (0.5 * room * self.mariadb, lambda: f"{self.create_prefix('SEQUENCE')} START WITH 5"),
            (70, self.alter_table),
            (5, self.index_statement),
            (4, self.rename_tables),
            (1 if room else 8, self.drop_tables),
            (0.7, self.database_statement),
            (1.5, self.bystander),
        )
        return self.maybe(0.03 * self.mariadb, "SET STATEMENT lock_wait_timeout=9 FOR ") + sql
