#include "oracle/redo/sql_redo.h"

#include "base/number.h"
#include "oracle/redo/term.h"
#include "oracle/value/types.h"

struct parser {
    struct redo_reader reader;
    const struct redo_input *input;
    const struct table *table;
    struct redo_statement *out;
    size_t likely; /* Columns mostly come in order. */
};

static struct field take_name(struct redo_reader *reader)
{
    struct cursor *cur = &reader->cur;
    reader_expect(reader, "\"");
    const uint8_t *start = cur->at, *end = memchr(start, '"', cursor_left(cur));
    if (!end) {
        reader_fail(reader);
        return (struct field){""};
    }
    cur->at = end + 1;
    return (struct field){(const char *)start, (size_t)(end - start)};
}

static void refuse(struct parser *parser, const char *format, ...) PRINTF_LIKE(2, 3);

static void refuse(struct parser *parser, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    if (!parser->reader.cur.failed)
        parser->reader.problem = arena_vprintf(parser->reader.arena, format, args);
    va_end(args);
    reader_fail(&parser->reader);
}

static int find_column(struct parser *parser, struct field name)
{
    const struct redo_layout *layout = parser->input->layout;
    int column = redo_layout_find(layout, name.bytes, name.len);
    uint64_t number;
    if ((column == LAYOUT_UNKNOWN || parser->out->by_number) && name.len > 4 &&
        memcmp(name.bytes, "COL ", 4) == 0 &&
        number_parse_u64(name.bytes + 4, name.len - 4, &number)) {
        parser->out->by_number = true;
        column = number - 1 < layout->number_count ? layout->numbers[number - 1] : LAYOUT_UNKNOWN;
    }
    if (column == LAYOUT_UNKNOWN) {
        parser->out->unknown_name = !parser->reader.cur.failed;
        refuse(parser, "it names the column %.*s, which the table did not have then",
               (int)size_min(name.len, 128), name.bytes);
    }
    return column;
}

static void skip_alias(struct redo_reader *reader)
{
    if (reader_peek(reader) != '"' && reader_accept(reader, "a"))
        reader_expect(reader, ".");
}

static int take_column(struct parser *parser)
{
    struct cursor *cur = &parser->reader.cur;
    size_t likely = parser->likely;
    size_t len =
        likely < parser->table->column_count ? parser->input->layout->name_lens[likely] : 0;
    int column = (int)likely;
    if (len && reader_peek(&parser->reader) == '"' && cursor_left(cur) > len + 1 &&
        cur->at[len + 1] == '"' && !parser->out->by_number &&
        memcmp(cur->at + 1, parser->table->columns[likely].name, len) == 0)
        cur->at += len + 2;
    else
        column = find_column(parser, take_name(&parser->reader));
    parser->likely = column < 0 ? likely : (size_t)column + 1;
    return column;
}

static const char *convert(struct parser *parser, const struct type *type, struct term term,
                           struct cell *cell)
{
    struct arena *arena = parser->reader.arena;
    if (term.kind == TERM_BYTES && type->kind != TYPE_BINARY)
        return parser->out->by_number || parser->input->status == REDO_STATUS_NOT_EXECUTABLE
                   ? oracle_read_stored(parser->input->setting, type, (const uint8_t *)term.text,
                                        term.len, arena, cell)
                   : "it is given as bytes";
    if (term.kind == TERM_TEXT && type->kind == TYPE_BINARY)
        return "it is given as text";
    if (type->kind >= TYPE_TEXT && !type_spells_time(type) && !term.is_kept)
        term.text = memcpy(arena_alloc(arena, term.len), term.text, term.len);
    return oracle_read_value(type, term.text, term.len, arena, cell);
}

