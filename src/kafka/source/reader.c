#include "kafka/source/reader.h"

#include "base/clock.h"
#include "base/log.h"
#include "kafka/source/decoder.h"
#include "kafka/source/listing.h"

/* Past this, partitions that wait at a barrier are no longer fetched. */
#define HELD_BYTES (16 * MIB)

enum {
    MESSAGE_OVERHEAD_BYTES = 400,
    RELIST_MS = 10000,
    RELIST_EMPTY_MS = 500,
};

/* What has arrived for a partition behind its barrier. */
struct backlog {
    rd_kafka_message_t **messages;
    size_t count, taken;
    int64_t fetched; /* The offset after them. */
    bool is_halted;
    bool has_gap; /* The last message that was read did not come just before `next`. */
};

struct reader {
    struct client client;
    struct arena arena;
    struct share share;
    struct backlog *backlogs; /* One for each partition. */
    size_t held_bytes;
    struct decoder decoder;
    enum share_event unanswered; /* The library waits for us to act on this. */
    bool is_news;                /* The caller has not heard of it. */
    bool in_group, is_closing, must_restart;
    struct error failure; /* Met after rows that have still to be given out. */
    int64_t listed_ms;
};

static size_t size_of(const rd_kafka_message_t *message)
{
    return message->key_len + message->len + MESSAGE_OVERHEAD_BYTES;
}

static void let_go(struct reader *reader)
{
    for (size_t i = 0; i < reader->share.count; i++) {
        struct backlog *backlog = &reader->backlogs[i];
        struct partition *partition = &reader->share.partitions[i];
        while (backlog->taken < backlog->count)
            rd_kafka_message_destroy(backlog->messages[backlog->taken++]);
        free(backlog->messages);
        *backlog = (struct backlog){0};
        batch_unref(partition->barrier);
        partition->barrier = NULL;
        partition->mine = false;
    }
    reader->held_bytes = 0;
    reader->must_restart = false;
}

static void note_new_topics(struct reader *reader)
{
    error_format(&reader->failure, ERROR_RETRY, "%s: the topics or their partitions have changed",
                 reader->client.endpoint->display);
}

static void on_rebalance(rd_kafka_t *handle, rd_kafka_resp_err_t what,
                         rd_kafka_topic_partition_list_t *list, void *opaque)
{
    struct reader *reader = ((struct client *)opaque)->owner;
    if (reader->is_closing) {
        rd_kafka_assign(handle, NULL);
        return;
    }
    bool gives = what == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;
    reader->unanswered = gives ? SHARE_GIVEN : SHARE_TAKEN;
    reader->is_news = true;
    for (int i = 0; gives && i < list->cnt; i++) {
        struct partition *partition =
            listing_find(&reader->share, list->elems[i].topic, (unsigned)list->elems[i].partition);
        if (partition)
            partition->mine = true;
        else
            note_new_topics(reader);
    }
    rd_kafka_yield(handle);
}

static void close_reader(void *self)
{
    struct reader *reader = self;
    if (!reader)
        return;
    reader->is_closing = true;
    if (reader->backlogs)
        let_go(reader);
    if (reader->in_group) { /* Leaving spares the others the wait for our session to expire. */
        if (reader->unanswered) {
            rd_kafka_topic_partition_list_t *none = rd_kafka_topic_partition_list_new(0);
            rd_kafka_assign(reader->client.handle, reader->unanswered == SHARE_GIVEN ? none : NULL);
            rd_kafka_topic_partition_list_destroy(none);
        }
        rd_kafka_consumer_close(reader->client.handle);
    }
    client_close(&reader->client);
    decoder_close(&reader->decoder);
    arena_free(&reader->arena);
    free(reader);
}

static bool subscribe(struct reader *reader, struct error *err)
{
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new(1);
    for (size_t i = 0; i < reader->share.count; i++) {
        if (!reader->share.partitions[i].number)
            rd_kafka_topic_partition_list_add(list, reader->share.partitions[i].topic,
                                              RD_KAFKA_PARTITION_UA);
    }
    rd_kafka_resp_err_t code = rd_kafka_subscribe(reader->client.handle, list);
    rd_kafka_topic_partition_list_destroy(list);
    reader->in_group = !code;
    return !code || client_fail(&reader->client, code, err, "join the consumer group");
}

