#include "mysql/binlog/query.h"

#include "base/clock.h"
#include "mysql/dialect/quote.h"
#include "mysql/value/collation.h"
#include "sql/lexer.h"
#include "sql/statement_text.h"

enum {
    QUERY_FIXED_BYTES = 13,
    FLAG_EXPLICIT_TIMESTAMPS = 1 << 24, /* MariaDB's. */
    FLAG_NO_FOREIGN_KEY_CHECKS = 1 << 26,
    TOO_MANY_DBS = 254,
};

bool query_parse(const struct event *event, struct query *query, struct error *err)
{
    struct cursor cur = event->body;
    query->thread_id = (uint32_t)cursor_le(&cur, 4);
    query->seconds = (uint32_t)cursor_le(&cur, 4);
    size_t db_len = cursor_u8(&cur);
    query->error_code = (uint16_t)cursor_le(&cur, 2);
    size_t vars_len = cursor_le(&cur, 2);
    query->extra =
        cursor_slice(&cur, size_max(event->fixed_bytes, QUERY_FIXED_BYTES) - QUERY_FIXED_BYTES);
    query->vars = cursor_slice(&cur, vars_len);
    query->db = cursor_slice(&cur, db_len);
    cursor_take(&cur, 1);
    query->text = cur;
    return !cur.failed || event_malformed(event, err);
}

/* The size of a value that is neither a fixed number nor plain text. */
static size_t list_size(struct cursor cur, uint8_t code)
{
    const uint8_t *start = cur.at;
    size_t first = cursor_u8(&cur);
    if (code == QUERY_INVOKER) {
        cursor_take(&cur, first);
        cursor_take(&cur, cursor_u8(&cur));
    } else if (code == QUERY_UPDATED_DBS) {
        for (size_t left = first == TOO_MANY_DBS ? 0 : first; left && !cur.failed;)
            left -= cursor_u8(&cur) == 0;
    } else if (code == QUERY_MARIADB_GTID_FLAGS) {
        cursor_take(&cur, first & 12 ? 8 : 0);
    } else {
        cursor_take(&cur, first * 4);
    }
    return cur.failed ? SIZE_MAX : (size_t)(cur.at - start);
}

bool query_next_var(struct cursor *vars, bool mariadb, struct query_var *var)
{
    enum {
        TEXT = 100,
        TEXT_AND_NUL,
        LIST,
    };
    static const struct {
        const char *name;
        uint8_t size;
    } known[256] = {
        [0] = {"flags2", 4},
        [1] = {"sql_mode", 8},
        [2] = {"catalog", TEXT_AND_NUL},
        [3] = {"auto_increment", 4},
        [4] = {"charsets", 6},
        [5] = {"time_zone", TEXT},
        [6] = {"catalog", TEXT},
        [7] = {"lc_time_names", 2},
        [8] = {"collation_database", 2},
        [9] = {"table_map_for_update", 8},
        [10] = {"master_data_written", 4},
        [11] = {"invoker", LIST},
        [12] = {"updated_databases", LIST},
        [13] = {"microseconds", 3},
        [16] = {"explicit_defaults_for_timestamp", 1},
        [17] = {"ddl_xid", 8},
        [18] = {"default_collation_for_utf8mb4", 2},
        [19] = {"sql_require_primary_key", 1},
        [20] = {"default_table_encryption", 1},
        [21] = {"option_21", 1},
        [128] = {"microseconds", 3},
        [129] = {"ddl_xid", 8},
        [130] = {"gtid_flags", LIST},
        [131] = {"character_set_collations", LIST},
    };
    if (!cursor_left(vars))
        return false;
    uint8_t code = cursor_u8(vars);
    size_t size = known[code].size;
    if (!size || (code >= 128 && !mariadb)) /* Percona has its own meanings for these. */
        return false;
    *var = (struct query_var){code, known[code].name, size == TEXT || size == TEXT_AND_NUL};
    var->value = cursor_slice(vars, var->is_text   ? cursor_u8(vars)
                                    : size == LIST ? list_size(*vars, code)
                                                   : size);
    cursor_take(vars, size == TEXT_AND_NUL);
    return !vars->failed;
}

static const char *read_collation(struct cursor *value, bool mariadb)
{
    return collation_name((unsigned)cursor_le(value, 2), mariadb);
}

/* The name of a collation's character set, which may be "binary". NULL for UTF-8. */
static const char *read_charset(struct cursor *value, bool mariadb)
{
    const char *collation = read_collation(value, mariadb);
    const struct charset *charset = collation ? collation_charset(collation) : NULL;
    if (!charset)
        return collation;
    return charset->is_utf8 ? NULL : charset->name;
}

