#include "oceanbase/proxy/live.h"

#include "base/clock.h"
#include "base/log.h"
#include "oceanbase/records/recent.h"

#include <strings.h>

struct live {
    struct record_log base;
    struct arena arena;
    struct subscriber client;
    struct moment place;
    int64_t start_us; /* The safe point at which the connection was made, */
    int64_t heard_us; /* and the latest one that has come. */
    struct recent recent;
    bool has_until;
    struct moment until;
};

static struct moment_txn name_unit(const struct unit *unit)
{
    return moment_name_txn(unit->id ? unit->id : "", unit->time_us);
}

static uint64_t key_of(struct moment_txn txn)
{
    return txn.hash ^ (uint64_t)txn.time_us * 0x9e3779b97f4a7c15;
}

static bool live_next(struct record_log *log, bool waits, struct logmsg_record *record,
                      enum arrival *arrival, struct error *err)
{
    return subscriber_next(&((struct live *)log)->client, waits, record, arrival, err);
}

static void raise_safe_point(struct live *self, int64_t safe_us)
{
    self->heard_us = safe_us > self->heard_us ? safe_us : self->heard_us;
    /* What comes after the end is passed over, so the place must not claim it. */
    moment_raise(&self->place,
                 self->has_until && safe_us > self->until.safe_us ? self->until.safe_us : safe_us);
}

static bool live_judge(struct record_log *log, const struct unit *unit, enum verdict *verdict,
                       struct error *err)
{
    struct live *self = (struct live *)log;
    *verdict = VERDICT_DELIVER;
    if (!unit->has_changes)
        return true;
    if (!unit->time_us)
        return error_set(err, ERROR_CORRUPT, "%s sent transaction %.200s without its commit time",
                         self->client.name, unit->id);
    struct moment_txn txn = name_unit(unit);
    bool is_late = txn.time_us < self->place.safe_us;
    if (txn.time_us < self->start_us || recent_has(&self->recent, key_of(txn)) ||
        (is_late && txn.time_us <= self->recent.forgotten_us) ||
        (self->has_until && !moment_has(&self->until, txn)))
        *verdict = VERDICT_DROP;
    else if (is_late)
        log_warn_once("%s sends transactions that are older than its own safe point; one that is "
                      "under way when a connection ends would be lost",
                      self->client.name);
    else if (unit->safe_us <= unit->time_us) /* Early, so that its pos can be exact. */
        raise_safe_point(self, unit->safe_us);
    return true;
}

static void live_put_pos(struct record_log *log, const struct unit *unit, bool after,
                         struct buf *out)
{
    struct moment_txn txn = name_unit(unit);
    moment_put_pos(out, &((struct live *)log)->place, unit->has_changes ? &txn : NULL, after);
}

static void live_pass(struct record_log *log, const struct unit *unit, bool delivered)
{
    struct live *self = (struct live *)log;
    if (delivered) {
        struct moment_txn txn = name_unit(unit);
        moment_add(&self->place, txn);
        recent_add(&self->recent, key_of(txn), txn.time_us, self->place.safe_us);
    }
    raise_safe_point(self, unit->safe_us);
}

static void live_put_checkpoint(struct record_log *log, struct buf *out)
{
    moment_put(out, &((struct live *)log)->place);
}

static bool live_has_ended(const struct record_log *log)
{
    const struct live *self = (const struct live *)log;
    bool ended = self->has_until && self->place.safe_us >= self->until.safe_us;
    for (size_t i = self->until.txn_count; ended && i-- > 0;)
        ended = self->until.txns[i].time_us < self->heard_us ||
                recent_has(&self->recent, key_of(self->until.txns[i]));
    return ended;
}

static void live_locate(const struct record_log *log, struct error *err)
{
    error_prefix(err, "%s", ((const struct live *)log)->client.name);
}

static void live_interrupt(struct record_log *log)
{
    channel_interrupt(&((struct live *)log)->client.channel);
}

static void live_close(struct record_log *log)
{
    struct live *self = (struct live *)log;
    subscriber_close(&self->client);
    moment_free(&self->place);
    moment_free(&self->until);
    recent_free(&self->recent);
    arena_free(&self->arena);
    free(self);
}

static bool is_word(const char *text, const char *word)
{
    return text && strcasecmp(text, word) == 0;
}

bool live_starts_now(const struct capture_request *request)
{
    return !request->checkpoint && (!request->from || is_word(request->from, "now"));
}

