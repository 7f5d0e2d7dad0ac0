"""The dictionary and the dynamic views. Each gives its columns' names and its rows."""

VERSIONS = {10: "10.2.0.5.0", 11: "11.2.0.4.0", 12: "12.2.0.1.0", 19: "19.0.0.0.0"}
# Columns that came with a later release than 10g.
SINCE = {"CDB": 12, "IDENTITY_COLUMN": 12, "SRC_CON_ID": 12, "SRC_CON_NAME": 12}
SINCE |= {"LAST_REDO_CHANGE#": 11, "V$LOG.NEXT_CHANGE#": 11}
LOG_HEAD = "THREAD# SEQUENCE# FIRST_CHANGE# NEXT_CHANGE# FIRST_TIME"


def one(**row):
    return " ".join(row), [tuple(row.values())]


def v_database(db):
    db.scn += 1
    return one(
        DBID=1234567890,
        CURRENT_SCN=db.scn,
        DATABASE_ROLE="PHYSICAL STANDBY" if db.is_standby else "PRIMARY",
        CDB="YES" if db.is_cdb else "NO",
        SUPPLEMENTAL_LOG_DATA_PK="NO",
        SUPPLEMENTAL_LOG_DATA_ALL="NO",
        FORCE_LOGGING="NO",
        SYSTIMESTAMP="+02:00",
        **{"RESETLOGS_CHANGE#": db.resetlogs, **db.settings},
    )


def v_thread(db):
    # A standby gets nothing until the primary archives, which it does here whenever one looks.
    for thread in db.threads if db.is_standby else ():
        db.switch_log(thread)
    names = "THREAD# SEQUENCE# STATUS ENABLED ENABLE_CHANGE# DISABLE_CHANGE# CHECKPOINT_CHANGE#"
    return f"{names} LAST_REDO_CHANGE#", [
        (n, logs[-1].sequence, "OPEN", "PUBLIC", 1, 0, logs[-1].first, db.scn)
        for n, logs in db.threads.items()
    ]


def log_head(log):
    return log.thread, log.sequence, log.first, log.next or 2**48 - 1, log.time


def v_log(db):
    return f"{LOG_HEAD} GROUP# BYTES STATUS", [
        (*log_head(log), log.group, 2**20, "INACTIVE" if log.next else "CURRENT")
        for log in ([] if db.is_standby else db.online_logs)
    ]


def v_archived_log(db):
    def file(log):
        return ("D", None) if log.is_deleted else ("A", log.archive)

    return f"{LOG_HEAD} BLOCKS BLOCK_SIZE STANDBY_DEST RESETLOGS_CHANGE# STATUS NAME", [
        (*log_head(log), len(log.records) + 1, 512, "NO", db.resetlogs, *file(log))
        for log in db.logs
        if log.next
    ]


DYNAMIC = {
    "V$DATABASE": v_database,
    "V$THREAD": v_thread,
    "V$LOG": v_log,
    "V$ARCHIVED_LOG": v_archived_log,
    "V$INSTANCE": lambda db: one(VERSION=VERSIONS[db.release]),
    "V$LOGFILE": lambda db: (
        "GROUP# TYPE STATUS MEMBER",
        [(log.group, "ONLINE", None, log.member) for log in db.online_logs],
    ),
    "GV$TRANSACTION": lambda db: (
        "XIDUSN XIDSLOT XIDSQN START_SCN",
        [(*each.xid, each.start_scn) for each in ([] if db.is_standby else db.open)],
    ),
    "DUAL": lambda db: one(DUMMY="X"),
    "SESSION_PRIVS": lambda db: ("PRIVILEGE", [(name,) for name in db.privileges]),
    "NLS_DATABASE_PARAMETERS": lambda db: (
        "PARAMETER VALUE DBTIMEZONE",
        [
            ("NLS_CHARACTERSET", "AL32UTF8", "+00:00"),
            ("NLS_NCHAR_CHARACTERSET", "AL16UTF16", "+00:00"),
        ],
    ),
}


def keys(table):
    """Name, type, columns, the parent's constraint, and the delete rule."""
    if table.key:
        yield f"{table.name}_PK", "P", table.key, None, None
    for name, columns in table.unique.items():
        yield name, "U", columns, None, None
    for name, (columns, parent, rule) in table.foreign.items():
        yield name, "R", columns, f"{parent.name}_PK", rule


