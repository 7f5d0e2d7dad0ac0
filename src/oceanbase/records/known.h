/* The part of a record decoder that knows the source's tables, and follows its DDL. */
#pragma once

#include "oceanbase/records/decode.h"

enum {
    KNOWN_VERSION = 50725 /* The MySQL that OceanBase poses as. */
};

/* Finds the definition for a row record, which the catalogue then holds. NULL on failure. */
const struct table *known_find(struct record_decoder *self, const struct logmsg_record *record,
                               struct name name, struct batch *out, struct error *err);
/* Takes over an unsealed table, as the new version of the one that has its name. */
const struct table *known_put(struct record_decoder *self, struct table *table, struct batch *out);
/* Cuts the text of a parsed statement short before any password or key. */
void known_hide_secrets(struct statement *statement);
/* Parses and follows the statement of a record. The caller frees it. NULL on failure. */
struct statement *known_follow(struct record_decoder *self, const struct logmsg_record *record,
                               const struct txn *txn, struct batch *out, struct error *err);
/* The settings of OceanBase's MySQL mode, of which a record says nothing. */
struct statement_context known_usual_context(const struct capture_request *request);
