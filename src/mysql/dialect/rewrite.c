#include "mysql/dialect/rewrite.h"

#include "base/clock.h"
#include "base/log.h"
#include "mysql/dialect/adapt.h"
#include "mysql/dialect/quote.h"
#include "mysql/dialect/sql_mode.h"
#include "mysql/server/conn.h"
#include "sql/statement_text.h"

static void put_collation(const struct platform *platform, struct buf *out, const char *collation)
{
    struct arena arena = {0};
    collation = platform ? platform_collation(platform, collation, &arena) : collation;
    if (strncmp(collation, "utf8mb3_", 8) == 0) /* Every version knows the older name. */
        collation = arena_printf(&arena, "utf8_%s", collation + 8);
    quote_name(out, (struct name){.name = collation});
    arena_free(&arena);
}

/* MySQL 5.7 cuts a generated column's strings short unless client and connection agree. */
static bool spoils_literals(const struct platform *platform, const struct statement *statement)
{
    return platform && platform->flavour == FLAVOUR_MYSQL && platform->version < 80000 &&
           statement_says(statement, "AS (");
}

void rewrite_put_settings(const struct platform *platform, struct buf *out,
                          const struct statement *statement)
{
    const struct statement_context *context = &statement->context;
    /* Without some current database, OceanBase refuses a foreign key to a table yet to come. */
    if (platform && platform->flavour == FLAVOUR_OCEANBASE)
        buf_str(out, "USE information_schema;\n");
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
    bool mariadb = platform ? platform->flavour == FLAVOUR_MARIADB : context->mariadb;
    if (!mariadb || (platform ? platform->version : context->version) >= 100517)
        buf_printf(out, "explicit_defaults_for_timestamp=%d, ", context->explicit_timestamps);
    if (platform && platform->chooses_utf8mb4_collation && context->utf8mb4_collation)
        buf_printf(out, "default_collation_for_utf8mb4=%s, ", context->utf8mb4_collation);
    if (context->literal_charset && !spoils_literals(platform, statement))
        buf_printf(out, "character_set_connection=%s, ", context->literal_charset);
    if (platform && mariadb && platform->version >= 100304) /* The source would have refused. */
        buf_str(out, "system_versioning_alter_history=KEEP, ");
    sql_mode_put(out, context->sql_mode, context->mariadb, mariadb == context->mariadb);
    buf_str(out, ";\n");
}

/*
 * Where the options of a new table begin, if its collation must be spelt out there because it was
 * inherited from a database or a server that the target need not resemble. Otherwise 0.
 */
