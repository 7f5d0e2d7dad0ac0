/* What a store was captured with, set against what a command asks for. */
#pragma once

#include "engine/spec.h"
#include "store/store.h"

/* All but the source's identity. */
struct store_label label_of(const struct spec *spec, struct arena *arena);
/* Whether a store labelled `held` has all that a capture labelled `wanted` would give. */
bool label_serves(const struct store_label *held, const struct store_label *wanted);
/* Narrows a reader's selection to the store's. Fails if it names tables that were not captured. */
bool label_confine(const struct store_label *label, struct selection *selection, struct error *err);
/* Whether one list of parked tables is the other, or that with more at its end. Accepts NULLs. */
bool label_keeps_parked(const char *before, const char *now);
