/*
 * A table of weights is base64 of zlib data, which holds varints. For each run of characters:
 *
 *     gap  count*2+step  weight_count  weight...
 *
 * `gap` characters have no known weight. Then come `count`, of which the first has these weights;
 * in each further one the last weight is `step` higher. A weight is given as its difference from
 * the one in the same place of an earlier run: twice that, or one less if it is negative.
 */
#include "transform/condition/collation.h"

#include "base/cursor.h"
#include "base/map.h"
#include "base/utf8.h"

#include <assert.h>
#include <openssl/evp.h>
#include <pthread.h>
#include <zlib.h>

enum {
    MOST_WEIGHTS = 64,
    ASCII_COUNT = 128,
};

struct run {
    uint32_t first, count, step;
    uint32_t at, weight_count; /* In `numbers`. */
};

struct weights {
    struct run *runs;
    size_t run_count;
    uint32_t *numbers;
    size_t number_count;
    const struct run *ascii[ASCII_COUNT];
};

static const struct run *search(const struct weights *weights, uint32_t point)
{
    size_t low = 0, high = weights->run_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        const struct run *run = &weights->runs[middle];
        if (point - run->first < run->count)
            return run;
        if (point < run->first)
            high = middle;
        else
            low = middle + 1;
    }
    return NULL;
}

static void read_runs(struct weights *weights, struct cursor cur)
{
    uint32_t end = 0, last[MOST_WEIGHTS] = {0};
    while (cursor_left(&cur)) {
        uint32_t first = end + (uint32_t)cursor_varint(&cur), size = (uint32_t)cursor_varint(&cur);
        struct run run = {first, size / 2, size % 2, (uint32_t)weights->number_count,
                          (uint32_t)cursor_varint(&cur)};
        assert(run.weight_count <= MOST_WEIGHTS);
        for (size_t i = 0; i < run.weight_count; i++) {
            uint32_t change = (uint32_t)cursor_varint(&cur);
            last[i] += change % 2 ? ~(change / 2) : change / 2;
            *ARRAY_PUSH(weights->numbers, weights->number_count) = last[i];
        }
        *ARRAY_PUSH(weights->runs, weights->run_count) = run;
        end = run.first + run.count;
    }
    for (uint32_t point = 0; point < ASCII_COUNT; point++)
        weights->ascii[point] = search(weights, point);
}

static struct weights *unpack(const struct packed_weights *packed)
{
    size_t len = strlen(packed->base64);
    uint8_t *deflated = mem_alloc(len, 1), *bytes = mem_alloc(packed->size, 1);
    int deflated_len = EVP_DecodeBlock(deflated, (const uint8_t *)packed->base64, (int)len);
    uLongf size = packed->size;
    if (uncompress(bytes, &size, deflated, (uLong)deflated_len) != Z_OK)
        abort();
    struct weights *weights = mem_alloc(1, sizeof *weights);
    read_runs(weights, cursor_over(bytes, size));
    free(bytes);
    free(deflated);
    return weights;
}

/* Each table is unpacked when first needed, and kept for the life of the process. */
static const struct weights *load(const struct packed_weights *packed)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct map loaded;
    if (!packed)
        return NULL;
    pthread_mutex_lock(&lock);
    uintptr_t key = (uintptr_t)packed;
    void **slot = map_slot(&loaded, &key, sizeof key);
    if (!*slot)
        *slot = unpack(packed);
    const struct weights *weights = *slot;
    pthread_mutex_unlock(&lock);
    return weights;
}

bool collator_find(const char *name, struct collator *out)
{
    *out = (struct collator){0};
    if (!name)
        return true;
    if (!strchr(name, '_'))
        return false;
    bool is_unicode = strncmp(name, "utf", 3) == 0 || strncmp(name, "ucs2_", 5) == 0;
    char *own = mem_strdup(is_unicode ? strchr(name, '_') + 1 : name);
    char *nopad = strstr(own, "nopad_");
    if (nopad)
        memmove(nopad, nopad + strlen("nopad_"), strlen(nopad + strlen("nopad_")) + 1);
    *out = (struct collator){.by_character = true, .pads = !nopad && !strstr(own, "0900_")};
    /* These go by code point, and have the letter case of another. */
    const char *cases_of = strcmp(own, "bin") == 0         ? "general_ci"
                           : strcmp(own, "0900_bin") == 0  ? "0900_ai_ci"
                           : strcmp(own, "ascii_bin") == 0 ? "ascii_general_ci"
                                                           : NULL;
    const char *wanted = cases_of ? cases_of : own;
    const struct weight_family *family = strstr(wanted, "0900_")      ? weights_uca0900
                                         : strstr(wanted, "uca1400_") ? weights_uca1400
                                                                      : weights_classic;
    while (family->name && strcmp(family->name, wanted) != 0)
        family++;
    free(own);
    for (size_t i = 0; !cases_of && i < WEIGHT_LEVELS; i++)
        out->levels[i] = load(family->levels[i]);
    out->lower = load(family->lower);
    out->upper = load(family->upper);
    return family->name != NULL;
}

