/*
 * What the fuzz targets share. An input is a byte of choices and then pieces, such as the events of
 * a log. The target adds their lengths and checksums, so that a mutation reaches the parser.
 *
 *     choice:1 piece ["\n--8<--\n" piece]...
 */
#pragma once

#include "driver/driver.h"
#include "format/encoder.h"
#include "store/schemas.h"

/* A block of its own, so that reading past it shows. */
struct piece {
    char *bytes;
    size_t len;
    char *text; /* Another copy, followed by a NUL. */
};

struct fuzz_input {
    unsigned choice;
    struct piece *pieces; /* At least one. The target may write to them. */
    size_t count;
};

typedef void fuzz_target(struct fuzz_input *input);
fuzz_target fuzz_binlog, fuzz_json, fuzz_ddl, fuzz_redo, fuzz_oblogmsg, fuzz_logproxy, fuzz_store,
    fuzz_message, fuzz_url, fuzz_job, fuzz_filter, fuzz_takeover;

/* Exits if there is no such target. */
fuzz_target *fuzz_find(const char *name);
/* Aborts on a finding, of which too much CPU time is one. */
void fuzz_run(fuzz_target *target, const uint8_t *bytes, size_t len);

/* Takes one of `count` choices out of the input's first byte. */
unsigned fuzz_choose(struct fuzz_input *input, unsigned count);
_Noreturn void fuzz_fail(const char *format, ...) PRINTF_LIKE(1, 2);
/* Gives `ok` back. A failure must say what is wrong. */
bool fuzz_explained(bool ok, const struct error *err);
void fuzz_require_same(const char *what, const struct buf *first, const struct buf *second);

/* The process's own temporary folder. */
const char *fuzz_folder(void);
/* Writes a file there, and gives its path, which lasts until the next call. */
const char *fuzz_write(const char *name, const void *bytes, size_t len);

/* consumer.c: what becomes of the changes that a parser gives. */

enum {
    FUZZ_FORMATS = 20
};

/*
 * Writes each batch as JSON, which must be valid and the same after a trip through the store's
 * codec, and in one more format. It must not move once it is open.
 */
struct consumer {
    struct encoder_options options;
    struct encoder *json, *other;
    struct table_numbers numbers;
    struct table_list tables;
};

void consumer_open(struct consumer *self, unsigned format);
void consumer_take(struct consumer *self, const struct batch *batch);
void consumer_close(struct consumer *self);
/* As `tail` of a file in that format; or with FUZZ_FORMATS and the next, as the two of `events`. */
void consumer_read_file(const struct driver *driver, const char *path, unsigned format);