static enum assignment take_value(struct parser *parser, int column, struct cell *row)
{
    struct term term = reader_term(&parser->reader);
    if (column < 0 || parser->reader.cur.failed)
        return ASSIGNED_NOT;
    const struct type *type = &parser->table->columns[column].type;
    struct cell *cell = &row[column];
    if (cell->state != CELL_ABSENT) /* It is named twice. */
        reader_fail(&parser->reader);
    /* Stored bytes are then only a locator, or in a format of the type's own. */
    bool is_hidden =
        term.kind == TERM_BYTES &&
        (type->form == FORM_OPAQUE || (parser->out->by_number && oracle_is_out_of_line(type) &&
                                       strncmp(type->shape, "LONG", 4) != 0));
    if (term.kind == TERM_UNKNOWN || is_hidden) {
        *cell = (struct cell){.state = CELL_ABSENT};
        if (!oracle_is_out_of_line(type))
            refuse(parser, "it has no value for the column %s",
                   parser->table->columns[column].name);
        return ASSIGNED_UNKNOWN;
    }
    /* Oracle has no empty strings, except in LOBs. */
    if (term.kind == TERM_NULL || (!term.len && term.kind != TERM_EMPTY_LOB)) {
        *cell = (struct cell){.state = CELL_NULL};
        return ASSIGNED_VALUE;
    }
    const char *problem = convert(parser, type, term, cell);
    if (problem)
        refuse(parser, "the value of the %s column %s cannot be carried: %s", type->shape,
               parser->table->columns[column].name, problem);
    return term.kind == TERM_EMPTY_LOB ? ASSIGNED_EMPTY : ASSIGNED_VALUE;
}

static struct cell *new_row(struct parser *parser)
{
    size_t count = parser->table->column_count;
    struct cell *row = arena_alloc(parser->reader.arena, count * sizeof *row);
    for (size_t i = 0; i < count; i++)
        row[i] = (struct cell){.state = CELL_ABSENT};
    return row;
}

static void take_table(struct redo_reader *reader)
{
    take_name(reader);
    reader_expect(reader, ".");
    take_name(reader);
    reader_accept(reader, "a");
}

static void take_where(struct parser *parser)
{
    struct redo_reader *reader = &parser->reader;
    struct cell *row = parser->out->before = new_row(parser);
    parser->likely = 0;
    for (bool more = reader_accept(reader, "where"); more; more = reader_accept(reader, "and")) {
        skip_alias(reader);
        int column = reader_accept(reader, "rowid") ? LAYOUT_IGNORED : take_column(parser);

        if (!reader_accept(reader, "=")) {
            reader_expect(reader, "is");
            if ((reader_peek(reader) | 0x20) != 'n')
                reader_fail(reader);
        }
        take_value(parser, column, row);
    }
}

static void assign(struct parser *parser, int column, uint8_t *assigned)
{
    enum assignment how = take_value(parser, column, parser->out->after);
    if (column >= 0 && assigned)
        assigned[column] = (uint8_t)how;
}

static void take_insert(struct parser *parser)
{
    enum {
        MOST_NAMES = 2 * TABLE_MAX_COLUMNS
    };
    struct redo_reader *reader = &parser->reader;
    int16_t columns[MOST_NAMES];
    size_t count = 0;
    reader_expect(reader, "insert");
    reader_expect(reader, "into");
    take_table(reader);
    reader_expect(reader, "(");
    do
        columns[count++] = (int16_t)take_column(parser);
    while (count < MOST_NAMES && reader_accept(reader, ","));
    reader_expect(reader, ")");
    reader_expect(reader, "values");
    reader_expect(reader, "(");
    parser->out->after = new_row(parser);
    for (size_t i = 0; i < count; i++) {
        if (i)
            reader_expect(reader, ",");
        assign(parser, columns[i], parser->out->assigned);
    }
    reader_expect(reader, ")");
}

static void take_update(struct parser *parser)
{
    struct redo_reader *reader = &parser->reader;
    struct redo_statement *out = parser->out;
    reader_expect(reader, "update");
    take_table(reader);
    reader_expect(reader, "set");
    out->after = new_row(parser);
    do {
        skip_alias(reader);
        int column = take_column(parser);
        reader_expect(reader, "=");
        assign(parser, column, out->assigned);
    } while (reader_accept(reader, ","));
    take_where(parser);
    for (size_t i = 0; i < parser->table->column_count; i++) {
        if (out->after[i].state == CELL_ABSENT && !(out->assigned && out->assigned[i]))
            out->after[i] = out->before[i];
    }
}

static void take_delete(struct parser *parser)
{
    reader_expect(&parser->reader, "delete");
    reader_expect(&parser->reader, "from");
    take_table(&parser->reader);
    take_where(parser);
}

/* LOBs */

static void skip_word(struct redo_reader *reader)
{
    if (!reader_is_word_byte(reader_peek(reader)))
        reader_fail(reader);
    while (cursor_left(&reader->cur) && reader_is_word_byte(*reader->cur.at))
        reader->cur.at++;
}

