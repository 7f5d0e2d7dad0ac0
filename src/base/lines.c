#include "base/lines.h"

void lines_put(struct buf *out, const char *name, const char *text)
{
    if (!text)
        return;
    buf_printf(out, "%s ", name);
    for (; *text; text++) {
        if (*text == '\n' || *text == '\\')
            buf_str(out, *text == '\n' ? "\\n" : "\\\\");
        else
            buf_char(out, *text);
    }
    buf_char(out, '\n');
}

bool lines_next(char **at, const char **name, const char **text)
{
    char *line = *at, *end = strchr(line, '\n');
    if (!end)
        return false;
    *at = end + 1;
    *end = '\0';
    char *out = line + strcspn(line, " ");
    if (*out)
        *out++ = '\0';
    *name = line;
    *text = out;
    for (const char *in = out; *in; in++) {
        bool escaped = *in == '\\' && in[1];
        in += escaped;
        *out++ = (char)(escaped && *in == 'n' ? '\n' : *in);
    }
    *out = '\0';
    return true;
}
