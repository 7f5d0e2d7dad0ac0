#include "oracle/ddl/draft.h"

#include "sql/expression.h"

/* What ends a type or a default. */
#define ATTRIBUTE_WORDS                                                                            \
    "DEFAULT|GENERATED|AS|NOT NULL|NULL|CONSTRAINT|PRIMARY KEY|UNIQUE|REFERENCES|CHECK|ENCRYPT|"   \
    "DECRYPT|VISIBLE|INVISIBLE|SORT|COLLATE|ANNOTATIONS|SCOPE|WITH ROWID|RESERVABLE"
static const char attribute_words[] = ATTRIBUTE_WORDS;
/* An ALTER TABLE's next clause needs no comma. */
static const char attribute_ends[] = ATTRIBUTE_WORDS "|ADD|MODIFY|DROP";

/* Constraints are read once every column of the list is known. */
struct postponed {
    struct lexer lexer;
    const char *column;
};

struct list {
    struct postponed *items;
    size_t count;
};

static void postpone(struct ddl_draft *draft, struct list *list, const char *column)
{
    *ARENA_PUSH(draft->arena, list->items, list->count) = (struct postponed){draft->lexer, column};
}

/* Reads the constraint only for its extent. */
static void skip_constraint(struct ddl_draft *draft)
{
    struct lexer *lexer = &draft->lexer;
    if (lexer_accept(lexer, "CONSTRAINT"))
        lexer_next(lexer);
    if (!lexer_accept(lexer, "NOT NULL"))
        lexer_next(lexer);
    do
        ora_skip_to(draft, "SET NULL|NOT NULL|NULL|CONSTRAINT|PRIMARY KEY|UNIQUE|REFERENCES|CHECK|"
                           "DEFAULT|ADD|MODIFY|DROP");
    while (lexer_accept(lexer, "SET NULL"));
}

/* Gives whether old rows get the same value on any target. */
static bool take_default(struct ddl_draft *draft, struct column *column)
{
    struct lexer *lexer = &draft->lexer;
    if (lexer_accept(lexer, "ON NULL"))
        column->nullable = false;
    lexer_accept(lexer, "FOR INSERT ONLY|FOR INSERT AND UPDATE");
    const char *text = lexer->token.text;
    ora_skip(draft);
    ora_skip_to(draft, attribute_ends);
    size_t len = draft->problem ? 0 : (size_t)(lexer->consumed - text);
    if (draft->setting->verbatim) {
        column->default_value = arena_copy(draft->arena, text, len);
        return true;
    }
    bool is_constant;
    struct translation translation = {draft->arena, draft->table};
    column->default_value =
        oracle_translate_default(&translation, &column->type, text, len, &is_constant);
    if (translation.problem)
        ora_leave_out(draft, "default", ora_table_name(draft), column->name, translation.problem);
    return is_constant;
}

static void take_generation(struct ddl_draft *draft, struct column *column)
{
    struct lexer *lexer = &draft->lexer;
    lexer_accept(lexer, "ALWAYS|BY DEFAULT ON NULL|BY DEFAULT");
    ora_expect(draft, "AS");
    if (lexer_accept(lexer, "IDENTITY")) {
        column->auto_increment = true;
        column->nullable = false;
        ora_skip_to(draft, attribute_ends);
        return;
    }
    struct extract expression = ora_enclosed(draft);
    column->generated = GENERATED_VIRTUAL;
    column->generation = arena_copy(draft->arena, expression.text, expression.len);
    lexer_accept(lexer, "VIRTUAL");
}

