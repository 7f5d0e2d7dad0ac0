#include "mysql/capture/outlook.h"

#include "base/clock.h"
#include "mysql/capture/start.h"
#include "mysql/server/log.h"

static bool age_of_file(struct conn *conn, const struct result *files, size_t row, int64_t *age_s,
                        struct error *err)
{
    int64_t created_us;
    struct result now = {0};
    bool ok = start_read_creation_time(conn, result_text(files, row, 0), &created_us, err) &&
              conn_select(conn, &now, err, "SELECT UNIX_TIMESTAMP()");
    *age_s = ok ? (int64_t)result_number(&now, 0, 0) - created_us / US_PER_SECOND : 0;
    result_free(&now);
    return ok;
}

static bool measure_rate(struct conn *conn, const struct result *files, struct log_outlook *out,
                         struct error *err)
{
    for (size_t row = 0; row < files->row_count; row++)
        out->bytes += result_number(files, row, 1);
    return age_of_file(conn, files, 0, &out->span_s, err);
}

/* A file expires by the time of its last write, which is when the next one was begun. */
static bool measure_time_left(struct conn *conn, const struct result *files, const char *checkpoint,
                              struct log_outlook *out, struct error *err)
{
    struct place place = {0};
    bool ok = place_parse(&place, checkpoint, err);
    for (size_t row = 0; ok && row + 1 < files->row_count; row++) {
        if (strcmp(result_text(files, row, 0), place.at.file) != 0)
            continue;
        struct log_retention retention;
        ok = log_read_retention(conn, &retention, err) &&
             age_of_file(conn, files, row + 1, &out->closed_s, err);
        out->expires = retention.seconds || retention.managed;
        out->kept_s = retention.seconds;
    }
    place_free(&place);
    return ok;
}

bool outlook_of_log(void *conn, const char *checkpoint, struct log_outlook *out, struct error *err)
{
    *out = (struct log_outlook){0};
    struct result files = {0};
    bool ok = log_list_files(conn, &files, err) &&
              (checkpoint ? measure_time_left(conn, &files, checkpoint, out, err)
                          : measure_rate(conn, &files, out, err));
    result_free(&files);
    return ok;
}
