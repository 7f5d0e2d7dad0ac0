#include "store/writer.h"

#include "base/clock.h"
#include "base/file.h"
#include "store/codec.h"
#include "store/consumer.h"
#include "store/index.h"
#include "store/reader.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define SEGMENT_BYTES (32 * MIB)
#define DISK_RESERVE_BYTES (64 * MIB)
#define DISK_CHECK_BYTES (1 * MIB)
#define KEPT_BUFFER_BYTES (8 * MIB)

enum {
    LEAST_SEGMENTS = 8, /* To a size limit or an age, so that retention has a fine grain. */
};

struct store_writer {
    const char *dir;
    const struct store_options *options;
    int dir_fd; /* Holds the lock. */

    /* The appending thread's. */
    char *path, *checkpoint;
    struct catalog catalog;
    struct batch *open_edits; /* Of a transaction that has not ended; NULL between two. */
    struct table_numbers numbers;
    struct frame_output out;
    struct buf body, schemas;
    uint64_t catalog_end; /* 0 if the segment takes no more, because its numbers are not known. */
    int64_t made_us, time_us, whole_time_us;
    uint64_t bytes, disk_checked_bytes;

    pthread_mutex_t lock; /* For these, which only the appending thread changes between syncs. */
    struct store_end written;
    int fd;
    int *retired; /* Files that await their last sync. */
    size_t retired_count;

    pthread_mutex_t sync_lock;
    struct store_end synced;
    char *head_path;
    int head_fd;
    struct error sync_failure;
};

void store_close(struct store_writer *writer)
{
    if (!writer)
        return;
    for (size_t i = 0; i < writer->retired_count; i++)
        close(writer->retired[i]);
    const int fds[] = {writer->fd, writer->head_fd, writer->dir_fd};
    for (size_t i = 0; i < COUNT_OF(fds); i++) {
        if (fds[i] >= 0)
            close(fds[i]);
    }
    catalog_free(&writer->catalog);
    batch_unref(writer->open_edits);
    schemas_free_numbers(&writer->numbers);
    frame_output_free(&writer->out);
    buf_free(&writer->body);
    buf_free(&writer->schemas);
    pthread_mutex_destroy(&writer->lock);
    pthread_mutex_destroy(&writer->sync_lock);
    void *owned[] = {writer->path, writer->checkpoint, writer->retired, writer->head_path, writer};
    for (size_t i = 0; i < COUNT_OF(owned); i++)
        free(owned[i]);
}

