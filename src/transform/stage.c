#include "transform/stage.h"

#include "model/name.h"

#include <strings.h>

static const char rules_mark[] = " with transforms ";

static size_t count_stars(const char *text, bool exact)
{
    size_t count = 0;
    for (; !exact && *text; text++)
        count += *text == '*';
    return count;
}

static bool is_sound_rule(const struct patterns *from, const struct patterns *to, bool merges)
{
    if (to->count != 1 || (from->count != 1 && !merges))
        return false;
    const struct pattern *b = to->items;
    size_t stars = count_stars(b->name, b->exact_name);
    for (const struct pattern *a = from->items; a < from->items + from->count; a++) {
        if (stars != count_stars(a->name, a->exact_name) && (stars || !merges))
            return false;
    }
    return stars <= 1 && (b->exact_db || strcmp(b->db, "*") == 0);
}

static bool add_rule(struct stage *stage, const char *rule, bool merges, const char *default_db,
                     struct error *err)
{
    const char *equals = rule;
    for (bool quoted = false; *equals && (quoted || *equals != '='); equals++)
        quoted ^= *equals == '`';
    char *left = mem_strndup(rule, (size_t)(equals - rule));
    struct patterns from = {0}, to = {0};
    bool ok = *equals && patterns_parse(&from, left, default_db, err) &&
              patterns_parse(&to, equals + 1, NULL, err) && is_sound_rule(&from, &to, merges);
    for (size_t i = 0; ok && i < from.count; i++)
        *ARRAY_PUSH(stage->renames, stage->rename_count) =
            (struct rename){from.items[i], mem_strdup(to.items->exact_db ? to.items->db : NULL),
                            mem_strdup(to.items->name), merges, !to.items->exact_name};
    if (ok)
        from.count = 0;
    patterns_free(&from);
    patterns_free(&to);
    free(left);
    return ok ||
           error_set(err, ERROR_USAGE, "--%s %s is not a rule", merges ? "merge" : "rename", rule);
}

bool stage_add_rename(struct stage *stage, const char *rule, const char *default_db,
                      struct error *err)
{
    return add_rule(stage, rule, false, default_db, err) ||
           error_hint(err, "write shop.orders=sales.order_log, or with one * on each side, "
                           "shop.*=archive.*; --merge takes several tables to one");
}

bool stage_add_merge(struct stage *stage, const char *rule, const char *default_db,
                     struct error *err)
{
    return add_rule(stage, rule, true, default_db, err) ||
           error_hint(err, "write shop_*.orders_*=shop.orders, or for all tables, shop_*.*=shop.*");
}

void stage_free(struct stage *stage)
{
    for (size_t i = 0; i < stage->rename_count; i++) {
        free(stage->renames[i].from.db);
        free(stage->renames[i].from.name);
        free(stage->renames[i].db);
        free(stage->renames[i].name);
    }
    free(stage->renames);
    arena_free(&stage->key.arena);
    lossy_free(&stage->lossy);
    rules_free(&stage->rules);
    selection_free(&stage->selection);
}

static bool covers_database(const struct rename *rule)
{
    return rule->has_star && strcmp(rule->from.name, "*") == 0;
}

/* A rule that names the table wins; otherwise the first that matches. */
static const struct rename *find_rule(const struct stage *stage, struct name name)
{
    const struct rename *found = NULL;
    for (size_t i = 0; i < stage->rename_count; i++) {
        const struct rename *rule = &stage->renames[i];
        if ((name.name || covers_database(rule)) &&
            pattern_matches(&rule->from, name.db, name.name, stage->selection.fold) &&
            (!found || (rule->from.exact_name && !found->from.exact_name)))
            found = rule;
    }
    return found;
}

static const char *keep(const struct stage *stage, const char *text, struct arena *arena)
{
    return text && stage->lowers_names ? name_lower(text, arena) : arena_strdup(arena, text);
}

static struct name apply_rules(const struct stage *stage, struct name name, struct arena *arena)
{
    const struct rename *rule = find_rule(stage, name);
    const char *db = name.db;
    if (rule && rule->db)
        db = rule->db;
    else if (stage->target_db && selection_has_database(&stage->selection, name.db))
        db = stage->target_db;
    if (!rule || !name.name || !rule->has_star)
        return (struct name){keep(stage, db, arena),
                             keep(stage, rule && name.name ? rule->name : name.name, arena)};

    int head = (int)strcspn(rule->name, "*");
    char *text = mem_printf("%.*s%.*s%s", head, rule->name,
                            (int)(strlen(name.name) + 1 - strlen(rule->from.name)),
                            name.name + strcspn(rule->from.name, "*"), rule->name + head + 1);
    struct name renamed = {keep(stage, db, arena), keep(stage, text, arena)};
    free(text);
    return renamed;
}

struct name stage_rename(const struct stage *stage, struct name name, struct arena *arena)
{
    name = apply_rules(stage, name, arena);
    return stage->fit_name ? stage->fit_name(name, arena) : name;
}

bool stage_renames(const struct stage *stage)
{
    return stage->rename_count || stage->target_db || stage->lowers_names || stage->fit_name;
}

bool stage_transforms(const struct stage *stage)
{
    for (size_t i = 0; i < stage->rename_count; i++) {
        if (stage->renames[i].merges)
            return true;
    }
    return stage->rules.count > 0;
}

