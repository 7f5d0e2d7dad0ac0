#include "job/file/yaml_read.h"

#include "base/map.h"

#include <yaml.h>

/* Aliases of aliases make a small file stand for a huge tree. */
#define MOST_WEIGHT (64 * MIB)

struct anchor {
    struct json_node node;
    size_t weight;
};

struct reader {
    const struct job_text *file;
    struct arena *arena;
    struct error *err;
    yaml_parser_t parser;
    yaml_event_t event;
    size_t line, line_offset; /* Of the event. */
    struct map anchors;
    size_t weight; /* In bytes, of the tree so far with its aliases written out. */
};

static bool refuse(struct reader *self, const char *problem, const char *hint)
{
    error_format(self->err, ERROR_USAGE, "%s", problem);
    error_advise(self->err, "%s", hint);
    return job_text_blame(self->file, self->line_offset, self->err);
}

static bool report_syntax(struct reader *self)
{
    const yaml_parser_t *parser = &self->parser;
    if (parser->error == YAML_READER_ERROR) {
        error_format(self->err, ERROR_USAGE, "%s", parser->problem);
        return job_text_blame(self->file, size_min(parser->problem_offset, self->file->len),
                              self->err);
    }
    error_format(self->err, ERROR_USAGE, "%s:%zu:%zu: this is not YAML: %s", self->file->path,
                 parser->problem_mark.line + 1, parser->problem_mark.column + 1, parser->problem);
    if (parser->context)
        error_format(self->err, ERROR_USAGE, "%s, %s from line %zu", self->err->message,
                     parser->context, parser->context_mark.line + 1);
    return error_hint(self->err, "indent with spaces, and put quotes round a value that starts "
                                 "with * or has \": \", or has ${...} inside [ ] or { }");
}

static bool advance(struct reader *self)
{
    yaml_event_delete(&self->event);
    if (!yaml_parser_parse(&self->parser, &self->event))
        return report_syntax(self);
    for (; self->line < self->event.start_mark.line; self->line++) {
        const char *end = strchr(self->file->text + self->line_offset, '\n');
        if (end)
            self->line_offset = (size_t)(end + 1 - self->file->text);
    }
    return true;
}

static bool read_node(struct reader *self, struct json_node *node, unsigned depth);

static struct json_node **append(struct reader *self, struct json_node *parent,
                                 struct json_node **end, const struct json_node *child)
{
    *end = arena_copy(self->arena, child, sizeof *child);
    (*end)->next = NULL;
    parent->count++;
    return &(*end)->next;
}

/* A mapping's own keys win over those that it merges, and an earlier source over a later. */
static bool merge(struct reader *self, struct json_node *node, struct json_node **end,
                  const struct json_node *from)
{
    struct map names = {0};
    for (struct json_node *own = node->first; own; own = own->next)
        *map_slot(&names, own->name, own->name_len) = node;
    bool ok = true;
    for (from = from->kind == JSON_NODE_ARRAY ? from->first : from; ok && from; from = from->next) {
        ok = from->kind == JSON_NODE_OBJECT || refuse(self, "<< takes only mappings", "");
        for (const struct json_node *member = from->first; ok && member; member = member->next) {
            void **seen = map_slot(&names, member->name, member->name_len);
            if (!*seen)
                end = append(self, node, end, member);
            *seen = node;
        }
    }
    map_free(&names);
    return ok;
}

static bool read_children(struct reader *self, struct json_node *node, unsigned depth)
{
    struct json_node **end = &node->first, merged = {0};
    while (advance(self)) {
        if (self->event.type == YAML_MAPPING_END_EVENT ||
            self->event.type == YAML_SEQUENCE_END_EVENT)
            return !merged.name || merge(self, node, end, &merged);
        struct json_node key = {0}, child = {0};
        bool has_key = node->kind == JSON_NODE_OBJECT;
        if (has_key && !read_node(self, &key, depth))
            return false;
        if (has_key && !key.text)
            return refuse(self, "a key must be text", "put quotes round it");
        if ((has_key && !advance(self)) || !read_node(self, &child, depth))
            return false;
        child.name = key.text;
        child.name_len = key.len;
        child.offset = has_key ? key.offset : child.offset;
        if (!has_key || strcmp(key.text, "<<") != 0)
            end = append(self, node, end, &child);
        else if (merged.name)
            return refuse(self, "<< is given twice", "give it a list instead");
        else
            merged = child;
    }
    return false;
}

