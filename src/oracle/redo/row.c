#include "oracle/redo/row.h"

#include "base/number.h"

#include <ctype.h>

#define NAMED(name) name, sizeof(name) - 1

const struct redo_field_kind redo_fields[FIELD_COUNT] = {
    [FIELD_SCN] = {NAMED("scn"), true},
    [FIELD_TIMESTAMP] = {NAMED("timestamp")},
    [FIELD_THREAD] = {NAMED("thread"), true},
    [FIELD_RS_ID] = {NAMED("rs_id")},
    [FIELD_SSN] = {NAMED("ssn"), true},
    [FIELD_CONTAINER] = {NAMED("src_con_id"), true},
    [FIELD_XIDUSN] = {NAMED("xidusn"), true},
    [FIELD_XIDSLT] = {NAMED("xidslt"), true},
    [FIELD_XIDSQN] = {NAMED("xidsqn"), true},
    [FIELD_CODE] = {NAMED("operation_code"), true},
    [FIELD_OPERATION] = {NAMED("operation")},
    [FIELD_ROLLBACK] = {NAMED("rollback"), true},
    [FIELD_OWNER] = {NAMED("seg_owner")},
    [FIELD_TABLE] = {NAMED("table_name")},
    [FIELD_OBJECT] = {NAMED("data_obj"), true},
    [FIELD_ROW_ID] = {NAMED("row_id")},
    [FIELD_CSF] = {NAMED("csf"), true},
    [FIELD_STATUS] = {NAMED("status"), true},
    [FIELD_INFO] = {NAMED("info")},
    [FIELD_SQL] = {NAMED("sql_redo")},
};

/* " 0x0001a4.00000011.0010 " */
static bool read_address(struct field text, struct redo_address *address)
{
    const char *at = text.bytes, *end = at + text.len;
    while (at < end && *at == ' ')
        at++;
    if (end - at < 2 || at[0] != '0' || at[1] != 'x')
        return false;
    uint32_t *parts[] = {&address->sequence, &address->block, &address->offset};
    at++;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (at == end || (i && *at != '.'))
            return false;
        uint32_t part = 0;
        for (at++; at < end && isxdigit((unsigned char)*at); at++)
            part = part << 4 | ((*at & 15U) + (*at >> 6) * 9U);
        *parts[i] = part;
    }
    return at == end || *at == ' ';
}

static bool refuse(const struct field *fields, enum redo_field which, struct error *err)
{
    return error_set(err, ERROR_CORRUPT, "a row of LogMiner has the %s \"%.*s\"",
                     redo_fields[which].name, (int)size_min(fields[which].len, 40),
                     fields[which].bytes);
}

bool redo_row_read(struct redo_row *row, const struct field fields[FIELD_COUNT], struct error *err)
{
    uint64_t numbers[FIELD_COUNT] = {0};
#pragma GCC unroll 32
    for (enum redo_field i = 0; i < FIELD_COUNT; i++) {
        if (!redo_fields[i].is_number || !fields[i].bytes)
            continue;
        bool is_digit = fields[i].len == 1 && (numbers[i] = *fields[i].bytes - (uint64_t)'0') < 10;
        if (!is_digit && (!number_parse_u64(fields[i].bytes, fields[i].len, &numbers[i]) ||
                          (numbers[i] > UINT32_MAX && i != FIELD_SCN && i != FIELD_OBJECT)))
            return refuse(fields, i, err);
    }
    *row = (struct redo_row){
        .fields = fields,
        .scn = numbers[FIELD_SCN],
        .object = numbers[FIELD_OBJECT],
        .address.row = (uint32_t)numbers[FIELD_SSN],
        .xid = {(uint32_t)numbers[FIELD_CONTAINER], (uint32_t)numbers[FIELD_XIDUSN],
                (uint32_t)numbers[FIELD_XIDSLT], (uint32_t)numbers[FIELD_XIDSQN]},
        .thread = (uint32_t)numbers[FIELD_THREAD],
        .code = (uint32_t)numbers[FIELD_CODE],
        .status = (uint32_t)numbers[FIELD_STATUS],
        .is_undo = numbers[FIELD_ROLLBACK],
        .continues = numbers[FIELD_CSF],
    };
    if (!fields[FIELD_SCN].bytes || !fields[FIELD_CODE].bytes)
        return error_set(err, ERROR_CORRUPT, "a row of LogMiner has no scn or no operation_code");
    return !fields[FIELD_RS_ID].bytes || read_address(fields[FIELD_RS_ID], &row->address) ||
           refuse(fields, FIELD_RS_ID, err);
}

int redo_address_compare(const struct redo_address *a, const struct redo_address *b)
{
    uint64_t ours = (uint64_t)a->sequence << 32 | a->block,
             theirs = (uint64_t)b->sequence << 32 | b->block;
    if (ours == theirs) {
        ours = (uint64_t)a->offset << 32 | a->row;
        theirs = (uint64_t)b->offset << 32 | b->row;
    }
    return (ours > theirs) - (ours < theirs);
}
