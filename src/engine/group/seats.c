/*
 * A group's truth, beside the job's own tables in the target:
 *
 *     groups      a row for each group: its token, its source, the last barrier that was carried
 *                 out, and a count of tenures, from which each takes its epoch
 *     partitions  a row for each: its owner's epoch, its next offset, and the barrier it waits at
 */
#include "engine/group/member.h"

#include "base/clock.h"

#include <unistd.h>
#include <xxhash.h>

#define OWN(table) ((struct name){member->spec->progress_db, OWN_PREFIX "_" table})

bool seats_read_group(struct member *member, struct error *err)
{
    struct result rows = {0};
    writer_add(&member->job.writer, "SELECT token, identity, crossed FROM %t WHERE job = %q",
               OWN("groups"), member->spec->name);
    bool ok = writer_query(&member->job.writer, &rows, err);
    char **slots[] = {&member->token, &member->identity, &member->crossed};
    for (size_t i = 0; ok && i < COUNT_OF(slots); i++)
        mem_replace(slots[i], rows.row_count ? rows.fields[i].bytes : NULL);
    arena_free(&rows.arena);
    return ok;
}

static void add_tables(struct member *member)
{
    struct writer *writer = &member->job.writer;
    const struct dialect_ops *dialect = writer->driver->dialect;
    const char *key = dialect->key_type, *options = dialect->table_options;
    dialect->put_database(writer->conn, writer_add(writer, ""), member->spec->progress_db, NULL,
                          false);
    writer_add(writer,
               "CREATE TABLE IF NOT EXISTS %t (job %s NOT NULL, topic %s NOT NULL, part INT NOT "
               "NULL, epoch BIGINT NOT NULL, next_offset BIGINT NOT NULL, waits_at %s, "
               "PRIMARY KEY (job, topic, part))%s",
               OWN("partitions"), key, key, key, options);
    writer_add(writer,
               "CREATE TABLE IF NOT EXISTS %t (job %s NOT NULL PRIMARY KEY, token %s NOT NULL, "
               "identity %s, crossed %s, tenures BIGINT NOT NULL)%s",
               OWN("groups"), key, key, dialect->text_type, key, options);
}

/* Members that start together may trip over each other here, and all but one then try again. */
bool seats_enrol(struct member *member, struct error *err)
{
    struct job *job = &member->job;
    if (!progress_load(&job->progress, err) || !seats_read_group(member, err))
        return false;
    if (member->token)
        return true;
    if (job->progress.exists) {
        error_format(err, ERROR_CONFIG,
                     "the target already has a job named %s, with another kind of source",
                     member->spec->name);
        return error_hint(err, "give this one another --name");
    }
    const int64_t seed[] = {clock_wall_us(), getpid()};
    char *token = mem_printf("%08x", (unsigned)XXH3_64bits(seed, sizeof seed));
    add_tables(member);
    writer_add(&job->writer, "INSERT INTO %t (job, token, tenures) VALUES (%q, %q, 0)",
               OWN("groups"), member->spec->name, token);
    free(token);
    if (writer_flush(&job->writer, err))
        return seats_read_group(member, err);
    err->kind = err->kind == ERROR_DRIFT ? ERROR_RETRY : err->kind;
    return false;
}

static void add_seat(struct member *member, const struct partition *partition, int64_t next)
{
    writer_add(&member->job.writer, "INSERT INTO %t VALUES (%q, %q, %u, 0, %u, NULL)",
               OWN("partitions"), member->spec->name, partition->topic, (uint64_t)partition->number,
               (uint64_t)next);
}

static bool check_whole(const struct member *member, const int64_t *offsets, struct error *err)
{
    for (size_t i = 0; !member->spec->from && i < member->share->count; i++) {
        if (!offsets[i])
            continue;
        error_format(err, ERROR_PURGED, "partition %u of %s has dropped its first messages",
                     member->share->partitions[i].number, member->share->partitions[i].topic);
        return error_hint(err, "if the target already has what they held, say --from earliest");
    }
    return true;
}

