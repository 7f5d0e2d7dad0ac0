/*
 * Answers a target's requests for a local file with the rows that dialect/load.h wrote. No file is
 * ever opened, whatever name the server asks for.
 */
#pragma once

#include "mysql/server/conn.h"

/* Before the login. */
void infile_offer(struct conn *conn);
/* As conn_execute, for statements that may have rows between NULs. */
bool infile_execute(struct conn *conn, const struct buf *sql, struct outcome *outcomes,
                    size_t count, struct error *err);
