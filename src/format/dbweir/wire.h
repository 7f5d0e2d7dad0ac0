/*
 * The dbweir format: changes without loss, for another dbweir to apply.
 *
 *     message     0xDB version:1 kind:1 body
 *     definition  packed table. Its id is the XXH3-64 of that
 *     change      tables change
 *     barrier     name:16 count edit... tables [change]
 *     edit        db name id:8 collation. The id is 0 for a database, and for a table that is gone
 *     tables      count id:8...
 *
 * Counts are varints. Strings, packed tables and changes are as in a store, and a change's table
 * number counts from 1 in `tables`. In a file each message follows its length, as a varint.
 *
 * A barrier goes to every partition. Nothing after it may be applied before all that precedes it
 * has been, in every partition. It carries DDL and edits of the source's catalogue.
 */
#pragma once

#include "base/error.h"
#include "model/batch.h"

#define DBWEIR_DEFINITIONS_TOPIC "_dbweir.definitions.%s"

enum {
    WIRE_MAGIC = 0xdb,
    WIRE_VERSION = 1,
    WIRE_HEAD_BYTES = 3,
    WIRE_ID_BYTES = 8,
    WIRE_NAME_BYTES = 16,
};

enum wire_kind {
    WIRE_DEFINITION = 'D',
    WIRE_CHANGE = 'C',
    WIRE_BARRIER = 'B',
};

/* The definitions that have been read. Zeroed, it is ready. */
struct wire_reader {
    struct map tables; /* By id. */
    const struct table **listed;
    size_t listed_count;
    bool lacks_definition; /* Why the last message could not be read. */
};

/* Whether a message is of this format, and if so whether it is a barrier. */
static inline bool wire_is_message(const void *bytes, size_t len)
{
    return len >= WIRE_HEAD_BYTES && *(const uint8_t *)bytes == WIRE_MAGIC;
}

static inline bool wire_is_barrier(const void *bytes, size_t len)
{
    return wire_is_message(bytes, len) && ((const uint8_t *)bytes)[2] == WIRE_BARRIER;
}

/*
 * Adds a message's changes and edits to `out`; a barrier's name becomes its checkpoint. `out` may
 * be NULL for a definition. It is unchanged if a definition is lacking.
 */
bool wire_read(struct wire_reader *reader, const void *bytes, size_t len, struct batch *out,
               struct error *err);
void wire_reader_free(struct wire_reader *reader);