static bool parse_checkpoint(struct moment *moment, const char *checkpoint, struct error *err)
{
    if (moment_parse(moment, checkpoint))
        return true;
    error_format(err, ERROR_CONFIG, "its recorded position is not one in a LogProxy's log");
    return error_hint(err, "it was made from another source: give this job another --name, and "
                           "--from time:… for the moment at which the target's rows were taken");
}

bool live_can_resume(void *conn, const char *checkpoint, struct error *err)
{
    (void)conn;
    struct moment moment = {0};
    bool ok = parse_checkpoint(&moment, checkpoint, err);
    moment_free(&moment);
    return ok;
}

static bool read_start(struct moment *start, const struct capture_request *request, int64_t now_us,
                       struct error *err)
{
    if (request->checkpoint)
        return parse_checkpoint(start, request->checkpoint, err);
    start->safe_us = live_starts_now(request) ? now_us : WIRE_EARLIEST_US;
    return live_starts_now(request) || is_word(request->from, "earliest") ||
           moment_parse_option(start, request->from, err);
}

static bool read_end(struct moment *end, const struct capture_request *request, int64_t now_us,
                     struct error *err)
{
    if (request->until_checkpoint)
        return parse_checkpoint(end, request->until_checkpoint, err);
    if (!is_word(request->until, "now") && !is_word(request->until, "caught-up"))
        return !request->until || moment_parse_option(end, request->until, err);
    *end = (struct moment){now_us ? now_us : clock_wall_us(), .is_log_end = !now_us};
    return true;
}

struct record_log *live_subscribe(struct subscription *subscription,
                                  const struct capture_request *request, int64_t now_us,
                                  struct error *err)
{
    struct live *self = mem_alloc(1, sizeof *self);
    self->base =
        (struct record_log){live_next,
                            live_judge,
                            live_put_pos,
                            live_pass,
                            live_put_checkpoint,
                            live_has_ended,
                            live_locate,
                            live_interrupt,
                            live_close,
                            .is_live = true,
                            .tenant = subscription->assumes_tenant ? NULL : subscription->tenant,
                            .db = subscription->db,
                            .table = subscription->table};
    self->arena = subscription->arena;
    self->client.channel.fd = -1;
    self->has_until = request->until || request->until_checkpoint;
    struct moment *place = &self->place;
    int64_t connected_us = clock_wall_us();
    if (!read_start(place, request, now_us, err) || !read_end(&self->until, request, now_us, err) ||
        !subscriber_open(&self->client, subscription, moment_restart_us(place), err)) {
        live_close(&self->base);
        return NULL;
    }
    struct wire_extras extras = self->client.extras;
    if (!moment_restart_us(place))
        *place = (struct moment){extras.start_us, connected_us, place->txns, place->txn_count};
    if (self->until.is_log_end && extras.end_us)
        self->until.safe_us = extras.end_us;
    self->start_us = self->heard_us = place->safe_us;
    for (size_t i = 0; i < place->txn_count; i++)
        recent_add(&self->recent, key_of(place->txns[i]), place->txns[i].time_us, 0);
    return &self->base;
}

bool live_check(const struct subscription *subscription, const struct check_request *request,
                bool logs_in, struct findings *out, struct error *err)
{
    struct capture_request wanted = {
        .checkpoint = request->checkpoint, .from = request->from, .until = request->until};
    struct moment start = {0}, end = {0};
    struct subscriber client = {{-1}};
    bool ok = read_start(&start, &wanted, 0, err) && read_end(&end, &wanted, 0, err) &&
              (!logs_in || subscriber_open(&client, subscription, moment_restart_us(&start), err));
    const char *host = subscription->address.host;
    bool is_near =
        strncmp(host, "127.", 4) == 0 || is_word(host, "localhost") || is_word(host, "::1");
    if (ok && logs_in)
        findings_add(out, "logproxy", FINDING_OK, "source", "%s accepts the subscription",
                     client.name);
    if (ok && !is_near && subscription->source->tls < TLS_VERIFY_CA) {
        findings_add(out, "tls", FINDING_WARNING, "source",
                     "the LogProxy is not verified, and is sent a hash that is as good as the "
                     "password");
        findings_fix(out, "add ?ssl-mode=verify-full&ssl-ca=FILE to the URL");
    }
    if (!ok && (err->kind == ERROR_CONFIG || err->kind == ERROR_PURGED)) {
        findings_add(out, "logproxy", FINDING_ERROR, "source", "%s", err->message);
        findings_fix(out, "%s", err->hint);
        ok = true;
    }
    subscriber_close(&client);
    moment_free(&start);
    moment_free(&end);
    return ok;
}
