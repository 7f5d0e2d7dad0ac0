/* Times that no number of a cell can hold, and that are therefore text: see enum type_form. */
#pragma once

#include "model/cell.h"
#include "model/datetime.h"
#include "model/type.h"

/* What a reading had to leave out. */
enum spelt_loss {
    SPELT_EXACT,
    SPELT_CUT,      /* Digits past the microsecond. */
    SPELT_OVERFLOW, /* The nearest value that there is stands in. */
};

/* Moves any date of the years 1 to 9999; false if the result is outside them. */
bool spelt_shift(struct datetime *at, int minutes);

/* For FORM_LOCAL_TIME, and in UTC for FORM_ZONED_TIME. */
enum spelt_loss spelt_read_datetime(const struct cell *cell, struct datetime *at);
enum spelt_loss spelt_read_seconds(const struct cell *cell, int64_t *us);
int64_t spelt_read_months(const struct cell *cell);
