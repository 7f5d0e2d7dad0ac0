/*
 * A statement's stored form: its text, then its members in the order of `walk_statement`, then its
 * tables before and after. One walk serves both directions, so that they cannot disagree.
 */
#include "base/walk.h"
#include "model/sound.h"
#include "store/codec.h"
#include "store/frame.h"

static void walk_string(struct walk *walk, const char **text)
{
    if (walk->out)
        frame_put_string(walk->out, *text);
    else
        *text = frame_take_string(walk->in, walk->arena);
}

static void walk_context(struct walk *walk, struct statement_context *context)
{
    walk_string(walk, &context->db);
    uint64_t family = walk_number(walk, context->foreign ? 2 : context->mariadb, 2);
    if (walk->in) {
        context->mariadb = family == 1;
        context->foreign = family == 2;
    }
    NUMBER(context->version, UINT32_MAX);
    NUMBER(context->sql_mode, UINT64_MAX);
    NUMBER(context->lower_case_names, UINT32_MAX);
    NUMBER(context->explicit_timestamps, 1);
    NUMBER(context->legacy_times, 1);
    NUMBER(context->no_foreign_key_checks, 1);
    NUMBER(context->failed, 1);
    NUMBER(context->generated, 1);
    walk_string(walk, &context->server_collation);
    walk_string(walk, &context->db_collation);
    walk_string(walk, &context->utf8mb4_collation);
    walk_string(walk, &context->literal_charset);
    walk_string(walk, &context->time_zone);
    NUMBER(context->time_us, UINT64_MAX);
    NUMBER(context->auto_increment_step, UINT32_MAX);
    NUMBER(context->auto_increment_offset, UINT32_MAX);
}

static void walk_mention(struct walk *walk, struct mention *mention, size_t sql_len)
{
    NUMBER(mention->role, MENTION_COLLATION);
    NUMBER(mention->end, sql_len);
    NUMBER(mention->start, mention->end);
    walk_string(walk, &mention->db);
    walk_string(walk, &mention->name);
}

static void walk_statement(struct walk *walk, struct statement *statement)
{
    NUMBER(statement->kind, STATEMENT_UNKNOWN);
    walk_context(walk, &statement->context);
    NUMBER(statement->body_len, statement->sql_len);
    NUMBER(statement->keeps_columns, 1);
    NUMBER(statement->writes_unknown, 1);
    NUMBER(statement->fill, FILL_ARBITRARY);
    walk_string(walk, &statement->problem);
    size_t count =
        walk_number(walk, statement->mention_count, walk->in ? cursor_left(walk->in) : 0);
    for (size_t i = 0; i < count; i++)
        walk_mention(walk,
                     walk->in
                         ? ARENA_PUSH(walk->arena, statement->mentions, statement->mention_count)
                         : &statement->mentions[i],
                     statement->sql_len);
}

void codec_pack_statement(const struct statement *statement, struct table_numbers *numbers,
                          struct buf *out)
{
    buf_varint(out, statement->sql_len);
    buf_add(out, statement->sql, statement->sql_len);
    walk_statement(&(struct walk){.out = out}, (struct statement *)statement);
    buf_varint(out, statement->change_count);
    for (size_t i = 0; i < statement->change_count; i++) {
        buf_varint(out, schemas_number(numbers, statement->changes[i].before));
        buf_varint(out, schemas_number(numbers, statement->changes[i].after));
    }
}

struct statement *codec_unpack_statement(struct cursor *cur, const struct table_list *tables)
{
    struct cursor sql = cursor_slice(cur, cursor_varint(cur));
    struct statement *statement =
        statement_new((const char *)sql.at, cursor_left(&sql), &(struct statement_context){0});
    walk_statement(&(struct walk){.in = cur, .arena = &statement->arena}, statement);
    for (uint64_t count = cursor_varint(cur); count && !cur->failed; count--) {
        const struct table *before = schemas_take(tables, cur);
        statement_add_change(statement, before, schemas_take(tables, cur));
    }
    if (!cur->failed && sound_statement(statement))
        return statement;
    statement_free(statement);
    return NULL;
}
