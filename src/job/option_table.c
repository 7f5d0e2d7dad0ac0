#include "job/options.h"

const struct command commands[COMMAND_COUNT] = {
    [COMMAND_MIGRATE] =
        {"migrate", TARGET_REQUIRED, false,
         "Check, create the tables, copy the rows, follow the log",
         "Makes TARGET equal to SOURCE and keeps it so, while SOURCE stays in use. Progress is "
         "kept in TARGET, in the "
         "same transactions as the rows: after a stop or a crash, the same command carries on.",
         "dbweir migrate mysql://app@old-db/shop mysql://app@new-db\n"
         "dbweir migrate mysql://app@old-db/shop mysql://app@new-db --dry-run\n"
         "dbweir migrate mysql://app@old-db/shop mysql://app@new-db/archive --exclude 'tmp_*'\n"},
    [COMMAND_COPY] = {"copy", TARGET_REQUIRED, false, "Create the tables and copy the rows, once",
                      "Copies SOURCE as it was at one moment, and records in TARGET the position "
                      "from which sync carries on.",
                      "dbweir copy mysql://app@old-db/shop mysql://app@new-db\n"
                      "dbweir copy mysql://app@old-db/shop mysql://app@new-db --existing drop\n"},
    [COMMAND_SYNC] =
        {"sync", TARGET_REQUIRED, true, "Apply changes only",
         "Follows the log of SOURCE into a TARGET that already has the rows. It starts where the "
         "job's last run ended; "
         "a TARGET that was filled in another way needs --from.",
         "dbweir sync mysql://app@old-db/shop mysql://app@new-db\n"
         "dbweir sync mysql://app@old-db/shop mysql://app@new-db --from binlog.000026:197\n"
         "dbweir sync mysql://app@old-db/shop store:/var/lib/changes\n"
         "dbweir sync binlog.000026 binlog.000027 mysql://app@new-db --tables 'shop.*'\n"},
    [COMMAND_VERIFY] =
        {"verify", TARGET_REQUIRED, false, "Compare every field",
         "Compares every field of every row, and exits with 1 unless all are equal. Give it the "
         "--tables, --exclude, --rename and --progress-db of the job. While that job runs, rows "
         "are compared as "
         "of its place in the log, so the source may stay in use.",
         "dbweir verify mysql://app@old-db/shop mysql://app@new-db\n"
         "dbweir verify mysql://app@old-db/shop mysql://app@new-db --tables orders "
         "--format json\n"},
    [COMMAND_CHECK] = {"check", TARGET_OPTIONAL, false, "Check settings, privileges and schema",
                       "Lists what would stop or endanger a migration, each with its fix, and "
                       "exits with 1 if any is an error. It writes nothing.",
                       "dbweir check mysql://app@old-db/shop\n"
                       "dbweir check mysql://app@old-db/shop mysql://app@new-db --format json\n"},
    [COMMAND_SCHEMA] =
        {"schema", TARGET_NONE, true, "Print the schema for another database",
         "Prints the tables, views and programs of a server or of dump files as --to needs them. "
         "What is changed or not converted is reported on standard error. It writes to no server.",
         "dbweir schema mysql://app@db/shop --to postgres:15 > shop.sql\n"
         "dbweir schema dump.sql.gz --to mysql:5.7 --format json\n"
         "dbweir schema dump.sql --to oceanbase://app@new-db --type 'orders.note=text'\n"},
    [COMMAND_CUTOVER] =
        {"cutover", TARGET_REQUIRED, false, "Switch writes to the target",
         "Compares every field, asks, blocks writes on SOURCE, waits for the last of them, gives "
         "TARGET its counters, triggers and foreign keys, and opens it. Give it the arguments of "
         "the job, which may be running. Past --time-limit it undoes itself. After a crash, the "
         "same command completes it, or undoes it and begins again.",
         "dbweir cutover mysql://app@old-db/shop mysql://app@new-db --rehearse\n"
         "dbweir cutover mysql://app@old-db/shop mysql://app@new-db --source-admin root\n"
         "dbweir cutover mysql://app@old-db/shop postgres://app@new-db/main --fence "
         "command:./fence.sh\n"},
    [COMMAND_TAIL] =
        {"tail", TARGET_NONE, true, "Print committed changes",
         "Prints each committed change of a server, a store or binlog files, in commit order.",
         "dbweir tail mysql://app@db/shop\n"
         "dbweir tail mysql://app@db/shop --tables orders --from earliest --until caught-up\n"
         "dbweir tail store:/var/lib/changes --tables shop.orders --key id=7\n"
         "dbweir tail binlog.000026 binlog.000027.gz --format json\n"
         "dbweir tail mysql://app@db/shop --from binlog.000026:197 --undo > undo.sql\n"},
    [COMMAND_EVENTS] =
        {"events", TARGET_NONE, true, "Print the log as it is, event by event",
         "Prints every event of a server's log or of binlog files with all its fields, whatever "
         "its database and whether or not it was committed.",
         "dbweir events mysql://app@db\n"
         "dbweir events mysql://app@db --from binlog.000026:197 --until caught-up\n"
         "dbweir events binlog.000026 --format json\n"},
    [COMMAND_RUN] = {"run", TARGET_NONE, false, "Run the job that a file describes",
                     "Runs a job file in YAML or JSON, whose keys are command (by default "
                     "migrate), source, target or targets, and the long options. Any option of the "
                     "job's command may also be given here, and wins over the file.",
                     "dbweir run shop.yaml\n"
                     "dbweir run shop.yaml --until caught-up\n"
                     "dbweir run shop.yaml --command verify\n",
                     "JOB-FILE"},
    [COMMAND_STATUS] = {"status", TARGET_NONE, false, "Show progress, lag and errors of jobs",
                        "Shows each job that this user has run on this machine: what it is doing, "
                        "or else how its last run ended.",
                        "dbweir status\n"
                        "dbweir status shop --format json\n"
                        "dbweir status --state /var/lib/dbweir/shop\n",
                        "[NAME]"},
    [COMMAND_JOB] =
        {"job", TARGET_NONE, false, "Pause, resume, widen, reset or remove a job",
         "Steers a job, whether or not it is running. pause holds it between two transactions "
         "until resume, while its store goes on capturing. recopy has the tables that follow NAME "
         "copied again, and add has further ones copied and followed; the others go on meanwhile. "
         "skip passes over the transaction at which the job has stopped. reset ends "
         "the job and forgets its progress, so that the same command starts afresh. remove ends it "
         "and clears its records from the target and its directory; the tables that it wrote stay.",
         "dbweir job pause shop\n"
         "dbweir job recopy shop 'orders,item_*'\n"
         "dbweir job remove shop --state /var/lib/dbweir/shop\n",
         "ACTION NAME [TABLES]"},
    [COMMAND_STORE] =
        {"store", TARGET_NONE, false, "Look after a change store",
         "info shows what a store holds and how far each consumer has read. verify reads every "
         "byte, builds lost indexes again, and exits with 1 if anything is damaged. trim removes "
         "old segments that every consumer has read: all of them, or as --store-keep and "
         "--store-limit say. serve offers it to LogProxy clients until it is stopped.",
         "dbweir store info /var/lib/changes\n"
         "dbweir store verify /var/lib/changes --format json\n"
         "dbweir store trim /var/lib/changes --store-keep 7d --forget old-report\n"
         "dbweir store serve /var/lib/changes --logproxy-listen 127.0.0.1:2983\n",
         "info|verify|trim|serve DIR"},
    [COMMAND_SERVE] =
        {"serve", TARGET_NONE, false, "Run every job file in a folder, with a web console",
         "Runs each job file in DIR as a process of its own, and starts one that fails again. "
         "Serves the console, the HTTP API and Prometheus metrics, by default at 127.0.0.1:7420.",
         "dbweir serve /etc/dbweir/jobs\n"
         "dbweir serve jobs --listen 0.0.0.0:7420 --token-file token --tls-cert cert.pem --tls-key "
         "key.pem\n",
         "DIR"},
};

