/* Weighs what a source keeps of its log against what capture needs. */
#pragma once

#include "engine/spec.h"

struct watch {
    const struct endpoint *source;
    int64_t due_ms, pause_ms;
};

struct watch watch_of(const struct endpoint *source);
/* Capture has all that the source has. */
void watch_note_idle(struct watch *watch);
/* Call it often. While capture is behind it asks the source now and then, and may warn. */
void watch_tick(struct watch *watch, const char *checkpoint);

/* Adds how long the store in `dir` would last at the source's rate of writing. */
bool watch_check_room(const struct spec *spec, void *conn, const char *dir, struct findings *out,
                      struct error *err);
