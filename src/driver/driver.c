#include "driver/driver.h"

void inventory_free(struct inventory *inventory)
{
    catalog_free(&inventory->catalog);
    free(inventory->tables);
    *inventory = (struct inventory){0};
}
