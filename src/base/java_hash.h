/* A hash that Hadoop's partitioners and archives depend on. */
#ifndef FARO_BASE_JAVA_HASH_H
#define FARO_BASE_JAVA_HASH_H

#include "base/bytes.h"

/* Java's String.hashCode of UTF-8 text, which goes by UTF-16 units. A stray byte is U+FFFD. */
static inline uint32_t java_string_hash(faro_bytes text)
{
    const unsigned char *bytes = (const unsigned char *)text.data;
    uint32_t hash = 0;
    for (size_t at = 0; at < text.size;) {
        uint32_t code = bytes[at++];
        int more = code >= 0xf0 ? 3 : code >= 0xe0 ? 2 : code >= 0xc2;
        code = more ? code & 0x3fu >> more : code < 0x80 ? code : 0xfffd;
        for (; more && at < text.size && bytes[at] >> 6 == 2; more--)
            code = code << 6 | (bytes[at++] & 0x3fu);
        if (more)
            code = 0xfffd;
        if (code > 0xffff) {
            hash = 31 * hash + 0xd800 + ((code - 0x10000) >> 10);
            code = 0xdc00 + (code & 0x3ff);
        }
        hash = 31 * hash + code;
    }
    return hash;
}

#endif
