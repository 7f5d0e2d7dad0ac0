#include "driver/endpoint.h"

#include <string.h>

void endpoint_add_property(struct endpoint *endpoint, const char *key, const char *value)
{
    struct arena *arena = &endpoint->arena;
    *ARENA_PUSH(arena, endpoint->properties, endpoint->property_count) =
        (struct property){arena_strdup(arena, key), arena_strdup(arena, value)};
}

const char *endpoint_property(const struct endpoint *endpoint, const char *key)
{
    for (size_t i = endpoint->property_count; i--;) {
        if (strcmp(endpoint->properties[i].key, key) == 0)
            return endpoint->properties[i].value;
    }
    return NULL;
}
