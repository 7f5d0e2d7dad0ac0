#include "base/secret.h"

#include <stdbool.h>
#include <string.h>

static void cut(char *from, const char *to)
{
    memmove(from, to, strlen(to) + 1);
}

/* `account` may begin USER, `joint`, PASSWORD, @. Either may hold more of those marks. */
static void strip_account(char *account, char joint)
{
    char *at = memrchr(account, '@', strcspn(account, " "));
    char *start = at ? memchr(account, joint, (size_t)(at - account)) : NULL;
    if (!start)
        return;
    size_t digits = strspn(start + 1, "0123456789");
    bool is_port = digits && strchr("/?", start[1 + digits]);
    if (!is_port)
        cut(start, at);
}

void secret_strip(char *text)
{
    static const char parameter[] = "password=", jdbc[] = ":thin:";
    for (char *at = text; (at = strstr(at, "://")); at++) {
        strip_account(at + strlen("://"), ':');
        char *value = memmem(at, strcspn(at, " "), parameter, strlen(parameter));
        if (value)
            cut(value + strlen(parameter), value + strcspn(value, " "));
    }
    for (char *at = text; (at = strstr(at, jdbc)); at++)
        strip_account(at + strlen(jdbc), '/');
}
