#include "file/part.h"

#include "base/clock.h"
#include "base/file.h"
#include "store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libdeflate.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

enum {
    GZIP_LEVEL = 1,
    ZSTD_LEVEL = 1,
    KEPT_BYTES = 16384, /* Of the buffer of each part that is idle. */
};

void packer_free(struct packer *packer)
{
    if (packer->kind == COMPRESSION_GZIP)
        libdeflate_free_compressor(packer->state);
    else
        ZSTD_freeCCtx(packer->state);
    buf_free(&packer->packed);
}

static const struct buf *pack(struct packer *packer, const struct buf *plain)
{
    if (packer->kind == COMPRESSION_NONE)
        return plain;
    bool is_gzip = packer->kind == COMPRESSION_GZIP;
    if (!packer->state)
        packer->state =
            is_gzip ? (void *)libdeflate_alloc_compressor(GZIP_LEVEL) : ZSTD_createCCtx();
    if (!packer->state)
        abort();
    size_t room = is_gzip ? libdeflate_gzip_compress_bound(packer->state, plain->len)
                          : ZSTD_compressBound(plain->len);
    packer->packed.len = 0;
    char *to = buf_reserve(&packer->packed, room);
    size_t len =
        is_gzip ? libdeflate_gzip_compress(packer->state, plain->data, plain->len, to, room)
                : ZSTD_compressCCtx(packer->state, to, room, plain->data, plain->len, ZSTD_LEVEL);
    if (!len || len > room) /* With that much room, only memory can have run out. */
        abort();
    packer->packed.len = len;
    return &packer->packed;
}

struct part *part_new(const char *dir, const char *folder, uint64_t number, const char *format,
                      enum compression compression)
{
    static const char *const endings[] = {"", ".gz", ".zst"};
    struct part *part = mem_alloc(1, sizeof *part);
    part->path =
        mem_printf("%s/%s%s%0*" PRIu64 ".%s%s" PART_OPEN_ENDING, dir, folder ? folder : "",
                   folder ? "/" : "", PART_NUMBER_DIGITS, number, format, endings[compression]);
    part->number = number;
    part->born_ms = clock_steady_ms();
    return part;
}

void part_free(struct part *part)
{
    free(part->path);
    buf_free(&part->waiting);
    free(part);
}

static char *parent_of(const char *path)
{
    return mem_strndup(path, (size_t)(strrchr(path, '/') - path));
}

static int create(const struct part *part, struct error *err)
{
    char *folder = parent_of(part->path);
    int fd = -1;
    if (mkdir(folder, 0777) != 0 && errno != EEXIST)
        error_format_errno(err, errno, "create the directory %s", folder);
    else if ((fd = open(part->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) < 0)
        error_format_errno(err, errno, "create %s", part->path);
    free(folder);
    return fd;
}

static bool refuse_length(const char *path, off_t found, uint64_t expected, struct error *err)
{
    error_format(err, ERROR_CORRUPT, "%s has %jd bytes, and %" PRIu64 " were written to it", path,
                 (intmax_t)found, expected);
    return error_hint(err, "files that end in " PART_OPEN_ENDING " must be left alone; restore it, "
                           "or start again in an empty directory");
}

/* A job may have more tables than the process may have open files. */
static int reopen(const struct part *part, struct error *err)
{
    int fd = open(part->path, O_WRONLY | O_CLOEXEC);
    off_t end = fd < 0 ? -1 : lseek(fd, 0, SEEK_END);
    if (end >= 0 && (uint64_t)end == part->length)
        return fd;
    if (end < 0)
        error_format_errno(err, errno, "open %s", part->path);
    else
        refuse_length(part->path, end, part->length, err);
    if (fd >= 0)
        close(fd);
    return -1;
}

bool part_write(struct part *part, struct packer *packer, struct error *err)
{
    if (!part->waiting.len)
        return true;
    const struct buf *bytes = pack(packer, &part->waiting);
    int fd = (part->length ? reopen : create)(part, err);
    if (fd < 0)
        return false;
    bool ok = file_write_all(fd, bytes->data, bytes->len, part->path, err);
    if (close(fd) != 0 && ok)
        ok = error_errno(err, errno, "write to %s", part->path);
    part->length += bytes->len;
    part->plain_bytes += part->waiting.len;
    part->waiting.len = 0;
    if (part->waiting.capacity > KEPT_BYTES)
        buf_free(&part->waiting);
    return ok;
}

bool part_sync(struct part *part, struct error *err)
{
    int fd = reopen(part, err);
    if (fd < 0)
        return false;
    bool ok = fdatasync(fd) == 0 || error_errno(err, errno, "sync %s", part->path);
    close(fd);
    if (ok && !part->synced_length) { /* Its name is new, and so may be that of its folder. */
        char *folder = parent_of(part->path), *above = mem_printf("%s/..", folder);
        ok =
            store_sync_dir(folder, err) && (access(above, R_OK) != 0 || store_sync_dir(above, err));
        free(above);
        free(folder);
    }
    part->synced_length = part->length;
    return ok;
}

static bool cut(const char *path, uint64_t length, struct error *err)
{
    int fd = open(path, O_WRONLY | O_NOFOLLOW | O_CLOEXEC);
    struct stat file;
    bool ok = (fd >= 0 && fstat(fd, &file) == 0) || error_errno(err, errno, "open %s", path);
    if (ok && (uint64_t)file.st_size < length)
        ok = refuse_length(path, file.st_size, length, err);
    if (ok && (uint64_t)file.st_size > length &&
        (ftruncate(fd, (off_t)length) != 0 || fsync(fd) != 0))
        ok = error_errno(err, errno, "cut %s", path);
    if (fd >= 0)
        close(fd);
    return ok;
}

bool part_seal(const char *path, uint64_t length, struct error *err)
{
    char *final = mem_strndup(path, strlen(path) - strlen(PART_OPEN_ENDING));
    char *folder = parent_of(path);
    bool ok = cut(path, length, err) &&
              (access(final, F_OK) != 0 || error_errno(err, EEXIST, "rename %s", path)) &&
              (rename(path, final) == 0 || error_errno(err, errno, "rename %s", path)) &&
              store_sync_dir(folder, err);
    free(folder);
    free(final);
    return ok;
}
