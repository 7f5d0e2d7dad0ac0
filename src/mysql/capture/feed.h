/* Where raw events come from: a server's dump, or files. */
#pragma once

#include "driver/endpoint.h"
#include "mysql/binlog/place.h"

enum feed_state {
    FEED_EVENT,
    FEED_IDLE, /* Nothing for now. */
    FEED_END,
};

/* The first member of each kind of feed. */
struct feed {
    /* The event is valid until the next call. */
    bool (*next)(struct feed *feed, struct event *event, enum feed_state *state, struct error *err);
    /* Whether `next` has something without waiting. May err towards false. */
    bool (*ready)(const struct feed *feed);
    void (*close)(struct feed *feed);
    /* Makes `next` on another thread fail. May be NULL. */
    void (*interrupt)(struct feed *feed);

    struct log_format format;
    struct log_pos at; /* Where the last event ends; after a rotation, the start of the new file. */
    bool file_is_open; /* Its server had not closed the file when this copy was made. */
    bool counts_gtids; /* Every transaction has a GTID. */
    char server[PLACE_SERVER_BYTES];
};

struct dump_options {
    bool by_file;       /* Go by the offset of the place, even if it has GTIDs. */
    bool to_the_end;    /* End with the log, rather than wait for more. */
    bool annotations;   /* Ask MariaDB for the statements behind the rows. */
    uint32_t reader_id; /* 0 picks one. */
};

struct feed *feed_open_server(const struct endpoint *endpoint, const struct place *from,
                              struct dump_options options, struct error *err);
/* Reads the first event and hangs up. A place with no file means the oldest. */
bool feed_probe(const struct endpoint *endpoint, const struct place *from, bool by_file,
                struct error *err);
/* Whether a dump failed for lack of the privilege. */
bool feed_was_denied(const struct error *err);

/* With `follow`, waits at the end of the last file for more, and for the file after it. */
struct feed *feed_open_files(const char *const *paths, size_t count, bool follow);

/* Puts "FILE:OFFSET: " before the message, and returns false. */
bool feed_wrap(const struct log_pos *at, uint64_t offset, struct error *err);
