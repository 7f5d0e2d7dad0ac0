/* A subscription to a LogProxy: its records, as they come. */
#pragma once

#include "base/arena.h"
#include "oceanbase/proxy/channel.h"
#include "oceanbase/proxy/wire.h"
#include "oceanbase/records/log.h"

struct subscription {
    struct arena arena; /* For the strings. */
    const struct endpoint *source;
    struct address address;
    const char *user;
    const char *tenant, *db, *table; /* Patterns. */
    const char *root_servers;        /* Unless the URL has its own. */
    bool assumes_tenant;             /* It is asked for, but records may call it otherwise. */
    int timeout_ms;
};

/* Whether a URL may have that parameter for the sake of its LogProxy. */
bool subscription_takes_property(const char *key);
/* Fills in the time-out. */
bool subscription_settle(struct subscription *subscription, struct error *err);

struct subscriber {
    struct channel channel;
    char name[300];
    struct wire_extras extras;
    struct buf frames, records;
    size_t frames_at, records_at;
    int timeout_ms;
    int64_t silent_ms; /* For how long it has waited in vain. */
};

/* A start of 0 means now. The caller closes it, even after a failure. */
bool subscriber_open(struct subscriber *client, const struct subscription *subscription,
                     int64_t start_us, struct error *err);
/* As in a record_log. */
bool subscriber_next(struct subscriber *client, bool waits, struct logmsg_record *record,
                     enum arrival *arrival, struct error *err);
void subscriber_close(struct subscriber *client);
