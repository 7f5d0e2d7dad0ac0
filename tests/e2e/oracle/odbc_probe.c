/*
 * odbc_probe SETTINGS SQL WIDTH...
 *
 * Prints the rows of a query, which has a column for each WIDTH, through the ODBC layer.
 */
#include "oracle/server/odbc.h"

#include <stdio.h>

enum {
    FIRST_WIDTH = 3,
    MOST_COLUMNS = 8,
    ROWS_AT_ONCE = 1000,
};

int main(int argc, char **argv)
{
    if (argc <= FIRST_WIDTH || argc > FIRST_WIDTH + MOST_COLUMNS)
        return 2;
    struct odbc_column columns[MOST_COLUMNS];
    size_t count = (size_t)(argc - FIRST_WIDTH);
    for (size_t i = 0; i < count; i++)
        columns[i] = (struct odbc_column){strtoul(argv[FIRST_WIDTH + i], NULL, 10)};
    struct error err = {0};
    struct odbc *odbc = odbc_connect(argv[1], &err);
    struct odbc_rows *rows =
        odbc ? odbc_open(odbc, argv[2], columns, count, ROWS_AT_ONCE, &err) : NULL;
    bool ok = rows != NULL;
    for (const struct field *fields; ok && (ok = odbc_next(rows, &fields, &err)) && fields;) {
        for (size_t i = 0; i < count; i++) {
            struct field field = fields[i].bytes ? fields[i] : (struct field){"NULL", 4};
            printf("%.*s%c", (int)field.len, field.bytes, i + 1 < count ? '|' : '\n');
        }
    }
    if (!ok)
        printf("error %u: %s\n", err.code, err.message);
    odbc_rows_close(rows);
    odbc_close(odbc);
    return !ok;
}
