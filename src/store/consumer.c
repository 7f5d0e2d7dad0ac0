#include "store/consumer.h"

#include "base/clock.h"
#include "base/file.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <unistd.h>
#include <xxhash.h>

enum {
    SHOWN_NAME_BYTES = 64
};

/* A name can be any text, so its file has the harmless part of it and a hash of the whole. */
static char *path_of(const char *dir, const char *name, const char *kind)
{
    struct buf path = {0};
    buf_printf(&path, "%s/consumers/", dir);
    for (size_t i = 0; name[i] && i < SHOWN_NAME_BYTES; i++)
        buf_char(&path, (char)(isalnum((unsigned char)name[i]) ? name[i] : '_'));
    buf_printf(&path, "-%016" PRIx64 ".%s", (uint64_t)XXH3_64bits(name, strlen(name)), kind);
    return buf_take(&path);
}

static bool make_folder(const char *dir, struct error *err)
{
    char *folder = mem_printf("%s/consumers", dir);
    bool ok =
        access(folder, F_OK) == 0 || (file_make_dirs(folder, err) && store_sync_dir(dir, err));
    free(folder);
    return ok;
}

int consumer_claim(const char *dir, const char *name, struct error *err)
{
    if (!make_folder(dir, err))
        return -1;
    char *path = path_of(dir, name, "lock");
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0) {
        error_format_errno(err, errno, "create %s", path);
    } else if (flock(fd, LOCK_EX | LOCK_NB) != 0) {
        error_format(err, ERROR_CONFIG, "another process is reading the store %s as %s", dir, name);
        error_advise(err, "stop that one first; each reader needs a --name of its own");
        close(fd);
        fd = -1;
    }
    free(path);
    return fd;
}

/* Takes over `path`. A file that is not there gives no checkpoint. */
static bool read_file(char *path, struct arena *arena, struct consumer *out, struct error *err)
{
    struct frame_file file;
    struct frame frame;
    struct cursor body;
    *out = (struct consumer){0};
    bool ok = frame_file_open(&file, path, 0, err) &&
              frame_expect(&file, FRAME_FIRST_OFFSET, FRAME_CONSUMER, &frame, err) &&
              frame_read_body(&file, &frame, arena, &body, err);
    if (ok)
        *out = (struct consumer){arena_copy(arena, body.at, cursor_left(&body)),
                                 arena_strdup(arena, frame.checkpoint), frame.time_us};
    else if (err->kind == ERROR_CORRUPT)
        error_advise(err, "remove the file, and start that reader again with --from");
    frame_file_close(&file);
    return ok || err->code == ENOENT;
}

bool consumer_load(const char *dir, const char *name, char **checkpoint, struct error *err)
{
    struct arena arena = {0};
    struct consumer consumer;
    bool ok = read_file(path_of(dir, name, "pos"), &arena, &consumer, err);
    *checkpoint = mem_strdup(consumer.checkpoint);
    arena_free(&arena);
    return ok;
}

/* On a full disk a consumer must still be able to move on, since that is what makes room. */
static bool overwrite(const char *path, struct frame_output *content, struct error *err)
{
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    bool ok = fd >= 0 && frame_flush(content, fd, path, err);
    if (fd >= 0)
        close(fd);
    return ok;
}

bool consumer_save(const char *dir, const char *name, const char *checkpoint, bool synced,
                   struct error *err)
{
    struct frame_output content = {0};
    frame_put_preamble(&content);
    frame_put(&content, &(struct frame){FRAME_CONSUMER, checkpoint, clock_wall_us()},
              &(struct buf){(char *)name, strlen(name)});
    char *path = path_of(dir, name, "pos"), *folder = mem_printf("%s/consumers", dir);
    bool ok = make_folder(dir, err) &&
              (store_replace_file(path, &content, synced, err) ||
               (err->code == ENOSPC && content.bytes.len && overwrite(path, &content, err))) &&
              (!synced || store_sync_dir(folder, err));
    free(folder);
    free(path);
    frame_output_free(&content);
    return ok;
}

bool consumer_forget(const char *dir, const char *name, struct error *err)
{
    char *path = path_of(dir, name, "pos"), *lock = path_of(dir, name, "lock");
    int claim = -1;
    if (access(path, F_OK) == 0) {
        claim = consumer_claim(dir, name, err);
    } else {
        error_format(err, ERROR_USAGE, "the store %s has no consumer named %s", dir, name);
        error_advise(err, "dbweir store info lists its consumers");
    }
    bool ok = claim >= 0 && (unlink(path) == 0 || error_errno(err, errno, "remove %s", path));
    if (claim >= 0) {
        unlink(lock);
        close(claim);
    }
    free(lock);
    free(path);
    return ok;
}

/* `visit` takes over the path. */
static bool each_file(const char *dir, bool (*visit)(void *context, char *path, struct error *err),
                      void *context, struct error *err)
{
    char *folder = mem_printf("%s/consumers", dir);
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, alphasort);
    bool ok = count >= 0 || errno == ENOENT || error_errno(err, errno, "read %s", folder);
    for (int i = 0; i < count; i++) {
        const char *dot = strrchr(entries[i]->d_name, '.');
        if (ok && dot && strcmp(dot, ".pos") == 0)
            ok = visit(context, mem_printf("%s/%s", folder, entries[i]->d_name), err);
        free(entries[i]);
    }
    free(entries);
    free(folder);
    return ok;
}

static bool remove_one(void *context, char *path, struct error *err)
{
    (void)context;
    bool ok = unlink(path) == 0 || error_errno(err, errno, "remove %s", path);
    free(path);
    return ok;
}

bool consumers_forget_all(const char *dir, struct error *err)
{
    return each_file(dir, remove_one, NULL, err);
}

static bool list_one(void *context, char *path, struct error *err)
{
    struct consumers *list = context;
    struct consumer consumer;
    bool ok = read_file(path, &list->arena, &consumer, err);
    if (consumer.checkpoint)
        *ARENA_PUSH(&list->arena, list->items, list->count) = consumer;
    return ok;
}

bool consumers_list(const char *dir, struct consumers *out, struct error *err)
{
    return each_file(dir, list_one, out, err);
}
