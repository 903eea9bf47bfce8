/* UTF-8 byte order marks. One starts a file, and so any line where files were joined with cat. */
#ifndef FARO_FORMAT_TEXT_BOM_H
#define FARO_FORMAT_TEXT_BOM_H

#include "base/bytes.h"

#define UTF8_BOM_SIZE 3

static inline bool starts_with_bom(faro_bytes bytes)
{
    return bytes.size >= UTF8_BOM_SIZE && !memcmp(bytes.data, BYTE_ORDER_MARK, UTF8_BOM_SIZE);
}

/* There are several where a joined file had nothing else. */
static inline faro_bytes after_boms(faro_bytes bytes)
{
    while (UNLIKELY(starts_with_bom(bytes)))
        bytes = bytes_after(bytes, UTF8_BOM_SIZE);
    return bytes;
}

#endif
