/*
 * Builds and parses a ten-column UPDATE, and prints: bytes, ns to build, ns to parse and read, and
 * allocations. Each time is that of the best of several rounds, in this thread's processor time.
 */
#include <oblogmsg/logmsg.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    COLUMNS = 10,
    ROUNDS = 15,
    RECORDS = 100000,
};

static volatile size_t allocations;

/* The linker's --wrap sends the library's calls here. */
#define COUNTED(name, parameters, arguments)                                                       \
    void *__real_##name parameters;                                                                \
    void *__wrap_##name parameters;                                                                \
    __attribute__((used)) void *__wrap_##name parameters                                           \
    {                                                                                              \
        allocations++;                                                                             \
        return __real_##name arguments;                                                            \
    }

COUNTED(malloc, (size_t size), (size))
COUNTED(calloc, (size_t count, size_t size), (count, size))
COUNTED(realloc, (void *old, size_t size), (old, size))

static const struct {
    const char *name;
    int type;
    const char *old, *new;
} fields[COLUMNS] = {
    {"id", LOGMSG_TYPE_LONGLONG, "1048577", "1048577"},
    {"customer_id", LOGMSG_TYPE_LONG, "52011", "52011"},
    {"status", LOGMSG_TYPE_VAR_STRING, "paid", "shipped"},
    {"total", LOGMSG_TYPE_NEWDECIMAL, "1249.50", "1249.50"},
    {"currency", LOGMSG_TYPE_STRING, "EUR", "EUR"},
    {"quantity", LOGMSG_TYPE_SHORT, "3", "3"},
    {"address", LOGMSG_TYPE_VAR_STRING, "221 Long Street, Springfield", "4 Short Road, Rivertown"},
    {"note", LOGMSG_TYPE_BLOB, NULL, "leave at the side door"},
    {"created_at", LOGMSG_TYPE_DATETIME, "2026-01-31 08:00:00", "2026-01-31 08:00:00"},
    {"updated_at", LOGMSG_TYPE_TIMESTAMP, "2026-01-31 08:00:00", "2026-02-01 09:30:12"},
};

static struct logmsg_bytes old_values[COLUMNS], new_values[COLUMNS];
static const struct logmsg_schema *schema;
static char bytes[4096];
static size_t size;

static struct logmsg_bytes bytes_of(const char *text)
{
    return (struct logmsg_bytes){text, text ? strlen(text) : 0};
}

__attribute__((noinline)) static size_t build(size_t number)
{
    struct logmsg_text texts[] = {{LOGMSG_DB, {"tenant1.shop", 12}}, {LOGMSG_TABLE, {"orders", 6}}};
    struct logmsg_draft draft = {
        .head = {.type = LOGMSG_UPDATE, .id = number, .timestamp = 1700000000, .sql_no = -1},
        .schema = schema,
        .texts = texts,
        .text_count = 2,
        .old_image = {old_values, COLUMNS},
        .new_image = {new_values, COLUMNS},
    };
    return size = logmsg_write(&draft, bytes, sizeof bytes);
}

__attribute__((noinline)) static size_t parse(size_t number)
{
    (void)number;
    struct logmsg_record record;
    if (logmsg_parse(bytes, size, &record) != LOGMSG_OK)
        abort();
    size_t total = 0;
    for (size_t i = 0; i < COLUMNS; i++)
        total +=
            logmsg_string_at(record.old_values, i).len + logmsg_string_at(record.new_values, i).len;
    __asm__ volatile("" : : "r"(&record) : "memory"); /* Every field must have been filled. */
    return total;
}

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static double best_ns(size_t (*step)(size_t number))
{
    double best = 0;
    for (int round = 0; round < ROUNDS; round++) {
        double start = now_ns();
        for (size_t i = 0; i < RECORDS; i++) {
            if (!step(i))
                abort();
        }
        double each = (now_ns() - start) / RECORDS;
        best = !round || each < best ? each : best;
    }
    return best;
}

int main(void)
{
    struct logmsg_column columns[COLUMNS];
    for (size_t i = 0; i < COLUMNS; i++) {
        columns[i] = logmsg_unset_column;
        columns[i].name = fields[i].name;
        columns[i].type = fields[i].type;
        columns[i].encoding = fields[i].type >= LOGMSG_TYPE_BLOB ? "utf8mb4" : "binary";
        old_values[i] = bytes_of(fields[i].old);
        new_values[i] = bytes_of(fields[i].new);
    }
    struct logmsg_schema *made = logmsg_schema_new(&(struct logmsg_table){
        columns, COLUMNS, "utf8mb4", .pk = &(int32_t){0}, .pk_count = 1, .pk_text = "(0)"});
    schema = made;
    if (!allocations) /* The schema took one, so the count does not work. */
        abort();
    allocations = 0;
    double build_ns = best_ns(build), parse_ns = best_ns(parse);
    printf("%zu %.1f %.1f %zu\n", size, build_ns, parse_ns, allocations);
    logmsg_schema_free(made);
    return 0;
}
