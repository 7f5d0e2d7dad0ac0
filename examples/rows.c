/*
 * Prints committed rows with their columns' names, until Ctrl-C. Options are those of dbweir tail.
 *
 *     ./rows mysql://app@localhost/shop tables orders from earliest
 */
#include <dbweir/dbweir.h>

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

static dbweir_client *client;

static void print_row(const dbweir_table *table, const dbweir_value *row)
{
    for (size_t i = 0; row && i < table->column_count; i++) {
        printf("%s%s=", i ? ", " : " (", table->columns[i].name);
        if (row[i].kind == DBWEIR_NULL || row[i].kind == DBWEIR_ABSENT)
            fputs(row[i].kind == DBWEIR_NULL ? "NULL" : "?", stdout);
        else if (row[i].kind == DBWEIR_INT)
            printf("%" PRId64, row[i].i);
        else if (row[i].kind == DBWEIR_UINT)
            printf("%" PRIu64, row[i].u);
        else if (row[i].kind == DBWEIR_DOUBLE)
            printf("%.17g", row[i].d);
        else if (row[i].kind == DBWEIR_BYTES)
            printf("<%zu bytes>", row[i].len);
        else
            printf("'%s'", row[i].data);
    }
    fputs(row ? ")" : "", stdout);
}

static void print_change(const dbweir_change *change, void *context)
{
    (void)context;
    printf("%s %s", change->pos, change->op_name);
    if (change->table) {
        printf(" %s.%s", change->table->db, change->table->name);
        print_row(change->table, change->before);
        print_row(change->table, change->after);
    } else if (change->sql) {
        printf(" %s", change->sql);
    }
    putchar('\n');
    fflush(stdout);
}

static void print_message(bool is_warning, const char *message, void *context)
{
    (void)context;
    fprintf(stderr, "%s%s\n", is_warning ? "warning: " : "", message);
}

static void stop(int number)
{
    (void)number;
    dbweir_stop(client);
}

int main(int argc, char **argv)
{
    if (argc % 2) {
        fputs("usage: rows SOURCE [OPTION VALUE]...\n", stderr);
        return 2;
    }
    client = dbweir_open(argv[1]);
    dbweir_on_change(client, print_change, NULL);
    dbweir_on_log(client, print_message, NULL);
    signal(SIGINT, stop);
    dbweir_error err;
    bool ok = true;
    for (int i = 2; ok && i < argc; i += 2)
        ok = dbweir_set(client, argv[i], argv[i + 1], &err);
    ok = ok && dbweir_run(client, &err);
    if (!ok)
        fprintf(stderr, "%s\n%s\n", err.message, err.hint);
    signal(SIGINT, SIG_DFL);
    dbweir_close(client);
    return !ok;
}
