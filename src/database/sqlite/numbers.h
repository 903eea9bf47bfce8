/* Texts that SQLite would make numbers of, and whether those keep their digits. */
#ifndef FARO_DATABASE_SQLITE_NUMBERS_H
#define FARO_DATABASE_SQLITE_NUMBERS_H

#include "base/bytes.h"

struct lite_number {
    enum { NO_NUMBER, WHOLE_NUMBER, REAL_NUMBER, ROUNDED_NUMBER } kind;
    union {
        int64_t whole;
        double real;
    };
};

/* `numbers` is of the enum in export.h. */
struct lite_number lite_read_number(faro_bytes text, unsigned numbers);

#endif
