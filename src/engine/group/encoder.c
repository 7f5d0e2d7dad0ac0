#include "engine/group/encoder.h"

#include "base/clock.h"
#include "format/dbweir/lanes.h"
#include "format/dbweir/wire.h"
#include "store/codec.h"
#include "store/frame.h"
#include "transform/stage.h"

#include <inttypes.h>
#include <sys/random.h>
#include <xxhash.h>

#define EDITS_BYTES (256 * KIB) /* Of one barrier: well within what a broker takes. */

enum {
    MOST_PLANS = 4096
};

struct plan {
    struct table_numbers numbers; /* In which the table is the first. */
    uint64_t id;
    struct lane lane;
};

struct writer {
    struct encoder encoder;
    const struct stage *stage;
    char *topic, *definitions_topic;
    const struct catalog *catalog; /* The source's, if it has changed since the last barrier. */
    struct catalog told;           /* Its selected part, as readers know it, */
    struct map told_serials;       /* and the source's table behind each of those. */
    struct lanes lanes;
    struct map plans;   /* By serial. */
    struct map defined; /* The ids that readers have been given. */
    struct buf edits, tables, changes, packed;
    size_t edit_count;
    uint64_t run, barrier_count; /* Together they name a barrier. */
    struct messages framed;
};

static void drop_plans(struct writer *writer)
{
    for (size_t i = 0; i < writer->plans.count; i++) {
        struct plan *plan = writer->plans.entries[i].value;
        schemas_free_numbers(&plan->numbers);
        free(plan);
    }
    map_clear(&writer->plans);
}

static size_t put_head(struct messages *out, enum wire_kind kind)
{
    buf_add(&out->bytes, (uint8_t[]){WIRE_MAGIC, WIRE_VERSION, kind}, WIRE_HEAD_BYTES);
    return out->bytes.len - WIRE_HEAD_BYTES;
}

static uint64_t define(struct writer *writer, const void *packed, size_t len, struct messages *out)
{
    uint64_t id = XXH3_64bits(packed, len);
    void **slot = map_slot(&writer->defined, &id, sizeof id);
    if (*slot)
        return id;
    *slot = writer;
    struct message *message = messages_add(out, MESSAGE_DEFINITION);
    message->topic = writer->definitions_topic;
    size_t start = out->bytes.len;
    buf_printf(&out->bytes, "%016" PRIx64, id);
    message->key = messages_since(out, start);
    start = put_head(out, WIRE_DEFINITION);
    buf_add(&out->bytes, packed, len);
    message->value = messages_since(out, start);
    return id;
}

static uint64_t define_table(struct writer *writer, const struct table *table, struct messages *out)
{
    writer->packed.len = 0;
    table_pack(table, &writer->packed);
    return define(writer, writer->packed.data, writer->packed.len, out);
}

static void pack_change(const struct change *change, struct table_numbers *numbers, struct buf *out)
{
    codec_pack(&(struct batch){.changes = (struct change *)change, .change_count = 1}, numbers,
               out);
}

/* With the edits that have been gathered, and `change` unless that is NULL. */
static void add_barrier(struct writer *writer, const struct change *change, struct messages *out)
{
    struct table_numbers numbers = {0};
    writer->tables.len = writer->changes.len = 0;
    if (change)
        pack_change(change, &numbers, &writer->changes);
    buf_varint(&writer->tables, numbers.fresh_count);
    for (struct cursor fresh = cursor_over(numbers.fresh.data, numbers.fresh.len);
         cursor_left(&fresh);) {
        struct cursor packed = cursor_slice(&fresh, cursor_varint(&fresh));
        buf_le(&writer->tables, define(writer, packed.at, cursor_left(&packed), out),
               WIRE_ID_BYTES);
    }
    schemas_free_numbers(&numbers);

    size_t start = put_head(out, WIRE_BARRIER);
    buf_le(&out->bytes, writer->run, WIRE_NAME_BYTES / 2);
    buf_le(&out->bytes, ++writer->barrier_count, WIRE_NAME_BYTES / 2);
    buf_varint(&out->bytes, writer->edit_count);
    buf_add(&out->bytes, writer->edits.data, writer->edits.len);
    buf_add(&out->bytes, writer->tables.data, writer->tables.len);
    buf_add(&out->bytes, writer->changes.data, writer->changes.len);
    *messages_add(out, MESSAGE_SCHEMA) = (struct message){
        MESSAGE_SCHEMA, ROUTE_ALL, .topic = writer->topic, .value = messages_since(out, start)};
    writer->edits.len = writer->edit_count = 0;
}

static void add_edit(struct writer *writer, struct catalog_edit edit, struct messages *out)
{
    if (writer->edits.len >= EDITS_BYTES)
        add_barrier(writer, NULL, out);
    frame_put_string(&writer->edits, edit.db);
    frame_put_string(&writer->edits, edit.name);
    buf_le(&writer->edits, edit.table ? define_table(writer, edit.table, out) : 0, WIRE_ID_BYTES);
    frame_put_string(&writer->edits, edit.collation);
    writer->edit_count++;
}

