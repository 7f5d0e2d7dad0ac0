/* Turns what the user wrote into what the engine runs. */
#pragma once

#include "engine/spec.h"
#include "job/options.h"

/* Fills a zeroed spec, which borrows from the settings. The caller frees it even on failure. */
bool request_build(struct spec *spec, struct settings *settings, struct error *err);
void request_free(struct spec *spec);
/* Where jobs have their directories unless --state is given. The caller frees it. */
char *request_state_root(void);
/* Appends a space and `word`, quoted for a shell if need be. */
void request_put_word(struct buf *out, const char *word);
