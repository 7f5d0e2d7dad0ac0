/* What the files of the charset module share. Nothing else includes this. */
#pragma once

#include "base/charset.h"

/*
 * A *code* is the bytes of one character read as a number, first byte highest. A run says that
 * `count` codes from `code` mean as many characters from `unicode`, or nothing if that is 0.
 */
struct code_run {
    uint32_t code;
    uint16_t unicode, count;
};

enum charset_form {
    CHARSET_UTF8,
    CHARSET_UTF16, /* Big-endian; without pairs if `max_bytes` is 2. */
    CHARSET_UTF16LE,
    CHARSET_UTF32,
    CHARSET_BYTE,    /* One byte a character. */
    CHARSET_DOUBLE,  /* One byte, or a lead and a trail byte. */
    CHARSET_EUC_JP,  /* The same, and 8F with two more bytes. */
    CHARSET_GB18030, /* The same, and lead, digit, lead, digit. */
};

struct charset_spec {
    struct charset charset; /* First, so that its address is this one's. */
    enum charset_form form;

    /* One-byte sets: the characters of the bytes from `first_listed`; earlier ones are ASCII. */
    unsigned first_listed;
    const uint16_t *listed;

    /* Larger sets: iconv's nearest set, and pairs of bytes that bound the valid ranges. */
    const char *iconv_name, *leads, *trails;

    /* Each is NULL, or ends with an empty run. */
    const struct code_run *read_fixes;  /* Where the server and iconv differ. */
    const struct code_run *write_fixes; /* Where a character is not written as its lowest code. */
};

enum {
    CHARSET_SPEC_COUNT = 40
};

/* Written by scripts/generate_charsets.py. */
extern const struct charset_spec charset_specs[CHARSET_SPEC_COUNT];

/* The conversions of the sets from CHARSET_BYTE on, whose tables are built on first use. */
bool charset_mapped_to_utf8(const struct charset_spec *spec, const uint8_t *text, size_t len,
                            struct buf *out);
bool charset_mapped_from_utf8(const struct charset_spec *spec, const uint8_t *text, size_t len,
                              struct buf *out);
