/* ${NAME}, ${NAME:-DEFAULT}, ${env:NAME} and ${file:PATH}. $${ stands for ${. */
#include "job/file/paths.h"
#include "job/given_file.h"
#include "job/url.h"

bool draft_read_file(struct job_draft *draft, const char *path, struct buf *out, struct error *err)
{
    if (draft->is_confined && !paths_check(draft, path, err))
        return false;
    char *whole = *path == '/' ? mem_strdup(path) : mem_printf("%s/%s", draft->folder, path);
    bool ok = given_file_read(whole, MIB, out, err);
    free(whole);
    return ok;
}

static bool read_secret(struct job_draft *draft, const char *path, struct buf *out,
                        struct error *err)
{
    if (!draft_read_file(draft, path, out, err))
        return false;
    if (strncmp(buf_text(out), "\xef\xbb\xbf", 3) == 0)
        memmove(out->data, out->data + 3, out->len -= 3);
    while (out->len && (out->data[out->len - 1] == '\n' || out->data[out->len - 1] == '\r'))
        out->len--;
    return strlen(buf_text(out)) == out->len ||
           error_set(err, ERROR_USAGE, "%s is not text in UTF-8", path);
}

static bool read_variable(const struct job_draft *draft, char *name, struct buf *out,
                          struct error *err)
{
    static const char letters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";
    char *end = name + strspn(name, letters);
    const char *fallback = strncmp(end, ":-", 2) == 0 ? end + 2 : NULL;
    if (end == name || (*end && !fallback)) {
        error_format(err, ERROR_USAGE, "what follows ${ is not NAME, NAME:-DEFAULT or file:PATH");
        return error_hint(err, "write $${ for the text ${");
    }
    *end = '\0';
    if (draft->is_confined)
        return error_set(err, ERROR_USAGE, "a confined job may not read the variable %s", name);
    const char *value = getenv(name);
    if (fallback && (!value || !*value))
        value = fallback;
    if (!value) {
        error_format(err, ERROR_USAGE, "the variable %s is not set", name);
        return error_hint(err, "export it, or write ${%s:-DEFAULT}", name);
    }
    buf_str(out, value);
    return true;
}

/* In the account of a URL, a password must arrive as it is, whatever it holds. */
static void put_value(struct buf *out, const char *value, const char *rest)
{
    bool in_account = url_is_url(buf_text(out)) && strchr(rest, '@');
    for (; *value; value++) {
        if (in_account && strchr("%?@", *value))
            buf_printf(out, "%%%02X", (unsigned)*value);
        else
            buf_char(out, *value);
    }
}

bool draft_expand(struct job_draft *draft, const char *text, struct buf *out, struct error *err)
{
    for (bool ok = true; ok;) {
        const char *start = strstr(text, "${"), *end = start ? strchr(start, '}') : NULL;
        if (!start) {
            buf_str(out, text);
            return true;
        }
        buf_add(out, text, (size_t)(start - text));
        if (start > text && start[-1] == '$') {
            text = start + 1;
            continue;
        }
        if (!end) {
            error_format(err, ERROR_USAGE, "a ${ has no }");
            return error_hint(err, "write $${ for the text ${");
        }
        char *name = mem_strndup(start + 2, (size_t)(end - start - 2));
        struct buf value = {0};
        ok =
            strncmp(name, "file:", 5) == 0
                ? read_secret(draft, name + 5, &value, err)
                : read_variable(draft, name + (strncmp(name, "env:", 4) == 0 ? 4 : 0), &value, err);
        text = end + 1;
        put_value(out, buf_text(&value), text);
        buf_free(&value);
        free(name);
        if (ok && out->len > 4 * MIB)
            ok = error_set(err, ERROR_USAGE, "the value is longer than the limit of 4 MiB");
    }
    return false;
}
