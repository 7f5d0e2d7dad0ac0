/* Character sets and collations, and the sizes and labels that depend on them. */
#include "mysql/ddl/draft/draft.h"

#include "model/name.h"
#include "mysql/value/collation.h"

enum {
    MYSQL_MAX_VARCHAR_BYTES = 65535,
    MARIADB_MAX_VARCHAR_BYTES = 65532,
};

static bool is(const char *name, const char *other)
{
    return name && strcmp(name, other) == 0;
}

static const char *default_collation(const struct statement_context *context,
                                     const struct charset *charset)
{
    if (charset == charset_utf8mb4 && context->utf8mb4_collation)
        return context->utf8mb4_collation;
    return collation_default(charset, context->mariadb, context->version);
}

/* MariaDB's uca1400 collations may be named without their character set. */
static bool is_partial(const char *collation)
{
    return collation && strncmp(collation, "uca1400_", 8) == 0;
}

bool draft_choose_collation(const struct draft *draft, const struct collation_choice *choice,
                            const char *inherited, const char *outer, const char **collation)
{
    bool is_default = is(choice->collation, "default");
    if (choice->collation && !is_partial(choice->collation) && !is_default) {
        *collation = choice->collation;
        return is(*collation, "binary") || collation_charset(*collation) ||
               error_set(draft->err, ERROR_UNSUPPORTED, "unknown collation %s", *collation);
    }

    if (is(choice->charset, "default")) {
        *collation = outer;
    } else if (is(choice->charset, "binary")) {
        *collation = "binary";
    } else if (choice->charset) {
        const struct charset *named = charset_find(choice->charset);
        if (!named)
            return error_set(draft->err, ERROR_UNSUPPORTED, "unknown character set %s",
                             choice->charset);
        *collation = default_collation(draft->context, named);
    } else {
        *collation = inherited;
    }

    const struct charset *charset = *collation ? collation_charset(*collation) : NULL;
    if (charset && is_partial(choice->collation))
        *collation =
            name_join(name_join(charset->name, "_", draft->arena), choice->collation, draft->arena);
    else if (charset && choice->binary_order)
        *collation = name_join(charset->name, "_bin", draft->arena);
    else if (charset && draft->context->mariadb && (is_default || choice->charset))
        *collation = default_collation(draft->context, charset);
    return true;
}

uint64_t draft_max_bytes(const struct type *type)
{
    if (type->form == FORM_LARGE)
        return ((uint64_t)1 << 8 * type->size) - 1;
    return (uint64_t)type->length * (type->charset ? type->charset->max_bytes : 1);
}

/* Makes it the smallest TEXT or BLOB that holds so many characters. */
static void make_large(struct type *type, uint64_t characters)
{
    uint64_t bytes = characters * (type->charset ? type->charset->max_bytes : 1);
    type->form = FORM_LARGE;
    type->length = 0;
    for (type->size = 1; type->size < 4 && draft_max_bytes(type) < bytes;)
        type->size++;
}

static void fit_size(const struct draft *draft, struct type *type)
{
    uint64_t longest =
        draft->context->mariadb ? MARIADB_MAX_VARCHAR_BYTES : MYSQL_MAX_VARCHAR_BYTES;
    if (type->form == FORM_LARGE ? type->length > 0 : draft_max_bytes(type) > longest)
        make_large(type, type->length);
}

static void set_collation(struct type *type, const char *collation)
{
    type->charset = collation ? collation_charset(collation) : NULL;
    type->collation = type->charset ? collation : NULL;
    if (type->kind == TYPE_TEXT && is(collation, "binary"))
        type->kind = TYPE_BINARY;
}

static struct label keep_label(struct draft *draft, struct buf *text)
{
    struct label label = {arena_copy(draft->arena, text->data, text->len), text->len};
    buf_free(text);
    return label;
}

static struct label encode_label(struct draft *draft, const struct charset *charset,
                                 struct label label)
{
    struct buf bytes = {0};
    charset_from_utf8(charset, label.text, label.len, &bytes);
    return keep_label(draft, &bytes);
}

/* From bytes in the column's character set. The server drops trailing spaces. */
static struct label decode_label(struct draft *draft, const struct charset *charset,
                                 struct label bytes)
{
    struct buf padded = {0}, text = {0};
    for (size_t len = bytes.len; len % charset->min_bytes; len++)
        buf_char(&padded, '\0');
    buf_add(&padded, bytes.text, bytes.len);
    charset_to_utf8(charset, padded.data, padded.len, &text);
    buf_free(&padded);
    while (text.len && text.data[text.len - 1] == ' ')
        text.len--;
    return keep_label(draft, &text);
}

