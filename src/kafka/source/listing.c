#include "kafka/source/listing.h"

#include "base/log.h"
#include "kafka/topics.h"
#include "model/datetime.h"

#include <regex.h>
#include <strings.h>

static const char scheme[] = "offsets:";

/* The prefix itself, and what is named prefix.db.table. */
static bool has_prefix(const char *topic, const char *prefix)
{
    size_t len = strlen(prefix);
    return strncmp(topic, prefix, len) == 0 &&
           (!topic[len] || (topic[len] == '.' && strchr(topic + len + 1, '.')));
}

static int compare(const void *left, const void *right)
{
    const struct partition *a = left, *b = right;
    int order = strcmp(a->topic, b->topic);
    return order ? order : (a->number > b->number) - (a->number < b->number);
}

static bool compile(regex_t *regex, const char *pattern, struct error *err)
{
    char *whole = mem_printf("^(%s)$", pattern), problem[128];
    int code = regcomp(regex, whole, REG_EXTENDED | REG_NOSUB);
    free(whole);
    if (code)
        regerror(code, regex, problem, sizeof problem);
    return !code || error_set(err, ERROR_USAGE, "topics=%s: %s", pattern, problem);
}

bool listing_read(struct client *client, struct share *out, struct arena *arena, struct error *err)
{
    const char *pattern = endpoint_property(client->endpoint, "topics");
    regex_t regex;
    if (pattern && !compile(&regex, pattern, err))
        return false;
    struct buf prefix = {0};
    topics_put_name(&prefix, client_prefix(client->endpoint));
    const struct rd_kafka_metadata *metadata = NULL;
    rd_kafka_resp_err_t code =
        rd_kafka_metadata(client->handle, true, NULL, &metadata, CLIENT_PATIENCE_MS);
    for (int i = 0; !code && i < metadata->topic_cnt; i++) {
        const struct rd_kafka_metadata_topic *topic = &metadata->topics[i];
        if (pattern ? *topic->topic == '_' || regexec(&regex, topic->topic, 0, NULL, 0) != 0
                    : !has_prefix(topic->topic, buf_text(&prefix)))
            continue;
        code = topic->err;
        const char *name = arena_strdup(arena, topic->topic);
        for (int number = 0; number < topic->partition_cnt; number++)
            *ARENA_PUSH(arena, out->partitions, out->count) =
                (struct partition){name, (unsigned)number};
    }
    if (metadata)
        rd_kafka_metadata_destroy(metadata);
    if (pattern)
        regfree(&regex);
    buf_free(&prefix);
    if (out->count)
        qsort(out->partitions, out->count, sizeof *out->partitions, compare);
    return !code || client_fail(client, code, err, "list the topics");
}

bool listing_equal(const struct share *a, const struct share *b)
{
    bool equal = a->count == b->count;
    for (size_t i = 0; equal && i < a->count; i++)
        equal = compare(&a->partitions[i], &b->partitions[i]) == 0;
    return equal;
}

struct partition *listing_find(const struct share *share, const char *topic, unsigned number)
{
    return share->count ? bsearch(&(struct partition){topic, number}, share->partitions,
                                  share->count, sizeof *share->partitions, compare)
                        : NULL;
}

void listing_put_checkpoint(struct buf *out, const struct share *share)
{
    buf_str(out, scheme);
    for (size_t i = 0; i < share->count; i++) {
        if (share->partitions[i].number)
            buf_char(out, '+');
        else
            buf_printf(out, "%s%s=", i ? "," : "", share->partitions[i].topic);
        buf_i64(out, share->partitions[i].next);
    }
}

