#include "mysql/dialect/rewrite.h"

#include "base/clock.h"
#include "base/log.h"
#include "mysql/dialect/quote.h"
#include "mysql/server/conn.h"
#include "sql/lexer.h"

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* The nearest that the target has, for the families that only one kind of server knows. */
static const char *stand_in_collation(const struct conn *conn, const char *collation)
{
    bool is_0900 = strstr(collation, "_0900_") != NULL,
         is_1400 = strstr(collation, "uca1400") != NULL;
    bool has_0900 = conn->version >= (conn->mariadb ? 110405 : 80000);
    bool has_1400 = conn->mariadb && conn->version >= 101000;
    if (!starts_with(collation, "utf8mb4_"))
        return is_1400 && !has_1400 && starts_with(collation, "utf8mb3_") ? "utf8_unicode_520_ci"
                                                                          : NULL;
    if ((!is_0900 || has_0900) && (!is_1400 || has_1400))
        return NULL;
    if (strstr(collation, "_bin"))
        return conn->mariadb ? "utf8mb4_nopad_bin" : "utf8mb4_bin";
    bool cased = strstr(collation, "_cs") != NULL, accented = strstr(collation, "_as_") != NULL;
    if (has_1400)
        return cased      ? "utf8mb4_uca1400_nopad_as_cs"
               : accented ? "utf8mb4_uca1400_nopad_as_ci"
                          : "utf8mb4_uca1400_nopad_ai_ci";
    if (has_0900)
        return cased      ? "utf8mb4_0900_as_cs"
               : accented ? "utf8mb4_0900_as_ci"
                          : "utf8mb4_0900_ai_ci";
    return cased || accented ? "utf8mb4_bin" : "utf8mb4_unicode_520_ci";
}

static void put_collation(const struct conn *conn, struct buf *out, const char *collation)
{
    const char *stand_in = conn ? stand_in_collation(conn, collation) : NULL;
    if (stand_in)
        log_warn_once("%s has no collation %s; using %s, which may sort and match text differently",
                      conn->product, collation, stand_in);
    collation = stand_in ? stand_in : collation;
    /* Every version knows the older name. */
    char *name = starts_with(collation, "utf8mb3_") ? mem_printf("utf8_%s", collation + 8)
                                                    : mem_strdup(collation);
    quote_name(out, (struct name){.name = name});
    free(name);
}

static void put_sql_mode(const struct conn *conn, struct buf *out,
                         const struct statement_context *context)
{
    enum flavour {
        BOTH,
        MYSQL_ONLY,
        MARIADB_ONLY,
    };
    /* Those that change what DDL means. */
    static const struct {
        unsigned bit;
        const char *name;
        enum flavour flavour;
    } modes[] = {
        {0, "REAL_AS_FLOAT"},
        {1, "PIPES_AS_CONCAT"},
        {2, "ANSI_QUOTES"},
        {3, "IGNORE_SPACE"},
        {6, "NO_UNSIGNED_SUBTRACTION"},
        {9, "ORACLE", MARIADB_ONLY},
        {10, "MSSQL", MARIADB_ONLY},
        {12, "MAXDB", MARIADB_ONLY},
        {19, "NO_AUTO_VALUE_ON_ZERO"},
        {20, "NO_BACKSLASH_ESCAPES"},
        {21, "STRICT_TRANS_TABLES"},
        {22, "STRICT_ALL_TABLES"},
        {23, "NO_ZERO_IN_DATE"},
        {24, "NO_ZERO_DATE"},
        {25, "ALLOW_INVALID_DATES"},
        {29, "HIGH_NOT_PRECEDENCE"},
        {31, "PAD_CHAR_TO_FULL_LENGTH"},
        {32, "TIME_TRUNCATE_FRACTIONAL", MYSQL_ONLY},
        {32, "EMPTY_STRING_IS_NULL", MARIADB_ONLY},
        {34, "TIME_ROUND_FRACTIONAL", MARIADB_ONLY},
    };
    bool same_flavour = !conn || conn->mariadb == context->mariadb;
    buf_str(out, "sql_mode='NO_ENGINE_SUBSTITUTION");
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        bool applies = modes[i].flavour == BOTH ||
                       (same_flavour && context->mariadb == (modes[i].flavour == MARIADB_ONLY));
        if (applies && context->sql_mode >> modes[i].bit & 1)
            buf_printf(out, ",%s", modes[i].name);
    }
    buf_char(out, '\'');
}

/* MySQL 5.7 cuts a generated column's strings short unless client and connection agree. */
static bool spoils_literals(const struct conn *conn, const struct statement *statement)
{
    if (!conn || conn->mariadb || conn->version >= 80000)
        return false;
    const struct statement_context *context = &statement->context;
    struct lexer lexer =
        lexer_over(statement->sql, statement->body_len,
                   lexer_rules_for(context->sql_mode, context->mariadb, context->version));
    while (lexer.token.kind != TOKEN_END && !lexer_at(&lexer, "AS ("))
        lexer_next(&lexer);
    return lexer.token.kind != TOKEN_END;
}

