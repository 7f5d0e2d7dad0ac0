#include "store/store.h"

#include "base/number.h"
#include "store/index.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    NUMBER_DIGITS = 12,
    HEAD_TRIES = 20,
    HEAD_PAUSE_US = 500,
    SURVEY_TRIES = 10,
};

char *store_path(const char *dir, uint64_t number, const char *kind)
{
    return mem_printf("%s/%0*" PRIu64 ".%s", dir, NUMBER_DIGITS, number, kind);
}

bool store_list(const char *dir, uint64_t *first, uint64_t *last, struct error *err)
{
    *first = *last = 0;
    DIR *listing = opendir(dir);
    if (!listing)
        return errno == ENOENT || error_errno(err, errno, "open the store %s", dir);
    for (const struct dirent *entry; (entry = readdir(listing));) {
        uint64_t number;
        if (strlen(entry->d_name) <= NUMBER_DIGITS ||
            strcmp(entry->d_name + NUMBER_DIGITS, ".seg") != 0 ||
            !number_parse_u64(entry->d_name, NUMBER_DIGITS, &number) || !number)
            continue;
        *first = *first && *first < number ? *first : number;
        *last = *last > number ? *last : number;
    }
    closedir(listing);
    return true;
}

static const char *const kinds[] = {"idx", "seg"};

uint64_t store_segment_bytes(const char *dir, uint64_t number)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        char *path = store_path(dir, number, kinds[i]);
        struct stat status;
        bytes += stat(path, &status) == 0 ? (uint64_t)status.st_size : 0;
        free(path);
    }
    return bytes;
}

bool store_remove_segment(const char *dir, uint64_t number, struct error *err)
{
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(kinds); i++) {
        char *path = store_path(dir, number, kinds[i]);
        ok = unlink(path) == 0 || errno == ENOENT || error_errno(err, errno, "remove %s", path);
        free(path);
    }
    return ok;
}

static bool remove_matches(const char *dir, const char *pattern, struct error *err)
{
    DIR *listing = opendir(dir);
    if (!listing)
        return errno == ENOENT || error_errno(err, errno, "open %s", dir);
    bool ok = true;
    for (const struct dirent *entry; ok && (entry = readdir(listing));) {
        if (fnmatch(pattern, entry->d_name, 0) == 0 &&
            unlinkat(dirfd(listing), entry->d_name, 0) != 0)
            ok = error_errno(err, errno, "remove %s/%s", dir, entry->d_name);
    }
    closedir(listing);
    return ok;
}

bool store_destroy(const char *dir, struct error *err)
{
    static const char *const files[] = {"head", "head.new", "[0-9]???????????.seg*",
                                        "[0-9]???????????.idx*"};
    static const char *const of_consumers[] = {"*.pos", "*.pos.new", "*.lock"};
    int fd = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return errno == ENOENT || error_errno(err, errno, "open the store %s", dir);
    char *consumers = mem_printf("%s/consumers", dir);
    bool ok = flock(fd, LOCK_EX | LOCK_NB) == 0 ||
              error_set(err, ERROR_CONFIG, "another process is writing to the store %s", dir);
    for (size_t i = 0; ok && i < COUNT_OF(files); i++)
        ok = remove_matches(dir, files[i], err);
    for (size_t i = 0; ok && i < COUNT_OF(of_consumers); i++)
        ok = remove_matches(consumers, of_consumers[i], err);
    rmdir(consumers);
    rmdir(dir);
    free(consumers);
    close(fd);
    return ok;
}

bool store_sync_dir(const char *dir, struct error *err)
{
    int fd = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool ok = (fd >= 0 && fsync(fd) == 0) || error_errno(err, errno, "sync the directory %s", dir);
    if (fd >= 0)
        close(fd);
    return ok;
}

bool store_replace_file(const char *path, struct frame_output *content, bool synced,
                        struct error *err)
{
    char *draft = mem_printf("%s.new", path);
    int fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    bool ok = (fd >= 0 || error_errno(err, errno, "create %s", draft)) &&
              frame_flush(content, fd, draft, err) &&
              (!synced || fdatasync(fd) == 0 || error_errno(err, errno, "sync %s", draft)) &&
              (rename(draft, path) == 0 || error_errno(err, errno, "rename %s", draft));
    if (fd >= 0)
        close(fd);
    if (!ok)
        unlink(draft);
    free(draft);
    return ok;
}

