/*
 * file:DIR as a target: numbered files in any format, each of whole transactions. The endpoint has
 * DIR as its one path, and the properties rotate-bytes, rotate-seconds and compression as numbers.
 */
#pragma once

#include "driver/driver.h"

extern const struct driver driver_for_folder;
