#include "format/csv/grouping.h"

bool ungroup_number(faro_bytes *text, char point, char room[LONGEST_GROUPED])
{
    const char *bytes = text->data, *fraction = memchr(bytes, point, text->size);
    char mark = point == '.' ? ',' : '.';
    size_t whole = fraction ? (size_t)(fraction - bytes) : text->size, size = 0;
    size_t sign = *bytes == '-' || *bytes == '+';
    if (text->size > LONGEST_GROUPED || whole <= sign || bytes[sign] == '0')
        return false;
    for (size_t i = 0; i < text->size; i++) {
        bool is_gap = i > sign && i < whole && (whole - i) % 4 == 0;
        if (is_gap != (bytes[i] == mark) || (bytes[i] | ' ') == 'e')
            return false;
        if (!is_gap)
            room[size++] = bytes[i];
    }
    *text = bytes_of(room, size);
    return true;
}
