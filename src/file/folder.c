#include "file/folder.h"

#include "base/clock.h"
#include "base/log.h"
#include "file/part.h"
#include "file/tally.h"
#include "format/encoder.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#define WRITE_BYTES MIB
#define ALL_WAITING_BYTES (16 * MIB)

enum {
    LONGEST_FOLDER = 200
};

/* A run of files: the only one, or that of a table, or that of all that is no row. */
struct lane {
    char *folder;      /* NULL for the only one. */
    struct part *part; /* Which is being filled, or NULL; */
    struct buf shape;  /* and the names of the columns that it has, */
    uint64_t serial;   /* as last seen in this table. */
};

struct slot {
    struct part *part;
    struct lane *lane;
};

struct folder {
    struct encoder *encoder;
    char *ending;
    uint64_t rotate_bytes;
    int64_t rotate_ms;
    struct packer packer;
    struct tally tally;
    struct map lanes;
    struct slot *slots; /* The parts that are not sealed, oldest first. */
    size_t slot_count;
    size_t waiting_bytes;
    struct lane *lane;       /* Of the last change, */
    uint64_t serial;         /* whose table this was; 0 if it had none. */
    struct lane *statements; /* If its part has one, and no later part has begun. */
    char *last_pos;          /* Of the last transaction of the last batch. */
};

/* Any name can be a table's, so all but letters and digits is escaped. */
static void put_name(struct buf *out, const char *name)
{
    bool is_utf8 = charset_is_valid_utf8(name, strlen(name));
    for (const unsigned char *at = (const unsigned char *)name; *at; at++) {
        if (isalnum(*at) || *at == '_' || (*at == '-' && out->len) || (*at > 0x7f && is_utf8))
            buf_char(out, (char)*at);
        else
            buf_printf(out, "%%%02X", *at);
    }
}

static char *folder_of(const struct table *table)
{
    struct buf name = {0};
    put_name(&name, table->db);
    buf_char(&name, '.');
    put_name(&name, table->name);
    if (name.len > LONGEST_FOLDER) {
        uint64_t hash = XXH3_64bits(name.data, name.len);
        for (name.len = LONGEST_FOLDER; (name.data[name.len] & 0xc0) == 0x80;)
            name.len--;
        buf_printf(&name, "~%016" PRIx64, hash);
    }
    return buf_take(&name);
}

/* The part takes no more, and is sealed by the next commit. */
static void retire(struct folder *self, struct lane *lane)
{
    if (lane->part && self->encoder->pause)
        self->encoder->pause(self->encoder, &lane->part->waiting);
    lane->part = NULL;
}

static void follow_shape(struct folder *self, struct lane *lane, const struct table *table)
{
    struct buf shape = {0};
    for (size_t i = 0; i < table->column_count; i++)
        buf_add(&shape, table->columns[i].name, strlen(table->columns[i].name) + 1);
    if (shape.len != lane->shape.len ||
        memcmp(buf_text(&shape), buf_text(&lane->shape), shape.len) != 0)
        retire(self, lane);
    buf_free(&lane->shape);
    lane->shape = shape;
    lane->serial = table->serial;
}

static struct lane *find_lane(struct folder *self, const struct change *change)
{
    bool by_table = self->encoder->files_by_table;
    const struct table *table = by_table && change_is_row(change) ? change->table : NULL;
    if (self->lane && self->serial == (table ? table->serial : 0))
        return self->lane;
    void **slot = map_slot_named(&self->lanes, table ? table->db : "", table ? table->name : "");
    if (!*slot) {
        struct lane *lane = *slot = mem_alloc(1, sizeof *lane);
        lane->folder = table ? folder_of(table) : by_table ? mem_strdup("_statements") : NULL;
    }
    self->lane = *slot;
    self->serial = table ? table->serial : 0;
    if (table && self->lane->serial != table->serial)
        follow_shape(self, self->lane, table);
    return self->lane;
}

static void begin_part(struct folder *self, struct lane *lane, const struct change *first)
{
    lane->part = part_new(self->tally.dir, lane->folder, self->tally.next_number++, self->ending,
                          self->packer.kind);
    *ARRAY_PUSH(self->slots, self->slot_count) = (struct slot){lane->part, lane};
    if (self->encoder->begin_file)
        self->encoder->begin_file(self->encoder, first, &lane->part->waiting);
}

static bool write_all(struct folder *self, struct error *err)
{
    self->waiting_bytes = 0;
    for (size_t i = 0; i < self->slot_count; i++) {
        if (!part_write(self->slots[i].part, &self->packer, err))
            return false;
    }
    return true;
}

static bool is_full(const struct folder *self, const struct part *part)
{
    return part->plain_bytes + part->waiting.len >= self->rotate_bytes;
}

static bool take(struct folder *self, const struct change *change, const char *last_pos,
                 struct error *err)
{
    /* Where tables have files of their own, the numbers alone say what came before a statement. */
    bool divides = self->encoder->files_by_table && change->kind == CHANGE_STATEMENT;
    for (size_t i = 0; divides && i < self->slot_count; i++) {
        struct lane *open = self->slots[i].lane;
        if (open->part && (open->serial || open->part->number + 1 < self->tally.next_number))
            retire(self, open);
    }
    struct lane *lane = find_lane(self, change);
    if (lane->part && is_full(self, lane->part) &&
        (change->kind == CHANGE_READ || !change->txn || !last_pos ||
         strcmp(last_pos, change->txn->pos) != 0))
        retire(self, lane);
    /* Nor may a reader get later rows while the statement is still in an open file. */
    if (self->statements && self->statements != lane) {
        retire(self, self->statements);
        self->statements = NULL;
    }
    if (divides)
        self->statements = lane;
    if (!lane->part)
        begin_part(self, lane, change);
    struct buf *waiting = &lane->part->waiting;
    size_t before = waiting->len;
    if (!self->encoder->encode(self->encoder, change, waiting, err))
        return false;
    self->waiting_bytes += waiting->len - before;
    if (self->waiting_bytes >= ALL_WAITING_BYTES)
        return write_all(self, err);
    if (waiting->len < WRITE_BYTES)
        return true;
    self->waiting_bytes -= size_min(waiting->len, self->waiting_bytes);
    return part_write(lane->part, &self->packer, err);
}

