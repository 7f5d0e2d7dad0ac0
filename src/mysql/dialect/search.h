#pragma once

#include "driver/driver.h"

/* Appends what follows "SELECT columns FROM table". */
void search_put(struct buf *out, const struct row_search *search);