static bool lock_dir(struct store_writer *writer, struct error *err)
{
    if (!file_make_dirs(writer->dir, err))
        return false;
    writer->dir_fd = open(writer->dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (writer->dir_fd < 0)
        return error_errno(err, errno, "open the store %s", writer->dir);
    if (flock(writer->dir_fd, LOCK_EX | LOCK_NB) == 0)
        return true;
    error_format(err, ERROR_CONFIG, "another process is writing to the store %s", writer->dir);
    return error_hint(err, "a store has one writer: stop that one, or use another directory");
}

static bool begin_store(struct store_writer *writer, struct error *err)
{
    struct frame_output head = {0};
    writer->written = (struct store_end){.born_us = clock_wall_us()};
    store_put_end(&head, &writer->written);
    char *parent = mem_printf("%s/..", writer->dir);
    bool ok = store_replace_file(writer->head_path, &head, true, err) &&
              store_sync_dir(writer->dir, err) && store_sync_dir(parent, err) &&
              consumers_forget_all(writer->dir, err);
    free(parent);
    frame_output_free(&head);
    return ok;
}

static bool load(struct store_writer *writer, struct error *err)
{
    struct store_survey survey;
    bool ok = store_survey(writer->dir, NULL, &survey, err) &&
              (!survey.last || store_read_catalog(writer->dir, &survey, &writer->catalog, err));
    writer->written = survey.end;
    writer->checkpoint = mem_strdup(survey.last);
    writer->time_us = writer->whole_time_us = survey.last_us;
    arena_free(&survey.arena);
    if (!ok || !writer->checkpoint)
        return ok && begin_store(writer, err);
    if (access(writer->head_path, F_OK) != 0) {
        error_format(err, ERROR_CORRUPT, "%s is missing", writer->head_path);
        return error_hint(err, "the segments can still be read; capture into a new directory");
    }
    writer->path = store_path(writer->dir, writer->written.segment, "seg");
    writer->fd = open(writer->path, O_WRONLY | O_CLOEXEC);
    return (writer->fd >= 0 || error_errno(err, errno, "open %s", writer->path)) &&
           store_rewind(writer, err);
}

/* A head that was written and never synced must not go back after files have been removed. */
static bool drop_torn_segments(struct store_writer *writer, struct error *err)
{
    uint64_t first, last;
    writer->head_fd = open(writer->head_path, O_WRONLY | O_CLOEXEC);
    if (writer->head_fd < 0 || fdatasync(writer->head_fd) != 0)
        return error_errno(err, errno, "sync %s", writer->head_path);
    bool ok = store_list(writer->dir, &first, &last, err);
    for (; ok && last >= first && last > writer->written.segment; last--)
        ok = store_remove_segment(writer->dir, last, err);
    for (; ok && first && first <= last; first++)
        writer->bytes += store_segment_bytes(writer->dir, first);
    return ok;
}

struct store_writer *store_open(const char *dir, const struct store_options *options,
                                struct error *err)
{
    struct store_writer *writer = mem_alloc(1, sizeof *writer);
    *writer = (struct store_writer){dir, options, .dir_fd = -1, .fd = -1, .head_fd = -1};
    writer->head_path = mem_printf("%s/head", dir);
    writer->out.compresses = options->compresses;
    pthread_mutex_init(&writer->lock, NULL);
    pthread_mutex_init(&writer->sync_lock, NULL);
    if (lock_dir(writer, err) && (options->afresh ? begin_store : load)(writer, err) &&
        drop_torn_segments(writer, err)) {
        writer->synced = writer->written;
        return writer;
    }
    store_close(writer);
    return NULL;
}

const char *store_checkpoint(const struct store_writer *writer)
{
    return writer->checkpoint;
}

const struct catalog *store_catalog(const struct store_writer *writer)
{
    return &writer->catalog;
}

bool store_rewind(struct store_writer *writer, struct error *err)
{
    if (writer->fd < 0 || (writer->catalog_end && !writer->open_edits))
        return true;
    batch_unref(writer->open_edits);
    writer->open_edits = NULL;
    writer->catalog_end = 0;
    writer->time_us = writer->whole_time_us;
    if (writer->out.offset)
        writer->bytes -= size_min(writer->out.offset - writer->written.offset, writer->bytes);
    writer->out.number = writer->written.segment;
    writer->out.offset = writer->written.offset;
    return ftruncate(writer->fd, (off_t)writer->out.offset) == 0 ||
           error_errno(err, errno, "truncate %s", writer->path);
}

static bool trim(struct store_writer *writer, uint64_t limit_bytes, struct store_trimmed *trimmed,
                 struct error *err)
{
    struct store_retention rules = writer->options->retention;
    if (limit_bytes || !rules.by_hand) /* Readers that leave no mark rely on the usual limit. */
        rules.limit_bytes = limit_bytes;
    bool ok = store_trim(writer->dir, &rules, trimmed, err);
    if (ok)
        writer->bytes = trimmed->bytes_left;
    return ok;
}

bool store_tend(struct store_writer *writer, struct error *err)
{
    struct stat head;
    if (fstat(writer->head_fd, &head) == 0 && !head.st_nlink)
        return error_set(err, ERROR_CORRUPT, "the store %s has been deleted", writer->dir);
    struct store_trimmed trimmed = {0};
    bool ok = writer->options->retention.keep_s < 0 || trim(writer, UINT64_MAX, &trimmed, err);
    free(trimmed.holder);
    return ok;
}

/* Frees what it can, and waits if that is nothing. `err` comes with the reason and may keep it. */
static bool await_room(struct store_writer *writer, uint64_t limit_bytes, struct error *err)
{
    const struct store_options *options = writer->options;
    struct error why = *err;
    struct store_trimmed trimmed = {0};
    bool ok = store_sync(writer, err) && trim(writer, limit_bytes, &trimmed, err);
    bool relieved =
        trimmed.segments ||
        (limit_bytes && (trimmed.segments_left <= 1 || trimmed.bytes_left < limit_bytes));
    if (ok && !relieved) {
        if (trimmed.holder)
            error_format(&why, why.kind, "%s, and the consumer %s has not read its oldest changes",
                         why.message, trimmed.holder);
        error_advise(&why, "%s, or see dbweir store trim --help",
                     limit_bytes ? "let its consumers catch up, raise --store-limit"
                                 : "make room on that disk");
        *err = why;
        ok = options->wait && options->wait(options->context, &why);
    }
    free(trimmed.holder);
    return ok;
}

static bool outwaits(struct store_writer *writer, struct error *err)
{
    if (err->code != ENOSPC && err->code != EDQUOT)
        return false;
    error_prefix(err, "the disk is full");
    return await_room(writer, 0, err);
}

static bool flush(struct store_writer *writer, struct frame_output *out, int fd, const char *path,
                  struct error *err)
{
    size_t len = out->bytes.len;
    while (!frame_flush(out, fd, path, err)) {
        if (!outwaits(writer, err))
            return false;
    }
    writer->bytes += len;
    return true;
}

/* Gives a descriptor of the new file, which holds what `out` did; -1 on failure. */
static int create(struct store_writer *writer, struct frame_output *out, const char *path,
                  struct error *err)
{
    int fd;
    while ((fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600)) < 0) {
        error_format_errno(err, errno, "create %s", path);
        if (!outwaits(writer, err))
            return -1;
    }
    if (flush(writer, out, fd, path, err))
        return fd;
    close(fd);
    return -1;
}