/* Gives whether a default that it has is a constant. */
static bool take_attributes(struct ddl_draft *draft, struct column *column, struct list *list)
{
    struct lexer *lexer = &draft->lexer;
    bool is_constant = true;
    while (lexer_at(lexer, attribute_words)) {
        if (lexer_accept(lexer, "DEFAULT")) {
            is_constant = take_default(draft, column);
        } else if (lexer_accept(lexer, "GENERATED") || lexer_at(lexer, "AS")) {
            take_generation(draft, column);
        } else if (lexer_at(lexer, ora_constraint_words) ||
                   lexer_at(lexer, "NOT NULL|NULL|REFERENCES")) {
            postpone(draft, list, column->name);
            skip_constraint(draft);
        } else if (lexer_accept(lexer, "COLLATE")) {
            if (strcmp(ora_name(draft), "USING_NLS_COMP") != 0)
                ora_leave_out(draft, "collation", ora_table_name(draft), column->name,
                              "text is compared by its bytes");
        } else {
            lexer_next(lexer);
            ora_skip_to(draft, attribute_ends);
        }
    }
    return is_constant;
}

static bool take_type(struct ddl_draft *draft, struct type *type)
{
    struct lexer *lexer = &draft->lexer;
    if (!lexer_at_name(lexer) || lexer_at(lexer, attribute_words))
        return false;
    if (!oracle_take_type(lexer, draft->arena, type))
        ora_fail(draft, "a type has a size that Oracle does not allow");
    return !draft->problem;
}

static void add_column(struct ddl_draft *draft, struct list *list)
{
    struct table *table = draft->table;
    struct storage *storage = &draft->storage;
    struct column column = {ora_name(draft), .nullable = true, .id = ++draft->last_column_id};
    bool has_type = take_type(draft, &column.type);
    if (!has_type)
        column.type = (struct type){TYPE_TEXT, FORM_OPAQUE, .shape = ""};
    bool is_constant = take_attributes(draft, &column, list);
    if (!has_type && !column.generated)
        ora_fail(draft, "the column %s has no type", column.name);
    if (storage_find(storage, column.name))
        ora_fail(draft, "the table already has a column %s", column.name);
    if (storage->place_count > (size_t)2 * TABLE_MAX_COLUMNS)
        ora_fail(draft, "a table must have from 1 to %d columns", TABLE_MAX_COLUMNS);
    *ARENA_PUSH(draft->arena, storage->places, storage->place_count) =
        (struct storage_place){column.generated ? PLACE_VIRTUAL : PLACE_STORED, column.name};
    if (column.generated && !draft->setting->verbatim) {
        ora_leave_out(draft, "column", ora_table_name(draft), column.name,
                      "it is virtual, so the redo does not have its values");
        return;
    }
    *ARENA_PUSH(draft->arena, table->columns, table->column_count) = column;
    if (draft->before && (!is_constant || column.auto_increment))
        ora_spoil_rows(draft);
    draft->result.may_hide_column |= (draft->before && (column.default_value || !is_constant)) ||
                                     column.type.form == FORM_OPAQUE ||
                                     strncmp(column.type.shape, "LONG", 4) == 0;
}

static void modify_column(struct ddl_draft *draft, struct list *list)
{
    const char *name = ora_name(draft);
    int at = oracle_find_column(draft->table, name);
    if (at < 0 && !storage_find(&draft->storage, name))
        ora_fail(draft, "the table has no column %s", name);
    if (at < 0) {
        ora_skip_to(draft, NULL);
        return;
    }
    struct column *column = &draft->table->columns[at];
    struct type was = column->type;
    column->auto_increment &= !lexer_accept(&draft->lexer, "DROP IDENTITY");
    /* A wider CHAR pads its values, and a LONG becomes a LOB, with no rows in the redo. */
    if (take_type(draft, &column->type) && strcmp(was.shape, column->type.shape) != 0 &&
        (oracle_is_padded(&column->type) || was.kind != column->type.kind ||
         was.form != column->type.form || type_spells_time(&was) || column->type.scale < was.scale))
        ora_spoil_rows(draft);
    take_attributes(draft, column, list);
}

