/* Places among transactions that have already been decoded: see struct capture_ops. No I/O. */
#pragma once

#include "base/error.h"
#include "model/batch.h"

char *marks_read_place(const char *text, const char *near, struct error *err);
bool marks_has_txn(const char *mark, const char *near, const struct txn *txn);
char *marks_advance(const char *checkpoint, const char *near, const struct txn *txn);