static void gather_databases(struct writer *writer, struct messages *out)
{
    const struct map *databases = &writer->catalog->databases;
    struct arena arena = {0};
    for (const struct map_entry *db = databases->entries;
         db < databases->entries + databases->count; db++) {
        if (!selection_has_database(&writer->stage->selection, db->key))
            continue;
        const char *name = stage_rename(writer->stage, (struct name){db->key}, &arena).db;
        const char *told = catalog_database_collation(&writer->told, name);
        if (told && db->value ? strcmp(told, db->value) == 0 : told == db->value)
            continue;
        catalog_set_database(&writer->told, name, db->value);
        add_edit(writer, (struct catalog_edit){name, .collation = db->value}, out);
    }
    arena_free(&arena);
}

static void gather_tables(struct writer *writer, struct messages *out)
{
    struct map serials = {0}, kept = {0};
    const struct table *table;
    for (size_t at = 0; (table = catalog_next(writer->catalog, &at));) {
        if (!selection_has_table(&writer->stage->selection, table->db, table->name))
            continue;
        const struct table *staged =
            table_ref(map_get(&writer->told_serials, &table->serial, sizeof table->serial));
        if (!staged) {
            staged = stage_table(writer->stage, table);
            catalog_put(&writer->told, staged);
            add_edit(writer, (struct catalog_edit){staged->db, staged->name, staged}, out);
        }
        *map_slot(&serials, &table->serial, sizeof table->serial) = (void *)staged;
        *map_slot_named(&kept, staged->db, staged->name) = writer;
    }
    for (size_t at = 0; (table = catalog_next(&writer->told, &at));) {
        if (map_get_named(&kept, table->db, table->name))
            continue;
        add_edit(writer, (struct catalog_edit){table->db, table->name}, out);
        catalog_remove(&writer->told, table->db, table->name);
    }
    for (size_t i = 0; i < writer->told_serials.count; i++)
        table_unref(writer->told_serials.entries[i].value);
    map_free(&writer->told_serials);
    map_free(&kept);
    writer->told_serials = serials;
}

/* Rows may take other partitions after any edit, which is safe only because a barrier follows. */
static void gather_edits(struct writer *writer, struct messages *out)
{
    gather_databases(writer, out);
    gather_tables(writer, out);
    writer->catalog = NULL;
    if (!writer->edit_count)
        return;
    lanes_link(&writer->lanes, &writer->told);
    drop_plans(writer);
}

static const struct table *staged_or_null(const struct stage *stage, const struct table *table)
{
    return table ? stage_rename_table(stage, table) : NULL;
}

/* Rows have passed the stage, so a statement must speak of their tables by the same names. */
static void add_statement(struct writer *writer, const struct change *change, struct messages *out)
{
    const struct statement *source = change->statement;
    struct statement *statement = statement_new("", 0, &source->context);
    struct arena arena = statement->arena;
    *statement = *source;
    statement->arena = arena;
    statement->changes = NULL;
    statement->mentions = NULL;
    statement->change_count = statement->mention_count = 0;
    for (size_t i = 0; i < source->mention_count; i++) {
        struct mention mention = source->mentions[i];
        if (mention.db) {
            struct name name = stage_rename(writer->stage, (struct name){mention.db, mention.name},
                                            &statement->arena);
            mention.db = name.db;
            mention.name = name.name;
        }
        *ARENA_PUSH(&statement->arena, statement->mentions, statement->mention_count) = mention;
    }
    for (size_t i = 0; i < source->change_count; i++) {
        const struct table *before = staged_or_null(writer->stage, source->changes[i].before);
        const struct table *after = staged_or_null(writer->stage, source->changes[i].after);
        statement_add_change(statement, before, after);
        table_unref(before);
        table_unref(after);
    }
    add_barrier(writer,
                &(struct change){CHANGE_STATEMENT, change->flags, .txn = change->txn,
                                 .statement = statement},
                out);
    statement_free(statement);
}

static struct plan *find_plan(struct writer *writer, const struct table *table,
                              struct messages *out)
{
    struct plan *plan = map_get(&writer->plans, &table->serial, sizeof table->serial);
    if (plan)
        return plan;
    if (writer->plans.count == MOST_PLANS)
        drop_plans(writer);
    plan = mem_alloc(1, sizeof *plan);
    plan->id = define_table(writer, table, out);
    plan->lane = lanes_find(&writer->lanes, table);
    return *map_slot(&writer->plans, &table->serial, sizeof table->serial) = plan;
}

/* `plan` is NULL for a change that has no table. */
static void add_change(struct writer *writer, struct plan *plan, const struct change *change,
                       uint32_t hash, struct messages *out)
{
    size_t start = put_head(out, WIRE_CHANGE);
    buf_varint(&out->bytes, plan != NULL);
    if (plan)
        buf_le(&out->bytes, plan->id, WIRE_ID_BYTES);
    pack_change(change, plan ? &plan->numbers : NULL, &out->bytes);
    *messages_add(out, MESSAGE_ROW) = (struct message){MESSAGE_ROW,
                                                       ROUTE_HASH,
                                                       hash,
                                                       writer->topic,
                                                       plan ? change->table->db : NULL,
                                                       plan ? change->table->name : NULL,
                                                       .value = messages_since(out, start)};
}

