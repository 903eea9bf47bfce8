/* CRC32C, by the processor's instruction where it has one. */
#ifndef FARO_BASE_CRC32C_H
#define FARO_BASE_CRC32C_H

#include "base/bytes.h"

#define CRC32C_PAGE 4096

/* Carries on from `crc`, which is 0 at the start. */
uint32_t crc32c(uint32_t crc, const void *data, size_t size);
uint32_t crc32c_portable(uint32_t crc, const void *data, size_t size);
bool crc32c_has_instruction(void);

/* A little-endian sum for each CRC32C_PAGE bytes, and one for a shorter rest. About three times as
 * fast as one sum over it all. */
void crc32c_pages(const void *data, size_t size, uint32_t *sums);

#endif
