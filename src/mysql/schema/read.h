/* The definitions of a server or of dump files. */
#pragma once

#include "driver/schema.h"
#include "mysql/server/conn.h"
#include "sql/statement_text.h"

bool schema_read(void *conn, const struct endpoint *source, const struct selection *selection,
                 bool with_tables, struct definitions *out, struct error *err);

/* read.c: what the two have in common. */

/* Takes the statement over. */
void schema_keep_statement(struct definitions *out, struct statement *statement);
/* Adds the view or program that a parsed statement creates, or removes the one that it drops. */
void schema_note_object(struct definitions *out, const struct statement *statement,
                        const struct selection *selection);
/* Must follow the last of those: only now do dropped and replaced objects leave the list. */
void schema_sweep_objects(struct definitions *out);
/* Adds the selected tables of the catalogue, and forgets the others. */
void schema_list_tables(struct definitions *out, const struct selection *selection);

/* read_server.c and read_dump.c */

bool schema_read_server(struct conn *conn, const struct selection *selection, bool with_tables,
                        struct definitions *out, struct error *err);
bool schema_read_dump(const char *path, const struct selection *selection, struct definitions *out,
                      struct error *err);
