/* Global transaction ids, in MySQL's form and in MariaDB's, and sets of them. */
#pragma once

#include "mysql/binlog/event.h"

enum gtid_kind {
    GTID_NONE,
    GTID_MYSQL,
    GTID_MARIADB,
};

/* Who numbered a MySQL transaction. */
struct gtid_origin {
    uint8_t uuid[16];
    char tag[33]; /* Padded with NULs. */
};

struct gtid {
    enum gtid_kind kind;
    struct gtid_origin origin;  /* MySQL. */
    uint32_t domain, server_id; /* MariaDB. */
    uint64_t number;
};

/* The event that opens a transaction. Members that the server did not log are zero. */
struct gtid_event {
    struct gtid gtid;
    uint8_t flags, extra_flags;
    int64_t last_committed, sequence, commit_time_us, original_time_us;
    uint64_t transaction_bytes;
    unsigned version, original_version;
    uint64_t commit_group; /* MySQL's ticket, or MariaDB's commit id. */
    bool is_oceanbase;     /* Written by its binlog service. */
    struct cursor xa_id;   /* MariaDB's, as it lies in the event. */
};

enum {
    GTID_MAX_LEN = 96,
    MARIADB_STANDALONE = 0x01,  /* In `flags`: one statement, with no COMMIT after it. */
    MARIADB_ALTER_STARTED = 2,  /* In `extra_flags`: a later event commits this ALTER, */
    MARIADB_ALTER_REVERTED = 8, /* or, with this flag, takes it back. */
};

bool gtid_event_parse(const struct event *event, struct gtid_event *out, struct error *err);
/* Writes at most GTID_MAX_LEN bytes, and gives the end. */
char *gtid_put(char *out, const struct gtid *gtid);

/* MySQL's ranges of numbers, or MariaDB's last transaction of each domain. Zeroed, it is empty. */
struct gtid_set {
    struct gtid_range *ranges; /* Sorted by origin and start; none touch. */
    size_t range_count;
    struct gtid *domains;
    size_t domain_count;
};

void gtid_set_free(struct gtid_set *set);
void gtid_set_add(struct gtid_set *set, const struct gtid *gtid);
void gtid_set_merge(struct gtid_set *set, const struct gtid_set *other);
bool gtid_set_has(const struct gtid_set *set, const struct gtid *gtid);
bool gtid_set_contains(const struct gtid_set *set, const struct gtid_set *part);
/* Whether any server numbered transactions in both. */
bool gtid_set_shares_origin(const struct gtid_set *a, const struct gtid_set *b);

/* Adds what the text of either server holds. False if it is malformed. */
bool gtid_set_parse(struct gtid_set *set, const char *text);
void gtid_set_put(struct buf *out, const struct gtid_set *set);
/* Adds what a PREVIOUS_GTIDS or GTID_LIST event says came before its file. */
bool gtid_set_read(struct gtid_set *set, const struct event *event, struct error *err);
/* MySQL's wire form, for COM_BINLOG_DUMP_GTID. */
void gtid_set_pack(struct buf *out, const struct gtid_set *set);

static inline bool gtid_set_is_empty(const struct gtid_set *set)
{
    return !set->range_count && !set->domain_count;
}
