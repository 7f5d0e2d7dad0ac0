/* What each path gives. console/openapi.json describes it. */
#pragma once

#include "web/fleet.h"

struct request {
    struct fleet *fleet;
    const char *method, *path;
    const struct buf *body;
    bool keeps_records;
};

struct reply {
    unsigned status;
    const char *type; /* NULL for JSON. */
    const char *allow;
    struct buf body;
};

/* Whether it says nothing of any job, and so needs no token. */
bool api_is_public(const char *path);
void api_answer(const struct request *request, struct reply *reply);
/* Gives false. `hint` may be NULL. */
bool reply_refuse(struct reply *reply, unsigned status, const char *message, const char *hint);
