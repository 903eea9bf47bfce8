/* Finding the first row of a range.
 *
 * Whether a line break ends a row depends on all the quotes before it. So a reader starts a little
 * before its range, in every place that the text there could be in, and follows them all. A wrong
 * one soon joins the right one, or breaks the grammar, or is quoted for longer than a row may be.
 * If two are left at the range's start, the reader starts further back, at worst at the header.
 *
 * That is exact where all before the range is well-formed. Where it is not, the job fails anyway,
 * in the range with the first fault; and later ranges, which may be misled,
 * name that same fault. */
#include "format/csv/steps.h"

#define FIRST_LOOK_BACK (4 * KIB)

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

/* Follows the text from the window's start up to `end`, in each of several ways. */
static int follow_to(struct table_reader *reader, uint64_t end, struct quoting *ways, size_t count,
                     struct error *error)
{
    struct window *window = &reader->window;
    while (window->offset < MIN(end, window->file_size)) {
        if (!window->bytes.size &&
            window_fill(window, MIN(WINDOW_READ_SIZE, end - window->offset), error))
            return -1;
        faro_bytes text = window_take(window, MIN(window->bytes.size, end - window->offset)).data;
        for (size_t i = 0; i < count; i++)
            follow_quotes(&ways[i], text, reader->dialect, reader->options.row_limit);
        drop_met_ways(ways, count);
    }
    return 0;
}

/* Moves the window to an offset, and finds out what place in a row that is. */
static int find_place(struct table_reader *reader, uint64_t offset, struct quoting *found,
                      struct error *error)
{
    struct window *window = &reader->window;
    *found = (struct quoting){AT_ROW_START, 0};
    if (!reader->dialect.quote)
        return window_skip_to(window, offset, error);
    for (uint64_t back = MIN(FIRST_LOOK_BACK, reader->options.row_limit);
         !window->decoder && back < offset - reader->data_start;
         back = MAX(4 * back, reader->options.row_limit + back)) {
        struct quoting ways[IMPOSSIBLE];
        for (enum place place = 0; place < IMPOSSIBLE; place++)
            ways[place] =
                (struct quoting){can_occur(place, reader->dialect) ? place : IMPOSSIBLE, 0};
        window_seek(window, offset - back);
        if (follow_to(reader, offset, ways, COUNT_OF(ways), error))
            return -1;
        unsigned places = 0;
        for (size_t i = 0; i < COUNT_OF(ways); i++)
            places |= ways[i].place == IMPOSSIBLE ? 0 : 1u << ways[i].place;
        if (!(places & (places - 1))) {
            found->place = places ? (enum place)__builtin_ctz(places) : IMPOSSIBLE;
            return 0;
        }
    }
    if (!window->decoder)
        window_seek(window, reader->data_start);
    return follow_to(reader, offset, found, 1, error);
}

/* The first row follows the first line end outside quotes, from the byte before the range on. */
int table_seek_first_row(struct table_reader *reader, struct error *error)
{
    struct window *window = &reader->window;
    struct quoting quoting;
    if (find_place(reader, reader->range->start - 1, &quoting, error))
        return -1;
    while (window->offset < MIN(window->range_end, window->file_size)) {
        if (!window->bytes.size && window_extend(window, SIZE_MAX, error))
            return -1;
        size_t size = scanner.find_line_end(window->bytes);
        bool ends_line = size < window->bytes.size;
        faro_bytes text = window_take(window, size + ends_line).data;
        if (reader->dialect.quote)
            follow_quotes(&quoting, text, reader->dialect, reader->options.row_limit);
        if (quoting.place == IMPOSSIBLE) {
            error_permanent(error, "the quotes before this are malformed");
            table_locate_error(reader, window->offset, error);
            return table_blame_first_fault(reader, error);
        }
        if (ends_line && quoting.place != IN_QUOTES) {
            reader->follows_cr = text.data[size] == '\r';
            break;
        }
    }
    return 0;
}
