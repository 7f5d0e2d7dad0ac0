#include "engine/store/label.h"

#include <inttypes.h>
#include <xxhash.h>

static const char *text_of(const struct patterns *patterns, struct arena *arena)
{
    struct buf text = {0};
    patterns_put(&text, patterns);
    const char *kept = text.len ? arena_copy(arena, text.data, text.len) : NULL;
    buf_free(&text);
    return kept;
}

struct store_label label_of(const struct spec *spec, struct arena *arena)
{
    const struct selection *selection = &spec->stage.selection;
    struct store_label label = {
        .driver = spec->source.driver->name,
        .source = spec->source.display,
        .db = spec->source.db,
        .tables = text_of(&selection->include, arena),
        .exclude = text_of(&selection->exclude, arena),
        .parked = text_of(&selection->parked, arena),
        .folds_names = selection->fold,
    };
    struct buf aids = {0};
    patterns_put(&aids, &spec->reread);
    if (spec->definitions)
        buf_printf(&aids, " %016" PRIx64,
                   (uint64_t)XXH3_64bits(spec->definitions, strlen(spec->definitions)));
    label.aids = aids.len ? arena_copy(arena, aids.data, aids.len) : NULL;
    buf_free(&aids);
    return label;
}

static bool same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

/* Parking more, or supplying no definitions, asks for nothing that the store lacks. */
bool label_serves(const struct store_label *held, const struct store_label *wanted)
{
    return same_text(held->driver, wanted->driver) && same_text(held->tables, wanted->tables) &&
           same_text(held->exclude, wanted->exclude) &&
           (!held->parked || same_text(held->parked, wanted->parked)) &&
           (!wanted->aids || same_text(held->aids, wanted->aids));
}

static bool is_covered(const struct pattern *wanted, const struct patterns *held, bool fold)
{
    /* A star in what is wanted is matched only by a star in what is held. */
    return !held->count || patterns_match(held, wanted->db, wanted->name, fold);
}

bool label_confine(const struct store_label *label, struct selection *selection, struct error *err)
{
    struct patterns held = {0};
    bool ok = (!label->tables || patterns_parse(&held, label->tables, NULL, err)) &&
              (!label->exclude || patterns_parse(&selection->exclude, label->exclude, NULL, err)) &&
              (!label->parked || patterns_parse(&selection->exclude, label->parked, NULL, err));
    for (size_t i = 0; ok && i < selection->include.count; i++) {
        const struct pattern *wanted = &selection->include.items[i];
        if (is_covered(wanted, &held, label->folds_names))
            continue;
        error_format(err, ERROR_USAGE, "--tables %s.%s reaches past the store, which has only %s",
                     wanted->db, wanted->name, label->tables);
        ok = error_hint(err, "name tables among those, each with its database");
    }
    if (ok && !selection->include.count)
        selection->include = held;
    else
        patterns_free(&held);
    return ok;
}
