#include "oracle/ddl/draft.h"

#include "sql/expression.h"

const char ora_constraint_words[] = "CONSTRAINT|PRIMARY KEY|UNIQUE|FOREIGN KEY|CHECK";

struct names {
    const char **items;
    size_t count;
};

static struct names take_names(struct ddl_draft *draft, const char *column)
{
    struct names names = {0};
    if (column) {
        *ARENA_PUSH(draft->arena, names.items, names.count) = column;
        return names;
    }
    ora_expect(draft, "(");
    do
        *ARENA_PUSH(draft->arena, names.items, names.count) = ora_name(draft);
    while (lexer_accept(&draft->lexer, ","));
    ora_expect(draft, ")");
    return names;
}

/* NULL if one of them is virtual. */
static int *find_columns(struct ddl_draft *draft, struct names names)
{
    int *columns = arena_alloc(draft->arena, names.count * sizeof *columns);
    for (size_t i = 0; i < names.count; i++) {
        columns[i] = oracle_find_column(draft->table, names.items[i]);
        if (columns[i] < 0 && !storage_find(&draft->storage, names.items[i]))
            ora_fail(draft, "the table has no column %s", names.items[i]);
        if (columns[i] < 0)
            return NULL;
    }
    return columns;
}

static const char **find_name(struct table *table, const char *name)
{
    for (size_t i = 0; i < table->index_count; i++) {
        if (strcmp(table->indexes[i].name, name) == 0)
            return &table->indexes[i].name;
    }
    for (size_t i = 0; i < table->check_count; i++) {
        if (strcmp(table->checks[i].name, name) == 0)
            return &table->checks[i].name;
    }
    for (size_t i = 0; i < table->foreign_key_count; i++) {
        if (strcmp(table->foreign_keys[i].name, name) == 0)
            return &table->foreign_keys[i].name;
    }
    return NULL;
}

/* Oracle numbers a constraint that has no name, and the statement does not say how. */
static const char *name_for(struct ddl_draft *draft, const char *name, const char *kind)
{
    for (unsigned number = 1; !name; number++) {
        name = arena_printf(draft->arena, "%s_%s%u", draft->table->name, kind, number);
        name = find_name(draft->table, name) ? NULL : name;
    }
    return name;
}

/* Reads a constraint's state, and gives whether every row is known to obey it. */
static bool holds(struct ddl_draft *draft, const char *name)
{
    ora_skip_to(draft, "DISABLE|NOVALIDATE|NOT NULL|NULL|CONSTRAINT|PRIMARY KEY|UNIQUE|REFERENCES|"
                       "CHECK|ADD|MODIFY|DROP");
    if (!lexer_at(&draft->lexer, "DISABLE|NOVALIDATE"))
        return true;
    ora_leave_out(draft, "constraint", ora_table_name(draft), name,
                  "it is disabled, or old rows may break it");
    return false;
}

static bool has_columns(const struct index *index, const int *columns, size_t count)
{
    bool same = index->part_count == count;
    for (size_t i = 0; same && i < count; i++)
        same = index->parts[i].column == columns[i] && !index->parts[i].descending;
    return same;
}

static void add_key(struct ddl_draft *draft, const char *name, bool is_primary, const char *column)
{
    struct table *table = draft->table;
    struct names names = take_names(draft, column);
    struct index key = {name_for(draft, name, is_primary ? "PK" : "UK"),
                        is_primary ? INDEX_PRIMARY : INDEX_UNIQUE};
    int *columns = find_columns(draft, names);
    if (!columns)
        ora_leave_out(draft, "index", ora_table_name(draft), key.name, "it has a virtual column");
    struct lexer state = draft->lexer;
    if (!columns || !holds(draft, key.name))
        return;
    for (; state.token.kind != TOKEN_END && state.token.text < draft->lexer.token.text;
         lexer_next(&state)) {
        lexer_accept(&state, "NOT DEFERRABLE");
        draft->storage.defers_key |= lexer_at(&state, "DEFERRABLE|INITIALLY DEFERRED");
    }
    for (size_t i = 0; i < names.count; i++) {
        ARENA_PUSH(draft->arena, key.parts, key.part_count)->column = columns[i];
        table->columns[columns[i]].nullable &= !is_primary;
    }
    /* It takes over an index that is there. */
    for (size_t i = table->index_count; i--;) {
        if (has_columns(&table->indexes[i], columns, names.count) ||
            strcmp(table->indexes[i].name, key.name) == 0)
            REMOVE_ITEM(table->indexes, table->index_count, i);
    }
    *ARENA_PUSH(draft->arena, table->indexes, table->index_count) = key;
}

