#include "job/registry.h"

#include "base/input.h"
#include "engine/group/encoder.h"
#include "engine/script/flink.h"
#include "engine/script/replay.h"
#include "format/chunjun.h"
#include "format/csv.h"
#include "format/keyed/formats.h"
#include "format/oblogmsg/encode.h"
#include "kafka/driver.h"
#include "mysql/driver.h"
#include "mysql/schema/convert.h"
#include "oceanbase/driver.h"
#include "oceanbase/proxy/driver.h"
#include "oceanbase/records/files.h"
#include "oracle/capture/dump.h"
#include "oracle/driver.h"
#include "oracle/schema/schema.h"
#include "plugin/load.h"
#include "postgres/ddl/script.h"
#include "postgres/driver.h"

#include <strings.h>

static const struct {
    const char *scheme;
    const struct driver *driver;
} drivers[] = {
    {"mysql", &driver_for_mysql},         {"mariadb", &driver_for_mysql},
    {"oceanbase", &driver_for_oceanbase}, {"postgres", &driver_for_postgres},
    {"postgresql", &driver_for_postgres}, {"logproxy", &driver_for_logproxy},
#ifdef DBWEIR_KAFKA
    {"kafka", &driver_for_kafka},
#endif
#ifdef DBWEIR_ORACLE
    {"oracle", &driver_for_oracle},
#endif
};

static const struct {
    const char *name;
    struct encoder *(*open)(const struct encoder_options *options);
} formats[] = {
    {"json", encoder_open_json},
    {"text", encoder_open_text},
    {"sql", replay_open},
    {"csv", csv_open},
    {"debezium", debezium_open},
    {"flink", flink_open},
    {"canal", canal_open},
    {"maxwell", maxwell_open},
    {"chunjun", chunjun_open},
    {"oms-default", oms_open_default},
    {"oms-default-extend-column-type", oms_open_typed},
    {"oms-dataworks", oms_open_dataworks},
    {"oms-shareplex", oms_open_shareplex},
    {"oms-canal", oms_open_canal},
    {"oms-maxwell", oms_open_maxwell},
    {"oms-debezium", oms_open_debezium},
    {"oms-debezium-flatten", oms_open_debezium_flatten},
    {"oms-debezium-smt", oms_open_debezium_smt},
    {"dbweir", encoder_open_dbweir},
    {"oblogmsg", encoder_open_oblogmsg},
};

/* Files that none of these recognises go to the MySQL driver, as binlogs or SQL. */
static const struct {
    bool (*recognises)(const void *first_bytes, size_t len);
    const struct driver *driver;
} file_kinds[] = {
#ifdef DBWEIR_ORACLE
    {oracle_recognises_ddl, &driver_for_oracle},
    {dump_recognises, &driver_for_oracle},
#endif
    {files_recognise, &driver_for_records},
};

const struct schema_dialect registry_dialects[] = {
    {"mysql", "MySQL", 50708, 80499, &schema_of_mysql},
    {"mariadb", "MariaDB", 100201, 101199, &schema_of_mysql},
    {"oceanbase", "OceanBase", 40000, 40305, &schema_of_mysql},
    {"postgres", "PostgreSQL", 130000, 150000, &schema_of_postgres, true},
    {"flink", "Flink", 11300, 12000, &schema_of_flink},
#ifdef DBWEIR_ORACLE
    {"oceanbase-oracle", "OceanBase in Oracle mode", 40000, 40305, &oracle_schemas},
#endif
    {0},
};

bool registry_find_dialect(const char *text, const struct schema_dialect **dialect,
                           unsigned *version, struct error *err)
{
    enum {
        LATEST_PATCH = 99
    };
    size_t len = text ? strcspn(text, ":") : 0;
    const char *number = len && text[len] ? text + len + 1 : NULL;
    if (len)
        error_format(err, ERROR_USAGE, "--to %.*s is not a dialect", (int)len, text);
    else
        error_format(err, ERROR_USAGE, "schema needs --to DIALECT[:VERSION], or a server's URL");
    error_advise(err, "the dialects are");
    for (const struct schema_dialect *own = registry_dialects; own->name; own++) {
        error_advise(err, "%s%s %s", err->hint, own > registry_dialects ? "," : "", own->name);
        if (!len || !((strlen(own->name) == len && strncasecmp(own->name, text, len) == 0) ||
                      (strlen(own->title) == len && strncasecmp(own->title, text, len) == 0)))
            continue;
        *dialect = own;
        *version = number ? schema_parse_version(number, LATEST_PATCH) : own->usual;
        if (*version >= own->oldest && !(number && number[strspn(number, "0123456789.")]))
            return true;
        return error_set(err, ERROR_USAGE, "--to %s is not a version of %s from %u.%u on", text,
                         own->title, own->oldest / 10000, own->oldest / 100 % 100);
    }
    return false;
}

const struct driver *registry_find_driver(const char *scheme, size_t len, struct error *err)
{
    error_format(err, ERROR_USAGE, "%.*s:// is not a kind of address that this dbweir knows",
                 (int)len, scheme);
    error_advise(err, "it knows");
    for (size_t i = 0; i < COUNT_OF(drivers); i++) {
        if (strlen(drivers[i].scheme) == len && strncasecmp(drivers[i].scheme, scheme, len) == 0)
            return drivers[i].driver;
        error_advise(err, "%s%s %s://", err->hint, i ? "," : "", drivers[i].scheme);
    }
    return NULL;
}

const struct driver *registry_file_driver(const char *const *paths, size_t count)
{
    enum {
        GLANCE_BYTES = 64
    };
    const struct driver *driver = &driver_for_mysql;
    struct buf start = {0};
    for (size_t i = 0; i < count && !start.len; i++)
        input_glance(paths[i], GLANCE_BYTES, &start);
    for (size_t i = 0; start.len && i < COUNT_OF(file_kinds); i++)
        driver = file_kinds[i].recognises(start.data, start.len) ? file_kinds[i].driver : driver;
    buf_free(&start);
    return driver;
}

struct encoder *registry_open_encoder(const char *format, const struct encoder_options *options,
                                      struct error *err)
{
    error_format(err, ERROR_USAGE, "there is no --format %s", format);
    error_advise(err, "the formats are");
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (strcasecmp(formats[i].name, format) == 0)
            return encoder_configure(formats[i].open(options), options, err);
        error_advise(err, "%s%s %s", err->hint, i ? "," : "", formats[i].name);
    }
    return NULL;
}

const char *registry_format_name(size_t index)
{
    return index < COUNT_OF(formats) ? formats[index].name : NULL;
}

const char *registry_store_dir(const char *text)
{
    static const char scheme[] = "store:";
    return strncasecmp(text, scheme, strlen(scheme)) == 0 ? text + strlen(scheme) : NULL;
}

const struct driver *registry_find_origin(const struct store_label *label, struct error *err)
{
    if (strcmp(label->driver, driver_for_plugin_source.name) == 0)
        return &driver_for_plugin_source;
    for (size_t i = 0; i < COUNT_OF(file_kinds); i++) {
        if (strcmp(label->driver, file_kinds[i].driver->name) == 0)
            return file_kinds[i].driver;
    }
    const struct driver *driver = registry_find_driver(label->driver, strlen(label->driver), err);
    if (driver && driver->capture)
        return driver;
    error_format(err, ERROR_UNSUPPORTED,
                 "the store holds the log of %s, which this dbweir cannot read", label->source);
    return NULL;
}
