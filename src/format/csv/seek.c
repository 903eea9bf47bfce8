/* Finding the first row of a range.
 *
 * Whether a line break ends a row depends on all the quotes before it. Usually the text after the
 * range's first line break shows that it does, since no quoted field could go on like that. If not,
 * a reader starts a little before its range, in every place that the text there could be in, and
 * follows them all. A wrong one soon joins the right one, or breaks the grammar, or is quoted for
 * longer than a row may be. If two are left at the range's start, the reader starts further back,
 * at worst at the header.
 *
 * That is exact where all rows that start before the range are well-formed. Where they are not, the
 * job fails anyway, in the range with the first fault; and later ranges, which may be misled, name
 * that same fault. */
#include "format/csv/steps.h"

#define FIRST_LOOK_BACK (4 * KIB)
/* Unlike what lies behind, this is kept in memory. It is more than a row may have by default. */
#define MOST_LOOK_AHEAD (MIB + 4 * KIB)

static int start_at(struct window *window, uint64_t start, uint64_t end, struct error *error)
{
    window_set_range(window, start, end);
    return window_skip_to(window, start, error);
}

/* Moves past the first line end, or with `quoting` past the first outside quotes. 1 if the range
 * has one, 0 if not, or -1. */
static int pass_line_end(struct table_reader *reader, struct quoting *quoting, struct error *error)
{
    struct window *window = &reader->window;
    while (is_in_range(window)) {
        if (!window->bytes.size && window_extend(window, SIZE_MAX, error))
            return -1;
        size_t size = scanner.find_line_end(window->bytes);
        bool ends_line = size < window->bytes.size;
        faro_bytes text = window_take(window, size + ends_line).data;
        if (quoting)
            follow_quotes(quoting, text, reader->dialect, reader->options.row_limit);
        if (quoting && quoting->place == IMPOSSIBLE) {
            error_permanent(error, "the quotes before this are malformed");
            table_locate_error(reader, window->offset, error);
            return table_blame_first_fault(reader, error);
        }
        if (ends_line && (!quoting || quoting->place != IN_QUOTES)) {
            reader->follows_cr = text.data[size] == '\r';
            return is_in_range(window);
        }
    }
    return 0;
}

/* ---- Looking ahead ---- */

/* 1 if the window's text may be the rest of a quoted field, 0 if not, or -1. */
static int may_be_quoted(struct table_reader *reader, struct error *error)
{
    struct window *window = &reader->window;
    struct quoting quoting = {IN_QUOTES, 0};
    for (size_t followed = 0; quoting.place >= IN_QUOTES && followed < MOST_LOOK_AHEAD;) {
        if (followed == window->bytes.size && window_extend(window, MOST_LOOK_AHEAD, error))
            return -1;
        faro_bytes text = bytes_after(window->bytes, followed);
        if (!text.size)
            return quoting.place >= AFTER_QUOTE;
        /* No further than the field goes, which only a quote can end. */
        const char *quote = memchr(text.data, reader->dialect.quote, text.size);
        size_t to_quote = quote ? (size_t)(quote + 1 - text.data) : text.size;
        text.size = quoting.place == IN_QUOTES ? to_quote : 1;
        follow_quotes(&quoting, text, reader->dialect, reader->options.row_limit);
        if (quoting.place == IMPOSSIBLE)
            return 0;
        followed += text.size;
    }
    return 1;
}

/* ---- Looking back ---- */

/* Ways that have met stay together, so one of them will do. */
static void drop_met_ways(struct quoting *ways, size_t count)
{
    for (size_t i = 1; i < count; i++)
        for (size_t j = 0; j < i; j++)
            if (ways[i].place == ways[j].place && ways[i].place < IN_QUOTES)
                ways[i].place = IMPOSSIBLE;
}

static bool can_occur(enum place place, struct dialect dialect)
{
    return (place != IN_COMMENT || dialect.comment) && (place != AFTER_ESCAPE || dialect.escape);
}

/* Follows the text to the end of the window's range, in each of several ways. */
static int follow_range(struct table_reader *reader, struct quoting *ways, size_t count,
                        struct error *error)
{
    struct window *window = &reader->window;
    while (window->offset < MIN(window->range_end, window->file_size)) {
        if (!window->bytes.size &&
            window_fill(window, MIN(WINDOW_READ_SIZE, window->range_end - window->offset), error))
            return -1;
        faro_bytes text =
            window_take(window, MIN(window->bytes.size, window->range_end - window->offset)).data;
        for (size_t i = 0; i < count; i++)
            follow_quotes(&ways[i], text, reader->dialect, reader->options.row_limit);
        drop_met_ways(ways, count);
    }
    return 0;
}

/* Finds out at what place in a row a range from `start` begins. */
static int find_place(struct table_reader *reader, uint64_t start, struct quoting *found,
                      struct error *error)
{
    struct window *window = &reader->window;
    uint64_t limit = reader->options.row_limit;
    *found = (struct quoting){AT_ROW_START, 0};
    for (uint64_t back = MIN(FIRST_LOOK_BACK, limit); reader->top_end + back < start;
         back = window->by_blocks ? 2 * back : MAX(4 * back, limit + back)) {
        struct quoting ways[IMPOSSIBLE];
        for (enum place place = 0; place < IMPOSSIBLE; place++)
            ways[place] =
                (struct quoting){can_occur(place, reader->dialect) ? place : IMPOSSIBLE, 0};
        if (start_at(window, start - back, start, error) ||
            follow_range(reader, ways, COUNT_OF(ways), error))
            return -1;
        unsigned places = 0;
        for (size_t i = 0; i < COUNT_OF(ways); i++)
            places |= ways[i].place == IMPOSSIBLE ? 0 : 1u << ways[i].place;
        if (!(places & (places - 1))) {
            found->place = places ? (enum place)__builtin_ctz(places) : IMPOSSIBLE;
            return 0;
        }
    }
    window_set_range(window, 0, start);
    return window_skip_to(window, reader->data_start, error)
               ? -1
               : follow_range(reader, found, 1, error);
}

int table_seek_first_row(struct table_reader *reader, struct error *error)
{
    struct window *window = &reader->window;
    const struct input_range *range = reader->range;
    /* Without blocks, the line end before the first row may be the byte before the range. */
    uint64_t start = range->start - !window->by_blocks, end = range->start + range->length;
    /* A row at which the range before has stopped needs no search. */
    if (reader->is_at_row && window->offset >= window->range_end + window->by_blocks) {
        uint64_t row = range->start + window->offset - window->range_end;
        window_set_range(window, start, end);
        return window_skip_to(window, row, error);
    }
    int found = start_at(window, start, end, error) ? -1 : pass_line_end(reader, NULL, error);
    int is_in_doubt = found > 0 && reader->dialect.quote ? may_be_quoted(reader, error) : 0;
    if (is_in_doubt > 0) {
        struct quoting quoting;
        found = find_place(reader, start, &quoting, error) || start_at(window, start, end, error)
                    ? -1
                    : pass_line_end(reader, &quoting, error);
    }
    reader->is_at_row = found > 0;
    return found < 0 || is_in_doubt < 0 ? -1 : 0;
}
