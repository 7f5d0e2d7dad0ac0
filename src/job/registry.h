/* The drivers and formats that this build has. */
#pragma once

#include "driver/driver.h"
#include "format/encoder.h"
#include "store/store.h"

/* For a URL's scheme, in any letter case. NULL, with an error that lists the others, if none. */
const struct driver *registry_find_driver(const char *scheme, size_t len, struct error *err);
/* The driver that reads these files, by the content of the first that has any. */
const struct driver *registry_file_driver(const char *const *paths, size_t count);
/* NULL, with such an error, if there is no format of that name. */
struct encoder *registry_open_encoder(const char *format, const struct encoder_options *options,
                                      struct error *err);

/* Of each format in turn, and then NULL. */
const char *registry_format_name(size_t index);

/* The DIR of store:DIR; NULL for any other text. */
const char *registry_store_dir(const char *text);
/* The driver of the source that a store has captured. */
const struct driver *registry_find_origin(const struct store_label *label, struct error *err);

/* What a schema can be converted to. The last has no name. */
extern const struct schema_dialect registry_dialects[];
/* Reads DIALECT[:VERSION], which may be NULL. */
bool registry_find_dialect(const char *text, const struct schema_dialect **dialect,
                           unsigned *version, struct error *err);
