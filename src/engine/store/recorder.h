/*
 * Captures a source into a store, on threads of its own: one decodes, one packs and writes, and one
 * syncs. It connects again by itself when the source goes away, and pauses when the store is full.
 */
#pragma once

#include "engine/spec.h"
#include "store/writer.h"

/* These run on the recorder's thread. */
struct recorder_hooks {
    /* Completes the request for each connection to the source. */
    void (*prepare)(void *context, struct capture_request *request);
    /* Sees each batch before it is stored. False ends the recording, with that error. */
    bool (*admit)(void *context, const struct batch *batch, struct error *err);
    void *context;
};

struct recorder_plan {
    const struct spec *spec;
    const char *dir;
    const char *identity; /* Of the source's server; NULL for files. */
    bool afresh;
    int64_t keep_s;
    int sync_pause_ms;
    struct recorder_hooks hooks;
};

struct recorder;

/* Opens the store; NULL on failure. Borrows what the plan points to, but for the identity. */
struct recorder *recorder_open(const struct recorder_plan *plan, struct error *err);
/* The caller's to append to, until the start. */
struct store_writer *recorder_writer(struct recorder *recorder);
void recorder_start(struct recorder *recorder);
/* Stops, syncs and frees it. Accepts NULL. */
bool recorder_close(struct recorder *recorder, struct error *err);

enum recorder_state {
    RECORDER_RUNNING,
    RECORDER_ENDED,  /* The source has, or --until has been reached. */
    RECORDER_FAILED, /* On the source's side, or by a hook, or by a request to stop. */
    RECORDER_STORE_FAILED,
};

/*
 * Waits up to `timeout_ms` for the end of what is written to differ from `end`, which it updates.
 * The state counts as running for as long as that moves. After a failure, fills `err`.
 */
enum recorder_state recorder_wait(struct recorder *recorder, struct store_end *end, int timeout_ms,
                                  struct error *err);
/* Waits up to `timeout_ms` for it to end. */
enum recorder_state recorder_join(struct recorder *recorder, int timeout_ms, struct error *err);
/* Waits until the source is sending its log. */
bool recorder_await_source(struct recorder *recorder, struct error *err);
/* While nobody waits for it, it logs a failure as a warning. */
void recorder_set_unattended(struct recorder *recorder, bool unattended);
