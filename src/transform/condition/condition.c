/* From the parser's tree to terms. */
#include "transform/condition/term.h"

#include "base/number.h"
#include "model/name.h"

bool term_fail(struct condition *self, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    if (!self->failure.kind)
        error_format(&self->failure, self->row ? ERROR_UNSUPPORTED : ERROR_USAGE, "%s",
                     arena_vprintf(&self->values, format, args));
    va_end(args);
    return false;
}

struct term *term_new(struct condition *self, evaluator evaluate, enum sort sort, struct term *arg)
{
    enum {
        ALIGNMENT = _Alignof(struct term) /* More than an arena gives. */
    };
    char *room = arena_zalloc(&self->arena, sizeof(struct term) + ALIGNMENT);
    struct term *term = (struct term *)(room + -(uintptr_t)room % ALIGNMENT);
    *term = (struct term){evaluate, sort, .is_constant = !evaluate};
    if (arg)
        *ARENA_PUSH(&self->arena, term->args, term->count) = arg;
    return term;
}

static const struct function *find_function(const struct node *node)
{
    static const struct function *const lists[] = {logic_functions, number_functions,
                                                   text_functions};
    const char *name = node->kind == NODE_CASE ? "CASE" : node->text;
    size_t len = strlen(name);
    if (node->qualifier || node->window || node->distinct || node->order_count)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (const struct function *function = lists[i]; function->names; function++) {
            /* The search begins one past the start, so that | may be a name too. */
            for (const char *at = function->names, *end; at; at = end ? end + 1 : NULL) {
                end = strchr(at + 1, '|');
                if (strncmp(at, name, len) == 0 && (end ? at + len == end : !at[len]))
                    return function;
            }
        }
    }
    return NULL;
}

static bool is_known_cast(const struct node *node)
{
    if (strcmp(node->text, "BINARY") == 0)
        return !node->length;
    return node->args.items[0]->kind == NODE_STRING &&
           (strcmp(node->text, "DATE") == 0 || strcmp(node->text, "DATETIME") == 0 ||
            strcmp(node->text, "TIME") == 0);
}

bool condition_check(const struct node *node, struct error *err)
{
    const char *lack = node->kind == NODE_QUERY      ? "a subquery"
                       : node->kind == NODE_INTERVAL ? "INTERVAL"
                       : node->kind == NODE_STAR     ? "*"
                                                     : NULL;
    if (node->kind == NODE_CAST && !is_known_cast(node))
        lack = "this CAST";
    if (node->kind == NODE_STRING && node->qualifier && strncmp(node->qualifier, "UTF8", 4) != 0 &&
        strcmp(node->qualifier, "BINARY") != 0)
        lack = "a literal in another character set";
    const struct function *function = node->kind == NODE_CALL ? find_function(node) : NULL;
    if (node->kind == NODE_CALL && !function)
        lack = node->text;
    if (lack) {
        error_format(err, ERROR_USAGE, "a row condition cannot use %s", lack);
        return error_hint(err, "docs/transforms.md lists what it can, all of which depends on the "
                               "row alone; --lua does the rest");
    }
    if (function && (node->args.count < function->least || node->args.count > function->most))
        return error_set(err, ERROR_USAGE, "%s has the wrong number of arguments", node->text);
    for (size_t i = 0; i < node->args.count; i++) {
        if (!condition_check(node->args.items[i], err))
            return false;
    }
    return true;
}

static struct term *compile_number(struct condition *self, const char *text)
{
    struct term *term = term_new(self, NULL, SORT_EXACT, NULL);
    if (exact_parse(text, strlen(text), &term->constant.exact)) {
        term->scale = term->constant.exact.scale;
        return term;
    }
    term->sort = SORT_REAL;
    if (!number_parse_double(text, strlen(text), &term->constant.real))
        term_fail(self, "%s is out of range", text);
    return term;
}

