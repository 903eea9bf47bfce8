#include "format/csv/syntax.h"

#include "base/neon.h"
#include "format/text/bom.h"
#include "format/text/scan.h"

/* ---- Marks ---- */

uint64_t find_marks_portably(const char *from, struct dialect dialect)
{
    uint64_t marks = 0;
    for (int i = 0; i < MARK_STRIDE; i++) {
        char byte = from[i];
        bool is_mark =
            byte == dialect.separator || byte == dialect.quote || is_line_end(byte) || !byte;
        marks |= (uint64_t)is_mark << i;
    }
    return marks;
}

#ifdef __x86_64__

#include <immintrin.h>

__attribute__((target("avx2"))) static uint64_t find_marks_avx2(const char *from,
                                                                struct dialect dialect)
{
    /* NUL, LF and CR are each their own low four bits, so one look-up finds all three. */
    const __m256i controls = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(0, 0, 0, 0, 0, 0, 0, 0, 0, 0, '\n', 0, 0, '\r', 0, 0));
    uint64_t marks = 0;
    for (int half = 0; half < MARK_STRIDE; half += MARK_STRIDE / 2) {
        __m256i bytes = _mm256_loadu_si256((const __m256i *)(from + half));
        __m256i found =
            _mm256_or_si256(_mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(dialect.separator)),
                            _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(dialect.quote)));
        found =
            _mm256_or_si256(found, _mm256_cmpeq_epi8(bytes, _mm256_shuffle_epi8(controls, bytes)));
        marks |= (uint64_t)(uint32_t)_mm256_movemask_epi8(found) << half;
    }
    return marks;
}

mark_finder *vector_mark_finder(void)
{
    __builtin_cpu_init();
    return __builtin_cpu_supports("avx2") ? find_marks_avx2 : NULL;
}

#elif defined HAS_NEON

static inline uint8x16_t match_marks(const char *from, struct dialect dialect)
{
    /* NUL, LF and CR. A byte past the table's end looks up as zero. */
    const uint8x16_t controls = {255, 0, 0, 0, 0, 0, 0, 0, 0, 0, 255, 0, 0, 255, 0, 0};
    uint8x16_t bytes = neon_load(from);
    return vorrq_u8(vqtbl1q_u8(controls, bytes),
                    vorrq_u8(vceqq_u8(bytes, vdupq_n_u8((uint8_t)dialect.separator)),
                             vceqq_u8(bytes, vdupq_n_u8((uint8_t)dialect.quote))));
}

static uint64_t find_marks_neon(const char *from, struct dialect dialect)
{
    return neon_bit_mask(match_marks(from, dialect), match_marks(from + 16, dialect),
                         match_marks(from + 32, dialect), match_marks(from + 48, dialect));
}

mark_finder *vector_mark_finder(void)
{
    return find_marks_neon;
}

#else

mark_finder *vector_mark_finder(void)
{
    return NULL;
}

#endif

mark_finder *find_marks = find_marks_portably;

__attribute__((constructor)) static void choose_mark_finder(void)
{
    if (vector_mark_finder())
        find_marks = vector_mark_finder();
}

/* The marks of a text, in order. The NUL after the text is the last that may be asked for. */
struct marks {
    const char *block;
    uint64_t left;
    struct dialect dialect;
    bool has_quoted_line_end;
};

static inline const char *next_mark(struct marks *marks)
{
    while (UNLIKELY(!marks->left)) {
        marks->block += MARK_STRIDE;
        marks->left = find_marks(marks->block, marks->dialect);
    }
    const char *mark = marks->block + __builtin_ctzll(marks->left);
    marks->left &= marks->left - 1;
    return mark;
}

/* ---- Rows ---- */

static inline bool is_padding(const char *from, const char *to, struct dialect dialect)
{
    return from == to || (dialect.trims && !trim_spaces(bytes_of(from, (size_t)(to - from))).size);
}

/* Whether the byte after this quoted text is escaped. Two escapes are one that is text. */
static bool ends_in_escape(faro_bytes text, struct dialect dialect)
{
    size_t count = 0;
    while (dialect.escape && count < text.size &&
           text.data[text.size - 1 - count] == dialect.escape)
        count++;
    return count % 2;
}