/* Other databases give NUMBER(10) and NUMBER types that cannot refer to each other. */
static bool suits_parent(const struct table *table, const struct foreign_key *key,
                         const struct table *parent)
{
    for (size_t i = 0; parent && i < key->column_count; i++) {
        int at = oracle_find_column(parent, key->parent_columns[i]);
        if (at < 0 ||
            !oracle_types_pair(&table->columns[key->columns[i]].type, &parent->columns[at].type))
            return false;
    }
    return true;
}

static struct names key_of(const struct table *table, struct arena *arena)
{
    struct names names = {0};
    for (const struct index *index = table->indexes; index < table->indexes + table->index_count;
         index++) {
        for (size_t i = 0; index->kind == INDEX_PRIMARY && i < index->part_count; i++)
            *ARENA_PUSH(arena, names.items, names.count) =
                arena_strdup(arena, table->columns[index->parts[i].column].name);
    }
    return names;
}

static void add_foreign_key(struct ddl_draft *draft, const char *name, const char *column)
{
    struct table *table = draft->table;
    struct names own = take_names(draft, column), theirs = {0};
    ora_expect(draft, "REFERENCES");
    struct name named = ora_qualified(draft);
    bool is_own = strcmp(named.db, table->db) == 0 && strcmp(named.name, table->name) == 0;
    const struct table *parent =
        is_own ? table : catalog_find(draft->catalog, named.db, named.name);
    if (lexer_at(&draft->lexer, "("))
        theirs = take_names(draft, NULL);
    else if (parent)
        theirs = key_of(parent, draft->arena);
    struct foreign_key key = {name_for(draft, name, "FK"), named.db,     named.name,
                              find_columns(draft, own),    theirs.items, own.count};
    key.on_delete = lexer_accept(&draft->lexer, "ON DELETE CASCADE")    ? FK_CASCADE
                    : lexer_accept(&draft->lexer, "ON DELETE SET NULL") ? FK_SET_NULL
                                                                        : FK_RESTRICT;
    const char *lack = NULL;
    if (!key.columns || theirs.count != own.count)
        lack = "its columns or its parent's are not all known";
    else if (!draft->setting->verbatim && !suits_parent(table, &key, parent))
        lack = ORACLE_UNPAIRED_TYPES;
    if (lack)
        ora_leave_out(draft, "foreign key", ora_table_name(draft), key.name, lack);
    else if (holds(draft, key.name))
        *ARENA_PUSH(draft->arena, table->foreign_keys, table->foreign_key_count) = key;
}

static void add_check(struct ddl_draft *draft, const char *name)
{
    struct extract condition = ora_enclosed(draft);
    struct check_constraint check = {name_for(draft, name, "CK")};
    if (holds(draft, check.name) &&
        (check.expression = ora_expression(draft, condition, "check", check.name)))
        *ARENA_PUSH(draft->arena, draft->table->checks, draft->table->check_count) = check;
}

void ora_add_constraint(struct ddl_draft *draft, const char *column)
{
    struct lexer *lexer = &draft->lexer;
    const char *name = lexer_accept(lexer, "CONSTRAINT") ? ora_name(draft) : NULL;
    bool is_primary = lexer_at(lexer, "PRIMARY"), is_null = lexer_at(lexer, "NULL");
    if (lexer_accept(lexer, "PRIMARY KEY|UNIQUE")) {
        add_key(draft, name, is_primary, column);
    } else if (lexer_accept(lexer, "FOREIGN KEY") || (column && lexer_at(lexer, "REFERENCES"))) {
        add_foreign_key(draft, name, column);
    } else if (lexer_accept(lexer, "CHECK")) {
        add_check(draft, name);
    } else if (column && lexer_accept(lexer, "NOT NULL|NULL")) {
        int at = oracle_find_column(draft->table, column);
        if (at >= 0)
            draft->table->columns[at].nullable = is_null || !holds(draft, column);
    } else {
        ora_fail_here(draft);
    }
}

bool ora_drop_named(struct ddl_draft *draft, const char *name)
{
    struct table *table = draft->table;
    const char **slot = find_name(table, name);
    for (size_t i = table->index_count; i--;) {
        if (slot == &table->indexes[i].name)
            REMOVE_ITEM(table->indexes, table->index_count, i);
    }
    for (size_t i = table->check_count; i--;) {
        if (slot == &table->checks[i].name)
            REMOVE_ITEM(table->checks, table->check_count, i);
    }
    for (size_t i = table->foreign_key_count; i--;) {
        if (slot == &table->foreign_keys[i].name)
            REMOVE_ITEM(table->foreign_keys, table->foreign_key_count, i);
    }
    draft->changes_table |= slot != NULL;
    return slot != NULL;
}

