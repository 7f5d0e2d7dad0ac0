#include "engine/loop/mark.h"

#include <inttypes.h>
#include <xxhash.h>

enum {
    SITE_DIGITS = 16
};

uint64_t mark_site(const struct driver *driver, void *conn)
{
    const char *identity = conn ? driver->describe->profile(conn)->identity : NULL;
    return identity && *identity ? XXH3_64bits(identity, strlen(identity)) : 0;
}

static void put_list(struct buf *out, char sign, const struct patterns *patterns)
{
    struct buf list = {0};
    patterns_put(&list, patterns);
    size_t length = list.len;
    buf_printf(out, "%c%zu:%s", sign, length, buf_text(&list));
    buf_free(&list);
}

static char *add_hop(const struct job *job, const char *origin)
{
    const struct stage *stage = &job->spec->stage;
    const char *db = job->spec->source.db;
    bool renames = stage->rename_count || stage->lowers_names ||
                   (stage->target_db && (!db || strcmp(db, stage->target_db) != 0));
    const struct selection *selection = &stage->selection;
    uint64_t site = mark_site(job->from, job->source);
    struct buf marked = {0};
    buf_printf(&marked, "%s%016" PRIx64, origin ? origin : "", site);
    put_list(&marked, renames ? '~' : '=', &selection->include);
    if (selection->exclude.count)
        put_list(&marked, '!', &selection->exclude);
    if (selection->added.count) {
        buf_printf(&marked, "%016" PRIx64, site);
        put_list(&marked, renames ? '~' : '=', &selection->added);
    }
    return buf_take(&marked);
}

void mark_set(struct job *job, const char *origin)
{
    free(job->origin);
    job->origin = add_hop(job, origin);
}

bool mark_is_set(const struct job *job, const char *origin)
{
    char *wanted = add_hop(job, origin);
    bool same = strcmp(wanted, job->origin) == 0;
    free(wanted);
    return same;
}

struct list {
    const char *text;
    size_t len;
};

struct hop {
    uint64_t site;
    bool renames;
    struct list tables, excluded;
    const char *next;
};

/* `*at` is at the sign before the list's length. */
static bool read_list(const char **at, struct list *list)
{
    char *colon;
    list->len = strtoull(*at + 1, &colon, 10);
    if (*colon != ':' || strlen(colon + 1) < list->len)
        return false;
    list->text = colon + 1;
    *at = list->text + list->len;
    return true;
}

/* False at the end, and at text that is no hop. */
static bool read_hop(const char *text, struct hop *hop)
{
    if (strnlen(text, SITE_DIGITS + 1) <= SITE_DIGITS)
        return false;
    *hop = (struct hop){strtoull(text, NULL, 16), text[SITE_DIGITS] != '=',
                        .next = text + SITE_DIGITS};
    return read_list(&hop->next, &hop->tables) &&
           (*hop->next != '!' || read_list(&hop->next, &hop->excluded));
}

static bool list_has(struct list list, struct name table, bool fold)
{
    char *text = mem_strndup(list.text, list.len);
    struct patterns patterns = {0};
    struct error malformed;
    bool has = patterns_parse(&patterns, text, NULL, &malformed) &&
               patterns_match(&patterns, table.db, table.name, fold);
    patterns_free(&patterns);
    free(text);
    return has;
}

static bool hop_selects(const struct hop *hop, struct name table, bool fold)
{
    return (!hop->tables.len || list_has(hop->tables, table, fold)) &&
           !(hop->excluded.len && list_has(hop->excluded, table, fold));
}

/* A row that has had one name since it left the server, and gets another now, is new to its table.
 */
static bool is_echo(const struct job *job, const char *origin, struct name table)
{
    uint64_t site = mark_site(job->to, job->target);
    bool left_here = false, renamed_since = false;
    for (struct hop hop = {.next = origin}; read_hop(hop.next, &hop);) {
        left_here |= hop.site == site && hop_selects(&hop, table, job->spec->stage.lowers_names);
        renamed_since |= left_here && hop.renames;
    }
    const struct job_table *record = progress_find(&job->progress, table);
    bool renamed_now = record && (strcmp(record->source.db, table.db) != 0 ||
                                  strcmp(record->source.name, table.name) != 0);
    return left_here && (renamed_since || !renamed_now);
}

const struct txn *mark_drop_echoes(struct job *job, struct batch *batch)
{
    const struct txn *left = NULL;
    struct map verdicts = {0}; /* By a table's serial: the table itself if its rows stay. */
    size_t kept = 0;
    for (size_t i = 0; i < batch->change_count; i++) {
        const struct change *change = &batch->changes[i];
        if (change_is_row(change)) {
            if (!change->txn->origin) /* Then none has one. */
                return change->txn;
            const struct table *table = change->table;
            void **verdict = map_slot(&verdicts, &table->serial, sizeof table->serial);
            if (!*verdict)
                *verdict = is_echo(job, change->txn->origin, name_of(table)) ? job : (void *)table;
            if (*verdict != table)
                continue;
            left = change->txn;
        }
        batch->changes[kept++] = *change;
    }
    batch->change_count = kept;
    map_free(&verdicts);
    return left || batch->checkpoint || !kept ? left : batch->changes[kept - 1].txn;
}
