/*
 * What the rules come to for one version of one table. A row is tested by the conditions; then its
 * columns are masked, hashed and added to, which gives the `middle` table; then hooks run; and
 * last columns are dropped and renamed. One thread at a time may use a recipe.
 */
#pragma once

#include "model/batch.h"
#include "transform/conceal.h"
#include "transform/condition/condition.h"
#include "transform/stage.h"

/* What becomes of a column of the middle table. */
struct treatment {
    const struct rule *fill; /* That masks, hashes or adds it; or NULL. */
    const char *name;        /* NULL if it is dropped. */
};

struct recipe {
    struct arena arena;
    const struct stage *stage;
    /* Each holds a reference. `table` still has the source's name. */
    const struct table *source, *middle, *table;
    const struct rule **rules; /* Those that are for this table. */
    size_t rule_count;
    struct treatment *treatments;
    int *places;            /* For each column of `middle`: its place in `table`, or -1. */
    struct cell *additions; /* For each that is added. */
    bool *tested;           /* For each of the source's: a condition reads it. */
    struct condition **conditions;
    size_t condition_count;
    unsigned operations; /* A bit for each change_kind that passes. */
    bool merges, has_hooks;
    bool edits;    /* Rows get other cells, */
    bool fills;    /* and some of them from a rule. */
    bool reshapes; /* `table` is not the source's. */
    bool stamps;   /* Some column comes from the change. */
    /* Why no row may pass. The tables are then as near as they can be. */
    struct error problem;
};

struct recipe *recipe_new(const struct stage *stage, const struct table *table);
void recipe_free(struct recipe *recipe); /* Accepts NULL. */

static inline bool recipe_filters(const struct recipe *recipe)
{
    return recipe->condition_count || recipe->has_hooks ||
           recipe->operations != STAGE_ALL_OPERATIONS;
}

static inline bool treatment_conceals(struct treatment treatment)
{
    return !treatment.name || treatment.fill;
}

/* One thread's means of running recipes. Zero all but the rules of `concealer`. */
struct recipe_runner {
    struct concealer concealer;
    void **hooks; /* By the number of the rule; each is opened when first needed. */
};

/* Rewrites a row of the recipe's source, but for its `table`. Clearing `*keeps` drops it. */
bool recipe_run(struct recipe *recipe, struct recipe_runner *runner, struct change *change,
                struct arena *arena, bool *keeps, struct error *err);
void recipe_runner_free(struct recipe_runner *runner);

/* The rest is for the files of this folder. */

/* By names alone, so that it serves for a table that is only referred to. */
struct treatment recipe_treatment(const struct stage *stage, struct name table, const char *column);
/* Keeps the first problem. Gives false. */
bool recipe_refuse(struct recipe *recipe, const char *hint, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* Makes `middle`, `table` and `places` from the treatments. */
void recipe_shape(struct recipe *recipe);
