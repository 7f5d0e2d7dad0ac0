/*
 * Applies statements to a catalogue and prints what became of it, for comparison with a server.
 * Each line of input is one request:
 *
 *     set NAME [VALUE]   a member of the statement's context
 *     apply HEX          parses and applies the text; answers with its changes
 *     describe HEX       the same, on an empty catalogue that is then thrown away
 *
 * An answer is one line of JSON. Labels are in hexadecimal, since they need not be text.
 */
#include "mysql/ddl/ddl.h"

#include <stdio.h>

static void put_string(const char *before, const char *text)
{
    printf("%s%s", before, text ? "\"" : "null");
    if (!text)
        return;
    for (; *text; text++) {
        if ((uint8_t)*text < ' ' || *text == '"' || *text == '\\')
            printf("\\u%04x", *text);
        else
            putchar(*text);
    }
    putchar('"');
}

static void put_member(const char *key, const char *text)
{
    printf(",\"%s\"", key);
    put_string(":", text);
}

static void put_column(const struct column *column)
{
    const struct type *type = &column->type;
    printf("{\"kind\":%d,\"form\":%d,\"size\":%d,\"scale\":%d,\"length\":%u,\"nonnegative\":%d,"
           "\"zerofill\":%d,\"compressed\":%d,\"legacy\":%d,\"nullable\":%d,"
           "\"auto_increment\":%d,\"invisible\":%d,\"generated\":%d",
           type->kind, type->form, type->size, type->scale, type->length, type->nonnegative,
           type->zerofill, type->compressed, type->legacy_format, column->nullable,
           column->auto_increment, column->invisible, column->generated);
    put_member("name", column->name);
    put_member("charset", type->charset ? type->charset->name : NULL);
    put_member("collation", type->collation);
    put_member("shape", type->shape);
    put_member("comment", column->comment);
    printf(",\"labels\":[");
    for (size_t i = 0; i < type->label_count; i++) {
        printf(i ? ",\"" : "\"");
        for (size_t k = 0; k < type->labels[i].len; k++)
            printf("%02x", (uint8_t)type->labels[i].text[k]);
        putchar('"');
    }
    printf("]}");
}

static void put_index(const struct table *table, const struct index *index)
{
    printf("{\"kind\":%d,\"hashed\":%d", index->kind, index->hashed);
    put_member("name", index->name);
    printf(",\"parts\":[");
    for (size_t i = 0; i < index->part_count; i++) {
        const struct index_part *part = &index->parts[i];
        put_string(i ? ",[" : "[", part->column < 0 ? NULL : table->columns[part->column].name);
        printf(",%u,%d]", part->prefix, part->descending);
    }
    printf("]}");
}

static void put_foreign_key(const struct table *table, const struct foreign_key *key)
{
    printf("{\"on_delete\":%d,\"on_update\":%d", key->on_delete, key->on_update);
    put_member("name", key->name);
    put_member("parent_db", key->parent_db);
    put_member("parent_table", key->parent_table);
    printf(",\"columns\":[");
    for (size_t i = 0; i < key->column_count; i++) {
        put_string(i ? ",[" : "[", table->columns[key->columns[i]].name);
        put_string(",", key->parent_columns[i]);
        putchar(']');
    }
    printf("]}");
}

static void put_table(const struct table *table)
{
    if (!table) {
        printf("null");
        return;
    }
    printf("{\"versioned\":%d,\"sequence\":%d", table->versioned, table->sequence);
    put_member("db", table->db);
    put_member("name", table->name);
    put_member("engine", table->engine);
    put_member("collation", table->collation);
    put_member("comment", table->comment);
    put_member("partitioning", table->partitioning);
    printf(",\"columns\":[");
    for (size_t i = 0; i < table->column_count; i++) {
        printf("%s", i ? "," : "");
        put_column(&table->columns[i]);
    }
    printf("],\"indexes\":[");
    for (size_t i = 0; i < table->index_count; i++) {
        printf("%s", i ? "," : "");
        put_index(table, &table->indexes[i]);
    }
    printf("],\"foreign_keys\":[");
    for (size_t i = 0; i < table->foreign_key_count; i++) {
        printf("%s", i ? "," : "");
        put_foreign_key(table, &table->foreign_keys[i]);
    }
    printf("],\"checks\":[");
    for (size_t i = 0; i < table->check_count; i++)
        put_string(i ? "," : "", table->checks[i].of_column ? "" : table->checks[i].name);
    printf("]}");
}

static void apply(char *hex, const struct statement_context *context, struct catalog *catalog)
{
    size_t len = strlen(hex) / 2;
    for (size_t i = 0; i < len; i++)
        hex[i] = (char)strtoul((char[]){hex[2 * i], hex[2 * i + 1], '\0'}, NULL, 16);
    struct statement *statement = statement_new(hex, len, context);
    struct error err = {0};
    bool ok = ddl_parse(statement, &err) && ddl_apply(statement, catalog, &err);

    put_string("{\"error\":", ok ? NULL : err.message);
    printf(",\"changes\":[");
    for (size_t i = 0; i < statement->change_count; i++) {
        printf(i ? ",[" : "[");
        put_table(statement->changes[i].before);
        putchar(',');
        put_table(statement->changes[i].after);
        putchar(']');
    }
    puts("]}");
    fflush(stdout);
    statement_free(statement);
}

static bool set(struct statement_context *context, const char *name, const char *value)
{
    unsigned long long number = value ? strtoull(value, NULL, 10) : 0;
    if (strcmp(name, "db") == 0)
        context->db = value;
    else if (strcmp(name, "server_collation") == 0)
        context->server_collation = value;
    else if (strcmp(name, "utf8mb4_collation") == 0)
        context->utf8mb4_collation = value;
    else if (strcmp(name, "mariadb") == 0)
        context->mariadb = number;
    else if (strcmp(name, "version") == 0)
        context->version = (unsigned)number;
    else if (strcmp(name, "sql_mode") == 0)
        context->sql_mode = number;
    else if (strcmp(name, "lower_case_names") == 0)
        context->lower_case_names = (unsigned)number;
    else if (strcmp(name, "explicit_timestamps") == 0)
        context->explicit_timestamps = number;
    else if (strcmp(name, "legacy_times") == 0)
        context->legacy_times = number;
    else if (strcmp(name, "failed") == 0)
        context->failed = number;
    else if (strcmp(name, "generated") == 0)
        context->generated = number;
    else if (strcmp(name, "no_foreign_key_checks") == 0)
        context->no_foreign_key_checks = number;
    else
        return false;
    return true;
}

int main(void)
{
    struct statement_context context = {0};
    struct catalog catalog = {0}, scratch = {0};
    struct arena settings = {0};
    char *line = NULL;
    size_t capacity = 0;
    bool ok = true;
    while (ok && getline(&line, &capacity, stdin) > 0) {
        char *rest = NULL;
        const char *request = strtok_r(line, " \n", &rest);
        char *argument = strtok_r(NULL, " \n", &rest);
        if (argument && strcmp(request, "set") == 0)
            ok = set(&context, argument, arena_strdup(&settings, strtok_r(NULL, "\n", &rest)));
        else if (argument && strcmp(request, "apply") == 0)
            apply(argument, &context, &catalog);
        else if (argument && strcmp(request, "describe") == 0)
            apply(argument, &context, &scratch);
        else
            ok = false;
        catalog_free(&scratch);
    }
    if (!ok)
        fputs("ddl_probe: bad request\n", stderr);
    free(line);
    arena_free(&settings);
    catalog_free(&catalog);
    return ok ? 0 : 2;
}
