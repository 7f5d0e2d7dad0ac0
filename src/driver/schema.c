#include "driver/schema.h"

#include "base/number.h"

const char *definition_kind_name(enum definition_kind kind)
{
    static const char *const names[] = {"table", "sequence", "function", "procedure", "package",
                                        "view",  "trigger",  "event",    "statement"};
    return names[kind];
}

struct name definition_target_name(const struct convert_target *target,
                                   const struct definition *definition)
{
    struct name name = definition->name;
    if (definition->kind == DEFINITION_TABLE || definition->kind == DEFINITION_VIEW)
        return convert_rename(target, name);
    return name.name ? (struct name){convert_rename(target, (struct name){name.db}).db, name.name}
                     : name;
}

unsigned schema_parse_version(const char *text, unsigned patch)
{
    unsigned version = 0;
    for (int part = 0; part < 3; part++) {
        char *end;
        unsigned number = (unsigned)size_min(strtoull(text, &end, 10), 99);
        version = version * 100 + (end == text && part == 2 ? patch : number);
        text = end + (*end == '.');
    }
    return version;
}

static bool is_short(const char *number)
{
    int64_t value;
    return number && number_parse_i64(number, strlen(number), &value) && value < INT64_MAX &&
           value > INT64_MIN + 1;
}

bool sequence_put_options(struct buf *out, const struct sequence *sequence)
{
    buf_printf(out, " INCREMENT BY %s", sequence->step);
    if (is_short(sequence->least))
        buf_printf(out, " MINVALUE %s", sequence->least);
    if (is_short(sequence->most))
        buf_printf(out, " MAXVALUE %s", sequence->most);
    buf_printf(out, " START WITH %s%s", sequence->next, sequence->cycles ? " CYCLE" : "");
    return is_short(sequence->next) && is_short(sequence->step);
}

static bool must_wait(const struct definition *view, const struct map *unplaced)
{
    for (size_t i = 0; view->statement && i < view->statement->mention_count; i++) {
        const struct mention *mention = &view->statement->mentions[i];
        if (mention->role == MENTION_READ && mention->db && mention->name &&
            map_get_named(unplaced, mention->db, mention->name))
            return true;
    }
    return false;
}

/* Views that read each other in a circle come last, and fail there. */
static void place_views(const struct definitions *definitions, struct definition *sorted,
                        size_t *count)
{
    struct map unplaced = {0};
    for (size_t i = 0; i < definitions->count; i++) {
        struct definition *item = &definitions->items[i];
        if (item->kind == DEFINITION_VIEW)
            *map_slot_named(&unplaced, item->name.db, item->name.name) = item;
    }
    for (bool forced = false, finished = false; !finished;) {
        size_t before = *count;
        for (size_t i = 0; i < unplaced.count; i++) {
            const struct definition *view = unplaced.entries[i].value;
            if (view && (forced || !must_wait(view, &unplaced))) {
                sorted[(*count)++] = *view;
                unplaced.entries[i].value = NULL;
            }
        }
        finished = forced;
        forced = *count == before;
    }
    map_free(&unplaced);
}

void definitions_sort(struct definitions *definitions)
{
    struct definition *sorted = mem_alloc(definitions->count + 1, sizeof *sorted);
    size_t count = 0;
    for (unsigned kind = DEFINITION_TABLE; kind <= DEFINITION_OTHER; kind++) {
        if (kind == DEFINITION_VIEW)
            place_views(definitions, sorted, &count);
        for (size_t i = 0; kind != DEFINITION_VIEW && i < definitions->count; i++) {
            if (definitions->items[i].kind == kind)
                sorted[count++] = definitions->items[i];
        }
    }
    for (size_t i = 0; i < count; i++)
        definitions->items[i] = sorted[i];
    definitions->count = count;
    free(sorted);
}

void definitions_free(struct definitions *definitions)
{
    for (size_t i = 0; i < definitions->history_count; i++)
        statement_free(definitions->history[i]);
    free(definitions->history);
    free(definitions->items);
    catalog_free(&definitions->catalog);
    arena_free(&definitions->arena);
}