static void put_settings(const struct conn *conn, struct buf *out,
                         const struct statement *statement)
{
    const struct statement_context *context = &statement->context;
    buf_str(out, "SET NAMES utf8mb4, time_zone=");
    const char *zone = context->time_zone ? context->time_zone : "+00:00";
    quote_bytes(out, zone, strlen(zone));
    buf_printf(out, ", auto_increment_increment=%u, auto_increment_offset=%u, ",
               context->auto_increment_step ? context->auto_increment_step : 1,
               context->auto_increment_offset ? context->auto_increment_offset : 1);
    if (context
            ->time_us) /* What a new column's DEFAULT CURRENT_TIMESTAMP fills the old rows with. */
        buf_printf(out, "timestamp=%lld.%06lld, ", (long long)(context->time_us / US_PER_SECOND),
                   (long long)(context->time_us % US_PER_SECOND));
    if (conn ? !conn->mariadb || conn->version >= 100517
             : !context->mariadb || context->version >= 100517)
        buf_printf(out, "explicit_defaults_for_timestamp=%d, ", context->explicit_timestamps);
    if (conn && conn->utf8mb4_collation && context->utf8mb4_collation &&
        strcmp(conn->utf8mb4_collation, context->utf8mb4_collation) != 0)
        buf_printf(out, "default_collation_for_utf8mb4=%s, ", context->utf8mb4_collation);
    if (context->literal_charset && !spoils_literals(conn, statement))
        buf_printf(out, "character_set_connection=%s, ", context->literal_charset);
    if (conn && conn->mariadb && conn->version >= 100304) /* The source would have refused. */
        buf_str(out, "system_versioning_alter_history=KEEP, ");
    put_sql_mode(conn, out, context);
    buf_str(out, ";\n");
}

/*
 * Where the options of a new table begin, if its collation must be spelt out there because it was
 * inherited from a database or a server that the target need not resemble. Otherwise 0.
 */
static size_t find_table_options(const struct statement *statement)
{
    const struct statement_context *context = &statement->context;
    struct lexer lexer =
        lexer_over(statement->sql, statement->body_len,
                   lexer_rules_for(context->sql_mode, context->mariadb, context->version));
    if (!lexer_accept(&lexer, "CREATE TABLE|CREATE OR REPLACE TABLE"))
        return 0;
    size_t options_at = 0;
    for (int depth = 0; lexer.token.kind != TOKEN_END; lexer_next(&lexer)) {
        if (lexer_at(&lexer, "( LIKE") && !depth && !options_at)
            return 0;
        if (lexer_at(&lexer, "COLLATE") && !depth)
            return 0;
        depth += lexer_at(&lexer, "(");
        if (lexer_at(&lexer, ")") && --depth == 0 && !options_at)
            options_at = (size_t)(lexer.token.text + 1 - statement->sql);
    }
    return options_at;
}

static void put_mention(const struct conn *conn, struct buf *out, const struct statement *statement,
                        const struct mention *mention, const struct renamer *renamer)
{
    if (mention->role == MENTION_COLLATION) {
        put_collation(conn, out, mention->name);
    } else if (mention->role != MENTION_ENGINE) {
        quote_name(out, renamer->rename(renamer->context, mention));
    } else if (!conn || engine_is_transactional(mention->name)) {
        buf_add(out, statement->sql + mention->start, mention->end - mention->start);
    } else {
        log_warn_once(
            "%s tables become InnoDB on the target, so that a crash cannot apply a change twice",
            mention->name);
        buf_str(out, "InnoDB");
    }
}

/* Options of other storage engines that InnoDB refuses. */
static void put_text(const struct conn *conn, struct buf *out, const char *text, size_t len,
                     bool engine_replaced)
{
    static const char *const refused[] = {" ROW_FORMAT=FIXED", " ROW_FORMAT=PAGE",
                                          " TRANSACTIONAL=1", " TRANSACTIONAL=0"};
    size_t start = out->len;
    buf_add(out, text, len);
    for (size_t i = 0; conn && engine_replaced && i < COUNT_OF(refused); i++) {
        const char *comment = memchr(out->data + start, '\'', len);
        char *found =
            memmem(out->data + start, comment ? (size_t)(comment - out->data) - start : len,
                   refused[i], strlen(refused[i]));
        if (found)
            memset(found, ' ', strlen(refused[i]));
    }
}

void rewrite_put_ddl(void *conn, struct buf *out, const struct statement *statement,
                     const struct renamer *renamer)
{
    put_settings(conn, out, statement);
    const struct table *made = statement->change_count ? statement->changes[0].after : NULL;
    size_t options_at = made && made->collation ? find_table_options(statement) : 0, copied = 0;
    bool engine_replaced = false;
    for (size_t i = 0; i <= statement->mention_count; i++) {
        const struct mention *mention =
            i < statement->mention_count ? &statement->mentions[i] : NULL;
        size_t until = mention ? mention->start : statement->body_len;
        if (options_at && options_at <= until) {
            buf_add(out, statement->sql + copied, options_at - copied);
            buf_str(out, " COLLATE=");
            put_collation(conn, out, made->collation);
            buf_char(out, ' ');
            copied = options_at;
            options_at = 0;
        }
        put_text(conn, out, statement->sql + copied, until - copied, engine_replaced);
        if (!mention)
            break;
        put_mention(conn, out, statement, mention, renamer);
        engine_replaced |=
            mention->role == MENTION_ENGINE && !engine_is_transactional(mention->name);
        copied = mention->end;
    }
}

void rewrite_put_database(void *conn, struct buf *out, const char *db, const char *collation,
                          bool alter)
{
    buf_str(out, alter ? "ALTER DATABASE " : "CREATE DATABASE IF NOT EXISTS ");
    quote_name(out, (struct name){.db = db});
    if (collation) {
        buf_str(out, " COLLATE ");
        put_collation(conn, out, collation);
    }
}

void rewrite_put_renames(struct buf *out, const struct name *names, size_t pair_count)
{
    for (size_t i = 0; i < pair_count * 2; i++) {
        buf_str(out, !i ? "RENAME TABLE " : i % 2 ? " TO " : ", ");
        quote_name(out, names[i]);
    }
}
