#include "cli/schema.h"

#include "base/log.h"
#include "engine/schema.h"
#include "job/registry.h"
#include "web/member.h"

#include <stdio.h>

enum script_part {
    PART_TABLES,
    PART_REST,
    PART_CUTOVER,
};

static const char part_choices[] = "tables|rest|cutover";
static const char *const part_names[] = {"tables", "rest", "cutover"};
static const char *const results[] = {"exact", "changed", "not converted"};

static enum script_part part_of(enum step_phase phase)
{
    return phase == STEP_TABLE ? PART_TABLES : phase == STEP_CUTOVER ? PART_CUTOVER : PART_REST;
}

/* Gives a bit for each. */
static bool read_parts(const char *list, unsigned *parts, struct error *err)
{
    for (size_t len; *list; list += len + strspn(list + len, ", ")) {
        len = strcspn(list, ", ");
        int part = choice_find(part_choices, list, len);
        if (part < 0)
            return error_set(err, ERROR_USAGE, "--parts %.*s is not one of %s", (int)len, list,
                             part_choices);
        *parts |= 1U << part;
    }
    return true;
}

static void put_target(struct buf *out, const struct schema_request *request)
{
    buf_printf(out, "%s %u", request->dialect->title, request->version / 10000);
    if (!request->dialect->has_one_number)
        buf_printf(out, ".%u", request->version / 100 % 100);
}

static void put_steps(struct buf *out, const struct schema_request *request,
                      const struct conversion *conversion, unsigned parts, bool json)
{
    const char *settings = "", *before = "{";
    for (unsigned phase = STEP_TABLE; phase <= STEP_CUTOVER; phase++) {
        for (size_t i = 0; parts >> part_of(phase) & 1 && i < conversion->step_count; i++) {
            const struct ddl_step *step = &conversion->steps[i];
            if (step->phase != phase)
                continue;
            if (json) {
                member_text(out, before, "part", part_names[part_of(phase)]);
                member_text(out, ",", "object", step->object);
                member_text(out, ",", "settings", step->settings);
                member_text(out, ",", "sql", step->sql);
                buf_char(out, '}');
                before = ",{";
                continue;
            }
            /* The first step's settings are those of the whole script. */
            const char *own =
                step->settings || *settings ? step->settings : conversion->steps->settings;
            buf_char(out, '\n');
            if (own && strcmp(own, settings) != 0)
                buf_printf(out, "%s\n", settings = own);
            request->dialect->ops->put_step(out, step);
        }
    }
}

static void put_json(struct buf *out, const struct schema_request *request,
                     const struct conversion *conversion, unsigned parts)
{
    buf_str(out, "{\"target\":\"");
    put_target(out, request);
    buf_str(out, "\",\"statements\":[");
    put_steps(out, request, conversion, parts, true);
    buf_str(out, "],\"objects\":[");
    for (size_t i = 0; i < conversion->fate_count; i++) {
        const struct fate *fate = &conversion->fates[i];
        member_text(out, i ? ",{" : "{", "kind", fate->kind);
        member_text(out, ",", "object", fate->object);
        member_text(out, ",", "result", results[fate->fidelity]);
        member_text(out, ",", "note", fate->note);
        buf_char(out, '}');
    }
    buf_str(out, "]}\n");
}

/* Objects with the same note share it, so that one cause is read once. */
static void put_fates(struct buf *out, const struct conversion *conversion, enum fidelity fidelity)
{
    struct map groups = {0}; /* By note: the lines of its objects. */
    for (size_t i = 0; i < conversion->fate_count; i++) {
        const struct fate *fate = &conversion->fates[i];
        if (fate->fidelity != fidelity)
            continue;
        void **slot = map_slot(&groups, fate->note, strlen(fate->note));
        struct buf *lines = *slot = *slot ? *slot : mem_alloc(1, sizeof *lines);
        buf_printf(lines, "    %s ", fate->kind);
        log_put_printable(lines, fate->object, strlen(fate->object));
        buf_char(lines, '\n');
    }
    for (size_t i = 0; i < groups.count; i++) {
        struct buf *lines = groups.entries[i].value;
        buf_printf(out, "%s: ", results[fidelity]);
        log_put_printable(out, groups.entries[i].key, groups.entries[i].key_len);
        buf_printf(out, "\n%s", buf_text(lines));
        buf_free(lines);
        free(lines);
    }
    map_free(&groups);
}

static void report(const struct schema_request *request, const struct conversion *conversion,
                   unsigned parts, bool quiet)
{
    size_t counts[COUNT_OF(results)] = {0}, held = 0;
    for (size_t i = 0; i < conversion->fate_count; i++)
        counts[conversion->fates[i].fidelity]++;
    for (size_t i = 0; i < conversion->step_count; i++)
        held += conversion->steps[i].phase == STEP_CUTOVER && !(parts >> PART_CUTOVER & 1);
    struct buf text = {0};
    if (!quiet)
        put_fates(&text, conversion, FIDELITY_CHANGED);
    put_fates(&text, conversion, FIDELITY_NOT_CONVERTED);
    if (!quiet) {
        buf_str(&text, text.len ? "\nfor " : "for ");
        put_target(&text, request);
        buf_printf(
            &text, ": %zu exact, %zu changed, %zu not converted; --format json lists them all\n",
            counts[FIDELITY_EXACT], counts[FIDELITY_CHANGED], counts[FIDELITY_NOT_CONVERTED]);
        buf_str(&text, held ? "--parts cutover prints the triggers and the like, which must wait "
                              "until the rows have stopped coming\n"
                            : "");
    }
    fputs(buf_text(&text), stderr);
    buf_free(&text);
}

bool schema_command(struct spec *spec, const struct settings *settings, bool json, struct buf *out,
                    struct error *err)
{
    struct schema_request request = {.dialects = registry_dialects,
                                     .settings = settings->values[OPTION_FORMAT_OPTION].items,
                                     .setting_count = settings->values[OPTION_FORMAT_OPTION].count};
    struct conversion conversion = {0};
    const char *to = settings_text(settings, OPTION_TO);
    unsigned parts = 0;
    bool ok = read_parts(settings_text(settings, OPTION_PARTS), &parts, err) &&
              (spec->target.driver ||
               registry_find_dialect(to, &request.dialect, &request.version, err)) &&
              schema_run(spec, &request, &conversion, err);
    if (ok && json) {
        put_json(out, &request, &conversion, parts);
    } else if (ok) {
        buf_str(out, "-- Converted by dbweir for ");
        put_target(out, &request);
        buf_char(out, '\n');
        put_steps(out, &request, &conversion, parts, false);
        report(&request, &conversion, parts, settings_text(settings, OPTION_QUIET) != NULL);
    }
    arena_free(&conversion.arena);
    return ok;
}
