#include "job/chunjun/job.h"
#include "job/debezium/connector.h"
#include "job/file/load.h"

const struct foreign_reader *const foreign_readers[] = {
#ifdef DBWEIR_ORACLE
    &foreign_chunjun_sync,
    &foreign_chunjun_sql,
#endif
    &foreign_debezium,
    NULL,
};
