/* What `check` says of a Kafka target. A format may compare itself with what a topic already has.
 */
#include "kafka/target/sink.h"

#include "format/encoder.h"
#include "kafka/target/routing.h"
#include "kafka/topics.h"

enum {
    SAMPLED_OFFSETS = 20 /* Of each partition. */
};

struct sampler {
    struct client client;
    struct routing routing;
    struct arena arena;
};

static bool collect(struct sampler *sampler, const char *name, struct topic_sample *out,
                    struct error *err)
{
    struct arena *arena = &sampler->arena;
    bool *ended = arena_zalloc(arena, out->partition_count);
    for (uint32_t left = out->partition_count; left;) {
        rd_kafka_message_t *message = topics_next(&sampler->client, err);
        if (!message)
            return false;
        uint32_t partition = (uint32_t)message->partition;
        bool counts = strcmp(rd_kafka_topic_name(message->rkt), name) == 0 &&
                      partition < out->partition_count && !ended[partition];
        if (counts && !message->err)
            *ARENA_PUSH(arena, out->entries, out->count) = (struct topic_entry){
                partition, message->key ? arena_copy(arena, message->key, message->key_len) : NULL,
                message->payload ? arena_copy(arena, message->payload, message->len) : NULL,
                message->key_len, message->len};
        /* A topic that is being written to may never be seen to end. */
        if (counts &&
            (message->err || out->count >= 4 * (size_t)SAMPLED_OFFSETS * out->partition_count)) {
            ended[partition] = true;
            left--;
        }
        rd_kafka_message_destroy(message);
    }
    return true;
}

static bool sample(void *self, const char *usual_topic, const struct table *table,
                   struct topic_sample *out, struct error *err)
{
    struct sampler *sampler = self;
    struct buf name = {0};
    routing_put_topic(&sampler->routing,
                      &(struct message){MESSAGE_ROW, .topic = usual_topic, table->db, table->name},
                      &name);
    arena_reset(&sampler->arena);
    *out = (struct topic_sample){0};
    bool ok = topics_count(&sampler->client, buf_text(&name), &out->partition_count, err) &&
              (!out->partition_count ||
               (topics_assign(&sampler->client, buf_text(&name), out->partition_count,
                              RD_KAFKA_OFFSET_TAIL(SAMPLED_OFFSETS), err) &&
                collect(sampler, buf_text(&name), out, err)));
    buf_free(&name);
    return ok;
}

static void check_privacy(struct sampler *sampler, struct findings *out)
{
    const char *host = sampler->client.endpoint->host;
    const char *protocol = client_setting(&sampler->client, "security.protocol", &sampler->arena);
    if (strstr(protocol, "ssl") || strcmp(host, "localhost") == 0 || strcmp(host, "::1") == 0 ||
        strncmp(host, "127.", 4) == 0)
        return;
    findings_add(out, "tls", FINDING_WARNING, "target", "%s to Kafka without encryption",
                 strstr(protocol, "sasl") ? "the login and the rows go" : "the rows go");
    findings_fix(out, "use a port with TLS, and add ?ssl-mode=verify-full to the URL");
}

bool sink_check_kafka(const struct sink_request *request, struct findings *out, struct error *err)
{
    struct sampler sampler = {0};
    struct encoder *encoder = request->encoder;
    bool ok = routing_read(&sampler.routing, request, err) &&
              topics_open_reader(&sampler.client, request->target, true, err);
    if (ok) {
        findings_add(out, "kafka", FINDING_OK, "target", "a broker answers");
        check_privacy(&sampler, out);
    }
    if (ok && !sampler.routing.exactly_once)
        findings_add(out, "delivery", FINDING_NOTE, "target",
                     "without transactions, messages may repeat after a failure");
    for (size_t i = 0; ok && encoder->check && i < request->table_count; i++)
        ok = encoder->check(encoder, request->tables[i], &(struct topic_reader){sample, &sampler},
                            out, err);
    client_close(&sampler.client);
    arena_free(&sampler.arena);
    return ok;
}
