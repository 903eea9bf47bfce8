/* The cells of the latest row as fields, or as numbers by the options for decimal marks and missing
 * values. What reads a cell returns as a reader's read_columns does. */
#include "format/csv/grouping.h"
#include "format/csv/table.h"

#include <math.h>

static bool is_number_but_for_grouping(faro_bytes text)
{
    size_t digits = 0;
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] >= '0' && text.data[i] <= '9')
            digits++;
        else if (!strchr(i ? ".,' " : "-+", text.data[i]))
            return false;
    return digits > 0;
}

static inline faro_bytes text_of(const struct table_reader *reader, size_t column)
{
    struct cell cell = reader->row.cells.items[column];
    return trim_spaces(bytes_of(cell.data, cell.size));
}

__attribute__((cold)) static int refuse_cell(struct table_reader *reader, size_t column,
                                             bool may_skip, const char *fault, struct error *error)
{
    faro_bytes names = buffer_bytes(&reader->names), name = FARO_EMPTY;
    faro_bytes text = text_of(reader, column);
    for (size_t i = 0; i <= column; i++)
        cut_field(&names, &name);
    error_permanent(error, "column '%.100s' has '%.*s', which %s", name.data,
                    (int)MIN(text.size, 60), text.data, fault);
    return table_refuse_row(reader, may_skip, error);
}

__attribute__((cold)) static int refuse_number(struct table_reader *reader, size_t column,
                                               faro_bytes text, struct error *error)
{
    /* Skipping these would drop good rows, so the user has to say what they mean first. */
    double ignored;
    bool is_undecided = !reader->options.point && is_number_but_for_grouping(text) &&
                        (memchr(text.data, ',', text.size) || parse_decimal(text, '.', &ignored));
    return refuse_cell(
        reader, column, !is_undecided,
        is_undecided ? "needs a choice of decimal mark: say -D " PARAM_TABLE_DECIMAL
                       "=, or -D " PARAM_TABLE_DECIMAL "=. (the other mark then groups thousands)"
                     : "is not a number. To skip and count such rows, say "
                       "-D " PARAM_TABLE_BAD "=skip; if it stands for no value, name it "
                       "with -D " PARAM_TABLE_MISSING "=TEXT",
        error);
}

static bool parse_grouped(faro_bytes text, char point, double *number)
{
    char room[LONGEST_GROUPED];
    return ungroup_number(&text, point, room) && parse_decimal(text, point, number);
}

__attribute__((always_inline)) static inline int
read_number(struct table_reader *reader, size_t column, double *number, struct error *error)
{
    const struct table_options *options = &reader->options;
    faro_bytes text = text_of(reader, column);
    if (!text.size || UNLIKELY(bytes_equal(text, options->missing))) {
        *number = NAN;
        return 1;
    }
    bool is_number = options->point
                         ? parse_decimal(text, options->point, number) ||
                               parse_grouped(text, options->point, number)
                         : parse_decimal(text, '.', number) &&
                               !(reader->dialect.separator == ';' && may_group_thousands(text));
    if (UNLIKELY(!is_number))
        return refuse_number(reader, column, text, error);
    if (UNLIKELY(*number == options->missing_number))
        *number = NAN;
    return 1;
}

static bool find_rest_of_cell(const struct table_reader *reader, size_t column, faro_exact *number)
{
    return find_rest(text_of(reader, column), reader->options.point == ',' ? ',' : '.', number);
}

static int read_double(struct table_reader *reader, size_t column, double *number,
                       uint32_t *rounded, struct error *error)
{
    int status = read_number(reader, column, number, error);
    if (status > 0 && UNLIKELY(is_wide(*number))) {
        faro_exact exact = {.rounded = *number};
        *rounded +=
            !find_rest_of_cell(reader, column, &exact) || (exact.is_written_out && exact.rest != 0);
    }
    return status;
}

static int read_exact(struct table_reader *reader, size_t column, faro_exact *number,
                      struct error *error)
{
    *number = (faro_exact){0};
    int status = read_number(reader, column, &number->rounded, error);
    if (LIKELY(!is_wide(number->rounded)) || status <= 0 ||
        find_rest_of_cell(reader, column, number))
        return status;
    return refuse_cell(reader, column, false,
                       "has more than the 31 digits that an integer keeps. Treat it as text, or "
                       "write it with a point or an exponent to have it rounded",
                       error);
}

static int read_long(struct table_reader *reader, size_t column, int64_t missing, int64_t *number,
                     struct error *error)
{
    faro_exact exact = {0};
    int status = read_number(reader, column, &exact.rounded, error);
    *number = missing;
    if (status <= 0 || isnan(exact.rounded))
        return status;
    if (is_wide(exact.rounded))
        find_rest_of_cell(reader, column, &exact);
    /* Next to 2^63 these differences are exact, and elsewhere their signs are right. */
    if ((exact.rounded - 0x1p63) + exact.rest >= 0 || (exact.rounded + 0x1p63) + exact.rest < 0)
        return refuse_cell(reader, column, false, "does not fit in a signed 64-bit integer", error);
    if (exact.rounded != trunc(exact.rounded) || exact.rest != trunc(exact.rest))
        return refuse_cell(reader, column, true,
                           "is not an integer. To skip and count such rows, say -D " PARAM_TABLE_BAD
                           "=skip",
                           error);
    uint64_t size = (uint64_t)fabs(exact.rounded);
    *number = (int64_t)((exact.rounded < 0 ? -size : size) + (uint64_t)(int64_t)exact.rest);
    return 1;
}

__attribute__((noinline)) static int read_fields(struct table_reader *reader,
                                                 const struct column_request *request,
                                                 struct column_values *values, struct error *error)
{
    const struct cell *cells = reader->row.cells.items;
    const size_t *places = request->places;
    size_t count = request->count, size = count + COPY_SLACK;
    for (size_t i = 0; i < count; i++)
        size += cells[places[i]].size;
    if (UNLIKELY(size > values->room.size) && !buffer_extend(&values->room, size))
        return error_no_memory(error);
    char *to = values->room.data;
    values->items = to;
    for (size_t i = 0; i < count; i++) {
        to = copy_cell(to, cells[places[i]]);
        *to++ = '\0';
    }
    values->count = (size_t)(to - values->room.data);
    return 1;
}

__attribute__((noinline)) static int read_exact_numbers(struct table_reader *reader,
                                                        const struct column_request *request,
                                                        struct error *error)
{
    faro_exact *to = request->into;
    int status = 1;
    for (size_t i = 0; status > 0 && i < request->count; i++)
        status = read_exact(reader, request->places[i], to + i, error);
    return status;
}

__attribute__((noinline)) static int read_plain_numbers(struct table_reader *reader,
                                                        const struct column_request *request,
                                                        struct column_values *values,
                                                        struct error *error)
{
    int status = 1;
    for (size_t i = 0; status > 0 && i < request->count; i++)
        status = request->type == COLUMN_DOUBLES
                     ? read_double(reader, request->places[i], (double *)request->into + i,
                                   &values->rounded, error)
                     : read_long(reader, request->places[i], *request->stand_in,
                                 (int64_t *)request->into + i, error);
    return status;
}

/* The three stay apart, so that each saves only the registers that it needs. */
int table_read_columns(struct reader *base, const struct column_request *request,
                       struct column_values *values, struct error *error)
{
    struct table_reader *reader = (struct table_reader *)base;
    if (request->type == COLUMN_FIELDS)
        return read_fields(reader, request, values, error);
    return request->type == COLUMN_EXACT ? read_exact_numbers(reader, request, error)
                                         : read_plain_numbers(reader, request, values, error);
}
