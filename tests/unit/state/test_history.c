#include "base/file.h"
#include "state/history.h"
#include "unit.h"

#include <fcntl.h>
#include <glob.h>
#include <unistd.h>

static bool always(const char *checkpoint, const char *mark)
{
    (void)checkpoint;
    (void)mark;
    return true;
}

/* Opens a copy, since a later version may bring the file up to date. */
static void check_sample(const char *path)
{
    struct error err;
    struct buf bytes = {0};
    char dir[] = "/tmp/dbweir-history-XXXXXX";
    assert_non_null(mkdtemp(dir));
    char *copy = mem_printf("%s/history.db", dir);
    int fd = open(copy, O_WRONLY | O_CREAT, 0600);
    assert_true(file_read_whole(path, MIB, &bytes, &err) &&
                file_write_all(fd, bytes.data, bytes.len, copy, &err));
    close(fd);

    struct history *history = history_open(dir, &err);
    assert_non_null(history);
    struct catalog catalog = {0};
    free(history_recall(history, "the end", always, &catalog));
    const struct table *item = catalog_find(&catalog, "app", "item");
    assert_non_null(item);
    assert_int_equal(item->column_count, 5);
    assert_int_equal(item->columns[2].type.scale, 2);
    assert_string_equal(item->columns[4].type.labels[1].text, "m");
    assert_string_equal(catalog_database_collation(&catalog, "app"), "utf8mb4_general_ci");

    catalog_free(&catalog);
    history_close(history);
    unlink(copy);
    rmdir(dir);
    free(copy);
    buf_free(&bytes);
}

static void the_sample_of_each_version_opens(void **state)
{
    (void)state;
    glob_t samples;
    assert_int_equal(glob("../formats/*/history.db", 0, NULL, &samples), 0);
    for (size_t i = 0; i < samples.gl_pathc; i++)
        check_sample(samples.gl_pathv[i]);
    globfree(&samples);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_sample_of_each_version_opens)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
