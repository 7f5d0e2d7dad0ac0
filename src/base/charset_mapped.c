/*
 * The character sets that are tables rather than encodings of Unicode. A character is
 *
 *     byte | lead trail | 8F trail trail (EUC-JP) | lead digit lead digit (GB18030)
 *
 * A set's tables are built once, from iconv and the fixes, and then shared by all threads.
 */
#include "base/charset_tables.h"
#include "base/utf8.h"

#include <iconv.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

enum {
    EUC_KANA = 0x8e, /* A lead byte whose trail byte is at most EUC_LAST_KANA. */
    EUC_LAST_KANA = 0xdf,
    EUC_THIRD = 0x8f,
    /* GB18030's four-byte codes in order: these map the rest of the first 65536 characters... */
    QUAD_MAPPED_COUNT = 39420,
    /* ...and from here on they count through the other planes. */
    QUAD_FIRST_PLANE = 189000,
    PLANE_SIZE = 0x10000,
};

/* In both tables 0 means none, except for NUL itself. */
struct mapping {
    uint16_t unicode_of[PLANE_SIZE + QUAD_MAPPED_COUNT]; /* By slot_of(code). */
    uint32_t code_of[PLANE_SIZE];
    bool is_lead[256], is_trail[256];
    bool extends_ascii;
};

static uint32_t quad_number(uint32_t code)
{
    uint32_t number = ((code >> 24) - 0x81) * 10 + (code >> 16 & 0xff) - '0';
    return (number * 126 + (code >> 8 & 0xff) - 0x81) * 10 + (code & 0xff) - '0';
}

static uint32_t quad_code(uint32_t number)
{
    return (0x81 + number / 12600) << 24 | ('0' + number / 1260 % 10) << 16 |
           (0x81 + number / 10 % 126) << 8 | ('0' + number % 10);
}

static uint32_t slot_of(uint32_t code)
{
    if (code > 0xffffff)
        return PLANE_SIZE + quad_number(code);
    /* Without its top bit, the end of a three-byte code is no other code. */
    return code > 0xffff ? code & 0x7fff : code;
}

static char *put_code(char *out, uint32_t code)
{
    for (unsigned shift = 24; shift > 0; shift -= 8) {
        if (code >> shift)
            *out++ = (char)(code >> shift);
    }
    *out = (char)code;
    return out + 1;
}

/* Calls `visit` on every well-formed code that has a slot, in rising order. */
static void each_code(const struct charset_spec *spec, struct mapping *map,
                      void (*visit)(struct mapping *, uint32_t code, void *context), void *context)
{
    for (uint32_t code = 0; code < 256; code++)
        visit(map, code, context);
    if (spec->form == CHARSET_BYTE)
        return;
    for (uint32_t code = 0x8000; code < PLANE_SIZE; code++) {
        if (map->is_lead[code >> 8] && map->is_trail[code & 0xff])
            visit(map, code, context);
    }
    for (uint32_t code = 0x8000; spec->form == CHARSET_EUC_JP && code < PLANE_SIZE; code++) {
        if (map->is_trail[code >> 8] && map->is_trail[code & 0xff])
            visit(map, EUC_THIRD << 16 | code, context);
    }
    for (uint32_t number = 0; spec->form == CHARSET_GB18030 && number < QUAD_MAPPED_COUNT; number++)
        visit(map, quad_code(number), context);
}

static void ask_iconv(struct mapping *map, uint32_t code, void *converter)
{
    char bytes[4];
    uint8_t unit[2];
    char *from = bytes, *to = (char *)unit;
    size_t from_left = (size_t)(put_code(bytes, code) - bytes), to_left = sizeof unit;
    if (iconv(converter, &from, &from_left, &to, &to_left) == 0 && to_left == 0)
        map->unicode_of[slot_of(code)] = (uint16_t)(unit[0] << 8 | unit[1]);
}

static void invert(struct mapping *map, uint32_t code, void *unused)
{
    (void)unused;
    uint16_t unicode = map->unicode_of[slot_of(code)];
    if (unicode && !map->code_of[unicode])
        map->code_of[unicode] = code;
}

static void mark_ranges(bool marks[256], const char *bounds)
{
    for (const uint8_t *range = (const uint8_t *)bounds; *range; range += 2) {
        for (unsigned byte = range[0]; byte <= range[1]; byte++)
            marks[byte] = true;
    }
}

static void fill_from_iconv(const struct charset_spec *spec, struct mapping *map)
{
    iconv_t converter = iconv_open("UTF-16BE", spec->iconv_name);
    if ((intptr_t)converter == -1) {
        /* A broken installation: going on would turn all such text into question marks. */
        fprintf(stderr,
                "dbweir: the character set %s needs iconv's %s, which this system lacks; "
                "install the C library's gconv modules\n",
                spec->charset.name, spec->iconv_name);
        abort();
    }
    mark_ranges(map->is_lead, spec->leads);
    mark_ranges(map->is_trail, spec->trails);
    each_code(spec, map, ask_iconv, converter);
    iconv_close(converter);
}

