#include "engine/suggest.h"

#include "engine/ddl/translated.h"

static const struct table *suggest(void *context, const char *db, const char *name)
{
    const struct suggestions *suggestions = context;
    if (stage_has_rules(suggestions->stage, (struct name){db, name}))
        return NULL; /* The target's columns need not be the source's. */
    struct arena arena = {0};
    struct name target = stage_rename(suggestions->stage, (struct name){db, name}, &arena);
    const struct table *table = catalog_find(&suggestions->tables, target.db, target.name);
    arena_free(&arena);
    return table;
}

void suggestions_take(struct suggestions *suggestions, const struct job *job)
{
    suggestions->stage = &job->spec->stage;
    if (!job_translates(job)) /* There, a type does not tell what the source's was. */
        catalog_merge(&suggestions->tables, &job->target_catalog);
}

void suggestions_offer(struct suggestions *suggestions, struct capture_request *request)
{
    request->suggest = suggest;
    request->context = suggestions;
}
