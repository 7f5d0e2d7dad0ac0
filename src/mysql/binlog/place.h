/*
 * A place between two transactions of a binlog. As text it is this driver's checkpoint:
 *
 *     server=UUID at=FILE:OFFSET created=SECONDS gtids=SET
 *
 * one member a line, each only if known. The offset means something on that server alone; the
 * GTIDs, of everything before the place, mean the same on all its replicas.
 */
#pragma once

#include "mysql/binlog/gtid.h"

enum {
    PLACE_FILE_BYTES = 512,
    PLACE_SERVER_BYTES = 48,
};

struct log_pos {
    char file[PLACE_FILE_BYTES]; /* Empty if unknown. */
    uint64_t offset;
};

struct place {
    char server[PLACE_SERVER_BYTES]; /* Empty for a log that is read from files. */
    struct log_pos at;
    uint64_t created; /* When that file was begun, or 0. It tells a log from one that was reset. */
    bool has_gtids;
    struct gtid_set gtids;
};

void place_free(struct place *place);
/* Each of these fills a zeroed or used place. */
bool place_parse(struct place *place, const char *checkpoint, struct error *err);
void place_copy(struct place *to, const struct place *from);
void place_put(struct buf *out, const struct place *place);
/* Frees the place, and gives its checkpoint for the caller to free; NULL unless `found`. */
char *place_take(struct place *place, bool found);
/* FILE:OFFSET, or else gtid:SET. */
void place_put_pos(struct buf *out, const struct place *place);
bool place_contains(const struct place *place, const struct place *mark);

bool log_pos_parse(struct log_pos *pos, const char *text, size_t len);
/* False if the name is too long, empty or holds a control character. */
bool log_pos_set_file(struct log_pos *pos, const void *name, size_t len);
/* How many files `to` is after `from`. False unless they are the same or of one numbered series. */
bool log_file_distance(const char *from, const char *to, int64_t *distance);
/* Whether `pos` is known to be at or after `mark`. */
bool log_pos_reached(const struct log_pos *pos, const struct log_pos *mark);
