#include "job/file/load.h"

const struct foreign_reader *const foreign_readers[] = {
    NULL,
};
