/* Dates and times in text: 2026-03-25, 25/03/2026 14:05, 2026-03-25T14:05:09.25+01:00, 2:05 PM, or
 * by a user's format. */
#ifndef FARO_SQL_TABLES_TEXT_DATETIME_H
#define FARO_SQL_TABLES_TEXT_DATETIME_H

#include "sql/tables/text/values.h"

struct datetime {
    bool has_date, has_time, has_zone;
    bool has_short_year; /* which may then also come first */
    /* Since 1970, for each order in which it is a date. Most are the same in all three. */
    int32_t days[MONTH_FIRST + 1];
    bool is_date_in[MONTH_FIRST + 1];
    int64_t nanoseconds; /* since midnight */
    int32_t zone;        /* seconds ahead of UTC */
};

bool read_datetime(faro_bytes text, const struct notation *notation, struct datetime *datetime);
/* As read_value, for a type of dates or times. */
enum misfit read_datetime_as(faro_bytes text, enum duck_type_id type,
                             const struct notation *notation, int64_t *value);

#endif