static struct mapping *build_mapping(const struct charset_spec *spec)
{
    struct mapping *map = mem_alloc(1, sizeof *map);
    if (spec->form == CHARSET_BYTE) {
        unsigned first = spec->first_listed;
        for (unsigned byte = 0; byte < 256; byte++)
            map->unicode_of[byte] = byte < first ? (uint16_t)byte : spec->listed[byte - first];
    } else {
        fill_from_iconv(spec, map);
    }
    for (const struct code_run *run = spec->read_fixes; run && run->count; run++) {
        for (uint32_t i = 0; i < run->count; i++)
            map->unicode_of[slot_of(run->code + i)] =
                (uint16_t)(run->unicode ? run->unicode + i : 0);
    }
    each_code(spec, map, invert, NULL);
    for (const struct code_run *run = spec->write_fixes; run && run->count; run++) {
        for (uint32_t i = 0; i < run->count; i++)
            map->code_of[run->unicode + i] = run->code + i;
    }
    map->extends_ascii = true;
    for (unsigned byte = 0; byte < 128; byte++)
        map->extends_ascii &= map->unicode_of[byte] == byte;
    return map;
}

static const struct mapping *mapping_of(const struct charset_spec *spec)
{
    static _Atomic(struct mapping *) built[CHARSET_SPEC_COUNT];
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    ptrdiff_t index = spec - charset_specs;
    if (!atomic_load(&built[index])) {
        pthread_mutex_lock(&lock);
        if (!atomic_load(&built[index]))
            atomic_store(&built[index], build_mapping(spec));
        pthread_mutex_unlock(&lock);
    }
    return atomic_load(&built[index]);
}

static bool is_digit(uint8_t byte)
{
    return byte >= '0' && byte <= '9';
}

/* Reads one code. A byte that starts no well-formed code is taken as a code by itself. */
static uint32_t read_code(const struct charset_spec *spec, const struct mapping *map,
                          const uint8_t **text, const uint8_t *end)
{
    const uint8_t *at = *text;
    ptrdiff_t left = end - at, len = 1;
    if (left >= 2 && map->is_lead[at[0]]) {
        if (map->is_trail[at[1]])
            len =
                spec->form == CHARSET_EUC_JP && at[0] == EUC_KANA && at[1] > EUC_LAST_KANA ? 1 : 2;
        else if (spec->form == CHARSET_GB18030 && left >= 4 && is_digit(at[1]) &&
                 map->is_lead[at[2]] && is_digit(at[3]))
            len = 4;
    } else if (at[0] == EUC_THIRD && spec->form == CHARSET_EUC_JP && left >= 3 &&
               map->is_trail[at[1]] && map->is_trail[at[2]]) {
        len = 3;
    }
    *text += len;
    uint32_t code = 0;
    while (len-- > 0)
        code = code << 8 | *at++;
    return code;
}

static uint32_t character_of(const struct mapping *map, uint32_t code)
{
    uint32_t slot = slot_of(code);
    if (slot < COUNT_OF(map->unicode_of))
        return map->unicode_of[slot] || code == 0 ? map->unicode_of[slot] : UTF8_INVALID;
    uint32_t number = quad_number(code);
    return number < QUAD_FIRST_PLANE ? UTF8_INVALID : PLANE_SIZE + number - QUAD_FIRST_PLANE;
}

bool charset_mapped_to_utf8(const struct charset_spec *spec, const uint8_t *text, size_t len,
                            struct buf *out)
{
    const struct mapping *map = mapping_of(spec);
    char *to = buf_reserve(out, 3 * len);
    bool exact = true;
    for (const uint8_t *end = text + len; text < end;) {
        uint64_t word = UINT64_MAX;
        if (end - text >= 8 && map->extends_ascii)
            memcpy(&word, text, 8);
        if (!(word & 0x8080808080808080U)) {
            memcpy(to, &word, 8);
            to += 8;
            text += 8;
            continue;
        }
        /* Take the whole word by characters, rather than test it again after each. */
        for (const uint8_t *stop = text + size_min(8, (size_t)(end - text)); text < stop;) {
            uint32_t code = spec->form == CHARSET_BYTE ? *text++ : read_code(spec, map, &text, end);
            uint32_t unicode = character_of(map, code);
            exact &= unicode < UTF8_INVALID;
            to = utf8_put(to, unicode < UTF8_INVALID ? unicode : '?');
        }
    }
    buf_end(out, to);
    return exact;
}

bool charset_mapped_from_utf8(const struct charset_spec *spec, const uint8_t *text, size_t len,
                              struct buf *out)
{
    const struct mapping *map = mapping_of(spec);
    char *to = buf_reserve(out, 2 * len);
    bool exact = true;
    for (const uint8_t *end = text + len; text < end;) {
        uint32_t unicode = utf8_next(&text, end);
        uint32_t code = 0;
        if (unicode < PLANE_SIZE)
            code = map->code_of[unicode];
        else if (unicode < UTF8_INVALID && spec->form == CHARSET_GB18030)
            code = quad_code(QUAD_FIRST_PLANE + unicode - PLANE_SIZE);
        if (code == 0 && unicode != 0) {
            code = '?';
            exact = false;
        }
        to = put_code(to, code);
    }
    buf_end(out, to);
    return exact;
}
