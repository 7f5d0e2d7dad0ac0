/* Job files of other programs, which `dbweir run` recognises by their content. */
#pragma once

#include "base/buf.h"
#include "base/json_read.h"
#include "job/options.h"

/* A file as it was read. */
struct job_text {
    const char *path; /* For messages. */
    const char *text; /* Valid UTF-8 with no byte-order mark, no NUL, and \n to end each line. */
    size_t len;
    const struct json_node *root; /* NULL unless the text is JSON or YAML. */
};

/* A job that is being put together. */
struct job_draft;

struct foreign_reader {
    bool (*recognises)(const struct job_text *file);
    /* Calls the functions below. An error starts with its place: see job_text_blame. */
    bool (*translate)(const struct job_text *file, struct job_draft *draft, struct error *err);
};

/*
 * Each copies its text, and remembers `offset`, the place in the file from which it came, for later
 * errors. Set the command first; it is migrate otherwise. Relative paths start at the file's
 * folder.
 */
void draft_set_command(struct job_draft *draft, enum command_id command);
bool draft_set_source(struct job_draft *draft, const char *text, size_t offset, struct error *err);
bool draft_set_target(struct job_draft *draft, const char *text, size_t offset, struct error *err);
/* A switch takes NULL. */
bool draft_add(struct job_draft *draft, enum option_id id, const char *value, size_t offset,
               struct error *err);
/*
 * Appends `text` with each ${NAME} and ${file:PATH} replaced. These two are the only way to the
 * environment and to other files, since a confined job may have neither.
 */
bool draft_expand(struct job_draft *draft, const char *text, struct buf *out, struct error *err);
bool draft_read_file(struct job_draft *draft, const char *path, struct buf *out, struct error *err);

/* Puts "path:line: " before the message, makes it ERROR_USAGE, and gives false. */
bool job_text_blame(const struct job_text *file, size_t offset, struct error *err);
