#include "base/crc32c.h"

#include <pthread.h>

#define POLYNOMIAL 0x82f63b78u

/* tables[n][byte] is the effect of a byte that n more follow. */
static uint32_t tables[8][256];

static void fill_tables(void)
{
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte;
        for (int bit = 0; bit < 64; bit++) {
            crc = crc >> 1 ^ (crc & 1 ? POLYNOMIAL : 0);
            tables[bit / 8][byte] = crc;
        }
    }
}

uint32_t crc32c_portable(uint32_t crc, const void *data, size_t size)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_tables);
    const unsigned char *next = data;
    for (crc = ~crc; size >= 8; size -= 8, next += 8) {
        uint64_t word = load64(next) ^ crc;
        crc = 0;
        for (int i = 0; i < 8; i++)
            crc ^= tables[7 - i][word >> 8 * i & 255];
    }
    while (size--)
        crc = crc >> 8 ^ tables[0][(crc ^ *next++) & 255];
    return ~crc;
}

#ifdef __x86_64__
#include <nmmintrin.h>

#define WITH_INSTRUCTION __attribute__((target("sse4.2")))
#define ADD_WORD _mm_crc32_u64
#define ADD_BYTE _mm_crc32_u8
/* As wide as the instruction has it, since widening would lengthen each step. */
typedef uint64_t crc_state;

bool crc32c_has_instruction(void)
{
    return __builtin_cpu_supports("sse4.2");
}

#elif defined __aarch64__
#include <sys/auxv.h>

/* Before clang 16, arm_acle.h has these only if the whole file is built for them. */
#ifdef __clang__
#define WITH_INSTRUCTION __attribute__((target("crc")))
#define ADD_WORD __builtin_arm_crc32cd
#define ADD_BYTE __builtin_arm_crc32cb
#else
#include <arm_acle.h>
#define WITH_INSTRUCTION __attribute__((target("+crc")))
#define ADD_WORD __crc32cd
#define ADD_BYTE __crc32cb
#endif
typedef uint32_t crc_state;

bool crc32c_has_instruction(void)
{
    return getauxval(AT_HWCAP) & HWCAP_CRC32;
}

#else

bool crc32c_has_instruction(void)
{
    return false;
}

#endif

#ifdef WITH_INSTRUCTION
#define LANES 4

WITH_INSTRUCTION static uint32_t sum_by_instruction(uint32_t crc, const char *data, size_t size)
{
    crc_state state = ~crc;
    for (; size >= 8; size -= 8, data += 8)
        state = ADD_WORD(state, load64(data));
    while (size--)
        state = ADD_BYTE((uint32_t)state, (unsigned char)*data++);
    return ~(uint32_t)state;
}

/* The instruction takes two or three cycles, but one can start in every cycle. */
WITH_INSTRUCTION static void sum_pages_abreast(const char *data, uint32_t sums[LANES])
{
    crc_state states[LANES] = {UINT32_MAX, UINT32_MAX, UINT32_MAX, UINT32_MAX};
    for (const char *end = data + CRC32C_PAGE; data < end; data += 8) {
#pragma GCC unroll 4
        for (size_t lane = 0; lane < LANES; lane++)
            states[lane] = ADD_WORD(states[lane], load64(data + lane * CRC32C_PAGE));
    }
    for (size_t lane = 0; lane < LANES; lane++)
        sums[lane] = ~(uint32_t)states[lane];
}
#endif

uint32_t crc32c(uint32_t crc, const void *data, size_t size)
{
#ifdef WITH_INSTRUCTION
    if (crc32c_has_instruction())
        return sum_by_instruction(crc, data, size);
#endif
    return crc32c_portable(crc, data, size);
}

void crc32c_pages(const void *data, size_t size, uint32_t *sums)
{
    const char *bytes = data;
    size_t page = 0;
#ifdef WITH_INSTRUCTION
    for (; crc32c_has_instruction() && page + LANES <= size / CRC32C_PAGE; page += LANES)
        sum_pages_abreast(bytes + page * CRC32C_PAGE, sums + page);
#endif
    for (size_t at = page * CRC32C_PAGE; at < size; at += CRC32C_PAGE)
        sums[page++] = htole32(crc32c(0, bytes + at, MIN(CRC32C_PAGE, size - at)));
}
