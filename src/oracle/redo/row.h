/* A row of V$LOGMNR_CONTENTS, from a server or from a dump. */
#pragma once

#include "driver/driver.h"

enum redo_code {
    REDO_INTERNAL = 0,
    REDO_INSERT = 1,
    REDO_DELETE = 2,
    REDO_UPDATE = 3,
    REDO_DDL = 5,
    REDO_START = 6,
    REDO_COMMIT = 7,
    REDO_LOB_LOCATOR = 9,
    REDO_LOB_WRITE = 10,
    REDO_LOB_TRIM = 11,
    REDO_SELECT_FOR_UPDATE = 25,
    REDO_MARKER = 27,
    REDO_LOB_ERASE_AS_DOCUMENTED = 28,
    REDO_LOB_ERASE = 29,
    REDO_MISSING_SCN = 34,
    REDO_ROLLBACK = 36,
    REDO_XML_BEGIN = 68,
    REDO_XML_WRITE = 70,
    REDO_XML_END = 71,
    REDO_32K_BEGIN = 91,
    REDO_32K_END = 93,
};

enum {
    REDO_STATUS_NOT_EXECUTABLE = 2,
    REDO_STATUS_CORRUPT = 1343,
    REDO_ROWID_LEN = 18,
};

/* On undo and ROLLBACK rows: whichever transaction has the slot. */
#define REDO_ANY_SEQUENCE UINT32_MAX

/* In the order in which they are selected, and written to a dump. */
enum redo_field {
    FIELD_SCN,
    FIELD_TIMESTAMP,
    FIELD_THREAD,
    FIELD_RS_ID,
    FIELD_SSN,
    FIELD_CONTAINER,
    FIELD_XIDUSN,
    FIELD_XIDSLT,
    FIELD_XIDSQN,
    FIELD_CODE,
    FIELD_OPERATION,
    FIELD_ROLLBACK,
    FIELD_OWNER,
    FIELD_TABLE,
    FIELD_OBJECT,
    FIELD_ROW_ID,
    FIELD_CSF,
    FIELD_STATUS,
    FIELD_INFO,
    FIELD_SQL,
    FIELD_COUNT,
};

struct redo_field_kind {
    char name[16]; /* In a dump. It is padded so as to be compared in one step. */
    size_t name_len;
    bool is_number;
};

extern const struct redo_field_kind redo_fields[FIELD_COUNT];

/* A place in the redo of one thread. */
struct redo_address {
    uint32_t sequence, block, offset, row;
};

struct xid {
    uint32_t container, segment, slot, sequence;
};

struct redo_row {
    const struct field *fields; /* As text, with no NUL after it. */
    uint64_t scn, object;
    struct redo_address address;
    struct xid xid;
    uint32_t thread, code, status;
    bool is_undo, continues;
};

/* Borrows the fields. A number that is NULL counts as 0. */
bool redo_row_read(struct redo_row *row, const struct field fields[FIELD_COUNT], struct error *err);

/* As strcmp. */
int redo_address_compare(const struct redo_address *a, const struct redo_address *b);
