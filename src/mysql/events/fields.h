/* Named values, lists and groups of them, written as JSON or as `name=value` for people. */
#pragma once

#include "base/buf.h"
#include "base/cursor.h"

struct fields {
    struct buf out;
    bool json;
    bool bigint_strings;
    bool follows; /* Another value has come before, in the same list or group. */
};

/* Everywhere, the items of a list have a NULL `name`. */

/* Begins a value, which the caller appends to the result. */
struct buf *fields_name(struct fields *fields, const char *name);
/* `bracket` is one of [ ] { }. */
void fields_open(struct fields *fields, const char *name, char bracket);
void fields_close(struct fields *fields, char bracket);

/* A list of groups that people see a line each. It must be the last member of its event. */
void fields_open_lines(struct fields *fields, const char *name);
void fields_open_line(struct fields *fields);
void fields_close_line(struct fields *fields);
void fields_close_lines(struct fields *fields);

void fields_number(struct fields *fields, const char *name, uint64_t value);
void fields_signed(struct fields *fields, const char *name, int64_t value);
void fields_bool(struct fields *fields, const char *name, bool value);
void fields_time(struct fields *fields, const char *name, int64_t time_us, unsigned digits);
/* As base64. */
void fields_bytes(struct fields *fields, const char *name, struct cursor bytes);
/* Text that is not UTF-8 is followed by its exact bytes, as NAME_base64. */
void fields_text(struct fields *fields, const char *name, struct cursor text);

static inline void fields_string(struct fields *fields, const char *name, const char *text)
{
    fields_text(fields, name, cursor_over(text, strlen(text)));
}
