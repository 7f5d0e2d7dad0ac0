/* Random names, strings, numbers, addresses and frames read back as they were written. */
#include "properties/chance.h"

#include "base/json_read.h"
#include "format/json_value.h"
#include "job/url.h"
#include "mysql/dialect/quote.h"
#include "mysql/value/decimal.h"
#include "oceanbase/proxy/wire.h"
#include "sql/lexer.h"
#include "transform/condition/exact.h"

#include <ctype.h>
#include <oblogmsg/logmsg.h>

enum {
    ROUNDS = 3000
};

static struct arena arena;
static struct buf text;
static struct error err;

static int clean_up(void **state)
{
    (void)state;
    arena_free(&arena);
    buf_free(&text);
    return 0;
}

static const char *any_text(size_t most)
{
    struct buf made = {0};
    add_text(&made, 1 + below(most));
    const char *copy = arena_strdup(&arena, buf_text(&made));
    buf_free(&made);
    return copy;
}

static struct logmsg_bytes any_bytes(size_t most)
{
    struct buf made = {0};
    add_bytes(&made, below(most + 1));
    struct logmsg_bytes copy = {arena_copy(&arena, made.data, made.len), made.len};
    buf_free(&made);
    return copy;
}

static void require_token(struct lexer *lexer, const char *expected, size_t len)
{
    size_t got_len;
    const char *got = lexer_value(lexer, &arena, &got_len);
    REQUIRE(got_len == len && memcmp(got, expected, len) == 0, "%s", buf_text(&text));
    lexer_next(lexer);
}

static void sql_names_and_strings_stay_one_token(void **state)
{
    (void)state;
    for (int round = 0; round < ROUNDS; round++) {
        struct name name = {any_text(8), any_text(70)};
        struct logmsg_bytes value = any_bytes(100);
        text.len = 0;
        quote_name(&text, name);
        quote_bytes(&text, value.at, value.len);
        struct lexer lexer = lexer_over(buf_text(&text), text.len, (struct lexer_rules){0});
        require_token(&lexer, name.db, strlen(name.db));
        require_token(&lexer, ".", 1);
        require_token(&lexer, name.name, strlen(name.name));
        require_token(&lexer, value.at, value.len);
        REQUIRE(lexer.token.kind == TOKEN_END, "%s", text.data);
    }
}

static void json_strings_read_back(void **state)
{
    (void)state;
    for (int round = 0; round < ROUNDS; round++) {
        const char *value = any_text(100);
        size_t len = strlen(value) + below(2); /* Perhaps with its NUL. */
        text.len = 0;
        json_value_string(&text, value, len);
        const struct json_node *node = json_read(&arena, text.data, text.len, &err);
        REQUIRE(node && node->len == len && !memcmp(node->text, value, len), "%s", buf_text(&text));
    }
}

/* Escapes all but letters and digits, and some of those too. */
static void put_url_part(const char *before, const char *part)
{
    buf_str(&text, before);
    for (const unsigned char *at = (const unsigned char *)part; *at; at++) {
        if (isalnum(*at) && below(8))
            buf_char(&text, (char)*at);
        else
            buf_printf(&text, below(2) ? "%%%02x" : "%%%02X", *at);
    }
}

static void urls_give_their_parts_back(void **state)
{
    (void)state;
    static const char *const hosts[][2] = {
        {"db", "db"}, {"10.0.0.7", "10.0.0.7"}, {"[::1]", "::1"}};
    for (int round = 0; round < ROUNDS; round++) {
        const char *user = any_text(9), *db = any_text(9), *ca = any_text(20);
        const char *password = arena_printf(&arena, "%sQQ", any_text(20));
        const char *const *host = PICK(hosts);
        unsigned port = 1 + below(UINT16_MAX);
        text.len = 0;
        put_url_part(below(2) ? "mysql://" : "postgres://", user);
        if (strchr(password, '%') || below(2))
            put_url_part(":", password);
        else
            buf_printf(&text, ":%s", password); /* As people paste them. */
        buf_printf(&text, "@%s:%u", host[0], port);
        put_url_part("/", db);
        put_url_part("?ssl-ca=", ca);

        struct endpoint got = {.role = "source"};
        REQUIRE(url_parse(&got, buf_text(&text), &err), "%s: %s", text.data, err.message);
        REQUIRE(!strcmp(got.user, user) && !strcmp(got.password, password) &&
                    !strcmp(got.host, host[1]) && got.port == port && !strcmp(got.db, db) &&
                    !strcmp(got.tls_ca, ca),
                "%s", text.data);
        url_hide_password(text.data);
        REQUIRE(!strchr(got.display, 'Q') && !strchr(text.data, 'Q'), "%s shows", password);
        arena_free(&got.arena);
    }
}

