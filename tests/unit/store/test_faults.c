/*
 * Fails each write and sync of a store in turn, and then loses power. This program defines the
 * system calls that the store writes with, and keeps its own record of what a disk would hold.
 */
#include "base/file.h"
#include "ledger.h"
#include "store/audit.h"
#include "store/consumer.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    TRANSACTIONS = 45,
    LIMIT_BYTES = 16384,
    SECTOR_BYTES = 512,
};

/* What becomes of all that was not synced. */
enum aftermath {
    KEPT, /* Only the process died. */
    LOST,
    CUT,
    SCRAMBLED,
    AFTERMATH_COUNT,
};

struct disk_file {
    int fd; /* Held, so that no later file gets the same inode. */
    struct buf synced;
};

static struct {
    unsigned calls, failing_call; /* No call fails if that is 0. */
    unsigned failures;            /* How many fail from there on. */
    int failure;
    struct map files; /* By inode. */
    struct map names; /* As of each folder's last sync: a file by its path. */
    unsigned seed;
} disk;

static bool fails(void)
{
    disk.calls++;
    if (!disk.failing_call || disk.calls < disk.failing_call ||
        disk.calls >= disk.failing_call + disk.failures)
        return false;
    errno = disk.failure;
    return true;
}

static struct disk_file *file_at(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    void **slot = map_slot(&disk.files, &status.st_ino, sizeof status.st_ino);
    if (!*slot) {
        *slot = mem_alloc(1, sizeof(struct disk_file));
        ((struct disk_file *)*slot)->fd = open(path, O_RDONLY);
    }
    return *slot;
}

static void read_all(int fd, struct buf *out)
{
    out->len = 0;
    for (ssize_t got; (got = pread(fd, buf_reserve(out, 4096), 4096, (off_t)out->len)) > 0;)
        out->len += (size_t)got;
}

static void list_folder(const char *folder, struct map *names)
{
    size_t len = strlen(folder);
    for (size_t i = 0; i < names->count; i++) {
        const char *path = names->entries[i].key;
        if (strncmp(path, folder, len) == 0 && strrchr(path, '/') == path + len)
            names->entries[i].value = NULL;
    }
    DIR *listing = opendir(folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        char *path = mem_printf("%s/%s", folder, entry->d_name);
        if (!strstr(path, "/."))
            *map_slot(names, path, strlen(path)) = file_at(path);
        free(path);
    }
    if (listing)
        closedir(listing);
}

/* A write that fails may have done part of its work, but never part of a sector of the head. */
ssize_t pwrite(int fd, const void *bytes, size_t len, off_t offset)
{
    bool needs_no_room = disk.failure == ENOSPC && offset + (off_t)len <= lseek(fd, 0, SEEK_END);
    if (needs_no_room || !fails())
        return syscall(SYS_pwrite64, fd, bytes, len, offset);
    if (offset || len > SECTOR_BYTES)
        syscall(SYS_pwrite64, fd, bytes, len / 2, offset);
    errno = disk.failure;
    return -1;
}

int fdatasync(int fd)
{
    if (disk.failure != ENOSPC && fails())
        return -1;
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    struct disk_file *file = file_at(link);
    read_all(file->fd, &file->synced);
    return 0;
}

int fsync(int fd)
{
    if (disk.failure != ENOSPC && fails())
        return -1;
    char link[32], folder[PATH_MAX];
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    assert_non_null(realpath(link, folder));
    if (strstr(folder, "dbweir-store-"))
        list_folder(folder, &disk.names);
    return 0;
}

int ftruncate(int fd, off_t len)
{
    return disk.failure != ENOSPC && fails() ? -1 : (int)syscall(SYS_ftruncate, fd, len);
}

int rename(const char *from, const char *to)
{
    return disk.failure != ENOSPC && fails() ? -1 : renameat(AT_FDCWD, from, AT_FDCWD, to);
}

static void forget_disk(void)
{
    for (size_t i = 0; i < disk.files.count; i++) {
        struct disk_file *file = disk.files.entries[i].value;
        close(file->fd);
        buf_free(&file->synced);
        free(file);
    }
    map_free(&disk.files);
    map_free(&disk.names);
    memset(&disk, 0, sizeof disk);
}

static size_t random_below(size_t bound)
{
    return (size_t)rand_r(&disk.seed) % bound;
}

