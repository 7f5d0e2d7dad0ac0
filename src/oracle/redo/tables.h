/* The tables that rows of the redo belong to, as they were at the place that has been reached. */
#pragma once

#include "oracle/redo/buffer.h"
#include "oracle/redo/layout.h"

/* An owner and a table, as LogMiner names them: by today's dictionary. */
struct redo_subject {
    const char *owner, *name; /* Either may be empty. */
    size_t owner_len, name_len;
    uint32_t number;
    bool is_selected;
    bool is_unresolved; /* The table has been dropped since. */
    bool is_missing;    /* The dictionary has been asked, and has no such ordinary table. */
    uint64_t object;    /* From a name such as "OBJ# 45522". */
    /* What the last record with that `data_obj` led to, until the catalogue changes. */
    uint64_t cached_version, cached_object;
    struct redo_layout *cached;
};

/* Gives a reference to today's definition, or NULL if there is none. */
typedef bool tables_lookup(void *context, struct name name, const struct table **table,
                           struct error *err);

/* Zero all but the first four. */
struct redo_tables {
    const struct selection *selection;
    struct catalog catalog;
    tables_lookup *look_up; /* NULL if there is no server. */
    void *context;

    struct arena arena;
    struct map subjects_by_name, layouts, objects;
    struct redo_subject **subjects, *last;
    size_t subject_count;
    uint64_t version, announced_serial;
    bool has_partitions; /* A selected table has, and may have got more since it was read. */
    bool knows_all_objects;

    bool has_news; /* The catalogue has tables that have not been announced. */
    struct buf key;
};

void redo_tables_free(struct redo_tables *tables);
/* After any change to the catalogue, and before the first row. It ends all layouts. */
void redo_tables_changed(struct redo_tables *tables);
/* Adds to the batch, unless that is NULL, the tables that are new since the last call. */
void redo_tables_announce(struct redo_tables *tables, struct batch *out);

struct redo_subject *redo_tables_subject(struct redo_tables *tables, const struct redo_row *row);
/*
 * Whether the row may belong to a selected table. If that is denied of an object that has been
 * dropped, and whose id is not known, `*missed_until` becomes endless.
 */
bool redo_tables_want(const struct redo_tables *tables, const struct redo_subject *subject,
                      uint64_t object, uint64_t *missed_until);
/* Gives NULL if the record's table is not selected. */
bool redo_tables_resolve(struct redo_tables *tables, const struct record *record,
                         struct redo_layout **layout, struct error *err);
/* Has the layout learn what its columns are called today, if the server can tell. */
bool redo_tables_learn_names(struct redo_tables *tables, const struct record *record,
                             struct redo_layout *layout, struct error *err);

/* Oracle's own accounts are selected only by name. */
bool oracle_selects_owner(const struct selection *selection, const char *owner);
bool oracle_selects(const struct selection *selection, const char *owner, const char *name);
