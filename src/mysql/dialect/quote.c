#include "mysql/dialect/quote.h"

#include "base/escape.h"

#include <strings.h>

static void quote_part(struct buf *out, const char *part)
{
    char *at = buf_reserve(out, strlen(part) * 2 + 2);
    *at++ = '`';
    for (; *part; part++) {
        if (*part == '`')
            *at++ = '`';
        *at++ = *part;
    }
    *at++ = '`';
    buf_end(out, at);
}

void quote_name(struct buf *out, struct name name)
{
    if (name.db)
        quote_part(out, name.db);
    if (name.db && name.name)
        buf_char(out, '.');
    if (name.name)
        quote_part(out, name.name);
}

void quote_bytes(struct buf *out, const void *bytes, size_t len)
{
    char *at = buf_reserve(out, len * 2 + 2 + ESCAPE_SLACK);
    *at = '\'';
    at = escape_sql(at + 1, bytes, len);
    *at = '\'';
    buf_end(out, at + 1);
}

void quote_hex(struct buf *out, const void *bytes, size_t len)
{
    buf_str(out, "x'");
    buf_end(out, escape_hex(buf_reserve(out, 2 * len), bytes, len));
    buf_char(out, '\'');
}

bool engine_is_transactional(const char *engine)
{
    static const char *const names[] = {"InnoDB", "RocksDB", "TokuDB"};
    for (size_t i = 0; engine && i < COUNT_OF(names); i++) {
        if (strcasecmp(engine, names[i]) == 0)
            return true;
    }
    return !engine;
}