static void leave_file(const char *path, const struct disk_file *file, enum aftermath aftermath)
{
    struct buf now = {0};
    read_all(file->fd, &now);
    size_t safe = 0;
    while (safe < size_min(now.len, file->synced.len) && now.data[safe] == file->synced.data[safe])
        safe++;
    bool is_head = strcmp(strrchr(path, '/'), "/head") == 0;
    const struct buf *left =
        aftermath == LOST || (is_head && random_below(2)) ? &file->synced : &now;
    if (aftermath == CUT && !is_head)
        now.len = safe + random_below(now.len - safe + 1);
    for (size_t i = safe; aftermath == SCRAMBLED && !is_head && i < now.len;
         i += 1 + random_below(99))
        now.data[i] = (char)random_below(256);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL, 0600);
    assert_true(file_write_all(fd, left->data, left->len, path, &(struct error){0}));
    close(fd);
    buf_free(&now);
}

static void lose_power(const char *dir, enum aftermath aftermath)
{
    struct map now = {0};
    char *consumers = mem_printf("%s/consumers", dir);
    for (size_t i = 0; i < disk.names.count; i++)
        map_slot(&now, disk.names.entries[i].key, disk.names.entries[i].key_len);
    list_folder(dir, &now);
    list_folder(consumers, &now);
    for (size_t i = 0; i < now.count; i++) {
        const struct map_entry *entry = &now.entries[i];
        const struct disk_file *file = aftermath == LOST || random_below(2)
                                           ? map_get(&disk.names, entry->key, entry->key_len)
                                           : entry->value;
        unlink(entry->key);
        if (file)
            leave_file(entry->key, file, aftermath);
    }
    free(consumers);
    map_free(&now);
}

struct promises {
    unsigned acknowledged, consumed;
};

static bool append_whole(struct store_writer *writer, unsigned number, struct error *err)
{
    if (number % 14 == 7 &&
        (!ledger_append(writer, number, 0, 1, err) || !store_rewind(writer, err)))
        return false;
    if (number % 4)
        return ledger_append(writer, number, 0, LEDGER_ROWS, err);
    /* A sync in the middle of a transaction must promise nothing about it. */
    return ledger_append(writer, number, 0, 1, err) && store_sync(writer, err) &&
           ledger_append(writer, number, 1, 2, err) &&
           ledger_append(writer, number, 2, LEDGER_ROWS, err);
}

/* Captures from wherever the store is up to `last`, with a consumer a little behind. */
static bool capture(const char *dir, const struct store_options *options, unsigned last,
                    struct promises *promises, struct error *err)
{
    struct arena arena = {0};
    struct store_writer *writer = store_open(dir, options, err);
    bool ok = writer && (store_checkpoint(writer) || ledger_append(writer, 0, 0, 0, err));
    unsigned number = ok ? ledger_number(store_checkpoint(writer)) : 0;
    if (ok)
        ledger_check_catalog(store_catalog(writer), number);
    while (ok && ++number <= last) {
        ok = append_whole(writer, number, err);
        if (!ok || number % 5)
            continue;
        ok = store_sync(writer, err);
        promises->acknowledged = ok ? number : promises->acknowledged;
        promises->consumed = ok ? number - 5 : promises->consumed;
        ok = ok && consumer_save(dir, "slow", ledger_text(&arena, number - 5), true, err);
    }
    store_close(writer);
    arena_free(&arena);
    return ok;
}

static void check_promises(const char *dir, const struct promises *promises)
{
    unsigned first, last;
    ledger_check(dir, &first, &last);
    assert_true(first <= promises->consumed);
    assert_true(last >= promises->acknowledged);
    struct store_audit audit = {0};
    assert_true(store_audit(dir, &audit, &(struct error){0}));
    if (audit.damage.count)
        fail_msg("%s", audit.damage.items->message);
    assert_int_equal(audit.transactions, last - first);
}

static void nothing_acknowledged_is_lost_whichever_call_fails(void **state)
{
    (void)state;
    unsigned call = 1;
    for (bool failed = true; failed; call++) {
        for (enum aftermath aftermath = KEPT; aftermath < AFTERMATH_COUNT; aftermath++) {
            char *made = ledger_make_dir(), *dir = realpath(made, NULL);
            struct store_options options = ledger_options(LIMIT_BYTES);
            options.compresses = call % 8 == 0;
            struct promises promises = {0};
            struct error err;
            disk.failing_call = disk.seed = call;
            disk.failures = 1;
            disk.failure = EIO;
            bool ok = capture(dir, &options, 22, &promises, &err) &&
                      capture(dir, &options, TRANSACTIONS, &promises, &err);
            assert_int_equal(ok, disk.calls < call); /* No failure is swallowed. */
            failed = !ok || options.compresses;
            disk.failing_call = 0;
            if (aftermath != KEPT)
                lose_power(dir, aftermath);
            check_promises(dir, &promises);
            if (!capture(dir, &options, TRANSACTIONS + 5, &promises, &err))
                fail_msg("after call %u failed: %s", call, err.message);
            assert_int_equal(promises.acknowledged, TRANSACTIONS + 5);
            check_promises(dir, &promises);
            forget_disk();
            free(dir);
            ledger_remove_dir(made);
        }
    }
    print_message("%u calls failed in turn\n", call - 2);
    assert_true(call > 200);
}

