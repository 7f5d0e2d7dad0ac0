/*
 * Partitions, where PostgreSQL can bound them by the columns themselves. Only a script gets them:
 * a job's table stays whole, so that no later change to the source's partitions can strand a row.
 */
#include "postgres/ddl/layout.h"

#include "base/clock.h"
#include "model/name.h"
#include "postgres/ddl/constant.h"
#include "postgres/ddl/spelling.h"
#include "sql/lexer.h"

enum {
    MOST_KEY_COLUMNS = 16,
    MOST_PARTITIONS = 8192,
    DAYS_BEFORE_1970 = 719528, /* TO_DAYS('1970-01-01'). */
    SECONDS_PER_DAY = 86400,
    LAST_YEAR = 9999,
};

enum method {
    METHOD_RANGE,
    METHOD_LIST,
    METHOD_HASH,
};

enum measure {
    MEASURE_VALUE,
    MEASURE_YEAR,
    MEASURE_DAYS,
    MEASURE_SECONDS,
};

struct splitter {
    struct layout *layout;
    struct lexer lexer;
    enum method method;
    enum measure measure;
    int columns[MOST_KEY_COLUMNS];
    size_t column_count;
    const char *problem;
    struct partition_layout result;
};

static void refuse(struct splitter *splitter, const char *problem)
{
    splitter->problem = splitter->problem ? splitter->problem : problem;
    splitter->lexer = lexer_over("", 0, (struct lexer_rules){0});
}

/* Consumes a group in parentheses, and gives its items. */
static struct nodes read_group(struct splitter *splitter)
{
    struct lexer *lexer = &splitter->lexer;
    struct arena *arena = splitter->layout->arena;
    const char *start = lexer->token.text, *problem;
    int depth = 0;
    do {
        depth += lexer_at(lexer, "(") - lexer_at(lexer, ")");
        lexer_next(lexer);
    } while (depth > 0 && lexer->token.kind != TOKEN_END);
    int len = lexer->consumed > start ? (int)(lexer->consumed - start) : 0;
    struct node *row = query_parse_expression(
        arena_printf(arena, *start == '(' ? "ROW%.*s" : "ROW(%.*s)", len, start), arena, &problem);
    if (!row)
        refuse(splitter, problem);
    return row ? row->args : (struct nodes){0};
}

static void add_column(struct splitter *splitter, int at)
{
    const struct layout *layout = splitter->layout;
    if (at < 0 || splitter->column_count == MOST_KEY_COLUMNS) {
        refuse(splitter, "PostgreSQL allows no unique key beside partitions by an expression");
        return;
    }
    const struct column *column = &layout->table->columns[at];
    if (column->generated || layout->columns[at].overridden)
        refuse(splitter, "its partitions go by a column that is generated, or has a --type");
    if (splitter->method != METHOD_HASH && column->type.kind >= TYPE_TEXT)
        refuse(splitter, "its partitions go by text, which PostgreSQL compares differently");
    if (splitter->method == METHOD_RANGE && layout->columns[at].nullable)
        refuse(splitter, "PostgreSQL puts NULL into no range");
    splitter->columns[splitter->column_count++] = at;
}

static void read_key(struct splitter *splitter)
{
    static const char *const measures[] = {"", "YEAR", "TO_DAYS", "UNIX_TIMESTAMP"};
    const struct table *table = splitter->layout->table;
    struct nodes key = read_group(splitter);
    for (size_t i = 0; i < key.count; i++) {
        const struct node *node = key.items[i];
        for (size_t m = 1; splitter->method == METHOD_RANGE && m < COUNT_OF(measures); m++) {
            if (node_is_call(node, measures[m]) && node->args.count == 1 && !splitter->measure) {
                splitter->measure = (enum measure)m;
                node = node->args.items[0];
            }
        }
        add_column(splitter, node->kind == NODE_COLUMN ? table_find_column(table, node->text) : -1);
    }
    for (size_t i = 0; !key.count && table->identity && i < table->identity->part_count; i++)
        add_column(splitter, table->identity->parts[i].column);
    if (!splitter->column_count || (splitter->method == METHOD_LIST && splitter->column_count > 1))
        refuse(splitter, "PostgreSQL has no partitions of this kind");
    for (size_t i = 0; i < table->index_count; i++) {
        for (size_t k = 0;
             table->indexes[i].kind <= INDEX_UNIQUE && k < table->indexes[i].part_count; k++) {
            if (table->indexes[i].parts[k].prefix)
                refuse(splitter, "a unique key has a prefix");
        }
    }
}

/* The first moment for which the measure is `text`. */
static const char *moment(struct splitter *splitter, const char *text)
{
    int64_t count = (int64_t)size_min(strtoull(text, NULL, 10), UINT32_MAX);
    struct datetime at = {(unsigned)count, 1, 1};
    if (splitter->measure == MEASURE_DAYS && count > DAYS_BEFORE_1970 && count < 366L * LAST_YEAR)
        at = datetime_from_us((count - DAYS_BEFORE_1970) * SECONDS_PER_DAY * US_PER_SECOND);
    else if (splitter->measure == MEASURE_SECONDS)
        at = datetime_from_us(count * US_PER_SECOND);
    else if (splitter->measure == MEASURE_DAYS)
        return NULL;
    if (!at.year || at.year > LAST_YEAR)
        return NULL;
    char out[DATETIME_MAX_LEN + 1];
    *datetime_put(out, at, ' ', 0) = '\0';
    return arena_printf(splitter->layout->arena, "'%s%s'", out,
                        splitter->measure == MEASURE_SECONDS ? "+00" : "");
}

