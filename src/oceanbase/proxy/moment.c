#include "oceanbase/proxy/moment.h"

#include "model/datetime.h"

#include <ctype.h>
#include <strings.h>
#include <xxhash.h>

enum {
    HASH_DIGITS = 12, /* It only has to tell apart transactions of the same microsecond. */
    MOST_IN_A_POS = 4,
};

#define LATEST_US 253402300800000000

struct moment_txn moment_name_txn(const char *id, int64_t time_us)
{
    return (struct moment_txn){time_us, XXH3_64bits(id, strlen(id)) >> (64 - 4 * HASH_DIGITS)};
}

static int compare(const void *first, const void *second)
{
    const struct moment_txn *a = first, *b = second;
    if (a->time_us != b->time_us)
        return a->time_us < b->time_us ? -1 : 1;
    return (a->hash > b->hash) - (a->hash < b->hash);
}

static void sort(struct moment *moment)
{
    size_t sorted = 1;
    while (sorted < moment->txn_count &&
           compare(&moment->txns[sorted - 1], &moment->txns[sorted]) <= 0)
        sorted++;
    if (sorted < moment->txn_count)
        qsort(moment->txns, moment->txn_count, sizeof *moment->txns, compare);
}

/* Takes `mark` and the number after it. */
static bool take(const char **at, char mark, int base, uint64_t *number)
{
    char *end;
    if (**at != mark || !isxdigit((unsigned char)(*at)[1]))
        return false;
    *number = strtoull(*at + 1, &end, base);
    if (*number >= LATEST_US)
        return false;
    *at = end;
    return true;
}

bool moment_parse(struct moment *moment, const char *text)
{
    uint64_t time_us, since_us = 0, delay, hash;
    moment_free(moment);
    if (strncmp(text, "ob", 2) != 0)
        return false;
    const char *at = text + 2;
    if (!take(&at, ':', 10, &time_us))
        return false;
    take(&at, '~', 10, &since_us);
    *moment = (struct moment){(int64_t)time_us, (int64_t)since_us};
    while (take(&at, ',', 10, &delay)) {
        if ((time_us += delay) >= LATEST_US || !take(&at, '.', 16, &hash))
            return false;
        *ARRAY_PUSH(moment->txns, moment->txn_count) = (struct moment_txn){(int64_t)time_us, hash};
    }
    sort(moment);
    take(&at, '/', 16, &hash);
    moment->is_log_end = *at == '$';
    return !at[moment->is_log_end];
}

bool moment_parse_option(struct moment *moment, const char *text, struct error *err)
{
    if (moment_parse(moment, text) ||
        (strncasecmp(text, "time:", 5) == 0 && datetime_parse_rfc3339(text + 5, &moment->safe_us) &&
         moment->safe_us > 0))
        return true;
    error_format(err, ERROR_USAGE, "%s is not a place in a LogProxy's log", text);
    return error_hint(err, "write now, time:2026-01-31T08:00:00Z or a printed pos");
}

static void put_hash(struct buf *out, char mark, uint64_t hash)
{
    buf_char(out, mark);
    for (int i = HASH_DIGITS - 1; i >= 0; i--)
        buf_char(out, "0123456789abcdef"[hash >> 4 * i & 15]);
}

void moment_put(struct buf *out, struct moment *moment)
{
    sort(moment);
    buf_str(out, "ob:");
    buf_i64(out, moment->safe_us);
    if (!moment->safe_us && moment->since_us) {
        buf_char(out, '~');
        buf_i64(out, moment->since_us);
    }
    int64_t time_us = moment->safe_us;
    for (size_t i = 0; i < moment->txn_count; time_us = moment->txns[i++].time_us) {
        buf_char(out, ',');
        buf_i64(out, moment->txns[i].time_us - time_us);
        put_hash(out, '.', moment->txns[i].hash);
    }
    buf_str(out, moment->is_log_end ? "$" : "");
}