static bool count_wait(void *waits, const struct error *why)
{
    assert_non_null(strstr(why->message, "the disk is full"));
    return ++*(unsigned *)waits;
}

static void a_full_disk_pauses_the_writer(void **state)
{
    (void)state;
    for (unsigned call = 1; call <= 25; call++) {
        char *dir = ledger_make_dir();
        unsigned waits = 0, first, last;
        struct store_options options = ledger_options(LIMIT_BYTES);
        options.wait = count_wait;
        options.context = &waits;
        options.retention.by_hand = call % 2; /* As when it is served to LogProxy clients. */
        struct error err;
        struct store_writer *writer = store_open(dir, &options, &err);
        disk.failing_call = disk.calls + call;
        disk.failures = 3;
        disk.failure = ENOSPC;
        for (unsigned number = 0; number <= 20; number++) {
            if (!ledger_append(writer, number, 0, LEDGER_ROWS, &err))
                fail_msg("call %u: %s", call, err.message);
        }
        disk.failing_call = 0;
        assert_true(store_sync(writer, &err));
        store_close(writer);
        ledger_check(dir, &first, &last);
        assert_int_equal(last - first, 20);
        assert_int_equal(waits, 3);
        forget_disk();
        ledger_remove_dir(dir);
    }
}

static void a_failed_sync_is_final(void **state)
{
    (void)state;
    char *dir = ledger_make_dir();
    struct store_options options = ledger_options(LIMIT_BYTES);
    struct error err;
    struct store_writer *writer = store_open(dir, &options, &err);
    assert_true(ledger_append(writer, 0, 0, 0, &err));
    disk.failing_call = disk.calls + 1;
    disk.failures = 1;
    disk.failure = EIO;
    assert_false(store_sync(writer, &err));
    assert_false(store_sync(writer, &err));
    store_close(writer);
    forget_disk();
    ledger_remove_dir(dir);
}

static void expect_damage(const char *dir, const char *path, size_t at)
{
    struct store_audit audit = {0};
    assert_true(store_audit(dir, &audit, &(struct error){0}));
    if (audit.damage.count != 1)
        fail_msg("%s at %zu: %zu findings", path, at, audit.damage.count);
    const char *message = audit.damage.items->message, *offset = strstr(message, " at offset ");
    if (strncmp(message, path, strlen(path)) != 0 || !offset ||
        ledger_number(offset + strlen(" at offset ")) > at ||
        ledger_number(offset + strlen(" at offset ")) + 500 < at)
        fail_msg("%s at %zu: %s", path, at, message);
    findings_free(&audit.damage);
}

static void put_back(const char *path, const struct buf *bytes)
{
    int fd = open(path, O_WRONLY | O_TRUNC);
    assert_true(file_write_all(fd, bytes->data, bytes->len, path, &(struct error){0}));
    close(fd);
}

static void a_flipped_bit_or_a_cut_is_reported_with_its_place(void **state)
{
    (void)state;
    for (int compresses = 0; compresses < 2; compresses++) {
        char *dir = ledger_make_dir(), *consumers = mem_printf("%s/consumers", dir);
        struct store_options options = ledger_options(LIMIT_BYTES / 2);
        options.compresses = compresses;
        assert_true(capture(dir, &options, 10, &(struct promises){0}, &(struct error){0}));
        struct map files = {0};
        list_folder(dir, &files);
        list_folder(consumers, &files);
        assert_true(files.count >= 6);
        for (size_t i = 0; i < files.count; i++) {
            const char *path = files.entries[i].key;
            const struct disk_file *file = files.entries[i].value;
            struct buf bytes = {0};
            if (file)
                read_all(file->fd, &bytes);
            for (size_t at = 0, len = bytes.len; at < len; at++) {
                bytes.data[at] = (char)(bytes.data[at] ^ 1 << at % 8);
                put_back(path, &bytes);
                expect_damage(dir, path, at);
                bytes.data[at] = (char)(bytes.data[at] ^ 1 << at % 8);
                put_back(path, &(struct buf){bytes.data, at});
                expect_damage(dir, path, at);
                put_back(path, &bytes);
            }
            buf_free(&bytes);
        }
        map_free(&files);
        forget_disk();
        free(consumers);
        ledger_remove_dir(dir);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nothing_acknowledged_is_lost_whichever_call_fails),
        cmocka_unit_test(a_full_disk_pauses_the_writer),
        cmocka_unit_test(a_failed_sync_is_final),
        cmocka_unit_test(a_flipped_bit_or_a_cut_is_reported_with_its_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