/* A label is stored in the column's character set, and loses what that cannot hold. */
static void store_labels(struct draft *draft, struct type *type, const bool *is_bytes,
                         bool is_binary)
{
    const char *client_name = draft->context->literal_charset;
    const struct charset *client = charset_find(client_name ? client_name : "utf8mb4");
    const struct charset *charset = type->charset ? type->charset : charset_utf8mb4;
    type->labels = arena_copy(draft->arena, type->labels, type->label_count * sizeof(struct label));
    for (size_t i = 0; i < type->label_count; i++) {
        struct label *label = &type->labels[i];
        bool is_text = !is_bytes[i] && client;
        if (!is_binary && is_text && !client->is_utf8)
            *label = decode_label(draft, client, encode_label(draft, client, *label));
        if (!is_binary)
            *label = decode_label(draft, charset,
                                  is_text ? encode_label(draft, charset, *label) : *label);
        else if (is_text && !client->is_utf8)
            *label = encode_label(draft, client, *label);
    }
}

static bool has_collation(const struct type *type)
{
    return type->kind == TYPE_TEXT || type->kind == TYPE_ENUM || type->kind == TYPE_SET;
}

/* CONVERT TO overrules what a definition chooses, unless that implies no character set. */
static bool convert_choice(const struct draft *draft, struct collation_choice choice,
                           const char **collation)
{
    if (choice.charset || (choice.collation && !is_partial(choice.collation)))
        choice = (struct collation_choice){0};
    return draft_choose_collation(draft, &choice, draft->converted, NULL, collation);
}

static bool define_type(struct draft *draft, struct type *type, const struct column_def *def)
{
    const char *collation = NULL;
    if (has_collation(type)) {
        const char *inherited = draft->table.collation;
        if (!draft_choose_collation(draft, &def->collation, inherited, inherited, &collation))
            return false;
        if (draft->tree->convert_to.charset && !is(collation, "binary") &&
            !convert_choice(draft, def->collation, &collation))
            return false;
        set_collation(type, collation);
    }
    if (type->kind == TYPE_TEXT || type->kind == TYPE_BINARY)
        fit_size(draft, type);
    if (type->label_count)
        store_labels(draft, type, def->label_is_bytes, is(collation, "binary"));
    return true;
}

/* CONVERT TO keeps room for as many characters as there was before. */
static void convert_type(struct draft *draft, struct type *type, const char *collation)
{
    const struct charset *before = type->charset;
    if (!has_collation(type) || (!before && type->kind != TYPE_TEXT))
        return;
    if (type->kind == TYPE_TEXT && type->form == FORM_LARGE && before)
        type->length = (uint32_t)(draft_max_bytes(type) / before->max_bytes);
    set_collation(type, collation);
    if (!type->label_count) {
        fit_size(draft, type);
        return;
    }
    type->labels = arena_copy(draft->arena, type->labels, type->label_count * sizeof(struct label));
    for (size_t i = 0; collation && i < type->label_count; i++) {
        /* The server keeps a label's bytes, and reads them in the new character set. */
        type->labels[i] = encode_label(draft, before, type->labels[i]);
        if (type->charset)
            type->labels[i] = decode_label(draft, type->charset, type->labels[i]);
    }
}

/*
 * Under CONVERT TO, MySQL 8 sizes a TEXT or BLOB that is not LONG by the column's old type, unless
 * the statement gives it a length. It takes the characters of an old CHAR or VARCHAR for bytes.
 */
static void resize_by_old_column(const struct draft *draft, struct type *type,
                                 const struct type *old)
{
    if (type->form != FORM_LARGE || type->size == 4 || draft->context->mariadb ||
        draft->context->version < 80000)
        return;
    uint64_t bytes = old->form == FORM_LARGE ? draft_max_bytes(old) : old->length;
    if (old->kind == TYPE_JSON || old->kind == TYPE_GEOMETRY)
        bytes = UINT32_MAX;
    make_large(type, bytes / (old->charset ? old->charset->max_bytes : 1));
}

bool draft_types(struct draft *draft)
{
    bool converts = draft->tree->convert_to.charset != NULL;
    for (size_t i = 0; i < draft->table.column_count; i++) {
        struct type *type = &draft->table.columns[i].type;
        const struct column_def *def = draft->origins[i].def;
        if (def && !define_type(draft, type, def))
            return false;
        if (converts && !def)
            convert_type(draft, type, draft->converted);
        if (converts && draft->origins[i].old >= 0 && !(def && def->column.type.length))
            resize_by_old_column(draft, type, &draft->old->columns[draft->origins[i].old].type);
        if (!def && (type->kind == TYPE_DATETIME || type->kind == TYPE_TIMESTAMP ||
                     type->kind == TYPE_TIME))
            type->legacy_format = draft->context->legacy_times;
    }
    return true;
}
