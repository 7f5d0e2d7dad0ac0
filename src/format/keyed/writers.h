/*
 * The ways in which the formats for Kafka write a value as JSON. A format picks one for each
 * column, once for each version of a table.
 */
#pragma once

#include "format/json_value.h"

struct slot;
/* Appends a cell that has a value. */
typedef void value_writer(struct buf *out, struct slot *slot, const struct cell *cell);

/* A column as one format writes it. */
struct slot {
    value_writer *write;
    const struct table *table;
    size_t column;
    const struct type *type;
    const char *label; /* "name": */
    size_t label_len;
    const char *null_text;   /* What stands for NULL, unless that is null; */
    const char *absent_text; /* for a value that the log left out, unless that is nothing; */
    const char *unfit_text;  /* and for a value that the writer has no form for. */
    unsigned digits;         /* For a count of time: how many digits of a second it has. */
    bool widens_years;       /* The years 1 to 99 stand for 1970 to 2069. */
    bool warned;
};

/* Says, once for the column, that its values are not all passed on as they are. */
void slot_warn(struct slot *slot, const char *what);

/* As the json format writes it. */
value_writer write_plain;
/* In quotes, as SELECT prints it in UTC; but BIT, ENUM and SET as their numbers. */
value_writer write_quoted;

/* Numbers. */
value_writer write_boolean, write_wrapped_unsigned, write_year_from_1900;
value_writer write_java_float, write_java_double, write_java_quoted;
value_writer write_spelt_out; /* A FLOAT or a DOUBLE with no exponent. */
/* A DECIMAL or an unsigned integer: with no quotes; rounded; as Base64 of its two's complement. */
value_writer write_bare_decimal, write_decimal_as_double, write_decimal_bytes;
/* BIT as Base64 or hex, the highest byte first unless it says otherwise. */
value_writer write_bits_reversed, write_bits, write_bits_hex;

/* Bytes. The last has a character for each, from U+0000 to U+00FF. */
value_writer write_hex, write_lower_hex, write_base64_url, write_latin1;
value_writer write_float_array; /* For a VECTOR. */

/* Labels, with a backslash before each comma that is in one; or as an array. */
value_writer write_escaped_label, write_label_array;

/* JSON: as part of the message; as a string without spaces; as the calls that made it, if any. */
value_writer write_nested_json, write_compact_json, write_json_calls;

/* Spatial values: {"wkb":…,"srid":…}, with "x" and "y" first for a POINT; or as text. */
value_writer write_shape, write_well_known_text;

/* Times. Where a date must be real, one with a zero in it or that never was is unfit. */
value_writer write_days;        /* Since 1970. */
value_writer write_time_count;  /* Since 1970 or midnight, in the slot's `digits`. */
value_writer write_iso_time;    /* With a T and a Z, and no zeros at the end of a fraction. */
value_writer write_iso_instant; /* A TIMESTAMP with all its digits; the zero date is 1970. */
value_writer write_real_time;   /* As write_quoted, with a Z after a TIMESTAMP. */
value_writer write_short_time;  /* As write_quoted, without the zeros at the end of a fraction. */
value_writer write_long_time;   /* As write_quoted, with six digits of fraction. */
value_writer write_epoch_text;  /* A TIMESTAMP as "1741529107.25". */