static size_t find_table_options(const struct statement *statement)
{
    struct lexer lexer = statement_body_lexer(statement);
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

static void put_mention(const struct platform *platform, struct buf *out,
                        const struct statement *statement, const struct mention *mention,
                        const struct renamer *renamer)
{
    if (mention->role == MENTION_COLLATION) {
        put_collation(platform, out, mention->name);
    } else if (mention->role != MENTION_ENGINE) {
        buf_str(out, mention->start == mention->end ? " " : ""); /* The text left it out. */
        quote_name(out, renamer->rename(renamer->context, mention));
    } else if (!platform || engine_is_transactional(mention->name)) {
        buf_add(out, statement->sql + mention->start, mention->end - mention->start);
    } else {
        buf_str(out, "InnoDB");
    }
}

/* Options of other storage engines that InnoDB refuses. */
static void put_text(const struct platform *platform, struct buf *out, const char *text, size_t len,
                     bool engine_replaced)
{
    static const char *const refused[] = {" ROW_FORMAT=FIXED", " ROW_FORMAT=PAGE",
                                          " TRANSACTIONAL=1", " TRANSACTIONAL=0"};
    size_t start = out->len;
    buf_add(out, text, len);
    for (size_t i = 0; platform && engine_replaced && i < COUNT_OF(refused); i++) {
        const char *comment = memchr(out->data + start, '\'', len);
        char *found =
            memmem(out->data + start, comment ? (size_t)(comment - out->data) - start : len,
                   refused[i], strlen(refused[i]));
        if (found)
            memset(found, ' ', strlen(refused[i]));
    }
}

void rewrite_put_body(const struct platform *platform, struct buf *out,
                      const struct statement *statement, const struct renamer *renamer)
{
    const struct table *made = statement->change_count ? statement->changes[0].after : NULL;
    size_t options_at = made && made->collation ? find_table_options(statement) : 0, copied = 0;
    bool engine_replaced = false;
    for (size_t i = 0; i <= statement->mention_count; i++) {
        const struct mention *mention =
            i < statement->mention_count ? &statement->mentions[i] : NULL;
        size_t until = mention ? mention->start : statement->body_len;
        if (options_at && options_at >= copied && options_at <= until) {
            buf_add(out, statement->sql + copied, options_at - copied);
            buf_str(out, " COLLATE=");
            put_collation(platform, out, made->collation);
            buf_char(out, ' ');
            copied = options_at;
            options_at = 0;
        }
        put_text(platform, out, statement->sql + copied, until - copied, engine_replaced);
        if (!mention)
            break;
        put_mention(platform, out, statement, mention, renamer);
        engine_replaced |=
            mention->role == MENTION_ENGINE && !engine_is_transactional(mention->name);
        copied = mention->end;
    }
}

const char *rewrite_replaced_engine(const struct statement *statement)
{
    for (size_t i = 0; i < statement->mention_count; i++) {
        const struct mention *mention = &statement->mentions[i];
        if (mention->role == MENTION_ENGINE && !engine_is_transactional(mention->name))
            return mention->name;
    }
    return NULL;
}

static void warn(const struct statement *statement, const struct adaptation *adaptation)
{
    const char *engine = rewrite_replaced_engine(statement);
    if (engine)
        log_warn_once(
            "%s tables become InnoDB on the target, so that a crash cannot apply a change twice",
            engine);
    for (size_t i = 0; i < adaptation->note_count; i++) {
        const struct adapt_note *note = &adaptation->notes[i];
        const struct mention *table = statement->mentions;
        if (note->is_general)
            log_warn_once("%s", note->text);
        else
            log_warn_once("%s.%s%s%s%s: %s", table->db, table->name, note->member ? "." : "",
                          note->member ? note->member : "",
                          note->fidelity == FIDELITY_NOT_CONVERTED ? " is left out" : "",
                          note->text);
    }
}

void rewrite_put_ddl(void *conn, struct buf *out, const struct statement *statement,
                     const struct renamer *renamer)
{
    const struct platform *platform = conn ? &((struct conn *)conn)->platform : NULL;
    struct adaptation adaptation = {platform, renamer};
    const struct statement *adapted = platform ? adapt(&adaptation, statement) : statement;
    if (platform)
        warn(statement, &adaptation);
    rewrite_put_settings(platform, out, statement);
    if (adapted)
        rewrite_put_body(platform, out, adapted, renamer);
    else
        buf_str(out, "DO 0");
    adaptation_free(&adaptation);
}

void rewrite_put_database_for(const struct platform *platform, struct buf *out, const char *db,
                              const char *collation, bool alter)
{
    buf_str(out, alter ? "ALTER DATABASE " : "CREATE DATABASE IF NOT EXISTS ");
    quote_name(out, (struct name){.db = db});
    if (collation) {
        buf_str(out, " COLLATE ");
        put_collation(platform, out, collation);
    }
}

void rewrite_put_database(void *conn, struct buf *out, const char *db, const char *collation,
                          bool alter)
{
    rewrite_put_database_for(conn ? &((struct conn *)conn)->platform : NULL, out, db, collation,
                             alter);
}

void rewrite_put_renames(struct buf *out, const struct name *names, size_t pair_count)
{
    for (size_t i = 0; i < pair_count * 2; i++) {
        buf_str(out, !i ? "RENAME TABLE " : i % 2 ? " TO " : ", ");
        quote_name(out, names[i]);
    }
}
