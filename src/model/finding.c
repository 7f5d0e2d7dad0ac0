#include "model/finding.h"

#include <stdarg.h>
#include <stdio.h>

PRINTF_LIKE(2, 0) static const char *keep(struct arena *arena, const char *format, va_list args)
{
    char text[2048];
    vsnprintf(text, sizeof text, format, args);
    return arena_strdup(arena, text);
}

void findings_add(struct findings *findings, const char *id, enum finding_level level,
                  const char *object, const char *format, ...)
{
    struct arena *arena = &findings->arena;
    va_list args;
    va_start(args, format);
    struct finding finding = {id, level, arena_strdup(arena, object), keep(arena, format, args)};
    va_end(args);
    *ARENA_PUSH(arena, findings->items, findings->count) = finding;
}

void findings_fix(struct findings *findings, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    findings->items[findings->count - 1].fix = keep(&findings->arena, format, args);
    va_end(args);
}

size_t findings_count(const struct findings *findings, enum finding_level level)
{
    size_t count = 0;
    for (size_t i = 0; i < findings->count; i++)
        count += findings->items[i].level == level;
    return count;
}

void findings_free(struct findings *findings)
{
    arena_free(&findings->arena);
    *findings = (struct findings){0};
}
