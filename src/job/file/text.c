#include "job/file/text.h"

#include "base/charset.h"
#include "base/file.h"
#include "base/utf8.h"
#include "job/file/yaml_read.h"

bool job_text_blame(const struct job_text *file, size_t offset, struct error *err)
{
    err->kind = ERROR_USAGE;
    return error_wrap(err, "%s:%zu", file->path,
                      json_node_line(&(struct json_node){.offset = offset}, file->text));
}

/* Windows' shell and editor write UTF-16. Its first character is a mark, or else ASCII. */
static const struct charset *wide_charset(const struct buf *raw)
{
    const uint8_t *at = (const uint8_t *)raw->data;
    if (raw->len < 2)
        return NULL;
    if ((at[0] == 0xff && at[1] == 0xfe) || (at[0] && !at[1]))
        return charset_find("utf16le");
    return (at[0] == 0xfe && at[1] == 0xff) || (!at[0] && at[1]) ? charset_find("utf16") : NULL;
}

static void keep_plain(struct job_text *file, const char *at, const char *end, struct arena *arena)
{
    char *text = arena_alloc(arena, (size_t)(end - at) + 1), *out = text;
    while (end - at >= 3 && memcmp(at, "\xef\xbb\xbf", 3) == 0)
        at += 3;
    end -= end > at && end[-1] == '\x1a'; /* How DOS ended a file. */
    for (; at < end; at++) {
        if (*at != '\r')
            *out++ = *at;
        else if (at + 1 == end || at[1] != '\n')
            *out++ = '\n';
    }
    *out = '\0';
    file->text = text;
    file->len = (size_t)(out - text);
}

static bool check_characters(const struct job_text *file, struct error *err)
{
    const uint8_t *start = (const uint8_t *)file->text, *end = start + file->len;
    for (const uint8_t *at = start; at < end;) {
        size_t offset = (size_t)(at - start);
        uint32_t unicode = utf8_next(&at, end);
        if (unicode && unicode != UTF8_INVALID)
            continue;
        error_format(err, ERROR_USAGE, "the byte 0x%02x is not text in UTF-8", start[offset]);
        error_advise(err, "save the file as UTF-8");
        return job_text_blame(file, offset, err);
    }
    return true;
}

bool job_text_read(struct job_text *file, const char *path, struct arena *arena, struct error *err)
{
    struct buf raw = {0}, converted = {0};
    *file = (struct job_text){arena_strdup(arena, path)};
    bool ok = file_read_whole(path, JOB_FILE_BYTES, &raw, err);
    const struct charset *wide = ok ? wide_charset(&raw) : NULL;
    if (wide && !charset_to_utf8(wide, raw.data, raw.len, &converted))
        ok = error_set(err, ERROR_USAGE, "%s starts as UTF-16 does, but is not that", path);
    if (ok) {
        struct buf *text = wide ? &converted : &raw;
        const char *start = buf_text(text);
        keep_plain(file, start, start + text->len, arena);
    } else {
        err->kind = ERROR_USAGE;
    }
    buf_free(&raw);
    buf_free(&converted);
    return ok && check_characters(file, err);
}

/* The reader's "line 3, column 7: " becomes "path:3:7: ". */
static bool place_json_error(const struct job_text *file, struct error *err)
{
    char *rest;
    unsigned long line = strtoul(err->message + strcspn(err->message, "0123456789"), &rest, 10);
    unsigned long column = strtoul(rest + strcspn(rest, "0123456789"), &rest, 10);
    return error_set(err, ERROR_USAGE, "%s:%lu:%lu%s", file->path, line, column, rest);
}

bool job_text_parse(struct job_text *file, struct arena *arena, struct error *err)
{
    const char *first = file->text + strspn(file->text, " \t\n");
    if (*first != '{' && *first != '/') {
        file->root = yaml_read(file, arena, err);
        return file->root != NULL;
    }
    file->root = json_read_commented(arena, file->text, file->len, err);
    if (!file->root && *first == '{') /* YAML has braces too, and allows a comma before them. */
        file->root = yaml_read(file, arena, &(struct error){0});
    return file->root || place_json_error(file, err);
}
