"""Oracle's three ways to show a value: printed, in SQL_REDO, and as stored."""

import datetime
import re
import struct
from dataclasses import dataclass
from decimal import Decimal


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    required: bool = False
    default: str | None = None

    @property
    def kind(self):
        return re.sub(r"\(.*?\)", "", self.type)

    @property
    def is_lob(self):
        return self.kind.endswith("LOB")

    @property
    def described(self):
        """DATA_TYPE, DATA_LENGTH, DATA_PRECISION, DATA_SCALE, CHAR_LENGTH and CHAR_USED."""
        sizes = [int(digits) for digits in re.findall(r"(?<=[(,])-?\d+", self.type)]
        if self.kind == "NUMBER":
            return ("NUMBER", 22, *([*sizes, 0][:2] if sizes else (None, None)), 0, None)
        if "CHAR" in self.kind:
            unit = "C" if self.kind[0] == "N" or "CHAR)" in self.type else "B"
            return (self.kind, sizes[0] * (4 if unit == "C" else 1), None, None, sizes[0], unit)
        if self.kind == "RAW":
            return ("RAW", sizes[0], None, None, 0, None)
        return (self.type, 11, None, None, 0, None)


def quoted(text):
    return "'" + text.replace("'", "''") + "'"


def printed(column, value):
    """As TO_CHAR does with the formats that the program sets. Strings pass as they are."""
    if value is None or isinstance(value, str | bytes):
        return value
    if column.kind == "NUMBER":
        text = format(Decimal(value), "f")
        text = text.rstrip("0").rstrip(".") if "." in text else text
        return re.sub(r"^(-?)0\.", r"\1.", text)
    if column.kind == "BINARY_DOUBLE":
        digits, exponent = f"{value:.16E}".split("E")
        return f"{digits}E{int(exponent):+04}"
    if isinstance(value, datetime.timedelta):
        size = abs(value)
        clock = datetime.datetime.min + datetime.timedelta(0, size.seconds, size.microseconds)
        return f"{'-' if value.days < 0 else '+'}{size.days:02} {clock:%H:%M:%S.%f}"
    text = f" {value.year:04}-{value:%m-%d %H:%M:%S}"
    if column.kind == "DATE":
        return text
    return f"{text}.{value:%f}000" + (f" {value.isoformat()[-6:]}" if value.tzinfo else "")


def literal(column, value, has_formats):
    """`has_formats` is whether the mining session has set its NLS formats."""
    if value is None:
        return "NULL"
    if column.is_lob and not value:
        return "EMPTY_BLOB()" if column.kind == "BLOB" else "EMPTY_CLOB()"
    if isinstance(value, bytes):
        return f"HEXTORAW('{value.hex()}')"
    text = printed(column, value)
    if column.kind == "NVARCHAR2":
        units = re.findall("....", text.encode("utf-16-be").hex().upper())
        return "UNISTR('" + "".join(f"\\{unit}" for unit in units) + "')"
    if column.kind == "DATE" and not has_formats:
        return f"TO_DATE('{value:%d-%b-%y}', 'DD-MON-RR')".upper()
    forms = {
        "DATE": "TO_DATE({}, 'SYYYY-MM-DD HH24:MI:SS')",
        "TIMESTAMP": "TO_TIMESTAMP({})",
        "TIMESTAMP WITH TIME ZONE": "TO_TIMESTAMP_TZ({})",
        "TIMESTAMP WITH LOCAL TIME ZONE": "TO_TIMESTAMP_TZ({})",
        "INTERVAL YEAR TO MONTH": "TO_YMINTERVAL({})",
        "INTERVAL DAY TO SECOND": "TO_DSINTERVAL({})",
    }
    return forms.get(column.kind, "{}").format(quoted(text))


def stored_number(value):
    if not value:
        return b"\x80"
    sign, digits, exponent = Decimal(value).as_tuple()
    text = "".join(map(str, digits)) + "0" * (exponent % 2)
    pairs = [int(pair) for pair in re.findall("..", text.zfill(len(text) + len(text) % 2))]
    power = exponent // 2 + len(pairs) - 1
    while not pairs[-1]:
        pairs.pop()
    if not sign:
        return bytes([193 + power, *(pair + 1 for pair in pairs)])
    return bytes([62 - power, *(101 - pair for pair in pairs), *[102] * (len(pairs) < 20)])


def stored(column, value):
    if isinstance(value, str):
        return value.encode("utf-16-be" if column.kind[0] == "N" else "utf-8")
    if isinstance(value, bytes):
        return value
    if column.kind == "NUMBER":
        return stored_number(value)
    if column.kind == "BINARY_DOUBLE":
        (bits,) = struct.unpack(">Q", struct.pack(">d", value))
        return struct.pack(">Q", bits ^ (2**64 - 1 if bits >> 63 else 2**63))
    if isinstance(value, datetime.timedelta):
        size, sign = abs(value), -1 if value.days < 0 else 1
        clock = (size.seconds // 3600, size.seconds // 60 % 60, size.seconds % 60)
        days, nanoseconds = 2**31 + sign * size.days, 2**31 + sign * size.microseconds * 1000
        return struct.pack(">I3BI", days, *(60 + sign * part for part in clock), nanoseconds)
    zone = b""
    if value.tzinfo:
        minutes = int(value.utcoffset().total_seconds() / 60)
        hours = int(minutes / 60)
        zone, value = bytes([20 + hours, 60 + minutes - hours * 60]), value.astimezone(datetime.UTC)
    date = [100 + value.year // 100, 100 + value.year % 100, value.month, value.day]
    fraction = struct.pack(">I", value.microsecond * 1000) if value.microsecond or zone else b""
    return bytes([*date, value.hour + 1, value.minute + 1, value.second + 1]) + fraction + zone