void moment_put_pos(struct buf *out, const struct moment *moment, const struct moment_txn *txn,
                    bool after)
{
    struct moment_txn txns[MOST_IN_A_POS + 1];
    struct moment brief = {moment->safe_us, moment->since_us, txns};
    for (; moment->txn_count <= MOST_IN_A_POS && brief.txn_count < moment->txn_count;
         brief.txn_count++)
        txns[brief.txn_count] = moment->txns[brief.txn_count];
    if (txn && txn->time_us < brief.safe_us && !after)
        brief.safe_us = txn->time_us;
    if (txn && after && txn->time_us >= brief.safe_us)
        txns[brief.txn_count++] = *txn;
    moment_put(out, &brief);
    if (txn && !after)
        put_hash(out, '/', txn->hash);
}

void moment_free(struct moment *moment)
{
    free(moment->txns);
    *moment = (struct moment){0};
}

bool moment_has(const struct moment *moment, struct moment_txn txn)
{
    return txn.time_us < moment->safe_us ||
           (moment->txn_count &&
            bsearch(&txn, moment->txns, moment->txn_count, sizeof txn, compare));
}

void moment_add(struct moment *moment, struct moment_txn txn)
{
    if (txn.time_us >= moment->safe_us)
        *ARRAY_PUSH(moment->txns, moment->txn_count) = txn;
    if (txn.time_us && txn.time_us < moment->since_us)
        moment->since_us = txn.time_us;
}

void moment_raise(struct moment *moment, int64_t safe_us)
{
    if (safe_us <= moment->safe_us)
        return;
    moment->safe_us = safe_us;
    size_t kept = 0;
    for (size_t i = 0; i < moment->txn_count; i++) {
        if (moment->txns[i].time_us >= safe_us)
            moment->txns[kept++] = moment->txns[i];
    }
    moment->txn_count = kept;
}

int64_t moment_restart_us(const struct moment *moment)
{
    return moment->safe_us ? moment->safe_us : moment->since_us;
}

bool moment_contains(const char *checkpoint, const char *mark)
{
    struct moment whole = {0}, part = {0};
    bool contains = moment_parse(&whole, checkpoint) && moment_parse(&part, mark) &&
                    whole.safe_us >= part.safe_us;
    for (size_t i = 0; contains && i < part.txn_count; i++)
        contains = moment_has(&whole, part.txns[i]);
    moment_free(&whole);
    moment_free(&part);
    return contains;
}

void moment_put_short(struct buf *out, const char *checkpoint)
{
    struct moment moment = {0};
    if (moment_parse(&moment, checkpoint))
        moment_put_pos(out, &moment, NULL, false);
    moment_free(&moment);
}

char *moment_read_place(const char *text, const char *near, struct error *err)
{
    (void)near;
    struct moment moment = {0};
    struct buf mark = {0};
    bool ok = moment_parse_option(&moment, text, err);
    if (ok)
        moment_put(&mark, &moment);
    moment_free(&moment);
    return ok ? buf_take(&mark) : NULL;
}

bool moment_has_txn(const char *mark, const char *near, const struct txn *txn)
{
    (void)near;
    struct moment moment = {0};
    bool has =
        moment_parse(&moment, mark) && moment_has(&moment, moment_name_txn(txn->id, txn->time_us));
    moment_free(&moment);
    return has;
}

char *moment_advance(const char *checkpoint, const char *near, const struct txn *txn)
{
    (void)near;
    struct moment moment = {0}, after = {0};
    struct moment_txn own = moment_name_txn(txn->id, txn->time_us);
    struct buf next = {0};
    moment_parse(&moment, checkpoint);
    if (!moment_has(&moment, own))
        moment_add(&moment, own);
    if (moment_parse(&after, txn->pos_after))
        moment_raise(&moment, after.safe_us);
    moment_put(&next, &moment);
    moment_free(&moment);
    moment_free(&after);
    return buf_take(&next);
}