bool stage_merges_name(const struct stage *stage, struct name table)
{
    const struct rename *rule = find_rule(stage, table);
    return rule && rule->merges;
}

/* Only what comes before a * is compared. */
static bool may_meet(const char *a, bool a_is_exact, const char *b, bool b_is_exact)
{
    return strncasecmp(a, b,
                       size_min(a_is_exact ? SIZE_MAX : strcspn(a, "*"),
                                b_is_exact ? SIZE_MAX : strcspn(b, "*"))) == 0;
}

bool stage_may_merge(const struct stage *stage, const struct patterns *tables)
{
    for (size_t i = 0; i < stage->rename_count; i++) {
        const struct pattern *from = &stage->renames[i].from;
        for (size_t at = 0; stage->renames[i].merges && at < tables->count; at++) {
            const struct pattern *own = &tables->items[at];
            if (may_meet(from->db, from->exact_db, own->db, own->exact_db) &&
                may_meet(from->name, from->exact_name, own->name, own->exact_name))
                return true;
        }
    }
    return false;
}

const struct table *stage_rename_table(const struct stage *stage, const struct table *table)
{
    if (!stage_renames(stage))
        return table_ref(table);
    struct table *copy = table_clone(table);
    struct name name = stage_rename(stage, (struct name){table->db, table->name}, &copy->arena);
    copy->db = name.db;
    copy->name = name.name;
    for (size_t i = 0; i < copy->foreign_key_count; i++) {
        struct foreign_key *key = &copy->foreign_keys[i];
        name = stage_rename(stage, (struct name){key->parent_db, key->parent_table}, &copy->arena);
        key->parent_db = name.db;
        key->parent_table = name.name;
    }
    return table_seal(copy);
}

void stage_target_scope(const struct stage *stage, struct selection *scope)
{
    struct arena arena = {0};
    const struct patterns *include = &stage->selection.include;
    struct patterns *out = &scope->include;
    scope->fold = stage->lowers_names;
    if (stage->target_db)
        patterns_add_database(out, stage->target_db);
    for (size_t i = 0; !stage->target_db && i < size_max(include->count, 1); i++) {
        bool exact = include->count && include->items[i].exact_db;
        const char *db = include->count ? include->items[i].db : "*";
        patterns_add_database(out, exact ? stage_rename(stage, (struct name){db}, &arena).db : db);
        out->items[out->count - 1].exact_db = exact;
    }
    for (size_t i = 0; i < stage->rename_count; i++) {
        if (stage->renames[i].db)
            patterns_add_database(
                out, stage->fit_name
                         ? stage->fit_name((struct name){stage->renames[i].db}, &arena).db
                         : stage->renames[i].db);
    }
    arena_free(&arena);
}

static void describe_patterns(const char *option, const struct patterns *patterns, struct buf *out)
{
    for (size_t i = 0; i < patterns->count; i++)
        buf_printf(out, "%s%s.%s", i ? "," : option, patterns->items[i].db,
                   patterns->items[i].name);
}

static void describe_names(const struct stage *stage, struct buf *out)
{
    buf_str(out, stage->selection.include.count ? "" : "--tables *.*");
    describe_patterns("--tables ", &stage->selection.include, out);
    describe_patterns(" --exclude ", &stage->selection.exclude, out);
    for (size_t i = 0; i < stage->rename_count; i++) {
        const struct rename *rule = &stage->renames[i];
        buf_printf(out, " --%s %s.%s=%s%s%s", rule->merges ? "merge" : "rename", rule->from.db,
                   rule->from.name, rule->db ? rule->db : "", rule->db ? "." : "", rule->name);
    }
    if (stage->target_db)
        buf_printf(out, " into %s", stage->target_db);
}

/* A condition may quote what is to be hidden, so the rules are given only as a digest. */
void stage_describe(const struct stage *stage, struct buf *out)
{
    describe_names(stage, out);
    if (stage->rules.count)
        buf_printf(out, "%s%016llx", rules_mark, (unsigned long long)rules_digest(&stage->rules));
}

bool stage_has_names_of(const struct stage *stage, const char *text)
{
    struct buf own = {0};
    describe_names(stage, &own);
    bool has = strncmp(text, buf_text(&own), own.len) == 0 &&
               (!text[own.len] || strncmp(text + own.len, rules_mark, strlen(rules_mark)) == 0);
    buf_free(&own);
    return has;
}

bool stage_concerns(const struct stage *stage, const struct statement *statement)
{
    const struct selection *selection = &stage->selection;
    bool names_any = false;
    for (size_t i = 0; i < statement->mention_count; i++) {
        const struct mention *mention = &statement->mentions[i];
        bool only_named = mention->role == MENTION_PARENT || mention->role == MENTION_TEMPLATE ||
                          (mention->role == MENTION_READ && statement->kind != STATEMENT_PROGRAM);
        if (!mention->db || only_named)
            continue;
        names_any = true;
        if (mention->name ? selection_has_table(selection, mention->db, mention->name)
                          : selection_has_database(selection, mention->db))
            return true;
    }
    if (names_any && !statement->writes_unknown)
        return false;
    const char *db = statement->context.db;
    return db && statement->kind != STATEMENT_ACCOUNT ? selection_has_database(selection, db)
                                                      : !selection->include.count;
}