static void quoted_tables_match_only_themselves(void **state)
{
    (void)state;
    for (int round = 0; round < ROUNDS; round++) {
        struct name name = {any_text(5), any_text(5)};
        struct patterns first = {0}, second = {0};
        text.len = 0;
        quote_name(&text, name);
        REQUIRE(patterns_parse(&first, buf_text(&text), NULL, &err), "%s", text.data);
        text.len = 0;
        patterns_put(&text, &first);
        REQUIRE(
            patterns_parse(&second, buf_text(&text), NULL, &err) && second.count == 1 &&
                patterns_match(&second, name.db, name.name, false) &&
                !patterns_match(&second, name.db, arena_printf(&arena, "%sx", name.name), false),
            "%s", text.data);
        patterns_free(&first);
        patterns_free(&second);
    }
}

/* Nine digits take four bytes, highest first. The shorter group is furthest from the point. */
static uint8_t *pack_digits(uint8_t *out, const char *digits, unsigned count, bool short_first)
{
    static const uint8_t sizes[] = {0, 1, 1, 2, 2, 3, 3, 4, 4, 4};
    for (unsigned at = 0, width; at < count; at += width) {
        width = short_first && !at && count % 9 ? count % 9 : (unsigned)size_min(9, count - at);
        uint32_t group = 0;
        for (unsigned i = 0; i < width; i++)
            group = group * 10 + (uint32_t)(digits[at + i] - '0');
        for (unsigned i = sizes[width]; i--;)
            *out++ = (uint8_t)(group >> 8 * i);
    }
    return out;
}

static size_t pack_decimal(uint8_t *out, const char *value, unsigned precision, unsigned scale)
{
    bool negative = *value == '-';
    const char *whole = value + negative + (value[negative] == '0');
    size_t whole_len = strcspn(whole, ".");
    char padded[DECIMAL_MAX_DIGITS];
    memset(padded, '0', sizeof padded);
    memcpy(padded + precision - scale - whole_len, whole, whole_len);
    uint8_t *end = pack_digits(out, padded, precision - scale, true);
    end = pack_digits(end, whole + whole_len + 1, scale, false);
    for (uint8_t *at = out; negative && at < end; at++)
        *at = (uint8_t) ~*at;
    *out ^= 0x80;
    return (size_t)(end - out);
}

static void decimals_keep_every_digit(void **state)
{
    (void)state;
    for (int round = 0; round < 4 * ROUNDS; round++) {
        unsigned precision = 1 + below(65), scale = below(size_min(precision, 30) + 1);
        text.len = 0;
        add_decimal(&text, precision, scale);
        const char *value = arena_strdup(&arena, buf_text(&text));
        uint8_t packed[DECIMAL_MAX_DIGITS] = {0};
        char printed[DECIMAL_MAX_LEN + 1] = {0};
        size_t size = pack_decimal(packed, value, precision, scale);
        char *end = decimal_put(printed, packed, precision, scale);
        REQUIRE(size == decimal_size(precision, scale) && end &&
                    (size_t)(end - printed) == text.len && !memcmp(printed, value, text.len),
                "%s as (%u,%u) gave %s", value, precision, scale, printed);

        struct exact number;
        int64_t scaled;
        REQUIRE(exact_parse(value, text.len, &number), "%s", value);
        REQUIRE(
            precision > DECIMAL_NARROW_DIGITS ||
                (decimal_read_narrow(packed, precision, scale, &scaled) && scaled == number.units),
            "%s as (%u,%u)", value, precision, scale);
        text.len = 0;
        exact_put(&text, &number);
        /* Past 38 digits it may leave out a fraction's last zeros. */
        REQUIRE(!strncmp(buf_text(&text), value, text.len) && text.len >= strcspn(value, ".") &&
                    !value[text.len + (precision > 38 ? strspn(value + text.len, ".0") : 0)],
                "%s gave %s", value, text.data);
    }
}

