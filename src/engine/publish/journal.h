/*
 * A job's progress on a stream target, as the records that its sink commits with the changes.
 *
 *     job                      format version, --format, its options, topics and the mapping
 *     checkpoint               all up to here has been delivered
 *     added                    the patterns of `job add`
 *     schema/NAME              a table or database of the source there, as catalog_edit_pack has it
 *     unread/NAME              a table that is still to be copied: one byte of flags
 *     chunk/NUMBER/NAME        a chunk of it that has been delivered, as chunk_store has it
 *
 * NAME is the length of the database's name, a slash, and both names.
 */
#pragma once

#include "engine/copy/chunk.h"
#include "engine/job.h"

/* Stored. */
enum unread_flag {
    UNREAD_NEW = 1,       /* Nothing of it has been delivered, so its changes can be left out. */
    UNREAD_ANNOUNCED = 2, /* Its definition has been. */
    UNREAD_EXACT = 4,     /* It has turned out to need a snapshot. */
};

struct unread {
    struct name name;
    unsigned flags;
    struct chunk *finished;
    size_t finished_count;
};

/* Zero all but `job`, which gets the checkpoint and the catalogue as its progress. */
struct journal {
    struct job *job;
    struct sink_request request;
    void *sink;
    char *identity;
    size_t format_len; /* Of the identity's first two lines. */
    struct map unread; /* By the source's name. */
    size_t unread_count;
    struct map records; /* For the next commit; the values are struct buf. */
    bool is_damaged, has_written;
};

/* Makes the encoder and the request, and writes nothing. The caller closes it even on failure. */
bool journal_prepare(struct journal *journal, struct error *err);
/* Then takes the sink over, and reads the progress. */
bool journal_open(struct journal *journal, struct error *err);
void journal_close(struct journal *journal);
/* Fails if the progress is that of another mapping, format or routing. */
bool journal_check_identity(struct journal *journal, struct error *err);

/* Takes note of the batch's edits, and hands its changes to the sink. */
bool journal_write(struct journal *journal, const struct batch *batch, struct error *err);
/* `checkpoint` may be NULL, to leave that as it is. */
bool journal_commit(struct journal *journal, const char *checkpoint, struct error *err);

/* These all take effect with the next commit. The first forgets any chunks of the table. */
struct unread *journal_set_unread(struct journal *journal, struct name name, unsigned flags);
void journal_set_read(struct journal *journal, struct unread *table);
void journal_add_chunk(struct journal *journal, struct unread *table, const struct chunk *chunk);
void journal_set_added(struct journal *journal, const char *patterns);
void journal_forget_all(struct journal *journal);