static struct term *compile_string(struct condition *self, const struct node *node)
{
    struct term *term = term_new(self, NULL, SORT_TEXT, NULL);
    term->constant.text = (struct text){node->text, node->len};
    term->code = node->kind;
    /* A server goes by the connection. This counts only where no column takes part. */
    if (node->kind == NODE_STRING && !(node->qualifier && strcmp(node->qualifier, "BINARY") == 0))
        term->collation = "utf8mb4_general_ci";
    return term;
}

static struct term *compile_column(struct condition *self, const struct node *node)
{
    int at = table_find_column(self->table, node->text);
    if (at >= 0)
        return term_of_column(self, at);
    term_fail(self, "the table has no column %s", node->text);
    error_advise(&self->failure, "name the tables that the condition is for, as in --where "
                                 "\"orders:status = 'paid'\"; text needs quotes");
    return term_new(self, NULL, SORT_NULL, NULL);
}

static struct term *compile(struct condition *self, const struct node *node);

static struct term *compile_call(struct condition *self, const struct node *node)
{
    const struct function *function = find_function(node);
    struct term *term = term_new(self, NULL, SORT_EXACT, NULL);
    term->is_constant = false;
    term->code = function->code;
    for (size_t i = 0; i < node->args.count; i++) {
        struct term *arg = compile(self, node->args.items[i]);
        *ARENA_PUSH(&self->arena, term->args, term->count) = arg;
    }
    function->build(self, term);
    return term;
}

static struct term *compile(struct condition *self, const struct node *node)
{
    struct term *term;
    switch (node->kind) {
    case NODE_NUMBER:
        return compile_number(self, node->text);
    case NODE_STRING:
    case NODE_BYTES:
        return compile_string(self, node);
    case NODE_COLUMN:
        return compile_column(self, node);
    case NODE_CALL:
    case NODE_CASE:
        return compile_call(self, node);
    case NODE_COLLATE:
        term = term_as_text(self, compile(self, node->args.items[0]));
        term->collation = name_lower(node->text, &self->arena);
        term->firmness = FIRM_EXPLICIT;
        return term;
    case NODE_CAST:
        term = compile(self, node->args.items[0]);
        if (strcmp(node->text, "BINARY") != 0)
            return term_as_time(self, term,
                                strcmp(node->text, "TIME") == 0 ? SORT_TIME : SORT_DATETIME);
        term = term_as_bytes(self, term);
        term->firmness = FIRM_COLUMN;
        return term;
    default:
        return term_new(self, NULL, SORT_NULL, NULL);
    }
}

struct condition *condition_new(const struct node *node, const struct table *table, bool rounds,
                                bool *reads, struct error *err)
{
    struct condition *self = mem_alloc(1, sizeof *self);
    self->table = table;
    self->reads = reads;
    self->rounds = rounds;
    struct term *root = term_as_number(self, compile(self, node));
    term_mark_null_tests(self, root, false, false);
    self->root = root;
    if (!self->failure.kind)
        return self;
    *err = self->failure;
    condition_free(self);
    return NULL;
}

void condition_free(struct condition *condition)
{
    if (!condition)
        return;
    arena_free(&condition->arena);
    arena_free(&condition->values);
    buf_free(&condition->scratch);
    free(condition);
}

static bool evaluate_root(struct condition *self, bool tries_other_reading)
{
    union datum value;
    self->met_doubt = false;
    self->tries_other_reading = tries_other_reading;
    return term_value(self->root, self, &value) &&
           (self->root->sort == SORT_REAL ? value.real != 0 : !exact_is_zero(&value.exact));
}

bool condition_test(struct condition *condition, const struct cell *row, bool *holds,
                    struct error *err)
{
    condition->row = row;
    *holds = evaluate_root(condition, false);
    if (condition->met_doubt && evaluate_root(condition, true) != *holds) {
        term_fail(condition, "servers differ on whether a zero date IS NULL beside an OR");
        error_advise(&condition->failure, "the column is NOT NULL: compare it with '0000-00-00'");
    }
    if (condition->values.used)
        arena_reset(&condition->values);
    if (!condition->failure.kind)
        return true;
    *err = condition->failure;
    condition->failure.kind = ERROR_NONE;
    return false;
}
