#include "oracle/redo/tables.h"

#include "base/log.h"

#include <stdio.h>

static bool is_oracles_own(const char *owner)
{
    static const char owners[] =
        " SYS SYSTEM ANONYMOUS APPQOSSYS AUDSYS CTXSYS DBSFWUSER DBSNMP DMSYS DVF DVSYS EXFSYS "
        "FLOWS_FILES GGSHAREDCAP GGSYS GSMADMIN_INTERNAL LBACSYS MDDATA MDSYS OJVMSYS OLAPSYS "
        "ORACLE_OCM ORDDATA ORDPLUGINS ORDSYS OUTLN OWBSYS SI_INFORMTN_SCHEMA SYSMAN TSMSYS VECSYS "
        "WKSYS WMSYS XDB ";
    char word[32];
    int len = snprintf(word, sizeof word, " %s ", owner);
    return (len < (int)sizeof word && strstr(owners, word)) || strncmp(owner, "APEX_0", 6) == 0 ||
           strncmp(owner, "APEX_1", 6) == 0 || strncmp(owner, "APEX_2", 6) == 0;
}

bool oracle_selects_owner(const struct selection *selection, const char *owner)
{
    bool ok = !is_oracles_own(owner);
    for (size_t i = 0; !ok && i < selection->include.count; i++) {
        const struct pattern *pattern = &selection->include.items[i];
        ok = pattern->exact_db && strcmp(pattern->db, owner) == 0;
    }
    return ok && selection_has_database(selection, owner);
}

bool oracle_selects(const struct selection *selection, const char *owner, const char *name)
{
    return oracle_selects_owner(selection, owner) && selection_has_table(selection, owner, name);
}

static void drop_layouts(struct redo_tables *tables)
{
    for (size_t i = 0; i < tables->layouts.count; i++)
        redo_layout_free(tables->layouts.entries[i].value);
    map_clear(&tables->layouts);
}

void redo_tables_free(struct redo_tables *tables)
{
    drop_layouts(tables);
    map_free(&tables->layouts);
    map_free(&tables->subjects_by_name);
    map_free(&tables->objects);
    catalog_free(&tables->catalog);
    arena_free(&tables->arena);
    buf_free(&tables->key);
}

static void add_objects(struct redo_tables *tables, const struct table *table)
{
    struct arena scratch = {0};
    struct storage storage = storage_read(table, &scratch);
    for (size_t i = 0; i < storage.object_count; i++)
        *map_slot(&tables->objects, &storage.objects[i], sizeof(uint64_t)) = (void *)table;
    bool is_selected = oracle_selects(tables->selection, table->db, table->name);
    tables->knows_all_objects &= storage.object_count || !is_selected;
    tables->has_partitions |= storage.object_count > 1 && is_selected;
    arena_free(&scratch);
}

void redo_tables_changed(struct redo_tables *tables)
{
    drop_layouts(tables);
    map_clear(&tables->objects);
    tables->version++;
    tables->knows_all_objects = tables->look_up || tables->catalog.tables.count;
    const struct table *table;
    for (size_t at = 0; (table = catalog_next(&tables->catalog, &at));)
        add_objects(tables, table);
}

void redo_tables_announce(struct redo_tables *tables, struct batch *out)
{
    uint64_t known = tables->announced_serial;
    const struct table *table;
    for (size_t at = 0; (table = catalog_next(&tables->catalog, &at));) {
        if (table->serial <= known)
            continue;
        if (out)
            batch_add_edit(out, &tables->catalog, table->db, table->name);
        tables->announced_serial = size_max(tables->announced_serial, table->serial);
    }
    tables->has_news = false;
}

static bool is_named(const struct redo_subject *subject, struct field owner, struct field name)
{
    return subject && subject->owner_len == owner.len && subject->name_len == name.len &&
           (!name.len || memcmp(subject->name, name.bytes, name.len) == 0) &&
           (!owner.len || memcmp(subject->owner, owner.bytes, owner.len) == 0);
}

static struct redo_subject *add_subject(struct redo_tables *tables, struct field owner,
                                        struct field name)
{
    struct arena *arena = &tables->arena;
    struct redo_subject *subject = arena_alloc(arena, sizeof *subject);
    *subject = (struct redo_subject){arena_copy(arena, owner.len ? owner.bytes : "", owner.len),
                                     arena_copy(arena, name.len ? name.bytes : "", name.len),
                                     owner.len, name.len, (uint32_t)tables->subject_count};
    *ARENA_PUSH(arena, tables->subjects, tables->subject_count) = subject;
    bool is_numbered = strncmp(subject->name, "OBJ# ", 5) == 0;
    bool has_owner = owner.len && strcmp(subject->owner, "UNKNOWN") != 0;
    subject->object = is_numbered ? strtoull(subject->name + 5, NULL, 10) : 0;
    subject->is_unresolved =
        (is_numbered || !name.len || !owner.len || strncmp(subject->name, "BIN$", 4) == 0) &&
        (!has_owner || oracle_selects_owner(tables->selection, subject->owner));
    subject->is_selected = !subject->is_unresolved && owner.len && name.len &&
                           oracle_selects(tables->selection, subject->owner, subject->name);
    return subject;
}

