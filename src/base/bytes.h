/* Small helpers on borrowed bytes and integers. */
#ifndef FARO_BASE_BYTES_H
#define FARO_BASE_BYTES_H

#include <endian.h>
#include <faro.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#define KIB ((uint64_t)1 << 10)
#define MIB ((uint64_t)1 << 20)
#define GIB ((uint64_t)1 << 30)

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

static inline faro_bytes bytes_of(const void *data, size_t size)
{
    return (faro_bytes){data, size};
}

static inline faro_bytes bytes_after(faro_bytes bytes, size_t skipped)
{
    return (faro_bytes){bytes.data + skipped, bytes.size - skipped};
}

static inline int bytes_compare(faro_bytes a, faro_bytes b)
{
    size_t shared = MIN(a.size, b.size);
    int order = shared ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

static inline bool bytes_equal(faro_bytes a, faro_bytes b)
{
    return a.size == b.size && (!a.size || !memcmp(a.data, b.data, a.size));
}

/* In any case of the letters A to Z. */
static inline bool bytes_spell(faro_bytes bytes, const char *word)
{
    return bytes.size == strlen(word) && !strncasecmp(bytes.data, word, bytes.size);
}

/* In UTF-8. */
static inline bool continues_character(char byte)
{
    return (byte & 0xc0) == 0x80;
}

static inline bool starts_with(const char *text, const char *start)
{
    return !strncmp(text, start, strlen(start));
}

static inline bool ends_with(const char *text, const char *end)
{
    return strlen(text) > strlen(end) && !strcmp(text + strlen(text) - strlen(end), end);
}

/* Little-endian: the first byte is the lowest. */
static inline uint64_t load64(const void *from)
{
    uint64_t word;
    memcpy(&word, from, sizeof word);
    return le64toh(word);
}

static inline void store64(void *to, uint64_t word)
{
    word = htole64(word);
    memcpy(to, &word, sizeof word);
}

/* Whether `width` bytes can be loaded from the start of a non-empty object that may be shorter.
 * Memory is protected by whole pages, so a load that stays in its page cannot fault. This saves a
 * mispredicted branch on the length of every short key. */
static inline bool can_load_past_end(const void *start, size_t width)
{
#ifdef __SANITIZE_ADDRESS__
    (void)start, (void)width;
    return false;
#else
    return ((uintptr_t)start & 4095) <= 4096 - width;
#endif
}

/* Up to 16 bytes as two little-endian words, padded with zeros. */
struct padded16 {
    uint64_t low, high;
};

static inline struct padded16 load_padded16(faro_bytes bytes)
{
    static const unsigned char keep[32] = {255, 255, 255, 255, 255, 255, 255, 255,
                                           255, 255, 255, 255, 255, 255, 255, 255};
    if (LIKELY(bytes.size && can_load_past_end(bytes.data, 16))) {
        const unsigned char *mask = keep + 16 - bytes.size;
        return (struct padded16){load64(bytes.data) & load64(mask),
                                 load64(bytes.data + 8) & load64(mask + 8)};
    }
    char copy[16] = {0};
    for (size_t i = 0; i < bytes.size; i++)
        copy[i] = bytes.data[i];
    return (struct padded16){load64(copy), load64(copy + 8)};
}

#define COPY_SLACK 16

static inline bool is_copied_at_once(faro_bytes bytes)
{
    return bytes.size - 1 < COPY_SLACK && can_load_past_end(bytes.data, COPY_SLACK);
}

/* Copies bytes and returns their end. `to` needs COPY_SLACK spare bytes after that end. */
static inline char *copy_with_slack(char *to, faro_bytes bytes)
{
    if (LIKELY(is_copied_at_once(bytes)))
        memmove(to, bytes.data, COPY_SLACK);
    else if (bytes.size)
        memcpy(to, bytes.data, bytes.size);
    return to + bytes.size;
}

#define CACHE_LINE 64

/* Brings a byte into the cache, with a load. Some processors drop a prefetch whose page is not in
 * the TLB, and in a tight loop loads overlap just as well. */
static inline void touch(const void *byte)
{
    (void)*(const volatile char *)byte;
}

/* Starts to fetch `size` bytes into the cache, but no more than a few lines of them. */
static inline void prefetch_bytes(const char *start, size_t size)
{
    size_t last = MIN(size, (size_t)8 * CACHE_LINE) - 1;
    for (size_t at = 0; at < last; at += CACHE_LINE) {
        __builtin_prefetch(start + at);
        /* Or the compiler drops a loop that does nothing else. */
        __asm__ volatile("");
    }
    __builtin_prefetch(start + last);
}

/* How many bytes both start with. */
static inline size_t common_start(faro_bytes a, faro_bytes b)
{
    size_t size = MIN(a.size, b.size), at = 0;
    if (!size || !memcmp(a.data, b.data, size))
        return size;
    while (at + 8 <= size && load64(a.data + at) == load64(b.data + at))
        at += 8;
    while (a.data[at] == b.data[at])
        at++;
    return at;
}

static inline uint64_t divide_up(uint64_t amount, uint64_t unit)
{
    return amount / unit + (amount % unit != 0);
}

#endif
