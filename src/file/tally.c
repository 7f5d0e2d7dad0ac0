/* The keys are job, next, open/NUMBER and record/KEY. Numbers are in decimal. */
#include "file/tally.h"

#include "base/log.h"
#include "base/map.h"
#include "base/number.h"
#include "base/word.h"
#include "file/part.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

static const char open_prefix[] = "open/", record_prefix[] = "record/";

struct open_file {
    uint64_t number, length;
    bool is_found;
};

struct reading {
    struct tally *tally;
    const struct sink_request *request; /* To be told the job's records; may be NULL. */
    struct arena arena;
    const char *job;
    struct map files; /* Each open_file, by its number. */
    bool is_damaged;
};

/* `visit` gets each numbered file of `dir` and of the folders in it. */
static bool walk(const char *dir, bool descends,
                 bool (*visit)(void *context, const char *path, uint64_t number, struct error *err),
                 void *context, struct error *err)
{
    struct dirent **entries = NULL;
    int count = scandir(dir, &entries, NULL, alphasort);
    bool ok = count >= 0 || errno == ENOENT || errno == ENOTDIR || (!descends && errno == EACCES) ||
              error_errno(err, errno, "read %s", dir);
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        char *path = mem_printf("%s/%s", dir, name);
        uint64_t number;
        struct stat file;
        bool is_numbered = strlen(name) > PART_NUMBER_DIGITS && name[PART_NUMBER_DIGITS] == '.' &&
                           number_parse_u64(name, PART_NUMBER_DIGITS, &number);
        bool is_folder =
            entries[i]->d_type != DT_REG && stat(path, &file) == 0 && S_ISDIR(file.st_mode);
        if (ok && is_numbered && !is_folder)
            ok = visit(context, path, number, err);
        else if (ok && is_folder && descends && *name != '.')
            ok = walk(path, false, visit, context, err);
        free(path);
        free(entries[i]);
    }
    free(entries);
    return ok;
}

static void take_record(void *context, const char *key, const void *value, size_t len)
{
    struct reading *self = context;
    if (strncmp(key, record_prefix, strlen(record_prefix)) == 0) {
        if (self->request)
            self->request->recall(self->request->context,
                                  &(struct sink_record){key + strlen(record_prefix), value, len});
    } else if (strncmp(key, open_prefix, strlen(open_prefix)) == 0) {
        struct open_file *file = arena_zalloc(&self->arena, sizeof *file);
        key += strlen(open_prefix);
        self->is_damaged |= !number_parse_u64(key, strlen(key), &file->number) ||
                            !number_parse_u64(value, len, &file->length);
        *map_slot(&self->files, &file->number, sizeof file->number) = file;
    } else if (strcmp(key, "next") == 0) {
        self->is_damaged |= !number_parse_u64(value, len, &self->tally->next_number);
    } else if (strcmp(key, "job") == 0) {
        self->job = arena_copy(&self->arena, value, len);
    }
}

static bool refuse_stranger(void *context, const char *path, uint64_t number, struct error *err)
{
    (void)context;
    (void)number;
    error_format(err, ERROR_CONFIG, "%s is there already, and no job has a record of it", path);
    return error_hint(err, "move such files away, or name another directory");
}

static bool settle_file(void *context, const char *path, uint64_t number, struct error *err)
{
    const struct reading *self = context;
    struct open_file *file = map_get(&self->files, &number, sizeof number);
    if (file)
        file->is_found = true;
    if (strcmp(strrchr(path, '.'), PART_OPEN_ENDING) != 0)
        return true;
    if (file)
        return part_seal(path, file->length, err);
    return unlink(path) == 0 || error_errno(err, errno, "remove %s", path);
}

static bool check_owner(const struct reading *self, struct error *err)
{
    const struct tally *tally = self->tally;
    if (self->is_damaged)
        return error_set(err, ERROR_CORRUPT, "%s/.dbweir/progress.db is damaged", tally->dir);
    if (!self->job)
        return walk(tally->dir, true, refuse_stranger, NULL, err);
    if (strcmp(self->job, tally->job) == 0)
        return true;
    error_format(err, ERROR_CONFIG, "%s holds the files of the job %s, and this is the job %s",
                 tally->dir, self->job, tally->job);
    return error_hint(err, "give each job a directory of its own, or carry on with --name %s",
                      word_of("%s", self->job).text);
}

static bool recover(struct tally *tally, const struct sink_request *request, struct error *err)
{
    struct reading self = {tally, request};
    tally->next_number = 1;
    bool ok = records_read(tally->records, take_record, &self, err) && check_owner(&self, err) &&
              walk(tally->dir, true, settle_file, &self, err);
    for (size_t i = 0; ok && i < self.files.count; i++) {
        const struct open_file *file = self.files.entries[i].value;
        if (!file->is_found) /* Or the last run died just after it had finished the file. */
            log_warn("file %0*" PRIu64 " of %s was still open, and is gone; unless it was taken "
                     "away without the ending " PART_OPEN_ENDING ", %" PRIu64
                     " bytes of changes are missing, which are not written again",
                     PART_NUMBER_DIGITS, file->number, tally->dir, file->length);
        ok = tally_note_file(tally, file->number, 0, err);
    }
    map_free(&self.files);
    arena_free(&self.arena);
    return ok && records_put(tally->records, "job", tally->job, strlen(tally->job), err) &&
           records_commit(tally->records, err);
}

bool tally_recover(struct tally *tally, struct error *err)
{
    return recover(tally, NULL, err);
}

bool tally_open(struct tally *tally, const char *dir, const struct sink_request *request,
                struct error *err)
{
    char *own = mem_printf("%s/.dbweir", dir);
    *tally = (struct tally){dir, request->job, records_open(own, err)};
    free(own);
    return tally->records && recover(tally, request, err);
}

static bool put_number(struct tally *tally, const char *key, uint64_t number, struct error *err)
{
    char text[NUMBER_MAX_LEN];
    size_t len = (size_t)(number_put_u64(text, number) - text);
    return records_put(tally->records, key, number ? text : NULL, len, err);
}

bool tally_note_file(struct tally *tally, uint64_t number, uint64_t length, struct error *err)
{
    char *key = mem_printf("%s%" PRIu64, open_prefix, number);
    bool ok = put_number(tally, key, length, err);
    free(key);
    return ok;
}

bool tally_commit(struct tally *tally, const struct sink_record *records, size_t count,
                  struct error *err)
{
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        char *key = mem_printf("%s%s", record_prefix, records[i].key);
        ok = records_put(tally->records, key, records[i].value, records[i].len, err);
        free(key);
    }
    return ok && put_number(tally, "next", tally->next_number, err) &&
           records_commit(tally->records, err);
}

bool tally_finds_strangers(const char *dir)
{
    char *own = mem_printf("%s/.dbweir/progress.db", dir);
    struct error err;
    bool found = access(own, F_OK) != 0 && !walk(dir, true, refuse_stranger, NULL, &err) &&
                 err.kind == ERROR_CONFIG;
    free(own);
    return found;
}