void ora_drop_constraint(struct ddl_draft *draft)
{
    struct table *table = draft->table;
    struct lexer *lexer = &draft->lexer;
    if (lexer_accept(lexer, "CONSTRAINT")) {
        const char *name = ora_name(draft);
        /* It may be one that we know by a name of our own. */
        if (!ora_drop_named(draft, name) && strncmp(name, "SYS_C", 5) == 0) {
            draft->result.needs_reading = true;
            ora_spoil_rows(draft);
        }
        return;
    }
    struct names names = {0};
    if (!lexer_accept(lexer, "PRIMARY KEY")) {
        ora_expect(draft, "UNIQUE");
        names = take_names(draft, NULL);
    }
    const int *columns = names.count ? find_columns(draft, names) : NULL;
    for (size_t i = table->index_count; i--;) {
        const struct index *index = &table->indexes[i];
        if (names.count ? columns && has_columns(index, columns, names.count)
                        : index->kind == INDEX_PRIMARY)
            ora_drop_named(draft, index->name);
    }
}

void ora_rename_constraint(struct ddl_draft *draft, const char *name, const char *new_name)
{
    const char **slot = find_name(draft->table, name);
    if (slot && strncmp(new_name, "BIN$", 4) != 0) {
        *slot = new_name;
        draft->changes_table = true;
    }
}

/* False if it cannot be kept. */
static bool take_part(struct ddl_draft *draft, struct index *index)
{
    struct extract text = ora_skip_to(draft, "ASC|DESC");
    struct lexer lexer = oracle_lexer(text.text, text.len);
    const char *name = oracle_take_name(&lexer, draft->arena);
    struct index_part part = {
        name && lexer.token.kind == TOKEN_END ? oracle_find_column(draft->table, name) : -1,
        .descending = lexer_at(&draft->lexer, "DESC")};
    lexer_accept(&draft->lexer, "ASC|DESC");
    if (part.column < 0)
        part.expression = ora_expression(draft, text, "index", index->name);
    *ARENA_PUSH(draft->arena, index->parts, index->part_count) = part;
    return part.column >= 0 || part.expression;
}

void ora_add_index(struct ddl_draft *draft, const char *name, bool is_unique)
{
    struct table *table = draft->table;
    struct index index = {arena_strdup(draft->arena, name), is_unique ? INDEX_UNIQUE : INDEX_PLAIN};
    int *columns = NULL;
    size_t count = 0;
    ora_expect(draft, "(");
    do {
        if (!take_part(draft, &index))
            return;
        const struct index_part *part = &index.parts[index.part_count - 1];
        *ARENA_PUSH(draft->arena, columns, count) =
            part->column < 0 || part->descending ? INT32_MIN : part->column;
    } while (lexer_accept(&draft->lexer, ","));
    ora_expect(draft, ")");
    if (lexer_at(&draft->lexer, "INDEXTYPE|FROM")) {
        ora_leave_out(draft, "index", ora_table_name(draft), name,
                      "it is a domain index or a join index");
        return;
    }
    for (size_t i = 0; i < table->index_count; i++) { /* That of a key. */
        if (has_columns(&table->indexes[i], columns, count) ||
            strcmp(table->indexes[i].name, name) == 0)
            return;
    }
    *ARENA_PUSH(draft->arena, table->indexes, table->index_count) = index;
    draft->changes_table = true;
}

static const char *mark_use(void *column, const char *name)
{
    return strcmp(column, name) == 0 ? "" : NULL;
}

static bool uses(struct ddl_draft *draft, const char *expression, int column)
{
    char *name = (char *)draft->table->columns[column].name;
    return expression_visit_columns(expression, mark_use, name, draft->arena) != expression;
}

void ora_forget_column(struct ddl_draft *draft, int column)
{
    struct table *table = draft->table;
    for (size_t i = table->index_count; i--;) {
        const struct index *index = &table->indexes[i];
        bool goes = false;
        for (size_t k = 0; k < index->part_count; k++) {
            struct index_part *part = &index->parts[k];
            goes |= part->column == column || uses(draft, part->expression, column);
            part->column -= part->column > column;
        }
        if (goes)
            REMOVE_ITEM(table->indexes, table->index_count, i);
    }
    for (size_t i = table->foreign_key_count; i--;) {
        const struct foreign_key *key = &table->foreign_keys[i];
        bool goes = false;
        for (size_t k = 0; k < key->column_count; k++) {
            goes |= key->columns[k] == column;
            key->columns[k] -= key->columns[k] > column;
        }
        if (goes)
            REMOVE_ITEM(table->foreign_keys, table->foreign_key_count, i);
    }
    for (size_t i = table->check_count; i--;) {
        if (uses(draft, table->checks[i].expression, column))
            REMOVE_ITEM(table->checks, table->check_count, i);
    }
}
