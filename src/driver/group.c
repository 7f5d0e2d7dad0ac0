#include "driver/group.h"

size_t share_topic_size(const struct share *share, size_t first)
{
    size_t end = first + 1;
    while (end < share->count && share->partitions[end].number)
        end++;
    return end - first;
}

bool share_refuse_barriers(const char *topic, struct error *err)
{
    error_format(err, ERROR_CONFIG, "the partitions of %s wait at different changes to the schema",
                 topic);
    return error_hint(err, "reading began on different sides of one, or two jobs write to the "
                           "topic; start again with --from time:..., or with a new topic");
}