struct redo_subject *redo_tables_subject(struct redo_tables *tables, const struct redo_row *row)
{
    struct field owner = row->fields[FIELD_OWNER], name = row->fields[FIELD_TABLE];
    if (is_named(tables->last, owner, name))
        return tables->last;
    struct buf *key = &tables->key;
    key->len = 0;
    buf_varint(key, owner.len);
    buf_add(key, owner.bytes, owner.len);
    buf_add(key, name.bytes, name.len);
    void **slot = map_slot(&tables->subjects_by_name, key->data, key->len);
    if (!*slot)
        *slot = add_subject(tables, owner, name);
    return tables->last = *slot;
}

/* An id outlasts a rename, which LogMiner applies to all earlier rows too. */
static const struct table *find_by_object(const struct redo_tables *tables,
                                          const struct redo_subject *subject, uint64_t object)
{
    object = subject->object ? subject->object : object;
    const struct table *table = object ? map_get(&tables->objects, &object, sizeof object) : NULL;
    return table && (subject->is_unresolved || strcmp(table->db, subject->owner) == 0) ? table
                                                                                       : NULL;
}

bool redo_tables_want(const struct redo_tables *tables, const struct redo_subject *subject,
                      uint64_t object, uint64_t *missed_until)
{
    if (subject->is_selected)
        return true;
    const struct table *table = find_by_object(tables, subject, object);
    if (table)
        return oracle_selects(tables->selection, table->db, table->name);
    bool is_another = tables->knows_all_objects && (object || subject->object);
    if (subject->is_unresolved && is_another)
        *missed_until = UINT64_MAX;
    if (subject->is_unresolved && is_another && tables->has_partitions)
        log_warn_once("changes to an object that has been dropped since are left out; if it was a "
                      "new partition of a selected table, `dbweir verify` shows what is missing");
    return subject->is_unresolved && !is_another;
}

static bool ask_for(struct redo_tables *tables, struct redo_subject *subject,
                    const struct table **table, struct error *err)
{
    if (subject->is_missing)
        return true;
    if (!tables->look_up)
        log_warn("the dump has no definition of %s.%s, whose rows are left out", subject->owner,
                 subject->name);
    else if (!tables->look_up(tables->context, (struct name){subject->owner, subject->name}, table,
                              err))
        return false;
    else if (!*table && !strchr(subject->name, '$') && strncmp(subject->name, "SYS_", 4) != 0)
        log_warn("the redo has changes to %s.%s, which are left out, since the dictionary shows "
                 "the account no such table",
                 subject->owner, subject->name);
    subject->is_missing = !*table;
    if (!*table)
        return true;
    struct table *own = table_clone(*table);
    own->id = 0;
    table_unref(*table);
    *table = catalog_adopt(&tables->catalog, own);
    add_objects(tables, *table);
    tables->has_news = true;
    return true;
}

/*
 * A new partition's rows have only the name that its table has today. The ids that the dictionary
 * lists beside the partition's tell which table that was. `*table` stays NULL if they do not.
 */
static bool find_by_siblings(struct redo_tables *tables, const struct redo_subject *subject,
                             uint64_t object, const struct table **table, struct error *err)
{
    const struct table *today, *ours = NULL;
    if (!tables->look_up(tables->context, (struct name){subject->owner, subject->name}, &today,
                         err))
        return false;
    struct arena scratch = {0};
    struct storage storage = today ? storage_read(today, &scratch) : (struct storage){0};
    bool is_listed = false;
    for (size_t i = 0; i < storage.object_count; i++) {
        is_listed |= storage.objects[i] == object;
        ours = ours ? ours : find_by_object(tables, subject, storage.objects[i]);
    }
    *table = is_listed ? ours : NULL;
    arena_free(&scratch);
    table_unref(today);
    return true;
}

bool redo_tables_resolve(struct redo_tables *tables, const struct record *record,
                         struct redo_layout **layout, struct error *err)
{
    struct redo_subject *subject = tables->subjects[record->subject];
    *layout = subject->cached;
    if (subject->cached_version == tables->version && subject->cached_object == record->object)
        return true;
    const struct table *table = find_by_object(tables, subject, record->object);
    if (!table && subject->is_unresolved) {
        error_format(err, ERROR_UNSUPPORTED,
                     "LogMiner does not know the table of a change (%s.%s), which may be a "
                     "selected one that has been dropped since",
                     subject->owner, subject->name);
        return error_hint(err, "start after it with --from, or have migrate --recopy the tables");
    }
    bool is_new = !table && record->object && tables->look_up && !subject->is_missing;
    if (is_new && !find_by_siblings(tables, subject, record->object, &table, err))
        return false;
    table = table ? table : catalog_find(&tables->catalog, subject->owner, subject->name);
    if (!table && subject->is_selected && !ask_for(tables, subject, &table, err))
        return false;
    if (is_new && table)
        *map_slot(&tables->objects, &record->object, sizeof record->object) = (void *)table;
    *layout = NULL;
    if (table && oracle_selects(tables->selection, table->db, table->name)) {
        void **slot = map_slot(&tables->layouts, &table->serial, sizeof table->serial);
        *layout = *slot = *slot ? *slot : redo_layout_new(table);
    }
    subject->cached = *layout;
    subject->cached_version = tables->version;
    subject->cached_object = record->object;
    return true;
}

bool redo_tables_learn_names(struct redo_tables *tables, const struct record *record,
                             struct redo_layout *layout, struct error *err)
{
    const struct redo_subject *subject = tables->subjects[record->subject];
    const struct table *today = NULL;
    if (tables->look_up &&
        !tables->look_up(tables->context, (struct name){subject->owner, subject->name}, &today,
                         err))
        return false;
    if (today)
        redo_layout_add_later_names(layout, today);
    table_unref(today);
    return true;
}
