/* The commands and their options, each declared once. Parsing and help are made from these. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

enum command_id {
    COMMAND_MIGRATE,
    COMMAND_COPY,
    COMMAND_SYNC,
    COMMAND_VERIFY,
    COMMAND_CHECK,
    COMMAND_SCHEMA,
    COMMAND_CUTOVER,
    COMMAND_TAIL,
    COMMAND_EVENTS,
    COMMAND_RUN,
    COMMAND_STATUS,
    COMMAND_JOB,
    COMMAND_STORE,
    COMMAND_SERVE,
    COMMAND_COUNT,
};

enum target_need {
    TARGET_NONE,
    TARGET_OPTIONAL,
    TARGET_REQUIRED,
};

struct command {
    const char *name;
    enum target_need target;
    bool reads_files; /* SOURCE may be files. */
    const char *summary, *about, *examples;
    const char *arguments; /* For help, if they are not a source and a target. */
};

enum option_id {
    OPTION_TABLES,
    OPTION_EXCLUDE,
    OPTION_RENAME,
    OPTION_MERGE,
    OPTION_WHERE, /* This and the next seven are in the order of enum rule_kind. */
    OPTION_OPERATIONS,
    OPTION_COLUMNS,
    OPTION_DROP_COLUMNS,
    OPTION_RENAME_COLUMN,
    OPTION_MASK,
    OPTION_HASH,
    OPTION_ADD_COLUMN,
    OPTION_HASH_KEY,
    OPTION_HASH_KEY_FILE,
    OPTION_LUA,
    OPTION_LUA_CODE,
    OPTION_TRANSFORM_PLUGIN,
    OPTION_LUA_TIME_LIMIT,
    OPTION_LUA_MEMORY,
    OPTION_TO,
    OPTION_PARTS,
    OPTION_TYPE,
    OPTION_KEY,
    OPTION_FROM,
    OPTION_UNTIL,
    OPTION_FOLLOW,
    OPTION_FORMAT,
    OPTION_FORMAT_OPTION,
    OPTION_MESSAGES,
    OPTION_UNDO,
    OPTION_MARKERS,
    OPTION_HEARTBEATS,
    OPTION_JSON_BIGINT,
    OPTION_TOPIC,
    OPTION_PARTITIONS,
    OPTION_DELIVERY,
    OPTION_ROTATE_SIZE,
    OPTION_ROTATE_EVERY,
    OPTION_COMPRESS,
    OPTION_PLUGIN_SECRET,
    OPTION_DRY_RUN,
    OPTION_EXISTING,
    OPTION_WORKERS,
    OPTION_CONSISTENCY,
    OPTION_LOSSY,
    OPTION_VALUES,
    OPTION_ON_DRIFT,
    OPTION_TWO_WAY,
    OPTION_ON_CONFLICT,
    OPTION_BACK_FROM,
    OPTION_ON_DDL,
    OPTION_RECOPY,
    OPTION_PARK,
    OPTION_REREAD,
    OPTION_DEFINE,
    OPTION_NAME,
    OPTION_STATE,
    OPTION_PROGRESS_DB,
    OPTION_STORE_LIMIT,
    OPTION_STORE_KEEP,
    OPTION_STORE_ZSTD,
    OPTION_NO_STORE,
    OPTION_FORGET,
    OPTION_LOGPROXY_LISTEN,
    OPTION_LOGPROXY_USERS,
    OPTION_LOGPROXY_CERT,
    OPTION_LOGPROXY_KEY,
    OPTION_LOGPROXY_CA,
    OPTION_RECORDS_ZONE,
    OPTION_MEMORY,
    OPTION_CHUNK_SIZE,
    OPTION_ROWS_PER_SECOND,
    OPTION_BYTES_PER_SECOND,
    OPTION_MAX_LOAD,
    OPTION_VERIFY,
    OPTION_COMPARE_ON,
    OPTION_REPAIR,
    OPTION_REPAIR_SQL,
    OPTION_HEAL,
    OPTION_YES,
    OPTION_REHEARSE,
    OPTION_TIME_LIMIT,
    OPTION_FENCE,
    OPTION_TARGET_FENCE,
    OPTION_SOURCE_ADMIN,
    OPTION_TARGET_ADMIN,
    OPTION_SOURCE_ADMIN_PASSWORD_FILE,
    OPTION_TARGET_ADMIN_PASSWORD_FILE,
    OPTION_NO_VERIFY,
    OPTION_NO_TRIGGERS,
    OPTION_NO_REVERSE,
    OPTION_LOCK_TIMEOUT,
    OPTION_RETRY_FOR,
    OPTION_IF_RUNNING,
    OPTION_SERVER_ID,
    OPTION_SOURCE_PASSWORD_FILE,
    OPTION_TARGET_PASSWORD_FILE,
    OPTION_QUIET,
    OPTION_COMMAND,
    OPTION_SOURCE,
    OPTION_TARGET,
    OPTION_PRINT,
    OPTION_JSON_SCHEMA,
    OPTION_CONFINE,
    OPTION_LISTEN,
    OPTION_TOKEN_FILE,
    OPTION_ALLOW_HOST,
    OPTION_TLS_CERT,
    OPTION_TLS_KEY,
    OPTION_LOG_FORMAT,
    OPTION_WATCH,
    OPTION_COUNT,
};