bool seats_begin(struct member *member, struct error *err)
{
    const struct share *share = member->share;
    struct writer *writer = &member->job.writer;
    const char *from = member->spec->from ? member->spec->from : "earliest";
    bool ok = seats_read_group(member, err);
    if (ok && !member->identity) {
        int64_t *offsets = mem_alloc(share->count + 1, sizeof *offsets);
        ok = member->ops->locate(member->reader, from, offsets, err) &&
             check_whole(member, offsets, err);
        if (ok) {
            writer_add(writer, "BEGIN");
            writer_add(writer, "UPDATE %t SET identity = %q WHERE job = %q AND identity IS NULL",
                       OWN("groups"), share->identity, member->spec->name);
            writer_demand_ownership(writer);
            bool is_first = writer_flush(writer, err);
            ok = is_first || err->kind == ERROR_FENCED;
            for (size_t i = 0; is_first && i < share->count; i++)
                add_seat(member, &share->partitions[i], offsets[i]);
        }
        free(offsets);
        if (ok)
            writer_add(writer, "COMMIT");
        ok = ok && writer_flush(writer, err) && seats_read_group(member, err);
    }
    if (!ok || (member->identity && strcmp(member->identity, share->identity) == 0))
        return ok;
    error_format(err, ERROR_CONFIG, "job %s of the target reads %s, and this is %s",
                 member->spec->name, member->identity ? member->identity : "nothing",
                 share->identity);
    return error_hint(err, "give this one another --name");
}

bool seats_list_topics(struct member *member, struct result *out, struct error *err)
{
    writer_add(&member->job.writer, "SELECT DISTINCT topic FROM %t WHERE job = %q",
               OWN("partitions"), member->spec->name);
    return writer_query(&member->job.writer, out, err);
}

bool seats_check_topics(const struct member *member, const struct result *topics, struct error *err)
{
    const struct share *share = member->share;
    struct map there = {0};
    for (size_t i = 0; i < share->count; i++)
        *map_slot(&there, share->partitions[i].topic, strlen(share->partitions[i].topic)) = &there;
    const struct field *gone = NULL;
    for (size_t i = 0; !gone && i < topics->row_count; i++) {
        if (!map_get(&there, topics->fields[i].bytes, topics->fields[i].len))
            gone = &topics->fields[i];
    }
    map_free(&there);
    if (!gone)
        return true;
    error_format(err, ERROR_PURGED, "%s: the topic %s is gone, perhaps with messages unread",
                 member->spec->source.display, gone->bytes);
    return error_hint(
        err, "if the target has all that it held, delete that topic's rows from %s.%s there",
        member->spec->progress_db, OWN_PREFIX "_partitions");
}

/* A partition without a row gets a negative `next`. */
static bool load(struct member *member, bool ours_too, struct error *err)
{
    const struct share *share = member->share;
    struct result rows = {0};
    struct map by_name = {0};
    writer_add(&member->job.writer,
               "SELECT topic, part, epoch, next_offset, waits_at FROM %t WHERE job = %q",
               OWN("partitions"), member->spec->name);
    bool ok = writer_query(&member->job.writer, &rows, err);
    for (size_t i = 0; i < rows.row_count; i++) {
        const struct field *row = result_row(&rows, i);
        *map_slot_named(&by_name, row[0].bytes, row[1].bytes) = (void *)row;
    }
    for (size_t i = 0; ok && i < share->count; i++) {
        const struct partition *partition = &share->partitions[i];
        const struct field *row = map_get_named(&by_name, partition->topic,
                                                arena_printf(&rows.arena, "%u", partition->number));
        struct seat *seat = &member->seats[i];
        if (partition->mine && !ours_too)
            continue;
        seat->epoch = row ? strtoull(row[2].bytes, NULL, 10) : 0;
        seat->next = row ? strtoll(row[3].bytes, NULL, 10) : -1;
        mem_replace(&seat->waits_at, row ? row[4].bytes : NULL);
    }
    map_free(&by_name);
    arena_free(&rows.arena);
    return ok;
}

