/* One value of a row. Its column's type says which member holds it: see model/type.h. */
#pragma once

#include <stdint.h>

enum cell_state {
    CELL_VALUE,
    CELL_NULL,
    CELL_ABSENT,  /* The log left the column out. */
    CELL_PARTIAL, /* A JSON document of which only the edits are known. */
};

struct cell {
    union {
        int64_t i;
        uint64_t u;
        double d;
        const char *bytes; /* In the arena of the batch. */
    };
    uint32_t len;
    uint8_t state;
    uint8_t has_edits; /* JSON only: see model/json.h. */
};

_Static_assert(sizeof(struct cell) == 16, "a cell is 16 bytes");