enum {
    MIGRATE = 1 << COMMAND_MIGRATE,
    COPY = 1 << COMMAND_COPY,
    SYNC = 1 << COMMAND_SYNC,
    VERIFY = 1 << COMMAND_VERIFY,
    CHECK = 1 << COMMAND_CHECK,
    SCHEMA = 1 << COMMAND_SCHEMA,
    CUTOVER = 1 << COMMAND_CUTOVER,
    TAIL = 1 << COMMAND_TAIL,
    EVENTS = 1 << COMMAND_EVENTS,
    RUN = 1 << COMMAND_RUN,
    STATUS = 1 << COMMAND_STATUS,
    JOB = 1 << COMMAND_JOB,
    STORE = 1 << COMMAND_STORE,
    SERVE = 1 << COMMAND_SERVE,
    COPIERS = MIGRATE | COPY,
    WRITERS = COPIERS | SYNC,
    FOLLOWERS = MIGRATE | SYNC | TAIL,
    PAIRS = WRITERS | VERIFY | CHECK | CUTOVER,
    ALL = PAIRS | TAIL,
};

const struct option options[OPTION_COUNT] = {
    [OPTION_TABLES] = {"tables", "PATTERNS", ALL | SCHEMA,
                       "Only these tables: db.table patterns with *, separated by commas",
                       .repeats = true},
    [OPTION_EXCLUDE] = {"exclude", "PATTERNS", ALL | SCHEMA, "Leave these tables out",
                        .repeats = true},
    [OPTION_RENAME] = {"rename", "FROM=TO", ALL | SCHEMA,
                       "Other names on the target: shop.*=archive.* or shop.orders=sales.order_log",
                       .repeats = true, .table_joint = "="},
    [OPTION_MERGE] = {"merge", "FROM=TO", ALL | SCHEMA,
                      "Several tables into one: shop_*.orders=shop.orders or shop_*.*=shop.*",
                      .repeats = true, .table_joint = "="},
    [OPTION_WHERE] = {"where", "[TABLES:]CONDITION", ALL | SCHEMA,
                      "Only the rows for which this holds, as after WHERE. An update out of it "
                      "becomes a delete, and one into it an insert",
                      .repeats = true, .table_joint = ":"},
    [OPTION_OPERATIONS] = {"operations", "[TABLES:]LIST", ALL | SCHEMA,
                           "Only these changes, out of insert, update and delete", .repeats = true,
                           .table_joint = ":"},
    [OPTION_COLUMNS] = {"columns", "[TABLES:]COLUMNS", ALL | SCHEMA,
                        "Only these columns: names with *, separated by commas", .repeats = true,
                        .table_joint = ":"},
    [OPTION_DROP_COLUMNS] = {"drop-columns", "[TABLES:]COLUMNS", ALL | SCHEMA,
                             "Leave these columns out", .repeats = true, .table_joint = ":"},
    [OPTION_RENAME_COLUMN] = {"rename-column", "[TABLES:]OLD=NEW", ALL | SCHEMA,
                              "Another name for a column", .repeats = true, .table_joint = ":"},
    [OPTION_MASK] = {"mask", "[TABLES:]COLUMNS[=HOW]", ALL | SCHEMA,
                     "Stars in place of the values; HOW is null, first:N, last:N or 'text'",
                     .repeats = true, .table_joint = ":"},
    [OPTION_HASH] = {"hash", "[TABLES:]COLUMNS", ALL | SCHEMA, "HMAC-SHA256 in place of the values",
                     .repeats = true, .table_joint = ":"},
    [OPTION_ADD_COLUMN] = {"add-column", "[TABLES:]NAME=VALUE", ALL | SCHEMA,
                           "One more column: a constant; meta:db, meta:table, meta:op, meta:ts, "
                           "meta:txn or meta:pos; or type:TYPE for a script to fill",
                           .repeats = true, .table_joint = ":"},
    [OPTION_HASH_KEY] = {"hash-key", "KEY", ALL | SCHEMA,
                         "The key for --hash, in a job file; on a command line others could see it",
                         .is_secret = true},
    [OPTION_HASH_KEY_FILE] = {"hash-key-file", "FILE", ALL | SCHEMA,
                              "Holds the key for --hash; or set DBWEIR_HASH_KEY"},
    [OPTION_LUA] =
        {"lua", "[TABLES:]FILE", ALL | SCHEMA,
         "A Lua script whose transform(row, info) edits each row, or returns false to drop it",
         .repeats = true, .table_joint = ":"},
    [OPTION_LUA_CODE] = {"lua-code", "[TABLES:]CODE", ALL | SCHEMA,
                         "The body of such a function: row.name = row.name:upper()",
                         .repeats = true, .table_joint = ":"},
    [OPTION_TRANSFORM_PLUGIN] =
        {"transform-plugin", "[TABLES:]FILE", ALL | SCHEMA,
         "A plug-in that edits or drops rows, after any script; its options follow a ?",
         .repeats = true, .table_joint = ":", .unconfined = true},
    [OPTION_LUA_TIME_LIMIT] = {"lua-time-limit", "MS", ALL | SCHEMA,
                               "The processor time that a script may take for one row", "1000"},
    [OPTION_LUA_MEMORY] = {"lua-memory", "SIZE", ALL | SCHEMA,
                           "The memory that a script may hold on one thread", "64MiB"},
    [OPTION_TO] = {"to", "DIALECT[:VERSION]", SCHEMA,
                   "mysql, mariadb, oceanbase, postgres or flink; or the URL of a server, to ask "
                   "it what it has"},
    [OPTION_PARTS] = {"parts", "LIST", SCHEMA,
                      "What to print: tables (before the rows are loaded), rest (after), cutover "
                      "(triggers and events)",
                      "tables,rest"},
    [OPTION_TYPE] = {"type", "WHAT=TYPE", PAIRS | SCHEMA,
                     "Another type on the target, for a column (orders.paid=boolean) or for a type "
                     "of the source ('bigint unsigned=bigint')",
                     .repeats = true, .table_joint = "."},
    [OPTION_KEY] = {"key", "COLUMN=VALUE", TAIL,
                    "Only the rows that have or had these values, separated by commas. From a "
                    "store, it prints their history and ends",
                    .repeats = true},
    [OPTION_FROM] = {"from", "PLACE", FOLLOWERS | CHECK | EVENTS,
                     "Start at now, earliest, FILE:OFFSET, gtid:SET, time:2026-01-31T08:00:00Z, a "
                     "printed pos, or debezium:FILE with a connector's offset"},
    [OPTION_UNTIL] = {"until", "PLACE", FOLLOWERS | EVENTS,
                      "End at such a place, or when caught-up"},
    [OPTION_FOLLOW] = {"follow", NULL, SYNC | TAIL | EVENTS,
                       "At the end of the last file, wait for more"},
    [OPTION_FORMAT] = {"format", "FORMAT", ALL | EVENTS | STATUS | STORE | SCHEMA,
                       "Of a report, text or json. Of changes, such as json, sql or debezium; "
                       "tail's is text on a terminal"},
    [OPTION_FORMAT_OPTION] = {"format-option", "KEY=VALUE", WRITERS | CHECK | TAIL | SCHEMA,
                              "A setting of the format, such as decimal.handling.mode=string",
                              .repeats = true},
    [OPTION_MESSAGES] = {"messages", "FORMAT", CHECK,
                         "The format of the job's changes, where --format is that of the report"},
    [OPTION_UNDO] = {"undo", NULL, TAIL | CUTOVER,
                     "For tail, print the SQL that reverses the changes since --from, newest "
                     "first. For cutover, only take back one that was cut short"},
    [OPTION_MARKERS] = {"markers", NULL, TAIL | MIGRATE | SYNC,
                        "Also print the begin and commit of each transaction"},
    [OPTION_HEARTBEATS] = {"heartbeats", NULL, TAIL | EVENTS | MIGRATE | SYNC,
                           "Also print heartbeats while the source is idle"},
    [OPTION_JSON_BIGINT] = {"json-bigint", "number|string", TAIL | EVENTS | WRITERS,
                            "How to write 64-bit integers", "number"},
    [OPTION_TOPIC] = {"topic", "TEMPLATE", WRITERS | CHECK,
                      "The Kafka topic for rows, such as {prefix}.{db}.{table}",
                      .for_target = true},
    [OPTION_PARTITIONS] = {"partitions", "N", WRITERS | CHECK, "Of the Kafka topics that are made",
                           .for_target = true},
    [OPTION_DELIVERY] = {"delivery", "exactly-once|at-least-once", WRITERS | CHECK,
                         "Into Kafka, with transactions or without", "exactly-once",
                         .for_target = true},
    [OPTION_ROTATE_SIZE] =
        {"rotate-size", "SIZE", WRITERS | CHECK,
         "For file:DIR: begin a new file after this much, counted before compression", "128MiB"},
    [OPTION_ROTATE_EVERY] = {"rotate-every", "TIME", WRITERS | CHECK,
                             "For file:DIR: finish a file once it is this old; 0 for never", "1h"},
    [OPTION_COMPRESS] = {"compress", "none|gzip|zstd", WRITERS | CHECK,
                         "For file:DIR: how to compress the files", "none"},
    [OPTION_PLUGIN_SECRET] = {"plugin-secret", "KEY=VALUE", ALL | JOB,
                              "An option for plug-ins that is never shown or stored",
                              .repeats = true, .is_secret = true},
    [OPTION_DRY_RUN] = {"dry-run", NULL, WRITERS,
                        "Run the checks and print the plan, but write nothing"},
    [OPTION_EXISTING] = {"existing", "refuse|truncate|drop", WRITERS | CHECK,
                         "When a target table holds rows that are not this job's", "refuse"},
    [OPTION_WORKERS] = {"workers", "N", WRITERS | VERIFY | CUTOVER,
                        "Connections that copy, apply or verify", "4"},
    [OPTION_CONSISTENCY] = {"consistency", "transaction|strict|row", MIGRATE | SYNC | CUTOVER,
                            "What a reader of the target sees: whole transactions; those, in the "
                            "source's order; or rows, each in its own order",
                            "transaction"},
    [OPTION_LOSSY] =
        {"lossy", "[TABLE.COLUMN:]KIND=POLICY", PAIRS,
         "What to do with a value that the target cannot hold, such as zero-date=null or "
         "nul=strip. By default the job stops. Each altered value is recorded with its key",
         .repeats = true, .table_joint = "."},
    [OPTION_VALUES] =
        {"values", NULL, CHECK,
         "Also scan the rows for values that will not survive, and propose a --lossy for each"},
    [OPTION_ON_DRIFT] = {"on-drift", "stop|overwrite|skip", MIGRATE | SYNC | CUTOVER,
                         "When the target lacks a row that changed, or already has one that was "
                         "inserted. Each case that does not stop the job is recorded there",
                         "stop"},
    [OPTION_TWO_WAY] = {"two-way", NULL, SYNC, "Also apply the changes of TARGET to SOURCE"},
    [OPTION_ON_CONFLICT] = {"on-conflict", "[TABLES=]RULE", SYNC,
                            "With --two-way, which row wins when both sides have changed it: "
                            "source (the default), target or highest:COLUMN",
                            .repeats = true, .table_joint = "="},
    [OPTION_BACK_FROM] = {"back-from", "PLACE", SYNC,
                          "With --two-way, where to start in the log of TARGET; by default now"},
    [OPTION_ON_DDL] = {"on-ddl", "[KIND=]POLICY", MIGRATE | SYNC | CUTOVER,
                       "apply, stop or skip schema changes, or those of one KIND: create-database, "
                       "alter-database, drop-database, create-table, "
                       "alter-table, rename-table, drop-table, truncate, index, dml or unknown. By "
                       "default drop-database, dml and unknown stop, and the rest apply",
                       .repeats = true},
    [OPTION_RECOPY] = {"recopy", "PATTERNS", COPIERS, "Copy these tables again", .repeats = true},
    [OPTION_PARK] = {"park", "PATTERNS", FOLLOWERS, "Carry on without these tables for now"},
    [OPTION_REREAD] =
        {"reread", "PATTERNS", FOLLOWERS,
         "Where these tables' rows do not fit their history, use the source's present definition",
         .repeats = true},
    [OPTION_DEFINE] =
        {"define", "FILE", FOLLOWERS,
         "CREATE TABLE statements for tables whose definition is not known or does not fit; or "
         "Debezium's schema history, which topic:NAME reads from the target"},
    [OPTION_NAME] = {"name", "NAME", WRITERS | VERIFY | CHECK | TAIL | CUTOVER,
                     "The job's name; by default that of the source's database. A store keeps "
                     "the place of a reader that has one"},
    [OPTION_STATE] = {"state", "DIR", ALL | STATUS | JOB,
                      "The job's directory; by default under $XDG_STATE_HOME/dbweir"},
    [OPTION_PROGRESS_DB] = {"progress-db", "NAME", PAIRS,
                            "The target's database in which progress is kept", "_dbweir"},
    [OPTION_STORE_LIMIT] = {"store-limit", "SIZE", MIGRATE | SYNC | CHECK | STORE | CUTOVER,
                            "Past this size the store drops what all have read, or else capture "
                            "pauses; by default half the room on its disk"},
    [OPTION_STORE_KEEP] = {"store-keep", "TIME", MIGRATE | SYNC | STORE,
                           "Drop changes that all have read once they are this old, such as 7d; by "
                           "default at once in a job's own store, and otherwise at the size limit"},
    [OPTION_STORE_ZSTD] = {"store-zstd", NULL, MIGRATE | SYNC | CHECK | CUTOVER,
                           "Compress the store"},
    [OPTION_NO_STORE] = {"no-store", NULL, MIGRATE | SYNC | CHECK | CUTOVER,
                         "Keep no store in the job's directory: the source must then keep its log"},
    [OPTION_FORGET] = {"forget", "CONSUMER", STORE, "Stop keeping changes for this consumer",
                       .repeats = true},
    [OPTION_LOGPROXY_LISTEN] = {"logproxy-listen", "HOST:PORT", SYNC | STORE,
                                "Serve the store to clients of OceanBase's LogProxy",
                                .unconfined = true},
    [OPTION_LOGPROXY_USERS] = {"logproxy-users", "FILE", SYNC | STORE,
                               "Who may subscribe: lines of USER:PASSWORD. Without it anyone may, "
                               "and only loopback is served"},
    [OPTION_LOGPROXY_CERT] = {"logproxy-cert", "FILE", SYNC | STORE,
                              "Serve with TLS, under this certificate"},
    [OPTION_LOGPROXY_KEY] = {"logproxy-key", "FILE", SYNC | STORE,
                             "The certificate's key, if that is not in the same file"},
    [OPTION_LOGPROXY_CA] = {"logproxy-ca", "FILE", SYNC | STORE,
                            "Ask each client for a certificate from this authority"},
    [OPTION_RECORDS_ZONE] = {"records-zone", "OFFSET", SYNC | TAIL,
                             "The zone of TIMESTAMP values in files of oblogmsg records, such as "
                             "+08:00; by default UTC",
                             .for_source = true},
    [OPTION_MEMORY] = {"memory", "SIZE", WRITERS | VERIFY | TAIL | CUTOVER,
                       "Ceiling for buffered rows", "256MiB"},
    [OPTION_CHUNK_SIZE] = {"chunk-size", "SIZE", COPIERS | VERIFY | CUTOVER,
                           "How much of a table is read, and committed, at a time", "16MiB"},
    [OPTION_ROWS_PER_SECOND] = {"rows-per-second", "N", COPIERS | VERIFY | CUTOVER,
                                "Read tables no faster than this"},
    [OPTION_BYTES_PER_SECOND] = {"bytes-per-second", "SIZE", COPIERS | VERIFY | CUTOVER,
                                 "The same in bytes, such as 20MiB"},
    [OPTION_MAX_LOAD] =
        {"max-load", "N", COPIERS | VERIFY | CUTOVER,
         "Read no further chunk while the source runs more statements than this; 0 for no limit",
         "50"},
    [OPTION_VERIFY] = {"verify", NULL, MIGRATE, "Compare every field once the job has caught up"},
    [OPTION_COMPARE_ON] =
        {"compare-on", "auto|server|client", MIGRATE | VERIFY | CUTOVER,
         "Where rows are compared. Like servers can hash them, which spares a slow "
         "network; auto has them do so unless both are on this machine",
         "auto"},
    [OPTION_REPAIR] = {"repair", NULL, VERIFY, "Correct the rows of the target"},
    [OPTION_REPAIR_SQL] = {"repair-sql", "FILE", VERIFY,
                           "Only write the statements that would do so"},
    [OPTION_HEAL] = {"heal", NULL, MIGRATE | SYNC,
                     "If the source has purged log that the job never read: start at its present "
                     "end, and repair what differs"},
    [OPTION_YES] = {"yes", NULL, CUTOVER, "Block writes without asking"},
    [OPTION_REHEARSE] = {"rehearse", NULL, CUTOVER,
                         "Go up to the switch, undo it all, and say how long writes were blocked"},
    [OPTION_TIME_LIMIT] = {"time-limit", "SECONDS", CUTOVER,
                           "Undo the cut-over once writes have been blocked for this long", "10"},
    [OPTION_FENCE] = {"fence", "HOW", CUTOVER,
                      "How writes to the source are blocked: read-only, command:CMD or manual",
                      "read-only", .unconfined = true},
    [OPTION_TARGET_FENCE] = {"target-fence", "HOW", CUTOVER,
                             "The same for the target, until the switch, or none. By default "
                             "read-only if the source's is, and otherwise none",
                             .unconfined = true},
    [OPTION_SOURCE_ADMIN] =
        {"source-admin", "USER", CUTOVER | CHECK,
         "The account that fences the source and reads its triggers; by default the job's"},
    [OPTION_TARGET_ADMIN] =
        {"target-admin", "USER", CUTOVER | CHECK,
         "The account that fences the target and creates its triggers; by default the job's"},
    [OPTION_SOURCE_ADMIN_PASSWORD_FILE] =
        {"source-admin-password-file", "FILE", CUTOVER | CHECK,
         "Holds the password of --source-admin; or set DBWEIR_SOURCE_ADMIN_PASSWORD"},
    [OPTION_TARGET_ADMIN_PASSWORD_FILE] =
        {"target-admin-password-file", "FILE", CUTOVER | CHECK,
         "Holds the password of --target-admin; or set DBWEIR_TARGET_ADMIN_PASSWORD"},
    [OPTION_NO_VERIFY] = {"no-verify", NULL, CUTOVER,
                          "Do not compare every field first, as when verify has just done so"},
    [OPTION_NO_TRIGGERS] = {"no-triggers", NULL, CUTOVER,
                            "Create none of the source's triggers and events on the target"},
    [OPTION_NO_REVERSE] = {"no-reverse", NULL, CUTOVER,
                           "Do not send the target's changes back to the source afterwards"},
    [OPTION_LOCK_TIMEOUT] = {"lock-timeout", "SECONDS", COPIERS,
                             "The longest that the snapshot may keep the source's writers waiting",
                             "10"},
    [OPTION_IF_RUNNING] =
        {"if-running", "wait|take-over", WRITERS,
         "When another process runs this job into a database. Unless it is given, "
         "a run that has no end waits as its standby, and any other takes over"},
    [OPTION_RETRY_FOR] =
        {"retry-for", "SECONDS", WRITERS | TAIL | CUTOVER,
         "How long to keep trying after a connection is lost. Unless it is given, a "
         "job waits for its target for as long as its store captures",
         "600"},
    [OPTION_SERVER_ID] = {"server-id", "NUMBER", WRITERS | CHECK | TAIL | EVENTS,
                          "How to appear to the source as a replica; by default a free id"},
    [OPTION_SOURCE_PASSWORD_FILE] = {"source-password-file", "FILE", ALL | EVENTS | SCHEMA,
                                     "Holds the source's password; or set DBWEIR_SOURCE_PASSWORD"},
    [OPTION_TARGET_PASSWORD_FILE] = {"target-password-file", "FILE", JOB | PAIRS | SCHEMA,
                                     "Holds the target's password; or set DBWEIR_TARGET_PASSWORD"},
    [OPTION_QUIET] = {"quiet", NULL, ALL | EVENTS | SCHEMA, "Show only warnings and errors"},
    [OPTION_COMMAND] = {"command", "COMMAND", RUN,
                        "Run this command instead, with those of the file's options that it takes"},
    [OPTION_SOURCE] = {"source", "SOURCE", RUN, "Use this source instead of the file's"},
    [OPTION_TARGET] = {"target", "TARGET", RUN, "Use this target instead of the file's"},
    [OPTION_PRINT] =
        {"print", NULL, RUN,
         "Check the file and print it as a command line, without secrets; run nothing"},
    [OPTION_JSON_SCHEMA] = {"json-schema", NULL, RUN, "Print the JSON Schema of job files"},
    [OPTION_CONFINE] = {"confine", "DIR", RUN,
                        "Give the job no plug-ins, no environment and no files outside DIR"},
    [OPTION_LISTEN] =
        {"listen", "HOST:PORT", WRITERS | SERVE,
         "Serve the console, the API and metrics here. Any address but loopback needs a token",
         .unconfined = true},
    [OPTION_TOKEN_FILE] = {"token-file", "FILE", WRITERS | SERVE,
                           "Holds the token that HTTP requests must give; or set DBWEIR_TOKEN"},
    [OPTION_ALLOW_HOST] = {"allow-host", "NAME", WRITERS | SERVE,
                           "A further name by which browsers reach the console, such as a proxy's",
                           .repeats = true},
    [OPTION_TLS_CERT] = {"tls-cert", "FILE", WRITERS | SERVE,
                         "Serve HTTPS with this certificate chain, in PEM"},
    [OPTION_TLS_KEY] = {"tls-key", "FILE", WRITERS | SERVE, "Its private key"},
    [OPTION_LOG_FORMAT] = {"log-format", "text|json", ALL | SERVE,
                           "Of the messages on standard error", "text"},
    [OPTION_WATCH] = {"watch", NULL, STATUS, "Show it afresh each second, until interrupted"},
};