struct option {
    const char *name;
    /* What help calls its value; NULL for a switch. FILE, DIR and [TABLES:]FILE are paths.
     */
    const char *value;
    unsigned commands; /* A bit for each command that takes it. */
    const char *help;
    const char *fallback;
    bool repeats;
    /* Each value that is given becomes a property of that endpoint, for its driver to read. */
    bool for_source, for_target;
    /* A job file may give it under a table; this then stands between the table and the value. */
    const char *table_joint;
    bool unconfined; /* It can load code, run a command, or reach files other than as a path. */
    bool is_secret;  /* Its value is never shown or stored. */
};

extern const struct command commands[COMMAND_COUNT];
extern const struct option options[OPTION_COUNT];

struct texts {
    const char **items;
    size_t count;
};

/* What the user wrote, not yet interpreted. Zero all but `command`. */
struct settings {
    enum command_id command;
    struct arena arena;
    struct texts arguments;
    struct texts values[OPTION_COUNT];
};

/* The number of letters to add, drop or change to make `name`, which is in lower case. */
size_t typing_distance(const char *typed, size_t len, const char *name);
/* Each fails with a suggestion if there is no such name. `run` takes every option. */
bool command_find(const char *name, enum command_id *id, struct error *err);
bool option_find(enum command_id command, const char *name, size_t len, enum option_id *id,
                 struct error *err);

/* These two copy the text. */
void settings_add_argument(struct settings *settings, const char *text);
bool settings_add(struct settings *settings, enum option_id id, const char *value,
                  struct error *err);

/* The option's value, or else its fallback, which may be NULL. */
const char *settings_text(const struct settings *settings, enum option_id id);
/* Each of these leaves the result alone if the option has no value. */
bool settings_number(const struct settings *settings, enum option_id id, unsigned least,
                     unsigned *number, struct error *err);
bool settings_size(const struct settings *settings, enum option_id id, size_t least, size_t *bytes,
                   struct error *err);
bool settings_duration(const struct settings *settings, enum option_id id, int64_t *seconds,
                       struct error *err);

/* The place of `word` among `choices`, which are separated by |, in any letter case; or -1. */
int choice_find(const char *choices, const char *word, size_t len);
/* Whether its one value is one of the words that its `value` lists. */
bool option_has_choices(enum option_id id);
/* For such an option, whose value was checked when it was added; -1 if it has none. */
int settings_choice(const struct settings *settings, enum option_id id);
