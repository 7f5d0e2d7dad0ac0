/* The keys of a Debezium connector that decide what its messages are. They keep their names. */
#pragma once

#include "format/keyed/regex.h"

struct setting {
    const char *key, *value;
    size_t offset; /* In the file that it came from. */
    bool taken;
};

/* Of two with one key, the later counts. */
struct setting_list {
    struct setting *items;
    size_t count;
    const struct setting *last; /* That was taken, and so the one that an error is about. */
};

/* NULL if it was not given. */
const char *setting_take(struct setting_list *list, const char *key);

/* Each of these is in the order of its setting's choices. */
enum decimal_mode {
    DECIMALS_PRECISE,
    DECIMALS_STRING,
    DECIMALS_DOUBLE,
};

enum time_mode {
    TIMES_ADAPTIVE,
    TIMES_CONNECT,
    TIMES_ISO,
    TIMES_MICRO,
    TIMES_NANO,
};

enum binary_mode {
    BINARY_BYTES,
    BINARY_BASE64,
    BINARY_BASE64_URL,
    BINARY_HEX,
};

/* Kafka Connect's JsonConverter, for keys or for values. */
struct converter {
    bool has_schemas, replaces_nulls;
    unsigned numeric_decimals;
};

/* With neither list, everything passes. */
struct filter {
    struct regexes include, exclude;
};

struct key_rule {
    struct regexes tables, columns;
};

/* RegexRouter, or ByLogicalTableRouter, which renames schemas too. */
struct router {
    struct regexes topics;
    const char *replacement;
    bool is_logical, follows_unwrap;
    const char *key_field; /* That it adds, with the old topic's name; or NULL. */
    struct regexes key_topics;
    const char *key_replacement;
};

struct added_field {
    unsigned member; /* An enum member. */
    const char *name;
};

/* ExtractNewRecordState. */
struct unwrap {
    bool is_on, keeps_tombstones;
    enum {
        DELETES_DROPPED,
        DELETES_REWRITTEN,
        DELETES_EMPTIED,
        DELETES_AS_TOMBSTONES,
    } deletes;
    struct added_field *fields;
    size_t field_count;
};

struct debezium_settings {
    struct arena arena;
    bool for_flink; /* Every value in a form that Flink's reader takes. */
    const char *prefix, *heartbeat_prefix, *transaction_topic;
    struct converter keys, values;
    unsigned decimals, times, binary, precise_unsigned;
    bool widens_years, has_tombstones, has_ddl, has_transactions;
    int64_t heartbeat_ms;
    const char *skipped; /* The letters of the operations that are not sent. */
    struct filter databases, tables, columns;
    struct key_rule *key_rules;
    size_t key_rule_count;
    bool makes_booleans, checks_boolean_width; /* TinyIntOneToBooleanConverter, */
    struct filter boolean_columns;             /* and its selector. */
    struct router *routers;
    size_t router_count;
    struct unwrap unwrap;
};

/*
 * Fills settings that are zeroed but for their prefix, and borrows the list's texts. Fails, naming
 * it, for any key that has not been taken by the end. The caller frees them even then.
 */
bool debezium_settings_read(struct debezium_settings *settings, struct setting_list *list,
                            struct error *err);
void debezium_settings_free(struct debezium_settings *settings);

bool filter_passes(const struct filter *filter, const char *name);

/* For transforms.c and settings.c. Each leaves its result alone if the key was not given. */
bool setting_take_switch(struct setting_list *list, const char *key, bool *on, struct error *err);
bool setting_take_choice(struct setting_list *list, const char *key, const char *choices,
                         unsigned *choice, struct error *err);
/* Refuses the setting that was taken last. */
bool setting_refuse(const struct setting_list *list, const char *hint, struct error *err);
bool debezium_read_transforms(struct debezium_settings *settings, struct setting_list *list,
                              struct error *err);
