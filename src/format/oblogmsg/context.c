#include "format/oblogmsg/context.h"

#include <inttypes.h>

/* One list of the settings serves both to write them and to read them. */
struct walker {
    struct buf *out; /* NULL to read. */
    const char *text;
    struct arena *arena;
};

static const char *find_value(const char *text, const char *key)
{
    size_t len = strlen(key);
    for (; *text; text += strspn(text, " ")) {
        if (strncmp(text, key, len) == 0 && text[len] == '=')
            return text + len + 1;
        text += strcspn(text, " ");
    }
    return NULL;
}

static uint64_t walk_number(const struct walker *walker, const char *key, uint64_t number)
{
    if (walker->out)
        buf_printf(walker->out, "%s=%" PRIu64 " ", key, number);
    const char *value = walker->out ? NULL : find_value(walker->text, key);
    return value ? strtoull(value, NULL, 10) : number;
}

/* Names go into SQL, so they end at anything that no collation or zone has. */
static const char *walk_name(const struct walker *walker, const char *key, const char *name)
{
    static const char letters[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_+-:/";
    if (walker->out && name)
        buf_printf(walker->out, "%s=%s ", key, name);
    const char *value = walker->out ? NULL : find_value(walker->text, key);
    return value ? arena_copy(walker->arena, value, strspn(value, letters)) : name;
}

#define NUMBER(type, member)                                                                       \
    (context->member = (type)walk_number(walker, #member, (uint64_t)context->member))
#define NAME(member) (context->member = walk_name(walker, #member, context->member))

static void walk(const struct walker *walker, struct statement_context *context)
{
    NUMBER(bool, mariadb);
    NUMBER(unsigned, version);
    NUMBER(uint64_t, sql_mode);
    NUMBER(unsigned, lower_case_names);
    NUMBER(bool, explicit_timestamps);
    NUMBER(bool, legacy_times);
    NUMBER(bool, no_foreign_key_checks);
    NUMBER(bool, failed);
    NUMBER(bool, generated);
    NUMBER(int64_t, time_us);
    NUMBER(unsigned, auto_increment_step);
    NUMBER(unsigned, auto_increment_offset);
    NAME(server_collation);
    NAME(db_collation);
    NAME(utf8mb4_collation);
    NAME(literal_charset);
    NAME(time_zone);
}

void context_put(struct buf *out, const struct statement_context *context)
{
    struct statement_context copy = *context;
    walk(&(struct walker){out}, &copy);
}

void context_read(const char *text, struct statement_context *context, struct arena *arena)
{
    walk(&(struct walker){NULL, text, arena}, context);
}
