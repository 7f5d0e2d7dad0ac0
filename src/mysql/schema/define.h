/* MySQL's DDL, written from the definitions of tables. Free of I/O. */
#pragma once

#include "model/statement.h"

/*
 * For a CREATE TABLE, ALTER TABLE or index statement whose changes have been replaced: a parsed one
 * that makes just those, with the same settings and comments. It has no partitions, and none of
 * what a catalogue does not keep. NULL if there can be none. The caller frees it.
 */
struct statement *define_restate(const struct statement *statement);