static void read_setting(struct query_var *var, struct statement_context *context,
                         const char **client, struct arena *arena)
{
    struct cursor *value = &var->value;
    bool mariadb = context->mariadb;
    switch (var->code) {
    case QUERY_FLAGS: {
        uint64_t flags = cursor_le(value, 4);
        context->no_foreign_key_checks = flags & FLAG_NO_FOREIGN_KEY_CHECKS;
        if (mariadb)
            context->explicit_timestamps = flags & FLAG_EXPLICIT_TIMESTAMPS;
        break;
    }
    case QUERY_SQL_MODE:
        context->sql_mode = cursor_le(value, 8);
        break;
    case QUERY_AUTO_INCREMENT:
        context->auto_increment_step = (unsigned)cursor_le(value, 2);
        context->auto_increment_offset = (unsigned)cursor_le(value, 2);
        break;
    case QUERY_CHARSETS: {
        *client = read_charset(value, mariadb);
        const char *connection = read_charset(value, mariadb);
        /* A binary connection keeps the client's bytes. */
        context->literal_charset =
            *client && connection && strcmp(connection, "binary") == 0 ? *client : connection;
        context->server_collation = read_collation(value, mariadb);
        break;
    }
    case QUERY_TIME_ZONE:
        context->time_zone = arena_copy(arena, value->at, cursor_left(value));
        break;
    case QUERY_DB_COLLATION:
        context->db_collation = read_collation(value, mariadb);
        break;
    case QUERY_MICROSECONDS:
    case QUERY_MARIADB_MICROSECONDS:
        context->time_us += (int64_t)(cursor_le(value, 3) % US_PER_SECOND);
        break;
    case QUERY_EXPLICIT_TIMESTAMPS:
        context->explicit_timestamps = cursor_u8(value);
        break;
    case QUERY_UTF8MB4_COLLATION:
        context->utf8mb4_collation = read_collation(value, mariadb);
        break;
    default:
        break;
    }
}

static bool text_has(const char *text, size_t len, const char *part)
{
    return memmem(text, len, part, strlen(part)) != NULL;
}

/*
 * For CREATE ... SELECT, a table made LIKE a temporary one, or one that is given a primary key, the
 * server logs its own SHOW CREATE TABLE. That is UTF-8, whatever the event says of the client.
 */
static bool is_server_written(const struct event *event, const char *text, size_t len)
{
    struct lexer lexer = lexer_over(text, len, (struct lexer_rules){0});
    return lexer_at(&lexer, "CREATE TABLE|CREATE OR REPLACE TABLE") &&
           text_has(text, len, " (\n  ") && charset_is_valid_utf8(text, len) &&
           (event->in_transaction || event->flags & EVENT_FLAG_THREAD_SPECIFIC ||
            text_has(text, len, " NOT NULL AUTO_INCREMENT /*!80023 INVISIBLE */,\n"));
}

static bool at_introducer(const struct lexer *lexer, struct arena *arena)
{
    return lexer->token.kind == TOKEN_WORD && lexer->token.text[0] == '_' &&
           (lexer_at(lexer, "_BINARY") || charset_find(lexer_value(lexer, arena, NULL) + 1));
}

/* A string such as _latin1'...' stands for the very bytes sent, so it goes into hexadecimal. */
static void convert_text(const struct charset *client, const char *text, size_t len,
                         const struct statement_context *context, struct buf *out)
{
    struct arena arena = {0};
    struct buf whole = {0}, bytes = {0};
    charset_to_utf8(client, text, len, &whole);
    const char *copied = buf_text(&whole);
    struct lexer lexer = lexer_over(copied, whole.len, statement_rules(context));
    while (lexer.token.kind != TOKEN_END) {
        bool introduced = at_introducer(&lexer, &arena);
        lexer_next(&lexer);
        if (!introduced || lexer.token.kind != TOKEN_STRING)
            continue;
        size_t value_len;
        const char *value = lexer_value(&lexer, &arena, &value_len);
        bytes.len = 0;
        charset_from_utf8(client, value, value_len, &bytes);
        if (bytes.len == value_len && (!value_len || memcmp(bytes.data, value, value_len) == 0))
            continue;
        buf_add(out, copied, (size_t)(lexer.token.text - copied));
        buf_char(out, ' ');
        quote_hex(out, bytes.data, bytes.len);
        copied = lexer.token.text + lexer.token.len;
    }
    buf_add(out, copied, (size_t)(lexer.end - copied));
    buf_free(&whole);
    buf_free(&bytes);
    arena_free(&arena);
}

struct statement *query_statement(const struct event *event, const struct query *query,
                                  const struct log_format *format, unsigned lower_case_names)
{
    struct arena arena = {0};
    size_t db_len = cursor_left(&query->db);
    struct statement_context context = {
        .db = db_len ? arena_copy(&arena, query->db.at, db_len) : NULL,
        .mariadb = format->mariadb,
        .version = format->version,
        .lower_case_names = lower_case_names,
        .failed = query->error_code != 0,
        .explicit_timestamps = !format->mariadb && format->version >= 80000,
        .time_us = (int64_t)event->time * US_PER_SECOND,
    };
    const char *client = NULL;
    struct query_var var;
    for (struct cursor vars = query->vars; query_next_var(&vars, format->mariadb, &var);)
        read_setting(&var, &context, &client, &arena);

    const char *text = (const char *)query->text.at;
    size_t len = cursor_left(&query->text);
    context.generated = is_server_written(event, text, len);
    if (context.generated)
        context.literal_charset = client = NULL;
    const struct charset *charset = client ? charset_find(client) : NULL;
    struct buf converted = {0};
    if (charset) {
        convert_text(charset, text, len, &context, &converted);
        text = buf_text(&converted);
        len = converted.len;
    }
    struct statement *statement = statement_new(text, len, &context);
    buf_free(&converted);
    arena_free(&arena);
    return statement;
}

void query_hide_secrets(struct statement *statement)
{
    struct lexer lexer = statement_lexer(statement);
    while (!lexer_accept(&lexer, "IDENTIFIED|SET PASSWORD|PASSWORD")) {
        if (lexer.token.kind == TOKEN_END)
            return;
        lexer_next(&lexer);
    }
    struct buf text = {0};
    buf_add(&text, statement->sql, (size_t)(lexer.consumed - statement->sql));
    buf_str(&text, " <hidden>");
    statement->sql = arena_copy(&statement->arena, text.data, text.len);
    statement->sql_len = statement->body_len = text.len;
    statement->mention_count = 0;
    buf_free(&text);
}
