#include "mysql/server/infile.h"

#include <errmsg.h>
#include <stdio.h>

static int open_rows(void **handle, const char *name, void *self)
{
    (void)name;
    struct conn *conn = *handle = self;
    const uint8_t *nul = memchr(conn->infile.at, '\0', cursor_left(&conn->infile));
    if (nul)
        conn->infile.at = nul + 1;
    return nul == NULL;
}

static int read_rows(void *self, char *out, unsigned room)
{
    struct cursor *rest = &((struct conn *)self)->infile;
    size_t len = strnlen((const char *)rest->at, size_min(room, cursor_left(rest)));
    memcpy(out, cursor_take(rest, len), len);
    if (!len)
        cursor_take(rest, 1);
    return (int)len;
}

static void close_rows(void *self)
{
    (void)self;
}

static int explain(void *self, char *out, unsigned room)
{
    (void)self;
    snprintf(out, room, "the server asked for a local file, which dbweir never sends");
    return CR_UNKNOWN_ERROR;
}

void infile_offer(struct conn *conn)
{
    conn->infile = cursor_over(NULL, 0);
    mysql_set_local_infile_handler(conn->handle, open_rows, read_rows, close_rows, explain, conn);
    mysql_options(conn->handle, MYSQL_OPT_LOCAL_INFILE, &(unsigned){1});
}

bool infile_execute(struct conn *conn, const struct buf *sql, struct outcome *outcomes,
                    size_t count, struct error *err)
{
    if (!conn->loads || !memchr(sql->data, '\0', sql->len))
        return conn_execute(conn, sql->data, sql->len, outcomes, count, err);
    struct buf text = {0};
    bool is_rows = false;
    for (size_t at = 0; at < sql->len; is_rows = !is_rows) {
        size_t len = strnlen(sql->data + at, sql->len - at);
        buf_add(&text, sql->data + at, is_rows ? 0 : len);
        at += len + 1;
    }
    conn->infile = cursor_over(sql->data, sql->len);
    bool ok = conn_execute(conn, text.data, text.len, outcomes, count, err);
    conn->infile = cursor_over(NULL, 0);
    buf_free(&text);
    return ok;
}
