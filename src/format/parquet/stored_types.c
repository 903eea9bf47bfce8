#include "format/parquet/stored_types.h"

#include "base/hash.h"
#include "duckdb/type_text.h"
#include "format/output.h"

#define MICROS_IN_MILLI 1000

/* DuckDB would write a field without a name, and then not find the others' names again. */
void append_given_type(struct buffer *to, const char *type)
{
    append_changed_type(to, type, &(struct type_change){"UNION(", "STRUCT(_member UTINYINT, "}, 1);
}

void append_stored_type(struct buffer *to, const char *type, bool intervals_as_text)
{
    static const struct type_change changes[] = {
        /* DuckDB would make doubles of the first two, and move the third to UTC. */
        {"HUGEINT", "DECIMAL(38,0)"},
        {"UHUGEINT", "DECIMAL(38,0)"},
        {"TIME WITH TIME ZONE", "VARCHAR"},
        {"BIGNUM", "VARCHAR"},
        {"BIT", "VARCHAR"},
        {"\"NULL\"", "INTEGER"},
        {"INTERVAL", "VARCHAR"},
    };
    append_changed_type(to, type, changes, COUNT_OF(changes) - !intervals_as_text);
}

static int check_integers(faro_bytes values, bool is_signed, struct error *error)
{
    const int128 limit = (int128)10000000000000000000U * 10000000000000000000U;
    for (size_t at = 0; at < values.size; at += sizeof(int128)) {
        int128 number;
        memcpy(&number, values.data + at, sizeof number);
        if (number >= limit || (is_signed ? number <= -limit : number < 0))
            return error_permanent(error, "an integer has more than the 38 digits that Parquet "
                                          "holds; cast the column to VARCHAR or DOUBLE");
    }
    return 0;
}

static int check_intervals(faro_bytes values, struct error *error)
{
    for (size_t at = 0; at < values.size; at += sizeof(struct duck_interval)) {
        struct duck_interval span;
        memcpy(&span, values.data + at, sizeof span);
        const char *fault = span.months < 0 || span.days < 0 || span.micros < 0 ? "is negative"
                            : span.micros % MICROS_IN_MILLI ? "has a fraction of a millisecond"
                            : span.micros / MICROS_IN_MILLI > UINT32_MAX
                                ? "has over 1193 hours beside its days"
                                : NULL;
        if (fault)
            return error_permanent(error,
                                   "an interval %s, which Parquet's intervals cannot hold. To "
                                   "write intervals as text, say -D " PARAM_PARQUET_INTERVALS
                                   "=text",
                                   fault);
    }
    return 0;
}

int check_storable(const struct column_cursor *column, const struct layout *layout,
                   bool intervals_as_text, struct error *error)
{
    if (layout->id == DUCK_HUGEINT || layout->id == DUCK_UHUGEINT)
        return check_integers(column->values, layout->id == DUCK_HUGEINT, error);
    if (layout->id == DUCK_INTERVAL && !intervals_as_text)
        return check_intervals(column->values, error);
    for (size_t i = 0; i < layout->child_count; i++)
        if (check_storable(&column->children[i], &layout->children[i], intervals_as_text, error))
            return -1;
    return 0;
}
