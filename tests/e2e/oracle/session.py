"""Runs one connection's statements. A query goes to SQLite, with copies of what it names."""

import re
import sqlite3
from decimal import Decimal

from oracle import redo, views
from oracle.values import printed

STRING = r"'(?:[^']|'')*'"
TOKEN = re.compile(rf'{STRING}|"[^"]*"|[A-Z][\w$#]*')
USER_TABLE = re.compile(r'"([^"]+)"\."([^"]+)"(?: AS OF SCN (\d+))?')
NTH_ROW = re.compile(
    r'SELECT K\.\*, ROWNUM ("\w+") FROM \((.*)\) K WHERE ROWNUM <= (\d+)\) WHERE \1 = \3$', re.S
)
VIEW = re.compile(r"(?:FROM |JOIN |, (?=V\$))([A-Z][\w$]+)")
ROOT = "CDB$ROOT"


class OracleError(Exception):
    def __init__(self, code, text="simulated failure"):
        super().__init__(f"ORA-{code:05}: {text}")
        self.code = code


def to_char(value, form=""):
    return None if value is None else str(value).lstrip(" " if form.startswith("YYYY") else "")


def to_timestamp(text, form):
    whole, _, fraction = text.partition(".")
    return f" {whole}.{fraction:0<9}"


def compare_numbers(left, right):
    return int(Decimal(left).compare(Decimal(right)))


def for_sqlite(token):
    text = token[0]
    if text[0] == '"' or (text[0] != "'" and ("#" in text or text in ("ROLLBACK", "DEFERRABLE"))):
        return "[" + text.strip('"') + "]"
    return text


