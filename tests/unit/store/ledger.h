/*
 * A made-up source for the store's tests. Transaction N has the checkpoint "N" and a few rows that
 * follow from N; every seventh also changes the table's definition.
 */
#pragma once

#include "store/reader.h"
#include "store/writer.h"
#include "unit.h"

#include <ftw.h>
#include <stdio.h>
#include <unistd.h>

enum {
    LEDGER_ROWS = 3,
    LEDGER_DDL_EVERY = 7,
};

static inline unsigned ledger_number(const char *checkpoint)
{
    return (unsigned)strtoul(checkpoint, NULL, 10);
}

static inline bool ledger_contains(const char *checkpoint, const char *mark)
{
    return ledger_number(checkpoint) >= ledger_number(mark);
}

static inline const char *ledger_text(struct arena *arena, unsigned number)
{
    char text[16];
    snprintf(text, sizeof text, "%u", number);
    return arena_strdup(arena, text);
}

static inline struct store_options ledger_options(uint64_t limit_bytes)
{
    return (struct store_options){{"test", "ledger"}, {-1, limit_bytes, false, ledger_contains}};
}

/* The table as it is after transaction `number`. The batch holds it. */
static inline const struct table *ledger_table(struct batch *batch, unsigned number)
{
    struct table *table = table_new("shop", "orders");
    *ARENA_PUSH(&table->arena, table->columns, table->column_count) =
        (struct column){"id", {TYPE_INT, .size = 8}};
    *ARENA_PUSH(&table->arena, table->columns, table->column_count) =
        (struct column){"note", {TYPE_BINARY, .length = 200}};
    table->comment = ledger_text(&table->arena, number / LEDGER_DDL_EVERY);
    batch_hold(batch, table_seal(table));
    table_unref(table);
    return table;
}

static inline void ledger_add_edit(struct batch *batch, const struct table *table)
{
    *ARENA_PUSH(&batch->arena, batch->edits, batch->edit_count) =
        (struct catalog_edit){table->db, table->name, table};
}

/* Adds rows `from` to `to` of a transaction, with its begin and commit if they are at its ends. */
static inline void ledger_add(struct batch *batch, unsigned number, unsigned from, unsigned to)
{
    const char *after = ledger_text(&batch->arena, number);
    struct txn txn = {after, ledger_text(&batch->arena, number - 1), after, number * 1000LL};
    const struct txn *kept = arena_copy(&batch->arena, &txn, sizeof txn);
    const struct table *table = ledger_table(batch, number);
    if (!from)
        batch_add(batch, CHANGE_BEGIN, kept);
    if (!from && number % LEDGER_DDL_EVERY == 0)
        ledger_add_edit(batch, table);
    for (unsigned row = from; row < to; row++) {
        char *note = memset(arena_alloc(&batch->arena, 100), 'a' + (int)(number % 26), 100);
        struct cell cells[] = {{.i = number * 10 + row}, {.bytes = note, .len = 100}};
        struct change *change = batch_add(batch, CHANGE_INSERT, kept);
        change->table = table;
        change->after = arena_copy(&batch->arena, cells, sizeof cells);
    }
    if (to == LEDGER_ROWS)
        batch_add(batch, CHANGE_COMMIT, kept);
    batch->checkpoint = to == LEDGER_ROWS ? after : NULL;
}

/* Appends part of a transaction; number 0 is the start of the store. */
static inline bool ledger_append(struct store_writer *writer, unsigned number, unsigned from,
                                 unsigned to, struct error *err)
{
    struct batch *batch = batch_new();
    batch->checkpoint = "0";
    if (number)
        ledger_add(batch, number, from, to);
    else
        ledger_add_edit(batch, ledger_table(batch, 0));
    bool ok = store_append(writer, batch, err);
    batch_unref(batch);
    return ok;
}

static inline void ledger_check_catalog(const struct catalog *catalog, unsigned number)
{
    assert_int_equal(ledger_number(catalog_find(catalog, "shop", "orders")->comment),
                     number / LEDGER_DDL_EVERY);
}

static inline void ledger_check_change(const struct change *change, unsigned number, unsigned step)
{
    assert_int_equal(ledger_number(change->txn->id), number);
    assert_int_equal(change->kind, !step                 ? CHANGE_BEGIN
                                   : step <= LEDGER_ROWS ? CHANGE_INSERT
                                                         : CHANGE_COMMIT);
    if (change->kind != CHANGE_INSERT)
        return;
    assert_int_equal(change->after[0].i, number * 10 + step - 1);
    assert_int_equal(change->after[1].len, 100);
    assert_int_equal(change->after[1].bytes[99], 'a' + number % 26);
    assert_int_equal(ledger_number(change->table->comment), number / LEDGER_DDL_EVERY);
}

/* Fails unless the store has each transaction once and whole. Gives the range, (first, last]. */
static inline void ledger_check(const char *dir, unsigned *first, unsigned *last)
{
    struct error err;
    struct store_survey survey;
    struct store_reader reader = {dir};
    struct catalog catalog = {0};
    if (!store_survey(dir, NULL, &survey, &err) ||
        (survey.last && !store_enter(&reader, survey.first_segment, &survey.end, &catalog, &err)))
        fail_msg("%s", err.message);
    *first = *last = survey.last ? ledger_number(survey.first) : 0;
    unsigned step = 0;
    while (survey.last && store_has_more(&reader, &survey.end)) {
        struct batch *batch = batch_new();
        if (!store_read(&reader, &survey.end, batch, &err))
            fail_msg("%s", err.message);
        for (size_t i = 0; i < batch->change_count; i++) {
            ledger_check_change(&batch->changes[i], *last + 1, step);
            step = (step + 1) % (LEDGER_ROWS + 2);
            *last += !step;
        }
        batch_replay_edits(batch, &catalog);
        if (batch->checkpoint) {
            assert_int_equal(ledger_number(batch->checkpoint), *last);
            ledger_check_catalog(&catalog, *last);
        }
        batch_unref(batch);
    }
    assert_int_equal(step, 0);
    assert_int_equal(*last, survey.last ? ledger_number(survey.last) : 0);
    catalog_free(&catalog);
    store_reader_close(&reader);
    arena_free(&survey.arena);
}

static inline char *ledger_make_dir(void)
{
    const char *base = access("/dev/shm", W_OK) == 0 ? "/dev/shm" : "/tmp"; /* Memory is quick. */
    char *dir = mem_printf("%s/dbweir-store-XXXXXX", base);
    assert_non_null(mkdtemp(dir));
    return dir;
}

static inline int ledger_remove_entry(const char *path, const struct stat *status, int kind,
                                      struct FTW *walk)
{
    (void)status;
    (void)kind;
    (void)walk;
    return remove(path);
}

/* Also frees the name. */
static inline void ledger_remove_dir(char *dir)
{
    assert_int_equal(nftw(dir, ledger_remove_entry, 4, FTW_DEPTH | FTW_PHYS), 0);
    free(dir);
}