static uint64_t take_count(struct redo_reader *reader)
{
    struct term term = reader_term(reader);
    uint64_t count = 0;
    if (term.kind != TERM_TEXT || !number_parse_u64(term.text, term.len, &count))
        reader_fail(reader);
    return count;
}

static void take_locator(struct parser *parser)
{
    struct redo_reader *reader = &parser->reader;
    if (reader_accept(reader, "declare")) {
        while (reader_peek(reader) && !reader_accept(reader, "begin")) {
            const uint8_t *end = memchr(reader->cur.at, ';', cursor_left(&reader->cur));
            reader->cur.at = end ? end + 1 : reader->cur.end;
        }
    }
    reader_accept(reader, "xml doc begin:");
    if (!reader_accept(reader, "select"))
        return;
    parser->out->column = take_column(parser);
    if (parser->out->column < 0 ||
        !oracle_is_out_of_line(&parser->table->columns[parser->out->column].type))
        refuse(parser, "it takes the locator of a column that is no LOB");
    if (reader_accept(reader, "into"))
        skip_word(reader);
    reader_expect(reader, "from");
    take_table(reader);
    take_where(parser);
    if (reader_accept(reader, "for"))
        reader_expect(reader, "update");
    reader_accept(reader, ";");
}

static void take_lob_call(struct parser *parser, uint32_t code)
{
    struct redo_reader *reader = &parser->reader;
    struct redo_statement *out = parser->out;
    if (code != REDO_LOB_TRIM) {
        skip_word(reader);
        reader_expect(reader, ":=");
        if (code == REDO_LOB_WRITE) {
            struct term term = reader_term(reader);
            if (term.kind != TERM_TEXT && term.kind != TERM_BYTES)
                reader_fail(reader);
            out->data = (struct cell){.bytes = term.text, .len = (uint32_t)term.len};
            out->data_is_bytes = term.kind == TERM_BYTES;
        } else {
            out->amount = take_count(reader);
        }
        reader_expect(reader, ";");
    }
    reader_expect(reader, "dbms_lob.");
    reader_expect(reader, code == REDO_LOB_WRITE  ? "write"
                          : code == REDO_LOB_TRIM ? "trim"
                                                  : "erase");
    reader_expect(reader, "(");
    skip_word(reader);
    reader_expect(reader, ",");
    if (code == REDO_LOB_WRITE || code == REDO_LOB_TRIM)
        out->amount = take_count(reader);
    else
        skip_word(reader);
    if (code != REDO_LOB_TRIM) {
        reader_expect(reader, ",");
        if (!(out->offset = take_count(reader)))
            reader_fail(reader);
    }
    if (reader_accept(reader, ","))
        skip_word(reader);
    reader_expect(reader, ")");
    reader_accept(reader, ";");
}

bool sql_redo_parse(const struct redo_input *input, struct redo_statement *out, struct error *err)
{
    const struct table *table = input->layout->table;
    struct parser parser = {
        {cursor_over(input->text, input->len), input->arena}, input, table, out};
    struct redo_reader *reader = &parser.reader;
    *out = (struct redo_statement){.column = -1};
    if (input->layout->has_lobs)
        out->assigned = arena_zalloc(input->arena, table->column_count);
    if (input->code == REDO_INSERT) {
        take_insert(&parser);
    } else if (input->code == REDO_UPDATE) {
        take_update(&parser);
    } else if (input->code == REDO_DELETE) {
        take_delete(&parser);
    } else {
        take_locator(&parser);
        if (input->code != REDO_LOB_LOCATOR && input->code != REDO_XML_BEGIN)
            take_lob_call(&parser, input->code);
        reader_accept(reader, "end");
    }
    reader_accept(reader, ";");
    reader_peek(reader);
    if (cursor_left(&reader->cur))
        reader_fail(reader);
    if (!reader->cur.failed)
        return true;
    if (reader->problem)
        return error_set(err, out->unknown_name ? ERROR_DRIFT : ERROR_UNSUPPORTED, "%s",
                         reader->problem);
    error_format(err, ERROR_CORRUPT, "its SQL_REDO breaks the grammar at byte %zu of %zu",
                 input->len ? (size_t)((const char *)reader->failed_at - input->text) : 0,
                 input->len);
    return error_hint(
        err, "a known fault of Oracle's leaves some apostrophes undoubled, or a column may since "
             "have taken another's name; migrate gets past the row with --recopy TABLE");
}