static bool folder_write(void *handle, const struct batch *batch, struct error *err)
{
    struct folder *self = handle;
    if (self->encoder->reset)
        self->encoder->reset(self->encoder);
    const char *last_pos = self->last_pos;
    for (const struct change *change = batch->changes;
         change < batch->changes + batch->change_count; change++) {
        if (change->kind == CHANGE_COPIED && !self->encoder->frames_copies)
            continue;
        if (!take(self, change, last_pos, err))
            return false;
        last_pos = change->txn ? change->txn->pos : last_pos;
    }
    mem_replace(&self->last_pos, last_pos);
    return true;
}

static bool make_durable(struct folder *self, const struct slot *slot, struct error *err)
{
    struct part *part = slot->part;
    if (slot->lane->part == part) {
        if (self->encoder->pause)
            self->encoder->pause(self->encoder, &part->waiting);
        if (is_full(self, part) ||
            (self->rotate_ms && clock_steady_ms() - part->born_ms >= self->rotate_ms))
            retire(self, slot->lane);
    }
    return part_write(part, &self->packer, err) &&
           (part->length == part->synced_length ||
            (part_sync(part, err) &&
             tally_note_file(&self->tally, part->number, part->length, err)));
}

static bool folder_commit(void *handle, const struct sink_record *records, size_t count,
                          struct error *err)
{
    struct folder *self = handle;
    bool ok = true;
    for (size_t i = 0; ok && i < self->slot_count; i++)
        ok = make_durable(self, &self->slots[i], err);
    self->waiting_bytes = 0;
    ok = ok && tally_commit(&self->tally, records, count, err);
    size_t kept = 0;
    for (size_t i = 0; i < self->slot_count; i++) {
        struct part *part = self->slots[i].part;
        if (!ok || self->slots[i].lane->part == part) {
            self->slots[kept++] = self->slots[i];
            continue;
        }
        ok = !part->length || (part_seal(part->path, part->length, err) &&
                               tally_note_file(&self->tally, part->number, 0, err));
        part_free(part);
    }
    bool has_sealed = kept < self->slot_count;
    self->slot_count = kept;
    return ok && (!has_sealed || tally_commit(&self->tally, NULL, 0, err));
}

static void release(struct folder *self)
{
    for (size_t i = 0; i < self->slot_count; i++)
        part_free(self->slots[i].part);
    for (size_t i = 0; i < self->lanes.count; i++) {
        struct lane *lane = self->lanes.entries[i].value;
        buf_free(&lane->shape);
        free(lane->folder);
        free(lane);
    }
    map_free(&self->lanes);
    packer_free(&self->packer);
    records_close(self->tally.records);
    free(self->slots);
    free(self->last_pos);
    free(self->ending);
    free(self);
}

static void folder_close(void *handle)
{
    struct folder *self = handle;
    struct error err;
    if (self->slot_count && !tally_recover(&self->tally, &err))
        log_warn("%s; the next run finishes the open files", err.message);
    release(self);
}

static uint64_t number_of(const struct endpoint *target, const char *key)
{
    return strtoull(endpoint_property(target, key), NULL, 10);
}

static void *folder_open(const struct sink_request *request, struct error *err)
{
    const struct endpoint *target = request->target;
    struct folder *self = mem_alloc(1, sizeof *self);
    *self = (struct folder){request->encoder,
                            mem_strdup(request->format),
                            number_of(target, "rotate-bytes"),
                            (int64_t)number_of(target, "rotate-seconds") * 1000,
                            {(enum compression)number_of(target, "compression")}};
    for (char *at = self->ending; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    /* Others are meant to read these files, as the umask allows. The next step tells a failure. */
    mkdir(target->paths[0], 0777);
    if (tally_open(&self->tally, target->paths[0], request, err))
        return self;
    release(self);
    return NULL;
}

static bool folder_check(const struct sink_request *request, struct findings *out,
                         struct error *err)
{
    (void)err;
    const char *dir = request->target->paths[0];
    char *nearest = mem_printf("%s/%s/.", *dir == '/' ? "/" : ".", dir);
    while (access(nearest, F_OK) != 0 && errno == ENOENT && strchr(nearest + 1, '/'))
        *strrchr(nearest, '/') = '\0';
    int problem = access(nearest, W_OK | X_OK) == 0 ? 0 : errno;
    free(nearest);
    if (problem) {
        findings_add(out, "directory", FINDING_ERROR, "target", "cannot write in %s: %s", dir,
                     strerror(problem));
        findings_fix(out, "name a directory that this user may write or create");
    } else if (tally_finds_strangers(dir)) {
        findings_add(out, "directory", FINDING_ERROR, "target",
                     "%s has numbered files already, and no job has a record of them", dir);
        findings_fix(out, "move them away, or name another directory");
    } else {
        findings_add(out, "directory", FINDING_OK, "target", "%s can be written", dir);
    }
    return true;
}

static const struct sink_ops sink = {
    .usual_format = "json",
    .check = folder_check,
    .open = folder_open,
    .write = folder_write,
    .commit = folder_commit,
    .close = folder_close,
};

const struct driver driver_for_folder = {.name = "file", .sink = &sink};
