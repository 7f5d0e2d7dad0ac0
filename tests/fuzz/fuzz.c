#include "fuzz.h"

#include "base/log.h"

#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

enum {
    MOST_CPU_S = 5, /* Not the clock's, so that a loaded machine finds nothing more. */
};

static const char separator[] = "\n--8<--\n";
static char folder[PATH_MAX];

void fuzz_fail(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    fputs("finding: ", stderr);
    vfprintf(stderr, format, args);
    fputc('\n', stderr);
    va_end(args);
    abort();
}

bool fuzz_explained(bool ok, const struct error *err)
{
    if (!ok && (!err->kind || !err->message[0]))
        fuzz_fail("a failure has no error");
    return ok;
}

void fuzz_require_same(const char *what, const struct buf *first, const struct buf *second)
{
    if (first->len != second->len ||
        (first->len && memcmp(first->data, second->data, first->len) != 0))
        fuzz_fail("%s changed\nfrom %.*s\n  to %.*s", what, (int)first->len,
                  first->len ? first->data : "", (int)second->len, second->len ? second->data : "");
}

unsigned fuzz_choose(struct fuzz_input *input, unsigned count)
{
    unsigned chosen = input->choice % count;
    input->choice /= count;
    return chosen;
}

/* Inputs name hosts, and none may ever be reached. This stands in for the C library's. */
__attribute__((visibility("default"))) int socket(int domain, int type, int protocol)
{
    (void)type, (void)protocol;
    fuzz_fail("a parser asked for a socket of family %d", domain);
}

/* The linker sends log_warn and its like here: they would flood the output, and keep memory. */
void fuzz_log(const char *format, ...) PRINTF_LIKE(1, 2);
void fuzz_log(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char line[256];
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void remove_folder(void)
{
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

const char *fuzz_folder(void)
{
    if (!folder[0]) {
        const char *parent = getenv("TMPDIR");
        snprintf(folder, sizeof folder, "%s/dbweir-fuzz-XXXXXX", parent ? parent : "/tmp");
        if (!mkdtemp(folder))
            fuzz_fail("%s cannot be made", folder);
        atexit(remove_folder);
    }
    return folder;
}

const char *fuzz_write(const char *name, const void *bytes, size_t len)
{
    static char *path;
    free(path);
    path = mem_printf("%s/%s", fuzz_folder(), name);
    /* Not O_TRUNC, after which some file systems write to the disk at each close. */
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0 || (len && write(fd, bytes, len) != (ssize_t)len) || ftruncate(fd, (off_t)len) != 0)
        fuzz_fail("%s cannot be written", path);
    close(fd);
    return path;
}

static void on_too_slow(int signal_number)
{
    (void)signal_number;
    static const char text[] = "finding: an input takes too long\n";
    if (write(STDERR_FILENO, text, sizeof text - 1) >= 0)
        abort();
}

fuzz_target *fuzz_find(const char *name)
{
    static const struct {
        const char *name;
        fuzz_target *run;
    } targets[] = {
        {"binlog", fuzz_binlog}, {"json", fuzz_json},         {"ddl", fuzz_ddl},
        {"redo", fuzz_redo},     {"oblogmsg", fuzz_oblogmsg}, {"logproxy", fuzz_logproxy},
        {"store", fuzz_store},   {"message", fuzz_message},   {"url", fuzz_url},
        {"job", fuzz_job},       {"filter", fuzz_filter},     {"takeover", fuzz_takeover},
    };
    signal(SIGPROF, on_too_slow);
    for (size_t i = 0; name && i < COUNT_OF(targets); i++) {
        if (strcmp(name, targets[i].name) == 0)
            return targets[i].run;
    }
    fputs("the fuzz targets are:", stderr);
    for (size_t i = 0; i < COUNT_OF(targets); i++)
        fprintf(stderr, " %s", targets[i].name);
    fputc('\n', stderr);
    exit(2);
}

static void limit_cpu(time_t seconds)
{
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = seconds}, NULL);
}

void fuzz_run(fuzz_target *target, const uint8_t *bytes, size_t len)
{
    if (!len)
        return;
    struct fuzz_input input = {bytes[0]};
    for (const uint8_t *at = bytes + 1, *end = bytes + len; at;) {
        const uint8_t *cut = memmem(at, (size_t)(end - at), separator, sizeof separator - 1);
        struct piece *piece = ARRAY_PUSH(input.pieces, input.count);
        piece->len = (size_t)((cut ? cut : end) - at);
        piece->bytes = memcpy(mem_alloc(size_max(piece->len, 1), 1), at, piece->len);
        piece->text = memcpy(mem_alloc(piece->len + 1, 1), at, piece->len);
        at = cut ? cut + sizeof separator - 1 : NULL;
    }
    limit_cpu(MOST_CPU_S);
    target(&input);
    limit_cpu(0);
    for (size_t i = 0; i < input.count; i++) {
        free(input.pieces[i].bytes);
        free(input.pieces[i].text);
    }
    free(input.pieces);
}
