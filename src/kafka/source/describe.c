/* A topic has no tables to list: each comes with its first message. */
#include "kafka/source/reader.h"

#include "kafka/source/listing.h"
#include "kafka/topics.h"

struct conn {
    struct client client;
    struct server_profile profile;
};

void describe_disconnect_kafka(void *self)
{
    struct conn *conn = self;
    if (conn)
        client_close(&conn->client);
    free(conn);
}

void *describe_connect_kafka(const struct endpoint *endpoint, struct error *err)
{
    struct conn *conn = mem_alloc(1, sizeof *conn);
    conn->profile = (struct server_profile){"Kafka", endpoint->display};
    if (topics_open_reader(&conn->client, endpoint, true, err))
        return conn;
    describe_disconnect_kafka(conn);
    return NULL;
}

char *describe_end_of_kafka(void *self, struct error *err)
{
    struct client *client = &((struct conn *)self)->client;
    struct arena arena = {0};
    struct share share = {0};
    struct buf text = {0};
    bool ok = listing_read(client, &share, &arena, err);
    int64_t *ends = arena_alloc(&arena, share.count * sizeof *ends);
    ok = ok && listing_locate(client, &share, "now", ends, err);
    for (size_t i = 0; ok && i < share.count; i++)
        share.partitions[i].next = ends[i];
    if (ok)
        listing_put_checkpoint(&text, &share);
    arena_free(&arena);
    return ok ? buf_take(&text) : NULL;
}

static const struct server_profile *profile(void *self)
{
    return &((struct conn *)self)->profile;
}

static bool inventory(void *self, const struct selection *selection, struct inventory *out,
                      struct error *err)
{
    (void)self;
    (void)selection;
    (void)out;
    (void)err;
    return true;
}

static bool sizes(void *self, struct inventory *tables, struct error *err)
{
    return inventory(self, NULL, tables, err);
}

static bool check_source(void *self, const struct check_request *request, struct findings *out,
                         struct error *err)
{
    (void)request;
    struct client *client = &((struct conn *)self)->client;
    struct arena arena = {0};
    struct share share = {0};
    bool ok = listing_read(client, &share, &arena, err);
    for (size_t at = 0; ok && at < share.count; at += share_topic_size(&share, at))
        findings_add(out, "topic", FINDING_OK, share.partitions[at].topic, "partitions: %zu",
                     share_topic_size(&share, at));
    if (ok && !share.count) {
        findings_add(out, "topic", FINDING_WARNING, "source", "no topic is named %s or %s.DB.TABLE",
                     client_prefix(client->endpoint), client_prefix(client->endpoint));
        findings_fix(out, "correct the prefix, or name the topics with ?topics=REGEX");
    }
    arena_free(&arena);
    return ok;
}

const struct describe_ops describe_kafka = {
    .profile = profile,
    .inventory = inventory,
    .sizes = sizes,
    .check_source = check_source,
};