static void require_image(struct logmsg_strings got, const struct logmsg_image *image)
{
    REQUIRE(got.count == image->count, "%u values of %zu", got.count, image->count);
    for (size_t i = 0; i < image->count; i++) {
        struct logmsg_bytes a = image->values[i], b = logmsg_string_at(got, i);
        REQUIRE(!a.at == !b.at && a.len == b.len && (!a.at || !memcmp(a.at, b.at, a.len)),
                "value %zu", i);
    }
}

static void records_come_through_frames(void **state)
{
    (void)state;
    enum {
        MOST_COLUMNS = 12
    };
    struct buf frames = {0}, records = {0};
    for (uint32_t sequence = 0; sequence < ROUNDS / 3;) {
        struct logmsg_column columns[MOST_COLUMNS];
        struct logmsg_bytes values[2 * MOST_COLUMNS];
        size_t count = 1 + below(MOST_COLUMNS);
        for (size_t i = 0; i < 2 * count; i++) {
            columns[i / 2] = (struct logmsg_column){any_text(9), "utf8", .type = (int)below(256)};
            values[i] = below(5) ? any_bytes(40) : (struct logmsg_bytes){0};
        }
        struct logmsg_schema *schema =
            logmsg_schema_new(&(struct logmsg_table){columns, count, "utf8"});
        const struct logmsg_draft draft = {
            {LOGMSG_UPDATE, .id = any_number() >> 8, .checkpoint1 = any_number()},
            schema,
            .old_image = {values, count},
            .new_image = {values + count, count},
            .layout = below(LOGMSG_LAYOUT_3_2 + 1),
            .style = below(LOGMSG_STYLE_PROXY + 1),
            .with_crc = below(2)};
        size_t size = logmsg_write(&draft, NULL, 0);
        text.len = frames.len = 0;
        text.len = logmsg_write(&draft, buf_reserve(&text, size), size);
        wire_put_data(&frames, WIRE_VERSION, &text, &sequence);

        struct wire_frame frame;
        struct logmsg_record record = {0};
        REQUIRE(wire_read_frame(cursor_over(frames.data, below(frames.len)), &frame, &err) &&
                    !frame.size,
                "part of frame %u was taken", sequence);
        REQUIRE(wire_read_frame(cursor_over(frames.data, frames.len), &frame, &err) &&
                    wire_unpack(&frame, &records, &err) &&
                    !logmsg_parse(records.data, records.len, &record) &&
                    record.head.id == draft.head.id &&
                    record.head.checkpoint1 == draft.head.checkpoint1,
                "record %u", sequence);
        require_image(record.old_values, &draft.old_image);
        require_image(record.new_values, &draft.new_image);
        for (size_t i = 0; i < count; i++) {
            struct logmsg_column column = logmsg_column_at(&record, i);
            REQUIRE(!strcmp(column.name, columns[i].name) && column.type == columns[i].type, "%s",
                    columns[i].name);
        }
        logmsg_schema_free(schema);
    }
    buf_free(&frames);
    buf_free(&records);
}

#define PROPERTY(test) cmocka_unit_test_setup_teardown(test, reseed, clean_up)

int main(void)
{
    const struct CMUnitTest tests[] = {
        PROPERTY(sql_names_and_strings_stay_one_token),
        PROPERTY(json_strings_read_back),
        PROPERTY(urls_give_their_parts_back),
        PROPERTY(quoted_tables_match_only_themselves),
        PROPERTY(decimals_keep_every_digit),
        PROPERTY(records_come_through_frames),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