/* From an opening quote at *mark, to the mark that ends the field. */
static inline enum row_status read_quoted(struct marks *marks, const char **mark, struct cell *cell)
{
    const char *closing;
    char escape = marks->dialect.escape;
    *cell = (struct cell){.data = *mark + 1, .has_escapes = escape, .escape = escape};
    for (;;) {
        *mark = closing = next_mark(marks);
        if (!*closing)
            return ROW_UNCLOSED;
        if (UNLIKELY(is_line_end(*closing)))
            marks->has_quoted_line_end = true;
        if (*closing != marks->dialect.quote ||
            (UNLIKELY(closing[-1] == escape) &&
             ends_in_escape(bytes_of(cell->data, (size_t)(closing - cell->data)), marks->dialect)))
            continue;
        *mark = next_mark(marks);
        if (closing[1] != marks->dialect.quote)
            break;
        cell->has_escapes = true;
    }
    cell->size = (uint32_t)(closing - cell->data);
    if (is_padding(closing + 1, *mark, marks->dialect) && **mark != marks->dialect.quote)
        return ROW_WHOLE;
    *mark = closing;
    return ROW_TEXT_AFTER_QUOTE;
}

static inline enum row_status read_cell(struct marks *marks, const char *start, const char **mark,
                                        struct cell *cell)
{
    struct dialect dialect = marks->dialect;
    *mark = next_mark(marks);
    if (**mark == dialect.quote && dialect.quote) {
        if (is_padding(start, *mark, dialect))
            return read_quoted(marks, mark, cell);
        while (**mark == dialect.quote)
            *mark = next_mark(marks);
    }
    faro_bytes text = bytes_of(start, (size_t)(*mark - start));
    if (dialect.trims)
        text = trim_spaces(text);
    *cell = (struct cell){.data = text.data, .size = (uint32_t)text.size};
    return ROW_WHOLE;
}

__attribute__((noinline)) static enum row_status pass_comment(faro_bytes text, bool is_last_text,
                                                              struct row *row)
{
    row->size = scanner.find_line_end(text);
    row->cells.count = 0;
    row->spans_lines = false;
    if (!ARRAY_PUSH(&row->cells, (struct cell){.data = row->start}))
        return ROW_NO_MEMORY;
    return row->size < text.size || is_last_text ? ROW_WHOLE : ROW_UNFINISHED;
}

enum row_status split_row(faro_bytes text, bool is_last_text, struct dialect dialect,
                          struct row *row)
{
    const char *start = text.data, *mark;
    if (UNLIKELY(*start == *BYTE_ORDER_MARK))
        start = after_boms(text).data;
    row->start = start;
    if (UNLIKELY(is_comment(row, dialect)))
        return pass_comment(text, is_last_text, row);
    struct marks marks = {start, find_marks(start, dialect), dialect, false};
    enum row_status status;
    size_t count = 0;
    do {
        if (UNLIKELY(count == row->cells.capacity) &&
            !array_make_room(&row->cells.items, &row->cells.capacity, count, sizeof(struct cell)))
            return ROW_NO_MEMORY;
        status = read_cell(&marks, start, &mark, &row->cells.items[count++]);
        start = mark + 1;
    } while (*mark == dialect.separator);
    row->cells.count = count;
    row->spans_lines = marks.has_quoted_line_end;
    row->size = (size_t)(mark - text.data);
    if (LIKELY(*mark))
        return status;
    if (row->size < text.size)
        return ROW_HAS_NUL;
    return is_last_text ? status : ROW_UNFINISHED;
}

bool is_blank_row(faro_bytes text, struct dialect dialect)
{
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] != dialect.separator && text.data[i] != ' ')
            return false;
    return true;
}

size_t filled_width(const struct row *row)
{
    size_t width = row->cells.count;
    while (width && !row->cells.items[width - 1].size)
        width--;
    return width;
}