static bool parse(const char *text, struct share *out, struct arena *arena)
{
    if (strncmp(text, scheme, strlen(scheme)) != 0)
        return false;
    for (char *at = (char *)text + strlen(scheme); *at; at += *at == ',') {
        size_t len = strcspn(at, "=");
        const char *topic = arena_copy(arena, at, len);
        at += len;
        unsigned number = 0;
        do {
            if (!*at || at[1] < '0' || at[1] > '9')
                return false;
            *ARENA_PUSH(arena, out->partitions, out->count) =
                (struct partition){topic, number++, .next = strtoll(at + 1, &at, 10)};
        } while (*at == '+');
        if (*at && *at != ',')
            return false;
    }
    if (out->count)
        qsort(out->partitions, out->count, sizeof *out->partitions, compare);
    return true;
}

static int64_t offset_in(const struct share *share, const struct partition *partition)
{
    const struct partition *found = listing_find(share, partition->topic, partition->number);
    return found ? found->next : 0;
}

bool listing_contains(const char *checkpoint, const char *mark)
{
    struct arena arena = {0};
    struct share reached = {0}, wanted = {0};
    bool contains = parse(checkpoint, &reached, &arena) && parse(mark, &wanted, &arena);
    for (size_t i = 0; contains && i < wanted.count; i++)
        contains = offset_in(&reached, &wanted.partitions[i]) >= wanted.partitions[i].next;
    arena_free(&arena);
    return contains;
}

/* `when` is a time in milliseconds, or one of the two ends. It sets only negative offsets. */
static bool ask(struct client *client, const struct share *share, int64_t when, int64_t *offsets,
                struct error *err)
{
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new((int)share->count);
    for (size_t i = 0; i < share->count; i++) {
        const struct partition *partition = &share->partitions[i];
        if (offsets[i] < 0)
            rd_kafka_topic_partition_list_add(list, partition->topic, (int32_t)partition->number)
                ->offset = when;
    }
    rd_kafka_resp_err_t code =
        list->cnt ? rd_kafka_offsets_for_times(client->handle, list, CLIENT_PATIENCE_MS) : 0;
    for (int i = 0; !code && i < list->cnt; i++) {
        const rd_kafka_topic_partition_t *answer = &list->elems[i];
        code = answer->err;
        offsets[listing_find(share, answer->topic, (unsigned)answer->partition) -
                share->partitions] = answer->offset;
    }
    rd_kafka_topic_partition_list_destroy(list);
    return !code || client_fail(client, code, err, "find a place in the topics");
}

bool listing_locate(struct client *client, const struct share *share, const char *place,
                    int64_t *offsets, struct error *err)
{
    static const char time_scheme[] = "time:";
    int64_t time_us;
    for (size_t i = 0; i < share->count; i++)
        offsets[i] = -1;
    if (strcasecmp(place, "earliest") == 0)
        return ask(client, share, RD_KAFKA_OFFSET_BEGINNING, offsets, err);
    if (strcasecmp(place, "now") == 0)
        return ask(client, share, RD_KAFKA_OFFSET_END, offsets, err);
    if (strncasecmp(place, time_scheme, strlen(time_scheme)) == 0 &&
        datetime_parse_rfc3339(place + strlen(time_scheme), &time_us) && time_us >= 0)
        return ask(client, share, time_us / 1000, offsets, err) &&
               ask(client, share, RD_KAFKA_OFFSET_END, offsets, err);
    struct arena arena = {0};
    struct share given = {0};
    bool ok = parse(place, &given, &arena);
    for (size_t i = 0; ok && i < share->count; i++)
        offsets[i] = offset_in(&given, &share->partitions[i]);
    for (size_t i = 0; ok && i < given.count; i++) {
        const struct partition *named = &given.partitions[i];
        if (!listing_find(share, named->topic, named->number))
            log_warn_once("the place names a partition that is not there, of the topic %s; any "
                          "that it does not name is read from its start",
                          named->topic);
    }
    arena_free(&arena);
    if (ok)
        return true;
    error_format(err, ERROR_USAGE, "%s is not a place in Kafka", place);
    return error_hint(err, "write earliest, now, time:2026-01-31T08:00:00Z, or offsets:TOPIC=0+7+2 "
                           "with an offset for each partition");
}
