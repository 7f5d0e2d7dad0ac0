/* Column types, free of any one database's spelling. */
#pragma once

#include "base/charset.h"

/* What a value is, and so which member of its cell holds it. Stored: only append. */
enum type_kind {
    TYPE_INT,       /* `i`; `size` bytes wide. */
    TYPE_UINT,      /* `u`; `size` bytes wide. */
    TYPE_DECIMAL,   /* `i` scaled by 10^scale up to 18 digits; wider ones as text. */
    TYPE_FLOAT,     /* `d`, holding a single-precision value. */
    TYPE_DOUBLE,    /* `d`. */
    TYPE_BIT,       /* `u`; `length` bits. */
    TYPE_YEAR,      /* `u`. */
    TYPE_DATE,      /* `u`, as datetime_pack gives it. */
    TYPE_DATETIME,  /* `u`, as datetime_pack gives it. */
    TYPE_TIMESTAMP, /* `i`: microseconds since 1970 in UTC; 0 is the zero date. */
    TYPE_TIME,      /* `i`: microseconds. */
    TYPE_TEXT,      /* Bytes in `charset`; a fixed one has no trailing spaces. */
    TYPE_BINARY,    /* Bytes; a fixed one is padded to its length. */
    TYPE_ENUM,      /* `u`: the label's number from 1; 0 is the empty error value. */
    TYPE_SET,       /* `u`: a bit for each label. */
    TYPE_JSON,      /* UTF-8 text as SELECT prints it; see model/json.h. */
    TYPE_GEOMETRY,  /* Bytes: SRID, then WKB. */
    TYPE_VECTOR,    /* Bytes: `length` little-endian floats at most. */
    TYPE_UUID,      /* Text as SELECT prints it. */
    TYPE_INET4,     /* Text as SELECT prints it. */
    TYPE_INET6,     /* Text as SELECT prints it. */
};

/* How TYPE_TEXT and TYPE_BINARY are declared. Stored: only append. */
enum type_form {
    FORM_VARYING, /* VARCHAR, VARBINARY: up to `length` characters or bytes. */
    FORM_FIXED,   /* CHAR, BINARY: `length` characters or bytes. */
    FORM_LARGE,   /* TEXT, BLOB: up to 256^size - 1 bytes, for a `size` of 1 to 4. */
    /* Text that spells a time, with `scale` digits of fraction: see model/spelt.h. */
    FORM_LOCAL_TIME, /* 2026-01-31 08:00:00.123456789 */
    FORM_ZONED_TIME, /* 2026-01-31T08:00:00.123456+05:45, or with Z. */
    FORM_MONTHS,     /* -P7Y11M */
    FORM_SECONDS,    /* -PT65.5S, with no trailing zeros. */
    FORM_OPAQUE,     /* Text in the place of values that the source cannot give. */
    FORM_NONFINITE,  /* A FLOAT or DOUBLE that may be infinite, or not a number. */
};

/* Such a column holds any TINYINT all the same. Stored. */
enum boolean_spelling {
    BOOLEAN_BY_WIDTH = 1, /* TINYINT(1), which is all that a server remembers. */
    BOOLEAN_BY_NAME,      /* BOOL or BOOLEAN. */
};

/* A member of an ENUM or SET: UTF-8, or raw bytes if the column has no character set. */
struct label {
    const char *text; /* Followed by a NUL, and may hold some. */
    size_t len;
};

struct type {
    enum type_kind kind;
    enum type_form form;
    uint8_t size;
    uint8_t scale;    /* Fraction digits of DECIMAL, of times, and of FLOAT(length, scale). */
    uint32_t length;  /* As above; a DECIMAL's precision; 0 for a FLOAT or DOUBLE without one. */
    bool nonnegative; /* An UNSIGNED DECIMAL, FLOAT or DOUBLE. */
    bool zerofill;
    uint8_t says_boolean;          /* Zero, or an enum boolean_spelling. */
    bool compressed;               /* MariaDB's COMPRESSED attribute. */
    bool legacy_format;            /* A time kept in MariaDB's 5.3 format. */
    const struct charset *charset; /* For TEXT, ENUM and SET; NULL means raw bytes. */
    const char *collation;         /* Set together with `charset`. */
    /* For GEOMETRY: "point" and so on. Else NULL, or a source's own name, such as "NUMBER(10)". */
    const char *shape;
    /*
     * On a target of another family, its own name for the type; this is never stored. Such a
     * column takes only real dates, and only well-formed text without NUL.
     */
    const char *native;
    struct label *labels;
    size_t label_count;
};

enum {
    DECIMAL_NARROW_DIGITS = 18,
    DECIMAL_ANY_SCALE = UINT8_MAX,   /* The `scale` of a type that keeps each value's own, */
    DECIMAL_ANY_LENGTH = UINT16_MAX, /* and its `length`. */
};

/* Whether cells of this type use `bytes` and `len` rather than a number. */
static inline bool type_holds_bytes(const struct type *type)
{
    if (type->kind == TYPE_DECIMAL)
        return type->length > DECIMAL_NARROW_DIGITS;
    return type->kind >= TYPE_TEXT && type->kind != TYPE_ENUM && type->kind != TYPE_SET;
}

static inline bool type_spells_time(const struct type *type)
{
    return type->form >= FORM_LOCAL_TIME && type->form <= FORM_SECONDS;
}

/* Whether its bytes are not text. */
static inline bool type_is_binary(const struct type *type)
{
    return type->kind == TYPE_BINARY || type->kind == TYPE_GEOMETRY || type->kind == TYPE_VECTOR;
}

/* Appends the type as people write it, such as "varchar(20)" or "int unsigned". */
void type_describe(const struct type *type, struct buf *out);

/* Whether a column of type `to` keeps every value of type `from`, and gives the same cell back. */
bool type_can_hold(const struct type *to, const struct type *from);