/* The weights of a text at one level. */
struct reader {
    const struct weights *weights;
    const uint8_t *at, *end;
    const uint32_t *next;
    uint32_t left, gain;
    bool *unknown;
};

static struct reader reader_over(const struct weights *weights, struct text text, bool *unknown)
{
    const uint8_t *at = (const uint8_t *)text.bytes;
    return (struct reader){weights, at, at + text.len, .unknown = unknown};
}

/* -1 at the end. */
static inline int64_t next_weight(struct reader *reader)
{
    const struct weights *weights = reader->weights;
    while (!reader->left) {
        if (reader->at == reader->end)
            return -1;
        uint32_t point = utf8_next(&reader->at, reader->end);
        if (!weights)
            return point;
        const struct run *run =
            point < ASCII_COUNT ? weights->ascii[point] : search(weights, point);
        if (!run) {
            *reader->unknown = true;
            return point;
        }
        reader->next = weights->numbers + run->at;
        reader->left = run->weight_count;
        reader->gain = (point - run->first) * run->step;
    }
    return *reader->next++ + (--reader->left ? 0 : reader->gain);
}

static int compare_level(const struct weights *weights, bool pads, struct text a, struct text b,
                         bool *unknown)
{
    struct reader left = reader_over(weights, a, unknown), right = reader_over(weights, b, unknown);
    for (;;) {
        int64_t x = next_weight(&left), y = next_weight(&right);
        if (x < 0 && y < 0)
            return 0;
        if (pads && (x < 0 || y < 0)) {
            struct reader space = reader_over(weights, (struct text){" ", 1}, unknown);
            *(x < 0 ? &x : &y) = next_weight(&space);
        }
        if (x != y)
            return x < y ? -1 : 1;
    }
}

static int compare_characters(const struct collator *collator, bool pads, struct text a,
                              struct text b, bool *unknown)
{
    if (a.len == b.len && memcmp(a.bytes, b.bytes, a.len) == 0)
        return 0;
    int order = 0;
    for (size_t i = 0; !order && i < WEIGHT_LEVELS && (!i || collator->levels[i]); i++)
        order = compare_level(collator->levels[i], pads, a, b, unknown);
    return order;
}

int collator_compare(const struct collator *collator, struct text a, struct text b, bool *unknown)
{
    if (collator->by_character)
        return compare_characters(collator, collator->pads, a, b, unknown);
    int order = memcmp(a.bytes, b.bytes, size_min(a.len, b.len));
    return order ? order : (a.len > b.len) - (a.len < b.len);
}

/* Takes the first character off a text that has one. */
static struct text take(const struct collator *collator, struct text *text, uint32_t *point)
{
    const uint8_t *start = (const uint8_t *)text->bytes, *at = start;
    *point = collator->by_character ? utf8_next(&at, start + text->len) : *at++;
    struct text taken = {text->bytes, (size_t)(at - start)};
    *text = (struct text){(const char *)at, text->len - taken.len};
    return taken;
}

/* LIKE goes character by character, so that no expansion matches two of them. */
bool collator_like(const struct collator *collator, struct text text, struct text pattern,
                   uint32_t escape, bool *unknown)
{
    struct text after_any = {0}, retry = {0};
    for (uint32_t wanted, found; text.len;) {
        bool matches = false;
        if (pattern.len) {
            struct text one = take(collator, &pattern, &wanted);
            if (wanted == '%' && !pattern.len)
                return true;
            if (wanted == '%') {
                after_any = pattern;
                retry = text;
                continue;
            }
            bool is_escaped = wanted == escape && pattern.len;
            if (is_escaped)
                one = take(collator, &pattern, &wanted);
            struct text own = take(collator, &text, &found);
            matches = (wanted == '_' && !is_escaped) || wanted == found ||
                      (collator->levels[0] &&
                       compare_characters(collator, false, one, own, unknown) == 0);
        }
        if (matches)
            continue;
        if (!after_any.bytes)
            return false;
        take(collator, &retry, &found);
        text = retry;
        pattern = after_any;
    }
    while (pattern.len && *pattern.bytes == '%')
        pattern = (struct text){pattern.bytes + 1, pattern.len - 1};
    return !pattern.len;
}

void collator_change_case(const struct collator *collator, struct text text, bool upper,
                          struct buf *out)
{
    const struct weights *cases = upper ? collator->upper : collator->lower;
    for (uint32_t point; text.len;) {
        struct text one = take(collator, &text, &point);
        const struct run *run = cases ? search(cases, point) : NULL;
        if (run)
            buf_end(out, utf8_put(buf_reserve(out, UTF8_MAX_LEN),
                                  cases->numbers[run->at] + (point - run->first) * run->step));
        else
            buf_add(out, one.bytes, one.len);
    }
}
