/* Numbers with marks between their thousands. No text here is empty. */
#ifndef FARO_FORMAT_CSV_GROUPING_H
#define FARO_FORMAT_CSV_GROUPING_H

#include "base/bytes.h"

#define LONGEST_GROUPED 64

/* Such as 1.234, which is over a thousand in the countries that put semicolons between fields. */
static inline bool may_group_thousands(faro_bytes text)
{
    text = bytes_after(text, *text.data == '-');
    return text.size > 4 && text.size < 8 && text.data[text.size - 4] == '.' && *text.data != '0';
}

/* Makes 1,234,567.5 into 1234567.5, in the room. False unless the first group has up to three
 * digits, and each of the others three. */
bool ungroup_number(faro_bytes *text, char point, char room[LONGEST_GROUPED]);

#endif
