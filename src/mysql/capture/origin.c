#include "mysql/capture/origin.h"

#include "model/selection.h"
#include "mysql/binlog/rows.h"

#define SLOTS OWN_PREFIX "_slots"

enum {
    MARK_COLUMN = 4
};

void origin_reader_free(struct origin_reader *reader)
{
    free(reader->sites);
}

static void take_mark(struct origin_reader *reader, const struct change *change)
{
    if (!change->after || change->table->column_count <= MARK_COLUMN ||
        !type_holds_bytes(&change->table->columns[MARK_COLUMN].type))
        return;
    const struct cell *mark = &change->after[MARK_COLUMN];
    const char *space = mark->state == CELL_VALUE ? memchr(mark->bytes, ' ', mark->len) : NULL;
    if (space)
        reader->sites = mem_strndup(space + 1, (size_t)(mark->bytes + mark->len - space - 1));
}

/* The log's own account of the table is enough, so this needs no definition and no privilege. */
static bool read_rows(struct origin_reader *reader, const struct table_map *map,
                      const struct event *event, bool mariadb, struct error *err)
{
    struct rows_event rows;
    if (!rows_parse(event, &rows, err))
        return false;
    if (rows.table_id != map->id || rows.kind != CHANGE_UPDATE)
        return true;
    struct row_plan *plan = plan_new(map, map->table, err);
    struct rows_scratch scratch = {.mariadb = mariadb};
    struct batch *batch = batch_new();
    bool ok = plan && rows_decode(&rows, plan, NULL, &scratch, batch, err);
    if (ok && batch->change_count)
        take_mark(reader, batch->changes);
    batch_unref(batch);
    rows_scratch_free(&scratch);
    plan_free(plan);
    return ok;
}

bool origin_read(struct origin_reader *reader, struct group_body *body, bool mariadb,
                 struct error *err)
{
    if (reader->sites)
        mem_replace(&reader->sites, NULL);
    struct group_cursor at = {0};
    struct event event;
    uint64_t id;
    struct cursor db, name;
    if (!group_next(body, &at, &event, err))
        return false;
    if (event.type != EVENT_TABLE_MAP)
        return true;
    if (!table_map_peek(&event, &id, &db, &name, err))
        return false;
    if (cursor_left(&name) != strlen(SLOTS) || memcmp(name.at, SLOTS, strlen(SLOTS)) != 0)
        return true;
    struct table_map map;
    if (!table_map_parse(&event, mariadb, &map, err))
        return false;
    bool ok = group_next(body, &at, &event, err) &&
              (!event_is_rows(event.type) || read_rows(reader, &map, &event, mariadb, err));
    table_unref(map.table);
    return ok;
}
