#include "kafka/source/decoder.h"

#include "kafka/topics.h"

#include <inttypes.h>

bool decoder_open(struct decoder *decoder, const struct capture_request *request, struct error *err)
{
    decoder->request = request;
    return foreign_open(&decoder->foreign, request, err);
}

void decoder_close(struct decoder *decoder)
{
    wire_reader_free(&decoder->wire);
    client_close(&decoder->definitions);
    foreign_close(&decoder->foreign);
}

/* A definition is named by its content, so even one that was never committed is right. */
static bool load_definitions(struct decoder *decoder, const char *topic, struct error *err)
{
    struct client *client = &decoder->definitions;
    char *name = mem_printf(DBWEIR_DEFINITIONS_TOPIC, topic);
    uint32_t count = 0;
    bool ok =
        (client->handle || topics_open_reader(client, decoder->request->source, false, err)) &&
        topics_count(client, name, &count, err) &&
        (!count || topics_assign(client, name, 1, TOPICS_START, err));
    for (bool ended = !count; ok && !ended;) {
        rd_kafka_message_t *message = topics_next(client, err);
        ok = message && (message->err ||
                         wire_read(&decoder->wire, message->payload, message->len, NULL, err) ||
                         error_wrap(err, "%s", name));
        ended = !message || message->err;
        if (message)
            rd_kafka_message_destroy(message);
    }
    if (client->handle)
        rd_kafka_assign(client->handle, NULL);
    free(name);
    return ok;
}

static bool read_wire(struct decoder *decoder, const rd_kafka_message_t *message, struct batch *out,
                      struct error *err)
{
    const char *topic = rd_kafka_topic_name(message->rkt);
    if (wire_read(&decoder->wire, message->payload, message->len, out, err))
        return true;
    if (!decoder->wire.lacks_definition || !load_definitions(decoder, topic, err))
        return false;
    return wire_read(&decoder->wire, message->payload, message->len, out, err) ||
           error_hint(err, "the topic " DBWEIR_DEFINITIONS_TOPIC " should have it", topic);
}

static void drop_unselected(const struct selection *selection, struct batch *batch, size_t first)
{
    size_t kept = first;
    for (size_t i = first; i < batch->change_count; i++) {
        const struct change *change = &batch->changes[i];
        if (change->kind == CHANGE_STATEMENT ||
            (change_is_row(change) &&
             selection_has_table(selection, change->table->db, change->table->name)))
            batch->changes[kept++] = *change;
    }
    batch->change_count = kept;
}

/* Neighbours from one transaction share a begin and a commit. Copied rows have neither. */
static void enclose(struct batch *batch, size_t first)
{
    size_t count = batch->change_count - first;
    if (!count || batch->changes[first].kind == CHANGE_READ)
        return;
    const struct txn *txn = batch->changes[first].txn;
    struct change *last = first ? &batch->changes[first - 1] : NULL;
    if (last && last->kind == CHANGE_COMMIT && strcmp(last->txn->id, txn->id) == 0) {
        memmove(last, last + 1, count * sizeof *last);
        last[count] = (struct change){CHANGE_COMMIT, .txn = txn};
        return;
    }
    batch_add(batch, CHANGE_BEGIN, txn);
    memmove(&batch->changes[first + 1], &batch->changes[first], count * sizeof *batch->changes);
    batch->changes[first] = (struct change){CHANGE_BEGIN, .txn = txn};
    batch_add(batch, CHANGE_COMMIT, txn);
}

bool decoder_read(struct decoder *decoder, const rd_kafka_message_t *message, bool after_gap,
                  struct batch *out, struct batch **barrier, struct error *err)
{
    const char *topic = rd_kafka_topic_name(message->rkt);
    size_t first = out->change_count;
    bool ok = true;
    *barrier = NULL;
    if (wire_is_message(message->payload, message->len)) {
        *barrier = wire_is_barrier(message->payload, message->len) ? batch_new() : NULL;
        ok = read_wire(decoder, message, *barrier ? *barrier : out, err);
    } else if (message->payload || (message->key && after_gap)) {
        ok = foreign_read(&decoder->foreign,
                          &(struct foreign_message){topic, message->partition, message->offset,
                                                    message->key, message->payload,
                                                    message->key_len, message->len},
                          out, barrier, err);
    }
    if (!ok) {
        batch_unref(*barrier);
        *barrier = NULL;
        out->change_count = first;
        return error_wrap(err, "topic %s, partition %d, offset %" PRId64, topic,
                          (int)message->partition, message->offset);
    }
    struct batch *filled = *barrier ? *barrier : out;
    first = *barrier ? 0 : first;
    drop_unselected(decoder->request->selection, filled, first);
    enclose(filled, first);
    return true;
}
