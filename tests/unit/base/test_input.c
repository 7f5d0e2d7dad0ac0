#include "unit.h"

#include "base/file.h"

#include <libdeflate.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

enum {
    MAGIC_BYTES = 4,
    ROOM_BYTES = 4096,
};

typedef void packer(struct buf *out, const struct buf *text);

static void add_gzip(struct buf *out, const struct buf *text)
{
    struct libdeflate_compressor *gzip = libdeflate_alloc_compressor(6);
    char *at = buf_reserve(out, ROOM_BYTES);
    out->len += libdeflate_gzip_compress(gzip, text->data, text->len, at, ROOM_BYTES);
    libdeflate_free_compressor(gzip);
}

static void add_zstd(struct buf *out, const struct buf *text)
{
    char *at = buf_reserve(out, ROOM_BYTES);
    out->len += ZSTD_compress(at, ROOM_BYTES, text->data, text->len, 1);
}

static bool read_as_file(const char *bytes, size_t len, struct buf *out, struct error *err)
{
    int fd = memfd_create("input", 0);
    assert_true(file_write_all(fd, bytes, len, "a test's file", err));
    char *path = mem_printf("/proc/self/fd/%d", fd);
    out->len = 0;
    bool ok = file_read_whole(path, MIB, out, err);
    free(path);
    close(fd);
    return ok;
}

/* A file of two frames, each of which gives more than one step of the reader. */
static void check_every_cut(packer *pack)
{
    struct buf text = {0}, packed = {0}, got = {0};
    while (text.len < 300 * KIB)
        buf_str(&text, "the same line\n");
    pack(&packed, &text);
    size_t frame_len = packed.len;
    pack(&packed, &text);
    for (size_t len = MAGIC_BYTES; len <= packed.len; len++) {
        struct error err = {0};
        bool ok = read_as_file(packed.data, len, &got, &err);
        if (ok != (len % frame_len == 0))
            fail_msg("%zu of %zu bytes: %s", len, packed.len, ok ? "accepted" : err.message);
        if (ok) {
            assert_int_equal(got.len, len / frame_len * text.len);
            assert_memory_equal(got.data + got.len - text.len, text.data, text.len);
        } else {
            assert_int_equal(err.kind, ERROR_CORRUPT);
        }
    }
    buf_free(&text);
    buf_free(&packed);
    buf_free(&got);
}

static void a_compressed_file_that_ends_inside_a_frame_is_refused(void **state)
{
    (void)state;
    check_every_cut(add_gzip);
    check_every_cut(add_zstd);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_compressed_file_that_ends_inside_a_frame_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