static void take_list(struct ddl_draft *draft,
                      void (*take_column)(struct ddl_draft *draft, struct list *list))
{
    struct lexer *lexer = &draft->lexer;
    struct list list = {0};
    bool is_enclosed = lexer_accept(lexer, "(");
    do {
        if (lexer_at(lexer, "SUPPLEMENTAL LOG|PERIOD FOR|SCOPE FOR|REF (")) {
            draft->result.needs_reading |= lexer_at(lexer, "PERIOD FOR");
            ora_skip_to(draft, NULL);
        } else if (lexer_at(lexer, ora_constraint_words)) {
            postpone(draft, &list, NULL);
            ora_skip_to(draft, "ADD|MODIFY|DROP");
        } else {
            take_column(draft, &list);
        }
    } while (is_enclosed && lexer_accept(lexer, ","));
    if (is_enclosed)
        ora_expect(draft, ")");
    struct lexer end = *lexer;
    for (size_t i = 0; i < list.count && !draft->problem; i++) {
        *lexer = list.items[i].lexer;
        ora_add_constraint(draft, list.items[i].column);
    }
    if (!draft->problem)
        *lexer = end;
    draft->changes_table = true;
}

void ora_add_elements(struct ddl_draft *draft)
{
    take_list(draft, add_column);
}

void ora_modify_columns(struct ddl_draft *draft)
{
    take_list(draft, modify_column);
}

void ora_drop_unused(struct ddl_draft *draft)
{
    struct storage *storage = &draft->storage;
    for (size_t i = storage->place_count; i--;) {
        if (storage->places[i].kind == PLACE_UNUSED)
            REMOVE_ITEM(storage->places, storage->place_count, i);
    }
    draft->changes_table = true;
}

void ora_drop_column(struct ddl_draft *draft, const char *name, bool stays_stored)
{
    struct table *table = draft->table;
    struct storage *storage = &draft->storage;
    struct storage_place *place = storage_find(storage, name);
    int at = oracle_find_column(table, name);
    if (!place) {
        ora_fail(draft, "the table has no column %s", name);
        return;
    }
    bool is_virtual = place->kind == PLACE_VIRTUAL;
    if (is_virtual)
        REMOVE_ITEM(storage->places, storage->place_count, (size_t)(place - storage->places));
    else
        place->kind = PLACE_UNUSED;
    if (!stays_stored && !is_virtual)
        ora_drop_unused(draft);
    draft->changes_table = true;
    if (at < 0)
        return;
    /* Oracle's own columns for such a type go with it. */
    draft->result.may_hide_column |= table->columns[at].type.form == FORM_OPAQUE;
    ora_tell_children(draft, ora_table_name(draft), ora_table_name(draft), name, NULL);
    ora_forget_column(draft, at);
    REMOVE_ITEM(table->columns, table->column_count, (size_t)at);
}

static const char *rename_in_expression(void *self, const char *name)
{
    const char *const *names = self;
    return strcmp(name, names[0]) == 0 ? names[1] : NULL;
}

void ora_rename_column(struct ddl_draft *draft, const char *name, const char *new_name)
{
    struct table *table = draft->table;
    struct storage_place *place = storage_find(&draft->storage, name);
    int at = oracle_find_column(table, name);
    if (!place || storage_find(&draft->storage, new_name)) {
        ora_fail(draft, "the table has no column %s, or already has %s", name, new_name);
        return;
    }
    place->name = new_name;
    draft->changes_table = true;
    if (at < 0)
        return;
    table->columns[at].name = new_name;
    ora_tell_children(draft, ora_table_name(draft), ora_table_name(draft), name, new_name);
    const char *names[] = {name, new_name};
    for (size_t i = 0; i < table->check_count; i++)
        table->checks[i].expression = expression_visit_columns(
            table->checks[i].expression, rename_in_expression, names, draft->arena);
    for (const struct index *index = table->indexes; index < table->indexes + table->index_count;
         index++) {
        for (size_t i = 0; i < index->part_count; i++)
            index->parts[i].expression = expression_visit_columns(
                index->parts[i].expression, rename_in_expression, names, draft->arena);
    }
}
