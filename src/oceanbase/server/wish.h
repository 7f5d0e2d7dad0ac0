/* What a client asks for in its configuration string. */
#pragma once

#include "format/oblogmsg/encode.h"

/* tenant.db.table, each for fnmatch. */
struct wish_pattern {
    const char *parts[3];
};

struct wish_list {
    struct wish_pattern *items;
    size_t count;
};

struct wish {
    struct arena arena;
    const char *user, *proof; /* Never NULL. */
    struct wish_list white, black;
    bool folds_names;
    int64_t start_us; /* 0 for now. */
    /* A store has no tenant, so it goes by the one that the client names. */
    struct oblogmsg_style style;
};

/*
 * Fills a zeroed wish, whose arena the caller frees. The user and the proof are set even after a
 * failure, and no error quotes them.
 */
bool wish_read(struct wish *wish, struct cursor configuration, struct error *err);
bool wish_has_table(const struct wish *wish, const char *db, const char *table);
bool wish_has_statement(const struct wish *wish, const struct statement *statement);
