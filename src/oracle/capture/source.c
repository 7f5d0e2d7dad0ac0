#include "oracle/capture/source.h"

#include "base/clock.h"
#include "base/log.h"
#include "oracle/ddl/run.h"
#include "oracle/server/dictionary.h"
#include "oracle/server/errors.h"
#include "oracle/server/redo.h"
#include "oracle/value/storage.h"

#include <strings.h>

enum {
    FIRST_PAUSE_MS = 100,
    LONGEST_PAUSE_MS = 800,
};

const char *oracle_default_owner(const struct selection *selection, const char *usual)
{
    for (size_t i = 0; i < selection->include.count; i++) {
        if (selection->include.items[i].exact_db)
            return selection->include.items[i].db;
    }
    return usual;
}

static bool is_word(const char *text, const char *word)
{
    return text && strcasecmp(text, word) == 0;
}

static bool read_checkpoint(struct position *position, const char *text, struct error *err)
{
    return position_read(position, text) ||
           error_set(err, ERROR_CONFIG, "%.100s is not a place in Oracle's redo", text);
}

static bool read_until(struct redo_source *source, struct error *err)
{
    const struct capture_request *request = source->request;
    bool is_now = is_word(request->until, "caught-up") || is_word(request->until, "now");
    source->has_until =
        request->until_checkpoint || (request->until && (source->oracle || !is_now));
    if (request->until_checkpoint)
        return read_checkpoint(&source->until, request->until_checkpoint, err);
    return !source->has_until ||
           (is_now ? oracle_mark(source->oracle, &source->until, err)
                   : position_read_place(&source->until, request->until, true, err));
}

/* --define and --reread, for tables that the history lacks or has wrong. */
static bool apply_aids(struct redo_source *source, struct error *err)
{
    const struct capture_request *request = source->request;
    struct catalog *catalog = &source->header.catalog, given = {0};
    const struct table *table;
    for (size_t at = 0;
         source->oracle && request->reread && (table = catalog_next(catalog, &at));) {
        if (patterns_match(request->reread, table->db, table->name, false))
            catalog_remove(catalog, table->db, table->name);
    }
    const char *text = request->definitions ? request->definitions : "", *sql;
    struct ddl_script script = {text, text + strlen(text)};
    bool ok = true;
    for (size_t len; ok && oracle_script_next(&script, &sql, &len);)
        ok = oracle_ddl_define(oracle_default_owner(request->selection, ""), sql, len, &given,
                               err) ||
             error_wrap(err, "--define");
    for (size_t at = 0; ok && (table = catalog_next(&given, &at));) {
        const struct table *known = catalog_find(catalog, table->db, table->name);
        struct table *own = table_clone(table);
        struct storage storage = storage_read(own, &own->arena);
        struct storage old = known ? storage_read(known, &own->arena) : storage;
        storage.objects = old.objects;
        storage.object_count = old.object_count;
        storage_write(&storage, own);
        own->id = known ? known->id : 0;
        if (!known || old.known_from || !request->checkpoint)
            catalog_adopt(catalog, own);
        else
            table_unref(own);
    }
    catalog_free(&given);
    return ok;
}

static bool open_dump(struct redo_source *source, struct error *err)
{
    const struct capture_request *request = source->request;
    if (!(source->feed = dump_open(request, &source->header, err)))
        return false;
    source->start = source->header.start;
    if (request->checkpoint || !request->from || is_word(request->from, "earliest") ||
        is_word(request->from, "now"))
        return true;
    struct position wanted;
    if (!position_read_place(&wanted, request->from, false, err))
        return false;
    source->start = wanted;
    source->start.floor = size_max(wanted.floor, source->header.start.floor);
    return true;
}

/* The history has the definitions of an earlier place, from which its DDL is then followed. */
static bool recall(struct redo_source *source)
{
    const struct capture_request *request = source->request;
    if (!request->recall || !request->from || is_word(request->from, "now"))
        return false;
    struct log_listing listing = {0};
    struct position earlier;
    struct error ignored;
    char *start = position_checkpoint(&source->start);
    char *found = request->recall(request->context, start, &source->header.catalog);
    bool ok = found && position_read(&earlier, found) &&
              oracle_list_threads(source->oracle, &listing, &ignored) &&
              oracle_list_logs(source->oracle, &listing, 0, &ignored) &&
              logs_earliest(&listing) <= earlier.restart;
    if (ok) {
        source->header.start = earlier;
        source->start.restart = size_min(source->start.restart, earlier.restart);
    } else {
        catalog_free(&source->header.catalog);
        source->header.catalog = (struct catalog){0};
    }
    arena_free(&listing.arena);
    free(start);
    free(found);
    return ok;
}

