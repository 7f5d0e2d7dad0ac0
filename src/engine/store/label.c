#include "engine/store/label.h"

#include "model/name.h"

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
    buf_str(&aids, selection->added.count ? " +" : "");
    patterns_put(&aids, &selection->added);
    if (spec->definitions)
        buf_printf(&aids, " %016" PRIx64,
                   (uint64_t)XXH3_64bits(spec->definitions, strlen(spec->definitions)));
    label.aids = aids.len ? arena_copy(arena, aids.data, aids.len) : NULL;
    buf_free(&aids);
    return label;
}

bool label_keeps_parked(const char *before, const char *now)
{
    size_t len = before ? strlen(before) : 0;
    return !len || (now && strncmp(now, before, len) == 0 && (!now[len] || now[len] == ','));
}

/* Parking more, or supplying no definitions, asks for nothing that the store lacks. */
bool label_serves(const struct store_label *held, const struct store_label *wanted)
{
    return name_identical(held->driver, wanted->driver) &&
           name_identical(held->tables, wanted->tables) &&
           name_identical(held->exclude, wanted->exclude) &&
           label_keeps_parked(held->parked, wanted->parked) &&
           (!wanted->aids || name_identical(held->aids, wanted->aids));
}

static bool parse(struct patterns *patterns, const char *list, struct error *err)
{
    return !list || patterns_parse(patterns, list, NULL, err);
}

bool label_confine(const struct store_label *label, struct selection *selection, struct error *err)
{
    struct selection held = {.fold = label->folds_names};
    bool ok = parse(&held.include, label->tables, err) &&
              parse(&held.exclude, label->exclude, err) && parse(&held.parked, label->parked, err);
    for (size_t i = 0; ok && i < selection->include.count; i++) {
        const struct pattern *wanted = &selection->include.items[i];
        /* A star in what is wanted is matched only by a star in what is held. */
        if (selection_has_table(&held, wanted->db, wanted->name) ||
            !selection_has_table(selection, wanted->db, wanted->name))
            continue;
        error_format(err, ERROR_USAGE, "--tables %s.%s reaches past the store, which lacks it",
                     wanted->db, wanted->name);
        ok = error_hint(err, "dbweir store info shows its tables; name each with its database");
    }
    ok = ok && parse(&selection->exclude, label->exclude, err) &&
         parse(&selection->exclude, label->parked, err);
    if (ok && !selection->include.count) {
        selection->include = held.include;
        held.include = (struct patterns){0};
    }
    selection_free(&held);
    return ok;
}
