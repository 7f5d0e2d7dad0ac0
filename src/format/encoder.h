/*
 * Turns changes into one format: into plain bytes for `tail` and files, or into keyed messages for
 * a broker. Every format can give both.
 */
#pragma once

#include "base/error.h"
#include "format/message.h"
#include "model/batch.h"
#include "model/finding.h"

struct encoder_options {
    bool markers; /* Also write begin and commit. */
    bool heartbeats;
    bool bigint_strings; /* Quote 64-bit integers, which many JSON readers would round. */
    bool colour;
    /* For a format that is SQL: whose, and the names to use in DDL. */
    const struct dialect_ops *dialect;
    const struct stage *stage;
    const char *prefix; /* With which the names of topics begin; NULL for "dbweir". */
    /* Each KEY=VALUE of --format-option, for encoder_configure. */
    const char *const *settings;
    size_t setting_count;
};

/* The first member of each encoder. One thread at a time. */
struct encoder {
    /* Appends one change. The caller has left out the kinds that the options do not ask for. */
    bool (*encode)(struct encoder *self, const struct change *change, struct buf *out,
                   struct error *err);
    /* Comes before each batch; what the last one pointed to is gone. May be NULL. */
    void (*reset)(struct encoder *self);
    void (*close)(struct encoder *self);
    bool needs_markers; /* It gets begin and commit, whatever the options say. */
    /* For a format that has keys or partitions of its own, else NULL. Call encoder_emit. */
    bool (*emit)(struct encoder *self, const struct change *change, struct messages *out,
                 struct error *err);
    /* Takes one setting, before any change. NULL if the format has none. */
    bool (*configure)(struct encoder *self, const char *key, const char *value, struct error *err);
    /* Comes after the last setting, even if there was none. May be NULL. */
    bool (*settle)(struct encoder *self, struct error *err);
    bool frames_copies; /* `encode` takes CHANGE_COPIED too. */
    bool is_binary;     /* What `encode` gives is no line of text. */
    bool is_script;     /* It is run as it stands, so a change needs its row to be there, once. */
    /*
     * For a format that carries schemas, else NULL: the source's catalogue has changed; `afresh` if
     * nothing that was emitted before counts.
     */
    void (*follow)(struct encoder *self, const struct catalog *catalog, bool afresh);
    /* Compares a table's messages with what its topic has already. May be NULL. */
    bool (*check)(struct encoder *self, const struct table *table,
                  const struct topic_reader *topics, struct findings *out, struct error *err);
    /*
     * For files, each of which must stand alone; either may be NULL. The first appends a new
     * file's head, and forgets what earlier ones said. The second, between transactions, appends
     * what makes the output whole if it ends here.
     */
    void (*begin_file)(struct encoder *self, const struct change *first, struct buf *out);
    void (*pause)(struct encoder *self, struct buf *out);
    bool files_by_table; /* A file holds the rows of one table. */
};

struct encoder *encoder_open_json(const struct encoder_options *options);
struct encoder *encoder_open_text(const struct encoder_options *options);

/* Hands a new encoder the settings of its options, and gives it back; or closes it, for NULL. */
struct encoder *encoder_configure(struct encoder *encoder, const struct encoder_options *options,
                                  struct error *err);

/*
 * Appends the messages of one change: none, one or several. A format may hold a row back until the
 * next change of its transaction, but holds nothing after a commit or a copied row. Where it has no
 * `emit`, the value is what `encode` gives, less the line's end, and the key is the row's identity
 * as a JSON object.
 */
bool encoder_emit(struct encoder *encoder, const struct change *change, struct messages *out,
                  struct error *err);

/* Adds such a message, whose value is what has been appended to the list's bytes since `start`. */
void encoder_address(const struct change *change, size_t start, struct messages *out);

/* "insert", "ddl" and so on, as the `op` of the json format. */
const char *encoder_op_name(const struct change *change);
/* The table, or else the database, that a statement names first. Either member may be NULL. */
struct subject {
    const char *db, *table;
};
struct subject encoder_subject(const struct statement *statement);