static bool seal(struct store_writer *writer, struct error *err)
{
    uint64_t number = writer->out.number;
    frame_put(&writer->out, &(struct frame){FRAME_SEAL, .time_us = writer->time_us},
              &(struct buf){0});
    struct segment segment = {0};
    struct segment_index index = {0};
    struct frame_output out = {number};
    char *path = store_path(writer->dir, number, "idx");
    int fd = -1;
    if (flush(writer, &writer->out, writer->fd, writer->path, err) &&
        segment_open(&segment, writer->dir, number, NULL, err) &&
        index_build(&index, &segment, err)) {
        index_put(&out, &index, &segment);
        fd = create(writer, &out, path, err);
    }
    pthread_mutex_lock(&writer->lock);
    if (fd >= 0)
        *ARRAY_PUSH(writer->retired, writer->retired_count) = fd;
    pthread_mutex_unlock(&writer->lock);
    free(path);
    frame_output_free(&out);
    index_free(&index);
    segment_close(&segment);
    return fd >= 0;
}

/* Shows that a transaction ends with the frame that begins at `frame`, in the file `fd`. */
static void publish(struct store_writer *writer, int fd, uint64_t frame)
{
    writer->whole_time_us = writer->time_us;
    pthread_mutex_lock(&writer->lock);
    if (fd != writer->fd && writer->fd >= 0)
        *ARRAY_PUSH(writer->retired, writer->retired_count) = writer->fd;
    writer->fd = fd;
    writer->written.segment = writer->out.number;
    writer->written.frame = frame;
    writer->written.offset = writer->out.offset;
    pthread_mutex_unlock(&writer->lock);
}