static const char *read_values(struct splitter *splitter)
{
    struct layout *layout = splitter->layout;
    struct nodes values = read_group(splitter);
    const char *list = "";
    bool unbounded = false;
    for (size_t i = 0; i < values.count; i++) {
        const struct node *node = values.items[i];
        int at = splitter->columns[size_min(i, splitter->column_count - 1)];
        unbounded |= node->kind == NODE_COLUMN; /* MAXVALUE, which only others may follow. */
        const char *sql = unbounded                 ? "MAXVALUE"
                          : node->kind == NODE_NULL ? "NULL"
                          : !splitter->measure
                              ? constant_for(&layout->table->columns[at].type, &layout->columns[at],
                                             node, layout->arena)
                          : node->kind == NODE_NUMBER ? moment(splitter, node->text)
                                                      : NULL;
        if (!sql)
            refuse(splitter, "a bound of its partitions has no translation");
        list = arena_printf(layout->arena, "%s%s%s", list, i ? ", " : "", sql ? sql : "");
    }
    return list;
}

static void add_partition(struct splitter *splitter, const char *name, const char *bounds)
{
    struct layout *layout = splitter->layout;
    struct names *statements = &splitter->result.statements;
    struct name own = {layout->name.db,
                       spelling_member(layout->table->name, name, "partition", layout->arena)};
    const char *sql = arena_printf(layout->arena, "CREATE TABLE %s PARTITION OF %s %s",
                                   spelling_quote_name(own, layout->arena), layout->quoted, bounds);
    *ARENA_PUSH(layout->arena, statements->items, statements->count) = sql;
}

static void read_partitions(struct splitter *splitter)
{
    struct lexer *lexer = &splitter->lexer;
    struct arena *arena = splitter->layout->arena;
    const char *lower = "MINVALUE";
    for (size_t i = 1; i < splitter->column_count; i++)
        lower = name_join(lower, ", MINVALUE", arena);
    while (lexer->token.kind != TOKEN_END) {
        if (!lexer_accept(lexer, "( PARTITION|, PARTITION")) {
            lexer_next(lexer);
            continue;
        }
        const char *name = lexer_value(lexer, arena, NULL), *bounds = "DEFAULT";
        lexer_next(lexer);
        if (lexer_accept(lexer, "VALUES LESS THAN")) {
            const char *upper = read_values(splitter);
            bounds = arena_printf(arena, "FOR VALUES FROM (%s) TO (%s)", lower, upper);
            lower = upper;
        } else if (lexer_accept(lexer, "VALUES IN")) {
            bounds = arena_printf(arena, "FOR VALUES IN (%s)", read_values(splitter));
        }
        add_partition(splitter, name, bounds);
    }
}

static void read_hashes(struct splitter *splitter)
{
    struct lexer *lexer = &splitter->lexer;
    struct arena *arena = splitter->layout->arena;
    size_t count = lexer_accept(lexer, "PARTITIONS") ? strtoull(lexer->token.text, NULL, 10) : 0;
    for (bool counted = count; !counted && lexer->token.kind != TOKEN_END; lexer_next(lexer))
        count += lexer_at(lexer, "( PARTITION|, PARTITION");
    count = size_min(size_max(count, 1), MOST_PARTITIONS);
    for (size_t i = 0; i < count; i++)
        add_partition(
            splitter, name_numbered("p", i, arena),
            arena_printf(arena, "FOR VALUES WITH (MODULUS %zu, REMAINDER %zu)", count, i));
}

void layout_partitions(struct layout *layout)
{
    static const char *const methods[] = {"RANGE", "LIST", "HASH"};
    const char *text = layout->table->partitioning, *key = "";
    struct splitter splitter = {layout, lexer_over(text, strlen(text), (struct lexer_rules){0})};
    struct lexer *lexer = &splitter.lexer;
    layout_begin(layout, "partitioning", NULL);
    if (!layout->target->for_script)
        refuse(&splitter, "a job makes a plain table; to have partitions, load what `dbweir "
                          "schema` prints first");
    lexer_accept(lexer, "PARTITION BY LINEAR|PARTITION BY");
    splitter.method = lexer_at(lexer, "RANGE")  ? METHOD_RANGE
                      : lexer_at(lexer, "LIST") ? METHOD_LIST
                                                : METHOD_HASH;
    if (!lexer_accept(lexer, "RANGE|LIST|HASH|KEY"))
        refuse(&splitter, "PostgreSQL has no partitions of this kind");
    while (lexer->token.kind != TOKEN_END && !lexer_at(lexer, "("))
        lexer_next(lexer);
    read_key(&splitter);
    if (lexer_at(lexer, "SUBPARTITION"))
        conversion_note(layout->out, FIDELITY_CHANGED, "its subpartitions are left out");
    if (splitter.method == METHOD_HASH) {
        conversion_note(layout->out, FIDELITY_CHANGED, "another hash function shares out the rows");
        read_hashes(&splitter);
    } else {
        read_partitions(&splitter);
    }
    if (splitter.problem) {
        conversion_note(layout->out, FIDELITY_NOT_CONVERTED, "%s", splitter.problem);
        return;
    }
    for (size_t i = 0; i < splitter.column_count; i++)
        key = arena_printf(layout->arena, "%s%s%s", key, i ? ", " : "",
                           layout->details[splitter.columns[i]].quoted);
    splitter.result.scheme =
        arena_printf(layout->arena, "PARTITION BY %s (%s)", methods[splitter.method], key);
    layout->partitions = arena_copy(layout->arena, &splitter.result, sizeof splitter.result);
}
