#include "job/given_file.h"

#include "base/file.h"
#include "base/map.h"

#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

static bool read_once(const char *path, const struct stat *file, size_t limit_bytes,
                      struct buf *out, struct error *err)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct map pipes; /* Their contents, for the life of the process. */
    const uint64_t identity[] = {file->st_dev, file->st_ino};
    struct buf text = {0};
    pthread_mutex_lock(&lock);
    void **slot = map_slot(&pipes, identity, sizeof identity);
    if (!*slot && file_read_whole(path, limit_bytes, &text, err))
        *slot = memcpy(mem_alloc(1, sizeof text), &text, sizeof text);
    const struct buf *kept = *slot;
    pthread_mutex_unlock(&lock);
    if (kept)
        buf_add(out, kept->data, kept->len);
    return kept != NULL;
}

bool given_file_read(const char *path, size_t limit_bytes, struct buf *out, struct error *err)
{
    struct stat file;
    bool is_pipe = strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &file) == 0
                                          : stat(path, &file) == 0 && !S_ISREG(file.st_mode);
    if (is_pipe ? read_once(path, &file, limit_bytes, out, err)
                : file_read_whole(path, limit_bytes, out, err))
        return true;
    err->kind = ERROR_USAGE;
    return false;
}

const char *given_file_password(const char *path, struct arena *arena, struct error *err)
{
    static const char mark[] = "\xef\xbb\xbf";
    struct buf text = {0};
    const char *line = given_file_read(path, MIB, &text, err) ? buf_text(&text) : NULL;
    if (line) {
        line += strncmp(line, mark, strlen(mark)) == 0 ? strlen(mark) : 0;
        line = arena_copy(arena, line, strcspn(line, "\r\n"));
    }
    buf_free(&text);
    return line;
}