def constraints(table):
    required = [column.name for column in table.columns if column.required]
    checks = {f"SYS_C{table.id}{name}": f'"{name}" IS NOT NULL' for name in required} | table.checks
    rows = [(name, kind, parent, rule, None) for name, kind, _, parent, rule in keys(table)]
    rows += [(name, "C", None, None, text) for name, text in checks.items()]
    timing = "DEFERRABLE" if table.is_deferrable else "NOT DEFERRABLE"
    return [(*row, table.owner, "ENABLED", "VALIDATED", timing) for row in rows]


def indexes(table):
    found = {name: ("UNIQUE", parts) for name, kind, parts, *_ in keys(table) if kind != "R"}
    return (found | {name: ("NONUNIQUE", parts) for name, parts in table.indexes.items()}).items()


def columns(table):
    for number, column in enumerate(table.columns, 1):
        nullable = "N" if column.required or column.name in table.key else "Y"
        place = (number, number, number)
        yield column.name, *place, *column.described, nullable, "NO", "NO", column.default


# These follow OWNER and TABLE_NAME, and have rows for each table.
OF_TABLES = {
    "TABLES": (
        "PARTITIONED IOT_TYPE LOGGING NUM_ROWS AVG_ROW_LEN TEMPORARY NESTED SECONDARY DROPPED",
        lambda table: [("NO", None, "YES", len(table.versions), 200, "N", "NO", "N", "NO")],
    ),
    "EXTERNAL_TABLES": ("TYPE_NAME", lambda table: []),
    "TAB_COLS": (
        "COLUMN_NAME COLUMN_ID SEGMENT_COLUMN_ID INTERNAL_COLUMN_ID DATA_TYPE DATA_LENGTH "
        "DATA_PRECISION DATA_SCALE CHAR_LENGTH CHAR_USED NULLABLE HIDDEN_COLUMN IDENTITY_COLUMN "
        "DATA_DEFAULT",
        columns,
    ),
    "CONSTRAINTS": (
        "CONSTRAINT_NAME CONSTRAINT_TYPE R_CONSTRAINT_NAME DELETE_RULE SEARCH_CONDITION R_OWNER "
        "STATUS VALIDATED DEFERRABLE",
        constraints,
    ),
    "CONS_COLUMNS": (
        "CONSTRAINT_NAME POSITION COLUMN_NAME",
        lambda table: [(key[0], *part) for key in keys(table) for part in enumerate(key[2], 1)],
    ),
    "INDEXES": (
        "INDEX_NAME UNIQUENESS TABLE_OWNER INDEX_TYPE STATUS",
        lambda table: [
            (n, kind, table.owner, "NORMAL", "VALID") for n, (kind, _) in indexes(table)
        ],
    ),
    "IND_COLUMNS": (
        "INDEX_OWNER INDEX_NAME COLUMN_POSITION COLUMN_NAME DESCEND",
        lambda table: [
            (table.owner, name, *part, "ASC")
            for name, (_, parts) in indexes(table)
            for part in enumerate(parts, 1)
        ],
    ),
    "IND_EXPRESSIONS": (
        "INDEX_OWNER INDEX_NAME COLUMN_POSITION COLUMN_EXPRESSION",
        lambda table: [],
    ),
    "TAB_COMMENTS": ("COMMENTS", lambda table: [(table.comment,)]),
    "COL_COMMENTS": ("COLUMN_NAME COMMENTS", lambda table: []),
    "OBJECTS": (
        "OBJECT_NAME OBJECT_ID LAST_DDL_TIME OBJECT_TYPE",
        lambda table: [
            (table.name, each, table.changed_at, "TABLE") for each in (table.id, *table.partitions)
        ],
    ),
    "LOG_GROUPS": ("LOG_GROUP_TYPE", lambda table: [(table.logging,)] if table.logging else []),
}


def dictionary(db, name, tables):
    """`name` is without its DBA_ or ALL_. Views and sequences all belong to SHOP."""
    if name == "USERS":
        return "USERNAME", [(owner,) for owner in {"SYS", "SYSTEM", *(t.owner for t in tables)}]
    if name == "VIEWS":
        return "OWNER VIEW_NAME TEXT", [("SHOP", *view) for view in db.views.items()]
    if name == "SEQUENCES":
        names = (
            "SEQUENCE_OWNER SEQUENCE_NAME LAST_NUMBER INCREMENT_BY MIN_VALUE MAX_VALUE CYCLE_FLAG"
        )
        return names, [("SHOP", *each, 1, 1, "9" * 28, "N") for each in db.sequences.items()]
    names, rows_of = OF_TABLES[name]
    rows = [(table.owner, table.name, *row) for table in tables for row in rows_of(table)]
    return f"OWNER TABLE_NAME {names}", rows
