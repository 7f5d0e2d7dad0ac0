#include "job/debezium/connector.h"
#include "job/file/load.h"

const struct foreign_reader *const foreign_readers[] = {
    &foreign_debezium,
    NULL,
};
