#include "base/escape.h"

/* The size of the first character, or 0 if it is malformed. */
static size_t decode_character(faro_bytes text, uint32_t *code)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text.data;
    *code = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    size_t size = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4 || size > text.size)
        return 0;
    *code &= 0x7fU >> size;
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3f);
    }
    bool is_surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code < least[size] || *code > 0x10ffff || is_surrogate ? 0 : size;
}

bool is_utf8(faro_bytes text)
{
    uint32_t code;
    for (size_t at = 0, size; at < text.size; at += size) {
        bool is_ascii = text.size - at >= 8 && !(load64(text.data + at) & UINT64_MAX / 255 * 0x80);
        if (!(size = is_ascii ? 8 : decode_character(bytes_after(text, at), &code)))
            return false;
    }
    return true;
}

size_t printable_size(faro_bytes text)
{
    uint32_t code;
    size_t size = decode_character(text, &code);
    bool is_hidden = code < ' ' || (code >= 0x7f && code <= 0xa0) ||
                     (code >= 0x200b && code <= 0x200f) || (code >= 0x2028 && code <= 0x202e) ||
                     (code >= 0x2060 && code <= 0x2069) || code == 0xfeff;
    return is_hidden ? 0 : size;
}

static void append_or_escape(struct buffer *to, const char *character, size_t size)
{
    if (size)
        buffer_append(to, character, size);
    else
        buffer_printf(to, "\\x%02x", (unsigned char)*character);
}

void append_as_utf8(struct buffer *to, faro_bytes text)
{
    uint32_t code;
    for (size_t at = 0, size; at < text.size; at += MAX(size, 1)) {
        size = decode_character(bytes_after(text, at), &code);
        append_or_escape(to, text.data + at, size);
    }
}

void append_quoted(struct buffer *to, faro_bytes text, size_t most)
{
    static const char special[] = "\t\n\r\"\\", letters[] = "tnr\"\\";
    size_t at = 0;
    buffer_printf(to, "\"");
    for (size_t size; at < MIN(text.size, most); at += MAX(size, 1)) {
        const char *found = memchr(special, text.data[at], sizeof special - 1);
        size = printable_size(bytes_after(text, at));
        if (found)
            buffer_printf(to, "\\%c", letters[found - special]);
        else
            append_or_escape(to, text.data + at, size);
    }
    buffer_printf(to, "\"");
    if (at < text.size)
        buffer_printf(to, "...(%zu bytes)", text.size);
}
