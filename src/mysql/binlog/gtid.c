/*
 * Text: uuid:1-7:9:tag:1-2,uuid:3 for MySQL, and 0-1-5,1-2-9 (domain-server-number) for MariaDB.
 *
 *     MySQL's set   count:8, then for each: uuid:16 ranges:8 (start:8 end:8)...; `end` is excluded
 *     with tags     01 count:6 01, and after each uuid: twice_len:1 tag
 *     GTID_LIST     count:4 (low 28 bits), then domain:4 server:4 number:8 each, the newest last
 */
#include "mysql/binlog/gtid.h"

#include "base/number.h"
#include "mysql/value/address.h"

#include <ctype.h>

struct gtid_range {
    struct gtid_origin origin;
    uint64_t first, last;
};

void gtid_set_free(struct gtid_set *set)
{
    free(set->ranges);
    free(set->domains);
    *set = (struct gtid_set){0};
}

static int compare_origins(const struct gtid_origin *a, const struct gtid_origin *b)
{
    return memcmp(a, b, sizeof *a);
}

/* The first range that is not wholly before `number` of `origin`. */
static size_t find_range(const struct gtid_set *set, const struct gtid_origin *origin,
                         uint64_t number)
{
    size_t low = 0, high = set->range_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        int order = compare_origins(&set->ranges[middle].origin, origin);
        if (order < 0 || (order == 0 && set->ranges[middle].last < number))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool is_of(const struct gtid_set *set, size_t at, const struct gtid_origin *origin)
{
    return at < set->range_count && compare_origins(&set->ranges[at].origin, origin) == 0;
}

static void add_range(struct gtid_set *set, struct gtid_range range)
{
    size_t at = find_range(set, &range.origin, range.first - 1), end = at;
    for (; is_of(set, end, &range.origin) && set->ranges[end].first <= range.last + 1; end++) {
        const struct gtid_range *joined = &set->ranges[end];
        range.first = joined->first < range.first ? joined->first : range.first;
        range.last = joined->last > range.last ? joined->last : range.last;
    }
    size_t after = set->range_count - end;
    if (end == at)
        set->ranges = mem_grow(set->ranges, set->range_count, sizeof range);
    memmove(&set->ranges[at + 1], &set->ranges[end], after * sizeof range);
    set->ranges[at] = range;
    set->range_count = at + 1 + after;
}

static int compare_ranges(const void *left, const void *right)
{
    const struct gtid_range *a = left, *b = right;
    int order = compare_origins(&a->origin, &b->origin);
    return order ? order : (a->first > b->first) - (a->first < b->first);
}

/* For ranges that were appended as they came: adding each in its place could move all the rest. */
static void settle_ranges(struct gtid_set *set)
{
    size_t count = set->range_count;
    if (count)
        qsort(set->ranges, count, sizeof *set->ranges, compare_ranges);
    set->range_count = 0;
    for (size_t i = 0; i < count; i++) {
        struct gtid_range range = set->ranges[i];
        size_t last = set->range_count - 1;
        if (!is_of(set, last, &range.origin) || range.first > set->ranges[last].last + 1)
            set->ranges[set->range_count++] = range;
        else if (range.last > set->ranges[last].last)
            set->ranges[last].last = range.last;
    }
}

static bool has_range(const struct gtid_set *set, const struct gtid_range *range)
{
    size_t at = find_range(set, &range->origin, range->last);
    return is_of(set, at, &range->origin) && set->ranges[at].first <= range->first;
}

static struct gtid *find_domain(const struct gtid_set *set, uint32_t domain)
{
    for (size_t i = 0; i < set->domain_count; i++) {
        if (set->domains[i].domain == domain)
            return &set->domains[i];
    }
    return NULL;
}

void gtid_set_add(struct gtid_set *set, const struct gtid *gtid)
{
    if (gtid->kind == GTID_MYSQL) {
        add_range(set, (struct gtid_range){gtid->origin, gtid->number, gtid->number});
    } else if (gtid->kind == GTID_MARIADB) {
        struct gtid *last = find_domain(set, gtid->domain);
        *(last ? last : ARRAY_PUSH(set->domains, set->domain_count)) = *gtid;
    }
}

void gtid_set_merge(struct gtid_set *set, const struct gtid_set *other)
{
    for (size_t i = 0; i < other->range_count; i++)
        *ARRAY_PUSH(set->ranges, set->range_count) = other->ranges[i];
    settle_ranges(set);
    for (size_t i = 0; i < other->domain_count; i++)
        gtid_set_add(set, &other->domains[i]);
}

bool gtid_set_has(const struct gtid_set *set, const struct gtid *gtid)
{
    if (gtid->kind == GTID_MYSQL)
        return has_range(set, &(struct gtid_range){gtid->origin, gtid->number, gtid->number});
    const struct gtid *last = gtid->kind == GTID_MARIADB ? find_domain(set, gtid->domain) : NULL;
    return last && last->number >= gtid->number;
}

bool gtid_set_contains(const struct gtid_set *set, const struct gtid_set *part)
{
    for (size_t i = 0; i < part->range_count; i++) {
        if (!has_range(set, &part->ranges[i]))
            return false;
    }
    for (size_t i = 0; i < part->domain_count; i++) {
        if (!gtid_set_has(set, &part->domains[i]))
            return false;
    }
    return true;
}

bool gtid_set_shares_origin(const struct gtid_set *a, const struct gtid_set *b)
{
    for (size_t i = 0; i < b->range_count; i++) {
        if (is_of(a, find_range(a, &b->ranges[i].origin, 0), &b->ranges[i].origin))
            return true;
    }
    for (size_t i = 0; i < b->domain_count; i++) {
        const struct gtid *last = find_domain(a, b->domains[i].domain);
        if (last && last->server_id == b->domains[i].server_id)
            return true;
    }
    return false;
}

static bool dash_before(size_t uuid_byte)
{
    return uuid_byte == 4 || uuid_byte == 6 || uuid_byte == 8 || uuid_byte == 10;
}

char *gtid_put(char *out, const struct gtid *gtid)
{
    if (gtid->kind == GTID_MARIADB) {
        out = number_put_u64(out, gtid->domain);
        *out++ = '-';
        out = number_put_u64(out, gtid->server_id);
        *out++ = '-';
    } else {
        out = address_put_uuid(out, gtid->origin.uuid);
        *out++ = ':';
        if (gtid->origin.tag[0]) {
            out = stpcpy(out, gtid->origin.tag);
            *out++ = ':';
        }
    }
    return number_put_u64(out, gtid->number);
}

void gtid_set_put(struct buf *out, const struct gtid_set *set)
{
    for (size_t i = 0; i < set->range_count; i++) {
        const struct gtid_range *range = &set->ranges[i], *previous = i ? range - 1 : NULL;
        if (!previous || memcmp(previous->origin.uuid, range->origin.uuid, 16) != 0) {
            buf_str(out, i ? "," : "");
            buf_end(out, address_put_uuid(buf_reserve(out, GTID_MAX_LEN), range->origin.uuid));
        }
        if (range->origin.tag[0] && (!previous || !is_of(set, i - 1, &range->origin)))
            buf_printf(out, ":%s", range->origin.tag);
        buf_char(out, ':');
        buf_u64(out, range->first);
        if (range->last > range->first) {
            buf_char(out, '-');
            buf_u64(out, range->last);
        }
    }
    for (size_t i = 0; i < set->domain_count; i++) {
        buf_str(out, i ? "," : "");
        buf_end(out, gtid_put(buf_reserve(out, GTID_MAX_LEN), &set->domains[i]));
    }
}

static bool parse_number(const char **text, uint64_t largest, uint64_t *number)
{
    size_t len = strspn(*text, "0123456789");
    *text += len;
    return number_parse_u64(*text - len, len, number) && *number <= largest;
}

static bool parse_char(const char **text, char wanted)
{
    bool found = **text == wanted;
    *text += found;
    return found;
}

static bool parse_uuid(const char **text, uint8_t *uuid)
{
    const char *at = *text;
    for (size_t i = 0; i < 16; i++, at += 2) {
        if ((dash_before(i) && !parse_char(&at, '-')) || !isxdigit((unsigned char)at[0]) ||
            !isxdigit((unsigned char)at[1]))
            return false;
        uuid[i] = (uint8_t)strtoul((char[]){at[0], at[1], '\0'}, NULL, 16);
    }
    *text = at;
    return true;
}

static bool parse_tag(const char **text, struct gtid_origin *origin)
{
    memset(origin->tag, 0, sizeof origin->tag);
    size_t len = 0;
    for (; (isalnum((unsigned char)**text) || **text == '_') && len < 32; ++*text)
        origin->tag[len++] = (char)tolower((unsigned char)**text);
    return len > 0 && **text == ':';
}

static bool parse_member(const char **text, struct gtid_set *set)
{
    struct gtid_range range = {0};
    if (!parse_uuid(text, range.origin.uuid)) {
        uint64_t domain, server_id, number;
        if (!parse_number(text, UINT32_MAX, &domain) || !parse_char(text, '-') ||
            !parse_number(text, UINT32_MAX, &server_id) || !parse_char(text, '-') ||
            !parse_number(text, UINT64_MAX, &number))
            return false;
        gtid_set_add(set, &(struct gtid){GTID_MARIADB, .domain = (uint32_t)domain,
                                         .server_id = (uint32_t)server_id, .number = number});
        return true;
    }
    while (parse_char(text, ':')) {
        if (!isdigit((unsigned char)**text)) {
            if (!parse_tag(text, &range.origin))
                return false;
            continue;
        }
        if (!parse_number(text, INT64_MAX, &range.first) || !range.first)
            return false;
        range.last = range.first;
        if (parse_char(text, '-') &&
            (!parse_number(text, INT64_MAX, &range.last) || range.last < range.first))
            return false;
        *ARRAY_PUSH(set->ranges, set->range_count) = range;
    }
    return range.first != 0;
}

bool gtid_set_parse(struct gtid_set *set, const char *text)
{
    static const char between[] = ", \t\r\n";
    bool ok = true;
    while (ok && *(text += strspn(text, between)))
        ok = parse_member(&text, set) && strchr(between, *text);
    settle_ranges(set);
    return ok;
}

static void read_ranges(struct gtid_set *set, struct cursor *cur)
{
    uint64_t count = cursor_le(cur, 8);
    bool tagged = count >> 56 == 1;
    if (tagged)
        count = count << 8 >> 16;
    for (; count && !cur->failed; count--) {
        struct gtid_range range = {0};
        const uint8_t *uuid = cursor_take(cur, 16);
        struct cursor tag = cursor_slice(cur, tagged ? cursor_u8(cur) / 2 : 0);
        if (!uuid || cursor_left(&tag) >= sizeof range.origin.tag) {
            cursor_fail(cur);
            return;
        }
        memcpy(range.origin.uuid, uuid, 16);
        memcpy(range.origin.tag, tag.at, cursor_left(&tag));
        for (uint64_t left = cursor_le(cur, 8); left && !cur->failed; left--) {
            range.first = cursor_le(cur, 8);
            range.last = cursor_le(cur, 8) - 1;
            if (!range.first || range.last < range.first || range.last > INT64_MAX)
                cursor_fail(cur);
            else
                *ARRAY_PUSH(set->ranges, set->range_count) = range;
        }
    }
}

/* A domain that the set already has is further along than the start of this file. */
static void read_domains(struct gtid_set *set, struct cursor *cur)
{
    size_t known = set->domain_count;
    for (uint64_t count = cursor_le(cur, 4) & 0x0fffffff; count && !cur->failed; count--) {
        struct gtid gtid = {GTID_MARIADB, .domain = (uint32_t)cursor_le(cur, 4)};
        gtid.server_id = (uint32_t)cursor_le(cur, 4);
        gtid.number = cursor_le(cur, 8);
        const struct gtid *last = find_domain(set, gtid.domain);
        if (!cur->failed && (!last || (size_t)(last - set->domains) >= known))
            gtid_set_add(set, &gtid);
    }
}

bool gtid_set_read(struct gtid_set *set, const struct event *event, struct error *err)
{
    struct cursor cur = event->body;
    if (event->type == EVENT_GTID_LIST)
        read_domains(set, &cur);
    else if (cursor_left(&cur))
        read_ranges(set, &cur);
    settle_ranges(set);
    return !cur.failed || event_malformed(event, err);
}

void gtid_set_pack(struct buf *out, const struct gtid_set *set)
{
    uint64_t origin_count = 0;
    bool tagged = false;
    for (size_t i = 0; i < set->range_count; i++) {
        origin_count += !is_of(set, i + 1, &set->ranges[i].origin);
        tagged |= set->ranges[i].origin.tag[0] != '\0';
    }
    buf_le(out, tagged ? 1ULL << 56 | origin_count << 8 | 1 : origin_count, 8);
    for (size_t at = 0; at < set->range_count;) {
        const struct gtid_origin *origin = &set->ranges[at].origin;
        size_t end = find_range(set, origin, UINT64_MAX);
        buf_add(out, origin->uuid, 16);
        if (tagged) {
            buf_char(out, (char)(strlen(origin->tag) * 2));
            buf_str(out, origin->tag);
        }
        buf_le(out, end - at, 8);
        for (; at < end; at++) {
            buf_le(out, set->ranges[at].first, 8);
            buf_le(out, set->ranges[at].last + 1, 8);
        }
    }
}