char *copy_escaped_cell(char *to, struct cell cell)
{
    char quote = cell.data[-1];
    for (const char *at = cell.data, *end = at + cell.size; at < end; at++) {
        at += *at == quote || (*at == cell.escape && (at[1] == quote || at[1] == cell.escape));
        *to++ = *at;
    }
    return to;
}

int split_list(const char *list, struct buffer *fields)
{
    size_t size = strlen(list);
    struct buffer padded = {0};
    struct row row = {0};
    buffer_append(&padded, list, size);
    buffer_append(&padded, (char[MARK_STRIDE]){0}, MARK_STRIDE);
    char *to = padded.failed ? NULL : buffer_extend(fields, size + 1 + COPY_SLACK);
    struct dialect commas = {.separator = ',', .quote = '"', .trims = true};
    int status =
        !to ? -1 : !split_row(bytes_of(padded.data, size), true, commas, &row) && row.size >= size;
    for (size_t i = 0; status > 0 && i < row.cells.count; i++) {
        to = copy_cell(to, row.cells.items[i]);
        *to++ = '\0';
    }
    if (to)
        buffer_truncate(fields, (size_t)(to - fields->data));
    ARRAY_FREE(&row.cells);
    buffer_free(&padded);
    return status;
}

/* ---- Quotes alone ---- */

static enum place place_after(enum place place, char byte, struct dialect dialect)
{
    if (place == AFTER_ESCAPE)
        return IN_QUOTES;
    if (is_line_end(byte))
        return AT_ROW_START;
    if (place == IN_COMMENT || (place == AT_ROW_START && byte && byte == dialect.comment))
        return IN_COMMENT;
    if (place <= AFTER_TWO_BOM_BYTES && byte == BYTE_ORDER_MARK[place])
        return place == AFTER_TWO_BOM_BYTES ? AT_ROW_START : place + 1;
    if (byte == dialect.separator)
        return AT_FIELD_START;
    bool pads = dialect.trims && byte == ' ';
    if (place == AT_ROW_START || place == AT_FIELD_START)
        return byte == dialect.quote ? IN_QUOTES : pads ? AT_FIELD_START : IN_BARE_FIELD;
    if (place == AFTER_QUOTE && byte == dialect.quote)
        return IN_QUOTES;
    if (place == AFTER_QUOTE || place == AFTER_PADDING)
        return pads ? AFTER_PADDING : IMPOSSIBLE;
    return IN_BARE_FIELD;
}

/* Within a line and outside quotes, only the last byte that is not padding matters. */
static enum place place_after_bare(enum place place, faro_bytes text, struct dialect dialect)
{
    if (dialect.trims)
        text = trim_spaces(text);
    return text.size && place != IN_COMMENT
               ? place_after(IN_BARE_FIELD, text.data[text.size - 1], dialect)
               : place;
}

void follow_quotes(struct quoting *quoting, faro_bytes text, struct dialect dialect, uint64_t limit)
{
    while (text.size && quoting->place != IMPOSSIBLE) {
        enum place place = quoting->place;
        if (place < IN_COMMENT || place > IN_QUOTES) {
            quoting->place = place_after(place, text.data[0], dialect);
            quoting->quoted *= place > IN_QUOTES;
            text = bytes_after(text, 1);
            continue;
        }
        const char *quote = memchr(text.data, dialect.quote, text.size);
        faro_bytes before = bytes_of(text.data, quote ? (size_t)(quote - text.data) : text.size);
        size_t passed = before.size + !!quote, line_start;
        if (place == IN_QUOTES) {
            bool escapes = ends_in_escape(before, dialect);
            quoting->quoted += before.size;
            quoting->place = quoting->quoted > limit ? IMPOSSIBLE
                             : quote                 ? (escapes ? IN_QUOTES : AFTER_QUOTE)
                                                     : (escapes ? AFTER_ESCAPE : IN_QUOTES);
        } else if ((line_start = find_last_line_start(before))) {
            quoting->place = AT_ROW_START;
            passed = line_start;
        } else {
            place = place_after_bare(place, before, dialect);
            *quoting = (struct quoting){quote ? place_after(place, *quote, dialect) : place, 0};
        }
        text = bytes_after(text, passed);
    }
}