static bool open_server(struct redo_source *source, struct error *err)
{
    const struct capture_request *request = source->request;
    struct redo_header *header = &source->header;
    struct oracle *oracle = source->oracle = oracle_open(request->source, ORACLE_FOR_TABLES, err);
    if (!oracle ||
        !oracle_find_start(oracle, request->checkpoint ? request->checkpoint : request->from,
                           &source->start, err))
        return false;
    header->start = source->start;
    header->setting = oracle->setting;
    header->zone_minutes = oracle->zone_minutes;
    return request->checkpoint || recall(source) ||
           dictionary_read(oracle,
                           &(struct dictionary_request){request->selection, .is_dated = true},
                           &header->catalog, err);
}

static void begin_mining(struct redo_source *source, uint64_t restart)
{
    if (source->feed)
        source->feed->close(source->feed);
    source->mining.start.restart = restart;
    source->feed = mining_open(&source->mining);
}

bool redo_source_open(struct redo_source *source, const struct capture_request *request,
                      struct error *err)
{
    source->request = request;
    if (!(request->source->path_count ? open_dump : open_server)(source, err) ||
        (request->checkpoint && !read_checkpoint(&source->start, request->checkpoint, err)) ||
        !read_until(source, err))
        return false;
    if (request->checkpoint && request->catalog &&
        (source->oracle || request->catalog->tables.count)) {
        catalog_free(&source->header.catalog);
        source->header.catalog = (struct catalog){0};
        catalog_merge(&source->header.catalog, request->catalog);
        source->header.start = source->start;
    }
    if (!apply_aids(source, err))
        return false;
    if (!source->oracle)
        return true;
    const struct position *until = &source->until;
    bool ends_at_scn = source->has_until && !until->since_s && !until->commits.count;
    const uint64_t *numbers = source->oracle->numbers;
    source->mining = (struct mining_request){request->source,
                                             request->selection,
                                             source->start,
                                             ends_at_scn ? until->through : SCN_ENDLESS,
                                             numbers[ORACLE_MAX_LOG_FILE_SIZE],
                                             numbers[ORACLE_IO_THREADS]};
    return true;
}

void redo_source_close(struct redo_source *source)
{
    if (source->feed)
        source->feed->close(source->feed);
    oracle_close(source->oracle);
    catalog_free(&source->header.catalog);
    arena_free(&source->header.arena);
}

bool redo_source_next(struct redo_source *source, int timeout_ms, struct feed_item *item,
                      struct error *err)
{
    if (!source->feed)
        begin_mining(source, source->start.restart);
    if (!source->feed->next(source->feed, timeout_ms, item, err))
        return false;
    if (item->end_scn > source->furthest) {
        source->furthest = item->end_scn;
        source->failures = 0;
    }
    return true;
}

bool redo_source_recover(struct redo_source *source, uint64_t restart, struct error *err)
{
    enum oracle_reaction reaction = source->oracle ? oracle_reaction(err) : REACT_STOP;
    if (reaction == REACT_STOP ||
        source->failures >=
            (reaction == REACT_ONCE_MORE ? 1 : source->oracle->numbers[ORACLE_RETRY_TIMES]))
        return false;
    log_warn("%s; repeating the pass", err->message);
    source->mining.copy += reaction == REACT_OTHER_COPY;
    if (reaction == REACT_FEWER_LOGS)
        source->mining.budget_bytes = source->mining.budget_bytes / 8 + 1;
    clock_sleep_ms((int64_t)size_min((size_t)FIRST_PAUSE_MS << size_min(source->failures++, 8),
                                     LONGEST_PAUSE_MS));
    begin_mining(source, restart);
    return true;
}

bool redo_source_go_back(struct redo_source *source, uint64_t *restart, struct error *err)
{
    uint64_t scn = source->mining.start.restart;
    struct error problem;
    if (!oracle_find_earlier(source->oracle, &scn, &problem)) {
        *err = problem;
        return false;
    }
    if (scn == source->mining.start.restart)
        return false;
    begin_mining(source, *restart = scn);
    return true;
}
