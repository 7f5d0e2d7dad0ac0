/* zlib's CRC-32, half a byte at a time: records rarely have one, and this needs no library. */
#include "layout.h"

#define BIT(crc) ((crc) >> 1 ^ ((crc)&1 ? 0xedb88320U : 0))
#define NIBBLE(n) BIT(BIT(BIT(BIT((uint32_t)(n)))))
#define FOUR(n) NIBBLE(n), NIBBLE((n) + 1), NIBBLE((n) + 2), NIBBLE((n) + 3)

static uint32_t update(uint32_t crc, const uint8_t *bytes, size_t len)
{
    static const uint32_t steps[16] = {FOUR(0), FOUR(4), FOUR(8), FOUR(12)};
    for (size_t i = 0; i < len; i++) {
        crc ^= bytes[i];
        crc = crc >> 4 ^ steps[crc & 15];
        crc = crc >> 4 ^ steps[crc & 15];
    }
    return crc;
}

uint32_t logmsg_crc(const uint8_t *record, size_t len, uint32_t item_count)
{
    uint8_t start[AREA_AT];
    memcpy(start, record, ITEM_COUNT_AT);
    store32(start + ITEM_COUNT_AT, item_count);
    return ~update(update(UINT32_MAX, start, AREA_AT), record + AREA_AT, len - AREA_AT);
}
