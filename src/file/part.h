/*
 * One file of file:DIR. While it is being written its name ends in .open, and its end may hold
 * bytes that are not committed. It then loses that ending, and never changes again.
 */
#pragma once

#include "base/buf.h"
#include "base/error.h"

#define PART_OPEN_ENDING ".open"

enum {
    PART_NUMBER_DIGITS = 12
};

enum compression {
    COMPRESSION_NONE,
    COMPRESSION_GZIP,
    COMPRESSION_ZSTD,
};

/* One for all parts. Zero all but `kind`. */
struct packer {
    enum compression kind;
    void *state;
    struct buf packed;
};

void packer_free(struct packer *packer);

struct part {
    char *path; /* With its ending. */
    uint64_t number;
    struct buf waiting;           /* Not yet written. */
    uint64_t plain_bytes, length; /* Written so far, before and after compression. */
    uint64_t synced_length;
    int64_t born_ms;
};

/* Touches no file. `folder` may be NULL. */
struct part *part_new(const char *dir, const char *folder, uint64_t number, const char *format,
                      enum compression compression);
void part_free(struct part *part);

/* Appends what is waiting, as whole frames: so the file can be cut wherever a write has ended. */
bool part_write(struct part *part, struct packer *packer, struct error *err);
bool part_sync(struct part *part, struct error *err);
/* Cuts the file of that name to `length`, and gives it its final name. */
bool part_seal(const char *path, uint64_t length, struct error *err);
