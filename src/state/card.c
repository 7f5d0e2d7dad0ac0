#include "state/card.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/lines.h"
#include "state/replace.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#define CARD "%s/dbweir.job"
#define DRAFT CARD ".new"

static const char *const stage_names[] = {"starting", "copying", "streaming", "retrying",
                                          "paused",   "standby", "stopped",   "finished",
                                          "failed",   "killed",  "reset"};

#define TEXT(member)                                                                               \
    {                                                                                              \
#member, offsetof(struct card, member)                                                     \
    }

static const struct {
    const char *name;
    size_t offset;
} texts[] = {
    TEXT(name),  TEXT(source), TEXT(target),      TEXT(invocation), TEXT(cwd),      TEXT(pos),
    TEXT(error), TEXT(hint),   TEXT(refused_pos), TEXT(refused_on), TEXT(activity),
};

static char **text_of(const struct card *card, size_t index)
{
    return (char **)((const char *)card + texts[index].offset);
}

const char *card_stage_name(enum job_stage stage)
{
    return stage_names[stage];
}

void card_put(struct buf *out, const struct card *card)
{
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        lines_put(out, texts[i].name, *text_of(card, i));
    buf_printf(out, "stage %s\npaused %d\npid %" PRId64 "\n", stage_names[card->stage],
               card->paused, card->pid);
    buf_printf(out, "saved_us %" PRId64 "\nlag_us %" PRId64 "\n", clock_wall_us(), card->lag_us);
}

void card_parse(struct card *card, char *text)
{
    card_free(card);
    for (const char *name, *value; lines_next(&text, &name, &value);) {
        for (size_t i = 0; i < COUNT_OF(texts); i++) {
            if (strcmp(name, texts[i].name) == 0)
                mem_replace(text_of(card, i), value);
        }
        for (size_t i = 0; strcmp(name, "stage") == 0 && i < COUNT_OF(stage_names); i++) {
            if (strcmp(value, stage_names[i]) == 0)
                card->stage = (enum job_stage)i;
        }
        int64_t number = strtoll(value, NULL, 10);
        if (strcmp(name, "paused") == 0)
            card->paused = number;
        else if (strcmp(name, "pid") == 0)
            card->pid = number;
        else if (strcmp(name, "saved_us") == 0)
            card->saved_us = number;
        else if (strcmp(name, "lag_us") == 0)
            card->lag_us = number;
    }
}

void card_free(struct card *card)
{
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        free(*text_of(card, i));
    *card = (struct card){.lag_us = -1};
}

bool card_load(struct card *card, const char *dir, struct error *err)
{
    char *path = mem_printf(CARD, dir);
    struct buf text = {0};
    bool absent = access(path, F_OK) != 0 && (errno == ENOENT || errno == ENOTDIR);
    bool ok = absent || file_read_whole(path, 16 * MIB, &text, err);
    char *whole = buf_take(&text);
    card_parse(card, whole);
    free(whole);
    free(path);
    return ok;
}

bool card_save(const struct card *card, const char *dir, bool synced, struct error *err)
{
    char *path = mem_printf(CARD, dir);
    struct buf text = {0};
    card_put(&text, card);
    bool ok = replace_file(path, text.data, text.len, synced, err);
    buf_free(&text);
    free(path);
    return ok;
}

bool card_remove(const char *dir, struct error *err)
{
    char *path = mem_printf(CARD, dir), *draft = mem_printf(DRAFT, dir);
    unlink(draft);
    bool ok = unlink(path) == 0 || errno == ENOENT || error_errno(err, errno, "remove %s", path);
    free(draft);
    free(path);
    return ok;
}