bool seats_read(struct member *member, struct error *err)
{
    return load(member, false, err);
}

/* Its last owner may be stalled in a transaction, or have a COMMIT on its way. */
static bool fence(struct member *member, const struct partition *partition, struct error *err)
{
    const struct job *job = &member->job;
    char *lock = mem_printf("%s.%s\n%s/%u", member->spec->progress_db, member->spec->name,
                            partition->topic, partition->number);
    bool ok = job->to->session->fence(job->target, lock, err);
    free(lock);
    return ok;
}

bool seats_claim(struct member *member, struct error *err)
{
    const struct share *share = member->share;
    struct writer *writer = &member->job.writer;
    const char *name = member->spec->name;
    for (size_t i = 0; i < share->count; i++) {
        if (share->partitions[i].mine && !fence(member, &share->partitions[i], err))
            return false;
    }
    if (!load(member, true, err))
        return false;
    /* In one round trip, so that a member that stalls cannot keep the group's row locked. */
    writer_add(writer, "BEGIN");
    writer_add(writer, "UPDATE %t SET tenures = tenures + 1 WHERE job = %q", OWN("groups"), name);
    for (size_t i = 0; i < share->count; i++) {
        const struct partition *partition = &share->partitions[i];
        if (partition->mine && member->seats[i].next < 0)
            add_seat(member, partition, 0);
        if (partition->mine)
            writer_add(writer,
                       "UPDATE %t SET epoch = (SELECT tenures FROM %t WHERE job = %q) "
                       "WHERE job = %q AND topic = %q AND part = %u",
                       OWN("partitions"), OWN("groups"), name, name, partition->topic,
                       (uint64_t)partition->number);
    }
    writer_add(writer, "COMMIT");
    if (!writer_flush(writer, err) || !load(member, true, err))
        return false;
    member->epoch = UINT32_MAX; /* For a member that has no partition, and so writes nothing. */
    for (size_t i = 0; i < share->count; i++) {
        if (!share->partitions[i].mine)
            continue;
        share->partitions[i].next = member->seats[i].next;
        member->epoch = member->seats[i].epoch;
    }
    return true;
}

void seats_advance(struct member *member)
{
    struct writer *writer = &member->job.writer;
    for (size_t i = 0; i < member->share->count; i++) {
        const struct partition *partition = &member->share->partitions[i];
        struct seat *seat = &member->seats[i];
        const char *waits_at = partition->barrier ? partition->barrier->checkpoint : NULL;
        if (!partition->mine || (partition->next == seat->next && (!waits_at || seat->waits_at)))
            continue;
        if (!member->job.progress.in_transaction)
            writer_add(writer, "BEGIN");
        member->job.progress.in_transaction = true;
        writer_add(writer,
                   "UPDATE %t SET next_offset = %u, waits_at = %q WHERE job = %q AND topic = %q "
                   "AND part = %u AND epoch = %u AND next_offset = %u",
                   OWN("partitions"), (uint64_t)partition->next, waits_at, member->spec->name,
                   partition->topic, (uint64_t)partition->number, member->epoch,
                   (uint64_t)seat->next);
        writer_demand_ownership(writer);
        seat->next = partition->next;
        mem_replace(&seat->waits_at, waits_at);
    }
}

/* If the reply is lost, the next tenure reads the offsets and so learns what came of it. */
bool seats_commit(struct member *member, struct error *err)
{
    struct writer *writer = &member->job.writer;
    if (!writer_flush_demands(writer, err))
        return false;
    writer_add(writer, "COMMIT");
    member->job.progress.in_transaction = false;
    return writer_flush(writer, err);
}

void seats_cross(struct member *member, const char *barrier)
{
    progress_begin(&member->job.progress);
    writer_add(&member->job.writer, "UPDATE %t SET crossed = %q WHERE job = %q", OWN("groups"),
               barrier, member->spec->name);
    mem_replace(&member->crossed, barrier);
}
