/* Oracle's dictionary. It is printed as DDL, and read as any other DDL is. */
#pragma once

#include "oracle/server/session.h"

struct dictionary_request {
    const struct selection *selection; /* NULL to read only `name`. */
    struct name name;
    bool is_dated; /* Note in each table from when its definition is known to hold. */
    /* For `schema`: gets the notes and the other objects; and the tables in Oracle's own words. */
    struct definitions *definitions;
    struct catalog *verbatim;
};

bool dictionary_read(struct oracle *oracle, const struct dictionary_request *request,
                     struct catalog *out, struct error *err);
/* Adds the views, sequences and programs of one owner. */
bool dictionary_read_objects(struct oracle *oracle, const char *owner, struct definitions *out,
                             struct error *err);

extern const struct describe_ops oracle_describes;
/* A statement that stands for the creation of the table. */
struct statement *oracle_definition_of(const struct table *table);
bool oracle_check_source(void *conn, const struct check_request *request, struct findings *out,
                         struct error *err);
