/* ChunJun's (FlinkX's) jobs whose reader is LogMiner: Sync jobs in JSON, and SQL jobs. */
#pragma once

#include "base/buf.h"
#include "job/file/foreign.h"
#include "model/selection.h"

extern const struct foreign_reader foreign_chunjun_sync, foreign_chunjun_sql;

/* The rest is for the files of this folder. */

struct job_setting {
    const char *key, *value; /* A list gives one for each item. */
    size_t offset;
};

/* The settings of the reader or of the writer. */
struct job_side {
    struct job_setting *items;
    size_t count, offset;
};

/* Zero all but the first two. */
struct chunjun_job {
    const struct job_text *file;
    struct job_draft *draft;
    struct arena arena;
    struct job_side reader, writer;
    struct name table; /* If the reader names exactly one. */
    bool is_sql;
};

void chunjun_add(struct chunjun_job *job, struct job_side *side, const char *key, const char *value,
                 size_t offset);
/* The last setting under any of the names, which | separates; NULL if there is none. */
const struct job_setting *chunjun_find(const struct job_side *side, const char *names);
/* The same, and fails if there is none. */
const struct job_setting *chunjun_require(const struct chunjun_job *job,
                                          const struct job_side *side, const char *names,
                                          struct error *err);
bool chunjun_refuse(const struct chunjun_job *job, size_t offset, struct error *err,
                    const char *format, ...) PRINTF_LIKE(4, 5);
bool chunjun_option(struct chunjun_job *job, enum option_id id, size_t offset, struct error *err,
                    const char *format, ...) PRINTF_LIKE(5, 6);
/* As a pattern has it. */
const char *chunjun_quote(struct chunjun_job *job, const char *name, size_t len);

/* Each sets the command, the source and the target, and chooses no format. */
bool chunjun_to_print(struct chunjun_job *job, struct error *err);
bool chunjun_to_kafka(struct chunjun_job *job, const char *servers_key, const char *prefix,
                      struct error *err);
bool chunjun_to_mysql(struct chunjun_job *job, struct error *err);