class Session:
    def __init__(self, database, greeting):
        self.db = database
        self.container = redo.CONTAINERS[3] if "SERVICE_NAME=sales" in greeting else ROOT
        self.is_common = "C##" in greeting.upper()
        self.is_unicode = "AL32UTF8" in greeting
        self.has_formats = False
        self.added, self.range = [], None
        self.sqlite = sqlite3.connect(":memory:", isolation_level=None)
        self.sqlite.create_collation("NUMBER", compare_numbers)
        functions = {
            "TO_CHAR": to_char,
            "TO_DATE": lambda text, form: f" {text}",
            "TO_TIMESTAMP": to_timestamp,
            "HEXTORAW": bytes.fromhex,
            "UNISTR": lambda text: bytes.fromhex(text.replace("\\", "")).decode("utf-16-be"),
            "SYS_CONTEXT": lambda space, name: self.container,
        }
        for name, function in functions.items():
            self.sqlite.create_function(name, -1, function)

    @property
    def is_in_pdb(self):
        return self.db.is_cdb and self.container != ROOT

    @property
    def tables(self):
        return self.db.tables if self.is_in_pdb or not self.db.is_cdb else {}

    def run(self, sql):
        """Gives the number of columns, and the rows."""
        if sql.startswith("SELECT"):
            return self.select(sql)
        if found := re.fullmatch(r'ALTER SESSION SET CONTAINER = "(.*)"', sql):
            if not self.is_common:
                raise OracleError(1031, "insufficient privileges")
            if found[1] not in (ROOT, redo.CONTAINERS[3]):
                raise OracleError(65011, "Pluggable database does not exist")
            self.container, self.has_formats = found[1], False
        elif sql.startswith("ALTER SESSION SET "):
            self.has_formats |= "NLS_DATE_FORMAT = 'SYYYY-MM-DD HH24:MI:SS'" in sql
        elif found := re.fullmatch(r"BEGIN DBMS_LOGMNR\.(\w+)(.*); END;", sql):
            if self.is_in_pdb and (self.db.release < 19 or found[1] == "ADD_LOGFILE"):
                raise OracleError(65040, "operation not allowed from within a pluggable database")
            getattr(self, found[1].lower())(dict(re.findall(r"(\w+) => '?([^,')]+)", found[2])))
        else:
            raise OracleError(900, "invalid SQL statement")
        return 0, []

    def add_logfile(self, arguments):
        name = arguments["LOGFILENAME"]
        files = {log.member: log for log in self.db.online_logs if not self.db.is_standby}
        files |= {
            log.archive: log
            for log in self.db.logs
            if log.next and not (log.is_lost or log.is_deleted)
        }
        if name not in files:
            raise OracleError(1284, f"file {name} cannot be opened")
        if arguments["OPTIONS"].endswith("NEW"):
            self.added = []
        if any(log is files[name] for _, log in self.added):
            raise OracleError(1289, f"cannot add duplicate logfile {name}")
        self.added.append((name, files[name]))

    def start_logmnr(self, arguments):
        first, last = int(arguments["STARTSCN"]), int(arguments["ENDSCN"])
        if self.is_in_pdb:
            wanted = [
                log for log in self.db.logs if log.first <= last and (log.next or 2**64) > first
            ]
            self.added = [(log.archive, log) for log in wanted if not log.is_deleted]
        if not self.added:
            raise OracleError(1292, "no log file has been specified")
        if first > last:
            raise OracleError(1281, "SCN range specified is invalid")
        logs = [log for _, log in self.added]
        for thread in {log.thread for log in logs}:
            sequences = [log.sequence for log in logs if log.thread == thread]
            if max(sequences) - min(sequences) >= len(sequences):
                raise OracleError(1291, "missing logfile")
        if first < min(log.first for log in logs):
            raise OracleError(1291, "missing logfile")
        self.range = (first, last)

    def end_logmnr(self, arguments):
        if not self.added:
            raise OracleError(1307, "no LogMiner session is currently active")
        self.added, self.range = [], None

    def mine(self):
        if not self.range:
            raise OracleError(1306, "dbms_logmnr.start_logmnr() must be invoked before selecting")
        for name, log in self.added:
            if name == log.member and not any(log is online for online in self.db.online_logs):
                raise OracleError(310, f"archived log contains sequence {log.sequence + 3}")
        rows = redo.contents([log for _, log in self.added], *self.range, self.has_formats)
        return redo.CONTENTS, [row for row in rows if not self.is_in_pdb or row[-2] == 3]

    def load(self, name, columns, rows):
        self.sqlite.execute(f"DROP TABLE IF EXISTS [{name}]")
        self.sqlite.execute(f"CREATE TABLE [{name}] ({', '.join(columns)})")
        marks = ", ".join("?" * len(columns))
        self.sqlite.executemany(f"INSERT INTO [{name}] VALUES ({marks})", rows)

    def load_view(self, name):
        if name == "V$LOGMNR_CONTENTS":
            names, rows = self.mine()
        elif name in views.DYNAMIC:
            names, rows = views.DYNAMIC[name](self.db)
        else:
            names, rows = views.dictionary(self.db, name[len("DBA_") :], self.tables.values())
        columns = []
        for column in names.split():
            since = views.SINCE.get(column) or views.SINCE.get(f"{name}.{column}", 0)
            columns.append(f"[{column}{'' if since <= self.db.release else ' is absent'}]")
        self.load(name, columns, rows)

    def load_table(self, found):
        table, scn = self.tables.get((found[1], found[2])), int(found[3] or self.db.scn)
        if not table:
            raise OracleError(942, "table or view does not exist")
        if scn > self.db.scn:
            raise OracleError(8181, "specified number is not a valid system change number")
        if scn < table.changed_scn:
            raise OracleError(1466, "unable to read data - table definition has changed")
        columns = [f"[{c.name}]" + " COLLATE NUMBER" * (c.kind == "NUMBER") for c in table.columns]
        rows = [
            (row_id, *(printed(column, row[column.name]) for column in table.columns))
            for row_id, row in table.rows(scn).items()
        ]
        self.load("USER_TABLE", ["ROWID", *columns], rows)
        return "USER_TABLE"

    def select(self, sql):
        for name in set(VIEW.findall(re.sub(STRING, "", sql))):
            self.load_view(name)
        sql = USER_TABLE.sub(self.load_table, sql)
        sql = NTH_ROW.sub(lambda found: f"{found[2]} LIMIT 1 OFFSET {found[3]} - 1)", sql)
        # SQLite would round a long number.
        sql = re.sub(r'(" [<>=]+ )(-?[\d.]+)', r"\1'\2'", sql)
        try:
            cursor = self.sqlite.execute(TOKEN.sub(for_sqlite, sql))
            return len(cursor.description), cursor.fetchall()
        except sqlite3.Error as error:
            raise OracleError(904 if "no such column" in str(error) else 933, str(error)) from error