static void read_scalar(struct reader *self, struct json_node *node)
{
    const char *text = (const char *)self->event.data.scalar.value;
    size_t len = self->event.data.scalar.length;
    if (self->event.data.scalar.plain_implicit && choice_find("~|null", text, len) >= 0)
        return;
    node->kind = JSON_NODE_STRING;
    node->text = arena_copy(self->arena, text, len);
    node->len = len;
    self->weight += len;
}

static bool read_alias(struct reader *self, struct json_node *node)
{
    const char *name = (const char *)self->event.data.alias.anchor;
    const struct anchor *anchor = map_get(&self->anchors, name, strlen(name));
    if (!anchor)
        return refuse(self, "a * starts an alias, and no anchor has this name",
                      "put quotes round a pattern that starts with *");
    *node = anchor->node;
    node->offset = self->line_offset;
    self->weight += anchor->weight;
    return self->weight <= MOST_WEIGHT ||
           refuse(self, "the aliases stand for more than the limit of 64 MiB", "");
}

/* Starts at the node's first event, and ends at its last. */
static bool read_node(struct reader *self, struct json_node *node, unsigned depth)
{
    static const char standard[] = "tag:yaml.org,2002:";
    const yaml_event_t *event = &self->event;
    if (event->type == YAML_ALIAS_EVENT)
        return read_alias(self, node);
    bool is_scalar = event->type == YAML_SCALAR_EVENT;
    bool is_list = event->type == YAML_SEQUENCE_START_EVENT;
    const char *tag = (const char *)(is_scalar ? event->data.scalar.tag
                                     : is_list ? event->data.sequence_start.tag
                                               : event->data.mapping_start.tag);
    const char *name =
        arena_strdup(self->arena, (const char *)(is_scalar ? event->data.scalar.anchor
                                                 : is_list ? event->data.sequence_start.anchor
                                                           : event->data.mapping_start.anchor));
    if (tag && strncmp(tag, standard, strlen(standard)) != 0)
        return refuse(self, "a ! starts a tag, and job files have none",
                      "put quotes round the value; a secret is ${NAME} or ${file:PATH}");
    if (!is_scalar && depth == JSON_READ_MAX_NESTING)
        return refuse(self, "this is nested deeper than the limit of 256", "");
    size_t weight_before = self->weight;
    self->weight += sizeof *node;
    node->offset = self->line_offset;
    if (is_scalar)
        read_scalar(self, node);
    else
        node->kind = is_list ? JSON_NODE_ARRAY : JSON_NODE_OBJECT;
    if (!is_scalar && !read_children(self, node, depth + 1))
        return false;
    if (name) {
        struct anchor anchor = {*node, self->weight - weight_before};
        *map_slot(&self->anchors, name, strlen(name)) =
            arena_copy(self->arena, &anchor, sizeof anchor);
    }
    return true;
}

/* An empty document, as after a last ---, counts for nothing. */
static bool read_stream(struct reader *self, struct json_node *root)
{
    while (advance(self)) {
        if (self->event.type == YAML_STREAM_END_EVENT)
            return true;
        if (self->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        struct json_node document = {0};
        if (!advance(self) || !read_node(self, &document, 0))
            return false;
        if (!document.len && !document.count)
            continue;
        self->line_offset = root->kind ? document.offset : self->line_offset;
        if (root->kind)
            return refuse(self, "a second document starts here", "give each job its own file");
        *root = document;
    }
    return false;
}

struct json_node *yaml_read(const struct job_text *file, struct arena *arena, struct error *err)
{
    struct reader self = {file, arena, err};
    if (!yaml_parser_initialize(&self.parser))
        abort();
    yaml_parser_set_input_string(&self.parser, (const unsigned char *)file->text, file->len);
    struct json_node *root = arena_zalloc(arena, sizeof *root);
    bool ok = read_stream(&self, root);
    yaml_event_delete(&self.event);
    yaml_parser_delete(&self.parser);
    map_free(&self.anchors);
    return ok ? root : NULL;
}
