#include "engine/loop/tag.h"

#include "engine/ddl/barrier.h"
#include "engine/loop/mark.h"

#include <inttypes.h>
#include <stdio.h>
#include <xxhash.h>

#define TAG_PREFIX OWN_PREFIX "_via_"

enum {
    TAG_DIGITS = 16,
    TAG_LEN = sizeof TAG_PREFIX - 1 + TAG_DIGITS,
    MOST_TAGGED_NAMES = 8, /* Of a statement's many tables, any one tells an echo. */
};

struct tag {
    char text[TAG_LEN + 1];
};

static struct tag tag_of(uint64_t site, struct name name)
{
    uint64_t digest = XXH3_64bits_withSeed(name.db, strlen(name.db), site);
    if (name.name)
        digest = XXH3_64bits_withSeed(name.name, strlen(name.name), digest);
    struct tag tag;
    snprintf(tag.text, sizeof tag.text, TAG_PREFIX "%016" PRIx64, digest);
    return tag;
}

static void put(const struct job *job, struct buf *sql, const struct tag *tag, const char *drop_db)
{
    if (!job->to->capture || !sql->len || memmem(sql->data, sql->len, tag->text, TAG_LEN))
        return;
    if (drop_db) {
        buf_str(sql, ", ");
        job->to->dialect->put_name(sql, (struct name){drop_db, tag->text});
    } else {
        buf_printf(sql, "\n/* %s */", tag->text);
    }
}

void tag_put(const struct job *job, struct buf *sql, struct name source, const char *drop_db)
{
    struct tag tag = tag_of(mark_site(job->from, job->source), source);
    put(job, sql, &tag, drop_db);
}

static bool is_taggable(const struct mention *mention)
{
    return mention->db && (mention_is_changed(mention) || mention->role == MENTION_DATABASE);
}

void tag_pass_on(const struct job *job, struct buf *sql, const struct statement *statement,
                 const struct name *targets, size_t count)
{
    bool drops = count && strncmp(buf_text(sql), "DROP TABLE", strlen("DROP TABLE")) == 0;
    const char *drop_db = drops ? targets->db : NULL;
    const char *end = statement->sql + statement->sql_len;
    for (const char *at = statement->sql;
         (at = memmem(at, (size_t)(end - at), TAG_PREFIX, strlen(TAG_PREFIX))); at++) {
        struct tag tag;
        snprintf(tag.text, sizeof tag.text, "%.*s", TAG_LEN, at);
        if (strspn(tag.text + strlen(TAG_PREFIX), "0123456789abcdef") == TAG_DIGITS)
            put(job, sql, &tag, drop_db);
    }
    size_t tagged = 0;
    for (size_t i = 0; i < count && tagged < MOST_TAGGED_NAMES; i++) {
        const struct job_table *record = progress_find(&job->progress, targets[i]);
        if (record)
            tag_put(job, sql, record->source, drop_db);
        tagged += record != NULL;
    }
    for (size_t i = 0; !drops && i < statement->mention_count && tagged < MOST_TAGGED_NAMES; i++) {
        if (is_taggable(&statement->mentions[i]))
            tag_put(job, sql, mention_name(&statement->mentions[i]), NULL);
        tagged += is_taggable(&statement->mentions[i]);
    }
    /* ALTER DATABASE may leave its name out. */
    if (!drops && !tagged && statement->context.db)
        tag_put(job, sql, (struct name){statement->context.db}, NULL);
}

bool tag_is_echo(const struct job *job, const struct statement *statement)
{
    if (!memmem(statement->sql, statement->sql_len, TAG_PREFIX, strlen(TAG_PREFIX)))
        return false;
    struct arena names = {0};
    bool echo = false;
    for (size_t i = 0; !echo && i < statement->mention_count; i++) {
        if (!is_taggable(&statement->mentions[i]))
            continue;
        struct name target =
            stage_rename(&job->spec->stage, mention_name(&statement->mentions[i]), &names);
        struct tag tag = tag_of(mark_site(job->to, job->target), target);
        echo = memmem(statement->sql, statement->sql_len, tag.text, TAG_LEN) != NULL;
    }
    arena_free(&names);
    return echo;
}