/* The head has one size, and fits a sector, which a disk writes whole or not at all. */
void store_put_end(struct frame_output *out, const struct store_end *end)
{
    const uint64_t numbers[] = {end->segment, end->frame, end->offset, (uint64_t)end->born_us,
                                (uint64_t)end->idle_us};
    struct buf body = {0};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        buf_le(&body, numbers[i], 8);
    frame_put_preamble(out);
    frame_put(out, &(struct frame){FRAME_HEAD}, &body);
    buf_free(&body);
}

static bool read_head(const char *dir, struct store_end *end, struct error *err)
{
    struct frame_file file;
    struct frame frame;
    struct arena arena = {0};
    struct cursor body;
    bool ok = frame_file_open(&file, mem_printf("%s/head", dir), 0, err) &&
              frame_expect(&file, FRAME_FIRST_OFFSET, FRAME_HEAD, &frame, err) &&
              frame_read_body(&file, &frame, &arena, &body, err);
    if (ok) {
        end->segment = cursor_le(&body, 8);
        end->frame = cursor_le(&body, 8);
        end->offset = cursor_le(&body, 8);
        end->born_us = (int64_t)cursor_le(&body, 8);
        end->idle_us = (int64_t)cursor_le(&body, 8);
        ok = !body.failed || frame_damaged(&file, frame.offset, "it is too short", err);
    }
    arena_free(&arena);
    frame_file_close(&file);
    return ok;
}

/* Segments that have been copied elsewhere have no head, and end where their last one does. */
static bool find_end(const char *dir, struct store_end *end, struct error *err)
{
    uint64_t first;
    if (!store_list(dir, &first, &end->segment, err))
        return false;
    struct segment segment = {0};
    struct segment_index index = {0};
    bool ok = !end->segment || (segment_open(&segment, dir, end->segment, NULL, err) &&
                                index_build(&index, &segment, err));
    if (ok && end->segment) {
        end->frame = index.last_frame;
        end->offset = index.marks[index.mark_count - 1].offset;
        end->born_us = segment.born_us;
    }
    index_free(&index);
    segment_close(&segment);
    return ok;
}

bool store_read_end(const char *dir, struct store_end *end, struct error *err)
{
    *end = (struct store_end){0};
    for (int tries = 1; !read_head(dir, end, err); tries++) {
        if (err->code == ENOENT)
            return find_end(dir, end, err);
        if (err->kind != ERROR_CORRUPT || tries == HEAD_TRIES)
            return false;
        usleep(HEAD_PAUSE_US); /* The writer may have been in the middle of it. */
    }
    return true;
}

static bool survey_last(const char *dir, struct store_survey *out, struct error *err)
{
    struct segment segment;
    struct frame frame;
    bool ok = segment_open(&segment, dir, out->end.segment, &out->end, err) &&
              frame_read(&segment.file, out->end.frame, &frame, err) &&
              (frame.checkpoint ||
               frame_damaged(&segment.file, frame.offset, "the head does not end here", err));
    if (ok) {
        out->arena = segment.arena;
        segment.arena = (struct arena){0};
        out->label = segment.label;
        out->last = arena_strdup(&out->arena, frame.checkpoint);
        out->last_us = frame.time_us;
    }
    segment_close(&segment);
    return ok;
}

static bool survey_first(const char *dir, struct store_survey *out, struct error *err)
{
    struct segment segment = {0};
    uint64_t last;
    bool ok =
        store_list(dir, &out->first_segment, &last, err) &&
        segment_open(&segment, dir, size_min(out->first_segment, out->end.segment), &out->end, err);
    if (ok) {
        out->first = arena_strdup(&out->arena, segment.checkpoint);
        out->first_us = segment.time_us;
    }
    segment_close(&segment);
    return ok;
}

bool store_survey(const char *dir, const struct store_end *end, struct store_survey *out,
                  struct error *err)
{
    for (int tries = 1;; tries++) {
        *out = (struct store_survey){.end = end ? *end : (struct store_end){0}};
        if ((end || store_read_end(dir, &out->end, err)) &&
            (!out->end.segment || (survey_last(dir, out, err) && survey_first(dir, out, err))))
            return true;
        if (err->kind != ERROR_PURGED || tries == SURVEY_TRIES) /* It was trimmed meanwhile. */
            return false;
        arena_free(&out->arena);
    }
}
