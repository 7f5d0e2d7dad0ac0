#include "base/log.h"
#include "job/debezium/connector.h"

const char *connector_history_topic(const char *define)
{
    static const char scheme[] = "topic:";
    return define && strncmp(define, scheme, strlen(scheme)) == 0 ? define + strlen(scheme) : NULL;
}

bool connector_fetch_history(struct spec *spec, const struct settings *settings, struct error *err)
{
    const char *topic = connector_history_topic(settings_text(settings, OPTION_DEFINE));
    const struct driver *driver = spec->target.driver;
    struct buf lines = {0};
    if (!topic)
        return true;
    if (driver && driver->sink && driver->sink->read_topic &&
        !driver->sink->read_topic(&spec->target, topic, &lines, err)) {
        buf_free(&lines);
        return error_wrap(err, "the schema history");
    }
    if (lines.len)
        spec->definitions = buf_take(&lines);
    else
        log_warn("the target has no schema history in a topic %s, so only the source says what the "
                 "tables are",
                 topic);
    buf_free(&lines);
    return true;
}