static bool connect_reader(struct reader *reader, const struct endpoint *source, const char *group,
                           struct error *err)
{
    const struct property defaults[] = {
        {"group.id", group ? group : "dbweir"},
        {"session.timeout.ms", "10000"},
        {"heartbeat.interval.ms", "500"},
        {"max.poll.interval.ms", "86400000"}, /* DDL may take hours. */
        {"fetch.wait.max.ms", "100"},
        {"fetch.error.backoff.ms", "100"},
        {"queued.min.messages", "200000"},
        {"queued.max.messages.kbytes", "32768"},
        {"check.crcs", "true"},
        {0},
    };
    const struct property fixed[] = {
        {"isolation.level", "read_committed"},
        {"enable.auto.commit", "false"},
        {"enable.auto.offset.store", "false"},
        {"enable.partition.eof", "true"},
        {"auto.offset.reset", "error"},
        {"partition.assignment.strategy", "roundrobin"},
        {0},
    };
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_set_rebalance_cb(conf, on_rebalance);
    reader->client.owner = reader;
    if (!client_open(&reader->client, source,
                     (struct client_setup){RD_KAFKA_CONSUMER, conf, defaults, fixed}, err))
        return false;
    char *cluster = rd_kafka_clusterid(reader->client.handle, CLIENT_PATIENCE_MS);
    reader->share.identity = arena_printf(&reader->arena, "%s in the Kafka cluster %s",
                                          client_prefix(source), cluster ? cluster : "");
    if (cluster)
        rd_kafka_mem_free(reader->client.handle, cluster);
    return true;
}

static void *open_reader(const struct capture_request *request, const char *group,
                         struct share **share, struct error *err)
{
    struct reader *reader = mem_alloc(1, sizeof *reader);
    bool ok = decoder_open(&reader->decoder, request, err) &&
              connect_reader(reader, request->source, group, err) &&
              listing_read(&reader->client, &reader->share, &reader->arena, err) &&
              (!group || !reader->share.count || subscribe(reader, err));
    if (!ok) {
        close_reader(reader);
        return NULL;
    }
    if (!reader->share.count)
        log_warn_once("%s has no topic yet", request->source->display);
    reader->backlogs = arena_zalloc(&reader->arena, reader->share.count * sizeof *reader->backlogs);
    for (size_t i = 0; i < reader->share.count; i++)
        reader->share.partitions[i].mine = !group;
    reader->listed_ms = clock_steady_ms();
    *share = &reader->share;
    return reader;
}

static bool locate(void *self, const char *place, int64_t *offsets, struct error *err)
{
    struct reader *reader = self;
    return listing_locate(&reader->client, &reader->share, place, offsets, err);
}

/* Tells the library afresh what to fetch. It drops what it has fetched and we have not taken. */
static bool restart(struct reader *reader, struct error *err)
{
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new(1);
    for (size_t i = 0; i < reader->share.count; i++) {
        const struct partition *partition = &reader->share.partitions[i];
        if (partition->mine && !reader->backlogs[i].is_halted)
            rd_kafka_topic_partition_list_add(list, partition->topic, (int32_t)partition->number)
                ->offset = reader->backlogs[i].fetched;
    }
    rd_kafka_resp_err_t code = rd_kafka_assign(reader->client.handle, list);
    rd_kafka_topic_partition_list_destroy(list);
    reader->must_restart = false;
    return !code || client_fail(&reader->client, code, err, "start to read");
}

static bool start(void *self, struct error *err)
{
    struct reader *reader = self;
    for (size_t i = 0; i < reader->share.count; i++)
        reader->backlogs[i] =
            (struct backlog){.fetched = reader->share.partitions[i].next, .has_gap = true};
    reader->unanswered = SHARE_KEPT;
    return restart(reader, err);
}

/* The end of a partition counts too: the marks of transactions take up offsets. */
static void consume(struct reader *reader, size_t at, rd_kafka_message_t *message,
                    struct batch *out)
{
    struct partition *partition = &reader->share.partitions[at];
    struct backlog *backlog = &reader->backlogs[at];
    bool has_gap = backlog->has_gap || message->offset != partition->next;
    if (message->err) {
        backlog->has_gap = has_gap;
        partition->next = message->offset;
    } else if (decoder_read(&reader->decoder, message, has_gap, out, &partition->barrier,
                            &reader->failure)) {
        reader->failure.kind = ERROR_NONE;
        backlog->has_gap = false;
        partition->next = message->offset + !partition->barrier;
    }
    rd_kafka_message_destroy(message);
}

static bool has_room(const struct reader *reader, const struct batch *out)
{
    return !reader->failure.kind && !reader->is_news && batch_bytes(out) < BATCH_BYTES;
}

static void drain(struct reader *reader, size_t at, struct batch *out)
{
    struct backlog *backlog = &reader->backlogs[at];
    while (backlog->taken < backlog->count && !reader->share.partitions[at].barrier &&
           has_room(reader, out)) {
        rd_kafka_message_t *message = backlog->messages[backlog->taken++];
        reader->held_bytes -= size_of(message);
        consume(reader, at, message, out);
    }
    if (backlog->taken < backlog->count)
        return;
    backlog->taken = backlog->count = 0;
    reader->must_restart |= backlog->is_halted;
    backlog->is_halted = false;
}