/*
 * A row that moves to another partition leaves one and enters the other, if all of it is known.
 * A minimal log may lack even the key of a new row, whose partition is then not known.
 */
static void add_row(struct writer *writer, const struct change *change, struct messages *out)
{
    const struct table *table = change->table;
    struct plan *plan = find_plan(writer, table, out);
    const struct cell *row = change->before ? change->before : change->after;
    if (plan->lane.spreads && !table_row_has_key(table, row)) {
        add_barrier(writer, change, out);
        return;
    }
    uint32_t from = lanes_hash(&writer->lanes, plan->lane, table, row, NULL);
    uint32_t to = change->kind == CHANGE_UPDATE
                      ? lanes_hash(&writer->lanes, plan->lane, table, change->after, change->before)
                      : from;
    if (from == to) {
        add_change(writer, plan, change, to, out);
    } else if (change->flags & CHANGE_PARTIAL) {
        add_barrier(writer, change, out);
    } else {
        struct change old = *change, new = *change;
        old.kind = CHANGE_DELETE;
        new.kind = CHANGE_INSERT;
        old.after = new.before = NULL;
        add_change(writer, plan, &old, from, out);
        add_change(writer, plan, &new, to, out);
    }
}

static bool emit(struct encoder *self, const struct change *change, struct messages *out,
                 struct error *err)
{
    (void)err;
    struct writer *writer = (struct writer *)self;
    if (change->kind != CHANGE_STATEMENT && !change_is_row(change))
        return true;
    if (writer->catalog)
        gather_edits(writer, out);
    if (change->kind == CHANGE_STATEMENT) {
        add_statement(writer, change, out);
        return true;
    }
    if (writer->edit_count)
        add_barrier(writer, NULL, out);
    add_row(writer, change, out);
    return true;
}

static void forget_definitions(struct writer *writer)
{
    map_clear(&writer->defined);
    drop_plans(writer);
}

/* Each file repeats the definitions that it uses. */
static void begin_file(struct encoder *self, const struct change *first, struct buf *out)
{
    (void)first;
    (void)out;
    forget_definitions((struct writer *)self);
}

static bool encode(struct encoder *self, const struct change *change, struct buf *out,
                   struct error *err)
{
    (void)err;
    struct writer *writer = (struct writer *)self;
    struct messages *framed = &writer->framed;
    messages_clear(framed);
    if (change->kind == CHANGE_STATEMENT)
        add_statement(writer, change, framed);
    else
        add_change(writer, change->table ? find_plan(writer, change->table, framed) : NULL, change,
                   0, framed);
    for (size_t i = 0; i < framed->count; i++) {
        buf_varint(out, framed->items[i].value.len);
        buf_add(out, messages_at(framed, framed->items[i].value), framed->items[i].value.len);
    }
    return true;
}

static void forget_catalog(struct writer *writer)
{
    for (size_t i = 0; i < writer->told_serials.count; i++)
        table_unref(writer->told_serials.entries[i].value);
    map_free(&writer->told_serials);
    catalog_free(&writer->told);
    writer->told_serials = (struct map){0};
    writer->told = (struct catalog){0};
    writer->edits.len = writer->edit_count = 0;
}

static void follow(struct encoder *self, const struct catalog *catalog, bool afresh)
{
    struct writer *writer = (struct writer *)self;
    writer->catalog = catalog;
    if (afresh) {
        forget_definitions(writer);
        forget_catalog(writer);
    }
}

static void close_writer(struct encoder *self)
{
    struct writer *writer = (struct writer *)self;
    drop_plans(writer);
    forget_catalog(writer);
    lanes_free(&writer->lanes);
    map_free(&writer->plans);
    map_free(&writer->defined);
    struct buf *buffers[] = {&writer->edits, &writer->tables, &writer->changes, &writer->packed};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buf_free(buffers[i]);
    messages_free(&writer->framed);
    free(writer->topic);
    free(writer->definitions_topic);
    free(writer);
}

struct encoder *encoder_open_dbweir(const struct encoder_options *options)
{
    static const struct stage no_stage;
    struct writer *writer = mem_alloc(1, sizeof *writer);
    writer->encoder = (struct encoder){encode,
                                       NULL,
                                       close_writer,
                                       .emit = emit,
                                       .follow = follow,
                                       .is_binary = true,
                                       .begin_file = begin_file};
    writer->stage = options->stage ? options->stage : &no_stage;
    writer->topic = mem_strdup(options->prefix ? options->prefix : "dbweir");
    writer->definitions_topic = mem_printf(DBWEIR_DEFINITIONS_TOPIC, writer->topic);
    if (getrandom(&writer->run, sizeof writer->run, 0) < 0)
        writer->run = (uint64_t)clock_wall_us();
    return &writer->encoder;
}