static bool begin_segment(struct store_writer *writer, struct error *err)
{
    if (writer->fd >= 0 && !seal(writer, err))
        return false;
    struct frame_output *out = &writer->out;
    out->number++;
    out->offset = 0;
    writer->made_us = clock_wall_us();
    schemas_free_numbers(&writer->numbers);
    frame_put_preamble(out);
    writer->body.len = 0;
    segment_put_label(&writer->body, &writer->options->label, writer->written.born_us,
                      writer->made_us);
    frame_put(out, &(struct frame){FRAME_LABEL, writer->checkpoint, writer->time_us},
              &writer->body);

    uint64_t frame = out->bytes.len;
    struct batch *all = batch_new();
    batch_add_catalog(all, &writer->catalog);
    writer->body.len = 0;
    schemas_pack(&writer->numbers, all, &writer->body);
    batch_unref(all);
    frame_put(out, &(struct frame){FRAME_CATALOG, writer->checkpoint, writer->time_us},
              &writer->body);

    free(writer->path);
    writer->path = store_path(writer->dir, out->number, "seg");
    int fd = create(writer, out, writer->path, err);
    if (fd < 0)
        return false;
    writer->catalog_end = out->offset;
    publish(writer, fd, frame);
    return true;
}

static bool segment_is_done(const struct store_writer *writer)
{
    const struct store_retention *retention = &writer->options->retention;
    uint64_t taken = writer->out.offset - writer->catalog_end;
    /* A large catalogue makes segments larger, so that it is never most of the store. */
    uint64_t room = size_max(size_min(SEGMENT_BYTES, retention->limit_bytes / LEAST_SEGMENTS),
                             4 * writer->catalog_end);
    int64_t age_s = (clock_wall_us() - writer->made_us) / US_PER_SECOND;
    return !writer->catalog_end || taken >= room ||
           (taken && retention->keep_s > 0 && age_s > retention->keep_s / LEAST_SEGMENTS);
}

static bool disk_is_low(struct store_writer *writer)
{
    if (writer->bytes - writer->disk_checked_bytes < DISK_CHECK_BYTES)
        return false;
    struct store_disk disk = store_measure_disk(writer->dir);
    if (disk.free_bytes < size_min(DISK_RESERVE_BYTES, disk.total_bytes / 16))
        return true;
    writer->disk_checked_bytes = writer->bytes;
    return false;
}

/* Only between transactions: one that has begun may pass the limit, or it could never end. */
static bool make_room(struct store_writer *writer, struct error *err)
{
    uint64_t limit_bytes = writer->options->retention.limit_bytes;
    if (segment_is_done(writer) && !begin_segment(writer, err))
        return false;
    for (bool low; (low = disk_is_low(writer)) || writer->bytes >= limit_bytes;) {
        if (writer->out.offset > writer->catalog_end && !begin_segment(writer, err))
            return false;
        error_format(err, ERROR_SYSTEM,
                     low ? "the disk of the store %s is nearly full"
                         : "the store %s has reached its size limit",
                     writer->dir);
        if (!await_room(writer, low ? 0 : limit_bytes, err))
            return false;
        if (!low && writer->bytes <= writer->catalog_end)
            break;
    }
    return true;
}

static void keep_edits(struct store_writer *writer, const struct batch *batch)
{
    if (!writer->open_edits)
        writer->open_edits = batch_new();
    struct batch *kept = writer->open_edits;
    for (size_t i = 0; i < batch->edit_count; i++) {
        const struct catalog_edit *edit = &batch->edits[i];
        *ARENA_PUSH(&kept->arena, kept->edits, kept->edit_count) = (struct catalog_edit){
            arena_strdup(&kept->arena, edit->db), arena_strdup(&kept->arena, edit->name),
            edit->table, arena_strdup(&kept->arena, edit->collation)};
        if (edit->table)
            batch_hold(kept, edit->table);
    }
}

static void end_transaction(struct store_writer *writer, const struct batch *batch)
{
    if (writer->open_edits)
        batch_replay_edits(writer->open_edits, &writer->catalog);
    batch_unref(writer->open_edits);
    writer->open_edits = NULL;
    batch_replay_edits(batch, &writer->catalog);
    mem_replace(&writer->checkpoint, batch->checkpoint);
}

