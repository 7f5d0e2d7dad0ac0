#include "kafka/target/routing.h"

#include "format/encoder.h"
#include "kafka/topics.h"

#include <strings.h>

enum {
    SHARED_PARTITIONS = 12 /* They divide evenly among 1, 2, 3, 4, 6 or 12 consumers. */
};

/* False if the template has a mistake. */
static bool expand(const char *template, const char *prefix, const struct message *message,
                   struct buf *out)
{
    const struct property parts[] = {
        {"{prefix}", prefix}, {"{db}", message->db}, {"{table}", message->table}};
    bool is_sound = *template != '\0';
    while (*template) {
        size_t i = 0;
        while (i < COUNT_OF(parts) && strncmp(template, parts[i].key, strlen(parts[i].key)) != 0)
            i++;
        if (i < COUNT_OF(parts)) {
            topics_put_distinct(out, parts[i].value ? parts[i].value : "_");
            template += strlen(parts[i].key);
        } else {
            is_sound &= topics_put_name(out, (char[]){*template ++, '\0'});
        }
    }
    return is_sound;
}

static bool check_template(const char *key, const char *template, struct error *err)
{
    struct buf name = {0};
    bool ok = !template || expand(template, "", &(struct message){0}, &name);
    buf_free(&name);
    if (ok)
        return true;
    error_format(err, ERROR_USAGE, "--%s %s is not a template for the name of a topic", key,
                 template);
    return error_hint(err, "it may have letters, digits, . _ - and {prefix}, {db} or {table}");
}

bool routing_read(struct routing *routing, const struct sink_request *request, struct error *err)
{
    const struct endpoint *target = request->target;
    const char *delivery = endpoint_property(target, "delivery");
    if (!delivery)
        delivery = "exactly-once";
    const char *lost = endpoint_property(target, "lost-topics");
    *routing = (struct routing){
        .prefix = client_prefix(target),
        .row_template = endpoint_property(target, "topic"),
        .ddl_template = endpoint_property(target, "ddl-topic"),
        .exactly_once = strcasecmp(delivery, "exactly-once") == 0,
        .accepts_loss = lost && strcasecmp(lost, "accept") == 0,
        .has_barriers = request->encoder->follow != NULL,
    };
    if (lost && !routing->accepts_loss && strcasecmp(lost, "stop") != 0)
        return error_set(err, ERROR_USAGE, "lost-topics=%s is not one of stop|accept", lost);
    routing->partitions = routing->has_barriers ? SHARED_PARTITIONS : -1;
    if (!routing->exactly_once && strcasecmp(delivery, "at-least-once") != 0)
        return error_set(err, ERROR_USAGE, "--delivery %s is not one of exactly-once|at-least-once",
                         delivery);
    if (routing->has_barriers && !routing->exactly_once) {
        error_format(err, ERROR_USAGE,
                     "--format %s needs transactions: its readers apply each "
                     "message that they get",
                     request->format);
        return error_hint(err, "--format debezium can be applied even if messages repeat");
    }
    if (routing->has_barriers && (routing->row_template || routing->ddl_template))
        return error_set(err, ERROR_USAGE,
                         "--format %s has one topic, whose name is the URL's prefix",
                         request->format);
    return check_template("topic", routing->row_template, err) &&
           check_template("ddl-topic", routing->ddl_template, err) &&
           topics_read_number(target, "partitions", &routing->partitions, err);
}

void routing_put_topic(const struct routing *routing, const struct message *message,
                       struct buf *out)
{
    static const char *const usual[] = {
        [MESSAGE_ROW] = "{prefix}.{db}.{table}",
        [MESSAGE_SCHEMA] = "{prefix}",
        [MESSAGE_HEARTBEAT] = "{prefix}.heartbeat",
        [MESSAGE_TRANSACTION] = "{prefix}.transaction",
        [MESSAGE_DEFINITION] = "{prefix}.definitions",
    };
    const char *template = message->kind == MESSAGE_ROW      ? routing->row_template
                           : message->kind == MESSAGE_SCHEMA ? routing->ddl_template
                                                             : NULL;
    if (!template && message->topic)
        topics_put_name(out, message->topic);
    else
        expand(template ? template : usual[message->kind], routing->prefix, message, out);
}
