#include "oracle/value/storage.h"

#include "base/lines.h"

#include <inttypes.h>

static const char *const place_words[] = {"stored", "unused", "hidden", "virtual"};

struct storage storage_read(const struct table *table, struct arena *arena)
{
    struct storage storage = {0};
    const char *word, *text;
    for (char *at = arena_strdup(arena, table->storage); at && lines_next(&at, &word, &text);) {
        for (size_t kind = 0; kind < COUNT_OF(place_words); kind++) {
            if (strcmp(word, place_words[kind]) == 0)
                *ARENA_PUSH(arena, storage.places, storage.place_count) =
                    (struct storage_place){(enum place_kind)kind, text};
        }
        if (strcmp(word, "object") == 0)
            *ARENA_PUSH(arena, storage.objects, storage.object_count) = strtoull(text, NULL, 10);
        storage.defers_key |= strcmp(word, "defers-key") == 0;
        if (strcmp(word, "known-from") == 0)
            storage.known_from = strtoull(text, NULL, 10);
        if (strcmp(word, "changed-at") == 0)
            storage.changed_s = (uint32_t)strtoull(text, NULL, 10);
    }
    return storage;
}

static bool has_name(const struct storage_place *place)
{
    return place->kind == PLACE_STORED || place->kind == PLACE_VIRTUAL;
}

void storage_write(const struct storage *storage, struct table *table)
{
    struct buf text = {0};
    for (size_t i = 0; i < storage->place_count; i++) {
        const struct storage_place *place = &storage->places[i];
        lines_put(&text, place_words[place->kind], has_name(place) ? place->name : "");
    }
    for (size_t i = 0; i < storage->object_count; i++)
        buf_printf(&text, "object %" PRIu64 "\n", storage->objects[i]);
    if (storage->defers_key)
        lines_put(&text, "defers-key", "");
    if (storage->known_from)
        buf_printf(&text, "known-from %" PRIu64 "\n", storage->known_from);
    if (storage->changed_s)
        buf_printf(&text, "changed-at %" PRIu32 "\n", storage->changed_s);
    table->storage = arena_strdup(&table->arena, buf_text(&text));
    buf_free(&text);
}

struct storage_place *storage_find(const struct storage *storage, const char *name)
{
    for (size_t i = 0; i < storage->place_count; i++) {
        if (has_name(&storage->places[i]) && strcmp(storage->places[i].name, name) == 0)
            return &storage->places[i];
    }
    return NULL;
}

void storage_adopt_hidden(struct table *table, const struct table *later)
{
    struct arena *arena = &table->arena;
    struct storage ours = storage_read(table, arena), merged = ours;
    struct storage theirs = later ? storage_read(later, arena) : (struct storage){0};
    merged.places = NULL;
    merged.place_count = 0;
    size_t at = 0;
    bool agrees = true;
    for (const struct storage_place *place = ours.places; place < ours.places + ours.place_count;
         place++) {
        bool is_numbered = place->kind == PLACE_STORED || place->kind == PLACE_UNUSED;
        for (; is_numbered && at < theirs.place_count && theirs.places[at].kind >= PLACE_HIDDEN;
             at++) {
            if (theirs.places[at].kind == PLACE_HIDDEN)
                *ARENA_PUSH(arena, merged.places, merged.place_count) = theirs.places[at];
        }
        if (is_numbered) {
            const struct storage_place *twin =
                at < theirs.place_count ? &theirs.places[at++] : NULL;
            agrees &= twin && (twin->kind == PLACE_UNUSED || strcmp(twin->name, place->name) == 0);
        }
        if (place->kind != PLACE_HIDDEN)
            *ARENA_PUSH(arena, merged.places, merged.place_count) = *place;
    }
    ours.known_from = STORAGE_NEVER_KNOWN;
    ours.changed_s = 0;
    storage_write(agrees ? &merged : &ours, table);
}

int oracle_find_column(const struct table *table, const char *name)
{
    for (size_t i = 0; i < table->column_count; i++) {
        if (strcmp(table->columns[i].name, name) == 0)
            return (int)i;
    }
    return -1;
}
