/* {"job": {"content": [{"reader": {"name": ..., "parameter": {...}}, "writer": {...}}]}} */
#include "job/chunjun/job.h"

static const struct json_node *content_of(const struct job_text *file)
{
    const struct json_node *content = json_member(json_member(file->root, "job"), "content");
    return content && content->kind == JSON_NODE_ARRAY ? content->first : NULL;
}

static bool recognises(const struct job_text *file)
{
    return json_member(content_of(file), "reader") != NULL;
}

/* Nested settings get their parent's name and a dot, but for those of a connection. */
static void flatten(struct chunjun_job *job, struct job_side *side, const char *key,
                    const struct json_node *node)
{
    if (node->text)
        chunjun_add(job, side, key, node->text, node->offset);
    for (const struct json_node *item = node->first; item; item = item->next)
        flatten(job, side,
                !item->name ? key
                : !*key || strcmp(key, "connection") == 0
                    ? item->name
                    : arena_printf(&job->arena, "%s.%s", key, item->name),
                item);
}

/* Gives the place of its name among `names`, or -1. */
static int read_side(struct chunjun_job *job, const char *role, struct job_side *side,
                     const char *names)
{
    const struct json_node *content = content_of(job->file), *node = json_member(content, role),
                           *parameter = json_member(node, "parameter");
    const char *name = json_member_text(node, "name");
    side->offset = (node ? node : content)->offset;
    if (parameter)
        flatten(job, side, "", parameter);
    return name ? choice_find(names, name, strlen(name)) : -1;
}

static bool add_shape(struct chunjun_job *job, bool has_names, struct error *err)
{
    static const char *const keys[] = {"pavingData", "splitUpdate", "split", "ddlSkip"};
    size_t offset = job->writer.offset;
    bool ok =
        draft_add(job->draft, OPTION_FORMAT, "chunjun", offset, err) &&
        (!has_names || draft_add(job->draft, OPTION_FORMAT_OPTION, "names=true", offset, err));
    for (size_t i = 0; ok && i < COUNT_OF(keys); i++) {
        const struct job_setting *setting = chunjun_find(&job->reader, keys[i]);
        ok = !setting || chunjun_option(job, OPTION_FORMAT_OPTION, setting->offset, err, "%s=%s",
                                        keys[i], setting->value);
    }
    return ok;
}

/* Rows are mirrored, so the writer's columns must be the table's own. */
static bool add_columns(struct chunjun_job *job, struct error *err)
{
    struct buf list = {0};
    bool ok = true, is_all = false;
    for (const struct job_setting *item = job->writer.items;
         ok && item < job->writer.items + job->writer.count; item++) {
        if (strcmp(item->key, "column") != 0 && strcmp(item->key, "column.name") != 0)
            continue;
        is_all |= strcmp(item->value, "*") == 0;
        ok = (strncmp(item->value, "before_", 7) != 0 && strncmp(item->value, "after_", 6) != 0) ||
             chunjun_refuse(job, item->offset, err,
                            "the MySQL writer applies changes to a table like the source's, and "
                            "cannot store them as rows with a column %s",
                            item->value);
        buf_printf(&list, "%s%s", list.len ? "," : "",
                   chunjun_quote(job, item->value, strlen(item->value)));
    }
    ok = ok && (!list.len || is_all ||
                draft_add(job->draft, OPTION_COLUMNS, buf_text(&list), job->writer.offset, err));
    buf_free(&list);
    return ok;
}

static bool translate_job(struct chunjun_job *job, struct error *err)
{
    const struct json_node *whole = json_member(job->file->root, "job"),
                           *content = content_of(job->file);
    const struct json_node *channel =
        json_member(json_member(json_member(whole, "setting"), "speed"), "channel");
    const struct json_node *extra =
        content->next ? content->next : json_member(content, "transformer");
    extra = extra ? extra : json_member(content, "nameMapping");
    if (read_side(job, "reader", &job->reader, "oraclelogminerreader|oraclelogminersource") < 0)
        return chunjun_refuse(job, job->reader.offset, err,
                              "of ChunJun's readers, only oraclelogminerreader can be run");
    if (extra)
        return chunjun_refuse(job, extra->offset, err,
                              "a job may have one reader and one writer, and no transformer or "
                              "nameMapping; --where and --rename do their work");
    if (channel && channel->text && strtoul(channel->text, NULL, 10) > 1)
        return chunjun_refuse(job, channel->offset, err,
                              "the redo is read in order, so there is one channel");
    int writer = read_side(job, "writer", &job->writer,
                           "streamwriter|streamsink|kafkawriter|kafkasink|mysqlwriter|mysqlsink");
    if (writer < 0)
        return chunjun_refuse(job, job->writer.offset, err,
                              "the writer must be streamwriter, kafkawriter or mysqlwriter");
    if (writer < 2)
        return chunjun_to_print(job, err) && add_shape(job, false, err);
    if (writer < 4)
        return chunjun_to_kafka(job, "producerSettings.bootstrap.servers", "producerSettings.",
                                err) &&
               add_shape(job, true, err);
    return chunjun_to_mysql(job, err) && add_columns(job, err);
}

static bool translate(const struct job_text *file, struct job_draft *draft, struct error *err)
{
    struct chunjun_job job = {file, draft};
    bool ok = translate_job(&job, err);
    arena_free(&job.arena);
    return ok;
}

const struct foreign_reader foreign_chunjun_sync = {recognises, translate};
