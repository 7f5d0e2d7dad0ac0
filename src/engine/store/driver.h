/* store:DIR as a source, which the engine sees as a server that has a log and no rows. */
#pragma once

#include "driver/driver.h"
#include "store/store.h"

/* As store_survey, but an empty store is an error. */
bool store_driver_survey(const char *dir, struct store_survey *survey, struct error *err);

/* Sets the driver of an endpoint that has `store` set, given that of the source it captured. */
void store_driver_attach(struct endpoint *endpoint, const struct driver *origin);