bool store_append(struct store_writer *writer, const struct batch *batch, struct error *err)
{
    if (!writer->checkpoint) {
        assert(batch->checkpoint && !batch->change_count);
        end_transaction(writer, batch);
        return begin_segment(writer, err);
    }
    if (!writer->open_edits && !make_room(writer, err))
        return false;
    for (size_t i = 0; i < batch->change_count; i++) {
        const struct change *change = &batch->changes[i];
        if (change->kind == CHANGE_COMMIT && change->txn->time_us > writer->time_us)
            writer->time_us = change->txn->time_us;
    }
    struct frame_output *out = &writer->out;
    writer->body.len = writer->schemas.len = 0;
    codec_pack(batch, &writer->numbers, &writer->body);
    if (writer->numbers.fresh_count || batch->edit_count) {
        schemas_pack(&writer->numbers, batch, &writer->schemas);
        frame_put(out, &(struct frame){FRAME_SCHEMAS, NULL, writer->time_us}, &writer->schemas);
    }
    uint64_t frame = out->offset + out->bytes.len;
    frame_put(out, &(struct frame){FRAME_CHANGES, batch->checkpoint, writer->time_us},
              &writer->body);
    if (writer->body.capacity > KEPT_BUFFER_BYTES)
        buf_free(&writer->body);
    if (!flush(writer, out, writer->fd, writer->path, err))
        return false;
    if (out->bytes.capacity > KEPT_BUFFER_BYTES)
        buf_free(&out->bytes);
    if (!batch->checkpoint) {
        keep_edits(writer, batch);
        return true;
    }
    end_transaction(writer, batch);
    publish(writer, writer->fd, frame);
    return true;
}

void store_note_idle(struct store_writer *writer, int64_t time_us)
{
    pthread_mutex_lock(&writer->lock);
    writer->written.idle_us = time_us;
    pthread_mutex_unlock(&writer->lock);
}

struct store_end store_written(struct store_writer *writer)
{
    pthread_mutex_lock(&writer->lock);
    struct store_end end = writer->written;
    pthread_mutex_unlock(&writer->lock);
    return end;
}

static bool sync_file(const struct store_writer *writer, int fd, struct error *err)
{
    return fdatasync(fd) == 0 || error_errno(err, errno, "sync the store %s", writer->dir);
}

/* The head moves only once all that it covers is on the disk. */
static bool sync_to_head(struct store_writer *writer, struct error *err)
{
    pthread_mutex_lock(&writer->lock);
    struct store_end end = writer->written;
    int fd = writer->fd, *retired = writer->retired;
    size_t retired_count = writer->retired_count;
    writer->retired = NULL;
    writer->retired_count = 0;
    pthread_mutex_unlock(&writer->lock);

    bool ok = true;
    for (size_t i = 0; i < retired_count; i++) {
        ok = ok && sync_file(writer, retired[i], err);
        close(retired[i]);
    }
    free(retired);
    bool rolled = end.segment != writer->synced.segment;
    bool moved = rolled || end.offset != writer->synced.offset;
    if (!ok || (!moved && end.idle_us == writer->synced.idle_us))
        return ok;
    struct frame_output head = {0};
    store_put_end(&head, &end);
    ok = (!moved || sync_file(writer, fd, err)) && (!rolled || store_sync_dir(writer->dir, err)) &&
         frame_flush(&head, writer->head_fd, writer->head_path, err) &&
         (!moved || sync_file(writer, writer->head_fd, err));
    frame_output_free(&head);
    writer->synced = end;
    return ok;
}

bool store_sync(struct store_writer *writer, struct error *err)
{
    pthread_mutex_lock(&writer->sync_lock);
    /* After a failed sync the system may have dropped the pages, and the next would succeed. */
    bool ok = !writer->sync_failure.kind && sync_to_head(writer, &writer->sync_failure);
    if (!ok)
        *err = writer->sync_failure;
    pthread_mutex_unlock(&writer->sync_lock);
    return ok;
}
