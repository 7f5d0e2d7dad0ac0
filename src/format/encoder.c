#include "format/encoder.h"

#include "format/gaps.h"
#include "format/json_value.h"

static bool take_setting(struct encoder *encoder, const char *setting, struct error *err)
{
    const char *sign = strchr(setting, '=');
    if (!sign)
        return error_set(err, ERROR_USAGE, "--format-option %s is not KEY=VALUE", setting);
    if (!encoder->configure)
        return error_set(err, ERROR_USAGE, "--format-option %s: this format has no options",
                         setting);
    char *key = mem_strndup(setting, (size_t)(sign - setting));
    bool ok = encoder->configure(encoder, key, sign + 1, err);
    free(key);
    return ok;
}

struct encoder *encoder_configure(struct encoder *encoder, const struct encoder_options *options,
                                  struct error *err)
{
    bool ok = true;
    for (size_t i = 0; ok && i < options->setting_count; i++)
        ok = take_setting(encoder, options->settings[i], err);
    if (ok && (!encoder->settle || encoder->settle(encoder, err)))
        return encoder;
    encoder->close(encoder);
    return NULL;
}

struct subject encoder_subject(const struct statement *statement)
{
    const struct mention *first = statement->mention_count ? statement->mentions : NULL;
    if (first && (first->role == MENTION_SUBJECT || first->role == MENTION_DATABASE))
        return (struct subject){first->db, first->name};
    return (struct subject){statement->context.db};
}

static void address_row(const struct change *change, struct message *message, struct messages *out)
{
    const struct table *table = change->table;
    const struct cell *row = change->after ? change->after : change->before;
    bool has_key = table->identity != NULL;
    for (size_t i = 0; has_key && i < table->identity->part_count; i++)
        has_key = gaps_fill(row, change->before, (size_t)table->identity->parts[i].column)->state ==
                  CELL_VALUE;
    message->db = table->db;
    message->table = table->name;
    if (!has_key) { /* All of the table's rows keep their order. */
        message->hash = message_hash_murmur2(table->name, strlen(table->name));
        return;
    }
    size_t start = out->bytes.len;
    for (size_t i = 0; i < table->identity->part_count; i++) {
        size_t column = (size_t)table->identity->parts[i].column;
        buf_char(&out->bytes, i ? ',' : '{');
        json_value_text(&out->bytes, table->columns[column].name);
        buf_char(&out->bytes, ':');
        json_value_put(&out->bytes, table, column, gaps_fill(row, change->before, column), false);
    }
    buf_char(&out->bytes, '}');
    message->key = messages_since(out, start);
    message->hash = message_hash_murmur2(out->bytes.data + start, message->key.len);
}

void encoder_address(const struct change *change, size_t start, struct messages *out)
{
    struct message *message = messages_add(out, MESSAGE_TRANSACTION);
    message->value = messages_since(out, start);
    if (change_is_row(change)) {
        message->kind = MESSAGE_ROW;
        address_row(change, message, out);
    } else if (change->kind == CHANGE_STATEMENT) {
        struct subject subject = encoder_subject(change->statement);
        message->kind = MESSAGE_SCHEMA;
        message->db = subject.db;
        message->table = subject.table;
    } else if (change->kind == CHANGE_HEARTBEAT) {
        message->kind = MESSAGE_HEARTBEAT;
    }
}

bool encoder_emit(struct encoder *encoder, const struct change *change, struct messages *out,
                  struct error *err)
{
    if (encoder->emit)
        return encoder->emit(encoder, change, out, err);
    size_t start = out->bytes.len;
    if (change->kind == CHANGE_COPIED)
        return true;
    if (!encoder->encode(encoder, change, &out->bytes, err))
        return false;
    if (out->bytes.len == start)
        return true;
    out->bytes.len -= !encoder->is_binary && out->bytes.data[out->bytes.len - 1] == '\n';
    encoder_address(change, start, out);
    return true;
}