static void hold(struct reader *reader, struct backlog *backlog, rd_kafka_message_t *message)
{
    *ARRAY_PUSH(backlog->messages, backlog->count) = message;
    reader->held_bytes += size_of(message);
    if (reader->held_bytes <= HELD_BYTES)
        return;
    for (size_t i = 0; i < reader->share.count; i++) {
        reader->must_restart |= reader->backlogs[i].count && !reader->backlogs[i].is_halted;
        reader->backlogs[i].is_halted = reader->backlogs[i].count;
    }
}

static void note_trouble(struct reader *reader, const rd_kafka_message_t *message)
{
    struct error *failure = &reader->failure;
    if (message->rkt)
        client_fail(&reader->client, message->err, failure, "read partition %d of %s",
                    (int)message->partition, rd_kafka_topic_name(message->rkt));
    else
        client_fail(&reader->client, message->err, failure, "take part in the consumer group");
    if (!reader->in_group && !message->rkt) /* The group is named, but not used. */
        failure->kind = ERROR_NONE;
}

static void receive(struct reader *reader, rd_kafka_message_t *message, struct batch *out)
{
    bool is_trouble = message->err && message->err != RD_KAFKA_RESP_ERR__PARTITION_EOF;
    const struct partition *partition =
        is_trouble ? NULL
                   : listing_find(&reader->share, rd_kafka_topic_name(message->rkt),
                                  (unsigned)message->partition);
    size_t at = partition ? (size_t)(partition - reader->share.partitions) : 0;
    if (is_trouble)
        note_trouble(reader, message);
    if (!partition || !partition->mine || message->offset < reader->backlogs[at].fetched) {
        rd_kafka_message_destroy(message);
        return;
    }
    struct backlog *backlog = &reader->backlogs[at];
    backlog->fetched = message->offset + !message->err;
    if (partition->barrier || backlog->count)
        hold(reader, backlog, message);
    else
        consume(reader, at, message, out);
}

static bool look_around(struct reader *reader, struct error *err)
{
    struct client *client = &reader->client;
    rd_kafka_poll(client->handle, 0);
    if (client->all_down)
        return client_fail(client, RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN, err, "read");
    if (clock_steady_ms() - reader->listed_ms < (reader->share.count ? RELIST_MS : RELIST_EMPTY_MS))
        return true;
    struct arena arena = {0};
    struct share now = {0};
    bool ok = listing_read(client, &now, &arena, err);
    if (ok && !listing_equal(&now, &reader->share))
        note_new_topics(reader);
    arena_free(&arena);
    reader->listed_ms = clock_steady_ms();
    return ok;
}

static bool read_rows(void *self, struct batch *out, int timeout_ms, enum share_event *event,
                      struct error *err)
{
    struct reader *reader = self;
    if (reader->unanswered == SHARE_TAKEN) {
        let_go(reader);
        reader->unanswered = SHARE_KEPT;
        rd_kafka_assign(reader->client.handle, NULL);
    }
    if (!reader->failure.kind && !look_around(reader, err))
        return false;
    if (reader->failure.kind) {
        *err = reader->failure;
        return false;
    }

    size_t held_bytes = reader->held_bytes;
    for (size_t i = 0; reader->held_bytes && i < reader->share.count; i++)
        drain(reader, i, out);
    timeout_ms = reader->held_bytes < held_bytes ? 0 : timeout_ms;
    for (size_t seen = 0; has_room(reader, out) && seen < BATCH_BYTES / 64; seen++) {
        if (reader->must_restart && !restart(reader, &reader->failure))
            break;
        rd_kafka_message_t *message =
            rd_kafka_consumer_poll(reader->client.handle, seen ? 0 : timeout_ms);
        if (!message)
            break;
        receive(reader, message, out);
    }
    *event = reader->is_news ? reader->unanswered : SHARE_KEPT;
    reader->is_news = false;
    return true;
}

static void confirm(void *self)
{
    struct reader *reader = self;
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new(1);
    for (size_t i = 0; i < reader->share.count; i++) {
        const struct partition *partition = &reader->share.partitions[i];
        if (partition->mine)
            rd_kafka_topic_partition_list_add(list, partition->topic, (int32_t)partition->number)
                ->offset = partition->next;
    }
    if (list->cnt)
        rd_kafka_commit(reader->client.handle, list, true);
    rd_kafka_topic_partition_list_destroy(list);
}

const struct group_ops group_of_kafka = {
    .open = open_reader,
    .locate = locate,
    .start = start,
    .read = read_rows,
    .confirm = confirm,
    .close = close_reader,
};
