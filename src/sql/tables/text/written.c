#include "sql/tables/text/written.h"

#include "base/ascii.h"
#include "base/json_text.h"
#include "format/csv/clues.h"
#include "format/csv/grouping.h"
#include "format/csv/syntax.h"
#include "sql/tables/json/file.h"
#include "sql/tables/text/datetime.h"

#include <ctype.h>
#include <time.h>

#define BILLION 1000000000
#define SECONDS_IN_DAY 86400
#define MOST_DIMENSIONS 6

enum { MET_HEX = 1, MET_ESCAPES = 2 };

json_t *writing_to_json(struct writing writing)
{
    return json_pack("{si si sb}", "form", writing.form, "depth", writing.depth, "guessed",
                     writing.is_guessed);
}

struct writing writing_from_json(const json_t *json)
{
    return (struct writing){(enum written_form)number_field(json, "form"),
                            (unsigned)number_field(json, "depth"),
                            .is_guessed = json_is_true(json_object_get(json, "guessed"))};
}

const char *written_type_name(struct writing writing)
{
    return writing.depth                      ? "array"
           : writing.form == WRITTEN_BYTES    ? "BLOB"
           : writing.form == WRITTEN_DATETIME ? "date or timestamp, in the format that is given"
                                              : "number";
}

void respelling_free(struct respelling *room)
{
    buffer_free(&room->value);
    buffer_free(&room->item);
    buffer_free(&room->unquoted);
}

/* ---- Plain values. One that changes is then in the empty buffer. ---- */

static faro_bytes without_zero_fraction(faro_bytes text)
{
    size_t size = text.size;
    while (size && text.data[size - 1] == '0')
        size--;
    return size > 1 && size < text.size && text.data[size - 1] == '.'
               ? bytes_of(text.data, size - 1)
               : text;
}

/* What is no number by any mark, such as NaN or $5, is the database's to judge. */
static enum misfit respell_number(faro_bytes *text, const struct writing *writing,
                                  const struct notation *notation, struct buffer *to)
{
    char point = notation->point, room[LONGEST_GROUPED];
    union value value;
    if (!text->size)
        return writing->is_guessed ? NOT_OF_TYPE : FITS;
    if (UNLIKELY(!isdigit((unsigned char)text->data[text->size - 1])) && is_usual_null_text(*text))
        return NEEDS_NULL_TEXT;
    enum misfit misfit =
        writing->is_guessed
            ? read_value(*text, (struct value_type){DUCK_DOUBLE, .size = 8}, notation, &value)
            : FITS;
    /* The database gets all the digits. */
    if (misfit && misfit != NEEDS_MORE_DIGITS)
        return misfit;
    if (UNLIKELY(notation->doubts_points) && may_group_thousands(*text))
        return NEEDS_DECIMAL_MARK;
    if (point && is_number_with(*text, point)) {
        ungroup_number(text, point, room);
        for (size_t i = 0; i < text->size; i++)
            buffer_append(to, text->data[i] == point ? "." : text->data + i, 1);
        *text = buffer_bytes(to);
    } else if ((point || memchr(text->data, ',', text->size)) &&
               (is_number_with(*text, '.') || is_number_with(*text, ','))) {
        return point ? NOT_OF_TYPE : NEEDS_DECIMAL_MARK;
    }
    /* pandas makes doubles of integers that have a NULL among them. */
    *text = writing->form == WRITTEN_INTEGER ? without_zero_fraction(*text) : *text;
    return FITS;
}

/* The time stays that of its own zone. Beside a format, only what starts with its year or is a word
 * can go on as it is, since the database would read any other in an order of its own. */
static enum misfit respell_datetime(faro_bytes *text, const struct notation *notation,
                                    struct buffer *to)
{
    struct datetime datetime;
    struct tm day;
    if (!notation->date_format && !notation->timestamp_format)
        return FITS;
    if (!read_datetime(*text, notation, &datetime) || !datetime.has_date) {
        size_t digits = 0;
        while (digits < text->size && isdigit((unsigned char)text->data[digits]))
            digits++;
        return !digits || digits >= 4 ? FITS : NOT_OF_TYPE;
    }
    gmtime_r(&(time_t){(time_t)datetime.days[ORDER_UNKNOWN] * SECONDS_IN_DAY}, &day);
    buffer_printf(to, "%04d-%02d-%02d", day.tm_year + 1900, day.tm_mon + 1, day.tm_mday);
    int second = (int)(datetime.nanoseconds / BILLION), zone = abs(datetime.zone);
    int fraction = (int)(datetime.nanoseconds % BILLION), places = 9;
    for (; fraction && fraction % 10 == 0; places--)
        fraction /= 10;
    if (datetime.has_time || datetime.nanoseconds || datetime.has_zone)
        buffer_printf(to, " %02d:%02d:%02d", second / 3600, second / 60 % 60, second % 60);
    if (fraction)
        buffer_printf(to, ".%0*d", places, fraction);
    if (datetime.has_zone)
        buffer_printf(to, "%c%02d:%02d", datetime.zone < 0 ? '-' : '+', zone / 3600,
                      zone / 60 % 60);
    if (zone % 60)
        buffer_printf(to, ":%02d", zone % 60);
    *text = buffer_bytes(to);
    return FITS;
}

static bool has_digits(faro_bytes text, size_t count, const char *digits)
{
    for (size_t i = 0; i < count; i++)
        if (i >= text.size || !text.data[i] || !strchr(digits, text.data[i]))
            return false;
    return true;
}

/* DuckDB's \x00, and PostgreSQL's \000 and \\. */
static bool append_escaped_as_hex(struct buffer *to, faro_bytes text)
{
    static const char digits[] = "0123456789abcdef";
    buffer_printf(to, "\\x");
    for (size_t size; text.size; text = bytes_after(text, size)) {
        const char *at = text.data;
        faro_bytes rest = bytes_after(text, 1);
        unsigned byte = (unsigned char)*at;
        size = *at != '\\' ? 1 : has_digits(rest, 1, "\\") ? 2 : 4;
        if (size == 4 && has_digits(rest, 1, "x") && hex_byte(bytes_after(rest, 1)) >= 0)
            byte = (unsigned)hex_byte(bytes_after(rest, 1));
        else if (size == 4 && has_digits(rest, 3, "01234567") && at[1] < '4')
            byte = (unsigned)strtoul((char[]){at[1], at[2], at[3], 0}, NULL, 8);
        else if (size == 4)
            return false;
        buffer_append(to, (char[]){digits[byte >> 4], digits[byte & 15]}, 2);
    }
    return true;
}

/* \x01ab is two bytes to PostgreSQL, and three to DuckDB. Faro writes no such text, and psql no
 * other, so a column that has both kinds is of neither. */
static enum misfit respell_bytes(faro_bytes *text, struct writing *writing, struct buffer *to)
{
    bool is_hex = text->size >= 2 && !memcmp(text->data, "\\x", 2);
    size_t digits = 0;
    for (size_t i = 2; is_hex && i < text->size; i++) {
        digits += text->data[i] != ' ';
        is_hex = text->data[i] == ' ' || isxdigit((unsigned char)text->data[i]);
    }
    if (is_hex && digits % 2 == 0) {
        if (digits + 2 < text->size)
            return NEEDS_SPELLING_OF_BYTES;
        writing->spellings_met |= digits > 2 ? MET_HEX : 0;
    } else {
        writing->spellings_met |= text->size ? MET_ESCAPES : 0;
        if (!append_escaped_as_hex(to, *text))
            return NOT_OF_TYPE;
        *text = buffer_bytes(to);
    }
    return writing->spellings_met == (MET_HEX | MET_ESCAPES) ? NEEDS_SPELLING_OF_BYTES : FITS;
}

static enum misfit respell_plain(faro_bytes *text, struct writing *writing,
                                 const struct notation *notation, struct buffer *to)
{
    buffer_truncate(to, 0);
    switch (writing->form) {
    case WRITTEN_NUMBER:
    case WRITTEN_INTEGER:
        *text = trim_spaces(*text);
        return respell_number(text, writing, notation, to);
    case WRITTEN_DATETIME:
        *text = trim_spaces(*text);
        return respell_datetime(text, notation, to);
    case WRITTEN_BYTES:
        return respell_bytes(text, writing, to);
    default:
        return FITS;
    }
}

static enum misfit respell_plain_json(const struct json_piece *piece, faro_bytes *text,
                                      struct writing *writing, const struct notation *notation,
                                      struct respelling *room)
{
    bool is_string = piece->kind == JSON_IS_TEXT;
    faro_bytes whole =
        bytes_of(piece->text.data - is_string, piece->text.size + (is_string ? 2 : 0));
    *text =
        is_string && writing->form != WRITTEN_JSON ? json_text_of(piece, &room->unquoted) : whole;
    if (!text->data)
        return NOT_UTF8;
    if (writing->form > WRITTEN_JSON) {
        bool is_expected = writing->form == WRITTEN_JSON_IN_STRINGS;
        bool holds_json = is_string && is_json_value(*text);
        *text = holds_json ? *text : whole;
        return holds_json == is_expected ? FITS : NEEDS_SPELLING_OF_JSON;
    }
    if (writing->is_guessed ? piece->kind != JSON_IS_NUMBER && !is_json_non_finite(*text)
                            : writing->form == WRITTEN_BYTES && !is_string)
        return NOT_OF_TYPE;
    enum misfit misfit = respell_plain(text, writing, notation, &room->item);
    return misfit == NEEDS_DECIMAL_MARK || misfit == NEEDS_NULL_TEXT ? NOT_OF_TYPE : misfit;
}

/* ---- Lists, as JSON has them or as DuckDB prints them: [1, NULL], ['a,b', c] ---- */

struct list_reading {
    faro_bytes rest;
    bool is_json;
    struct writing *writing;
    struct notation notation;
    struct respelling *room;
};

/* Passes over spaces. NUL at the end. */
static char peek(struct list_reading *list)
{
    while (list->rest.size && isspace((unsigned char)*list->rest.data))
        list->rest = bytes_after(list->rest, 1);
    return (char)(list->rest.size ? *list->rest.data : '\0');
}

static bool take(struct list_reading *list, char byte)
{
    bool is_there = peek(list) == byte;
    list->rest = bytes_after(list->rest, is_there);
    return is_there;
}

/* After the opening quote. Escapes such as \n are of other programs. */
static bool take_quoted(struct list_reading *list, faro_bytes *text)
{
    struct buffer *to = &list->room->unquoted;
    buffer_truncate(to, 0);
    const char *at = list->rest.data, *end = at + list->rest.size;
    for (; at < end && *at != '\''; at++) {
        if (*at == '\\' && (++at == end || (*at != '\\' && *at != '\'')))
            return false;
        buffer_append(to, at, 1);
    }
    list->rest = bytes_after(list->rest, (size_t)(at - list->rest.data) + (at < end));
    *text = bytes_of(to->size ? to->data : "", to->size);
    return at < end;
}

/* The data of a NULL is NULL. */
static enum misfit take_item(struct list_reading *list, faro_bytes *text)
{
    bool wants_json = list->writing->form >= WRITTEN_JSON;
    struct json_piece piece;
    if (list->is_json || peek(list) == '"' || peek(list) == '{') {
        if (json_cut_value(&list->rest, &piece, NULL) <= 0)
            return NOT_OF_TYPE;
        *text = (faro_bytes){0};
        return piece.kind == JSON_IS_NULL
                   ? FITS
                   : respell_plain_json(&piece, text, list->writing, &list->notation, list->room);
    }
    if (take(list, '\'')) {
        if (!take_quoted(list, text))
            return NOT_OF_TYPE;
    } else {
        size_t size = 0;
        while (size < list->rest.size && !strchr(",[]", list->rest.data[size]))
            size++;
        *text = trim_spaces(bytes_of(list->rest.data, size));
        list->rest = bytes_after(list->rest, size);
        if (!text->size)
            return NOT_OF_TYPE;
        if ((wants_json ? bytes_equal : equal_but_for_case)(*text, faro_text("NULL"))) {
            *text = (faro_bytes){0};
            return FITS;
        }
    }
    return respell_plain(text, list->writing, &list->notation, &list->room->item);
}

static enum misfit append_item(struct list_reading *list)
{
    struct buffer *to = &list->room->value;
    faro_bytes text;
    enum misfit misfit = take_item(list, &text);
    if (misfit || !text.data) {
        buffer_printf(to, "NULL");
        return misfit == NEEDS_NULL_TEXT ? NOT_OF_TYPE : misfit;
    }
    buffer_append(to, "\"", 1);
    for (size_t i = 0; i < text.size; i++) {
        buffer_append(to, "\\", text.data[i] == '"' || text.data[i] == '\\');
        buffer_append(to, text.data + i, 1);
    }
    buffer_append(to, "\"", 1);
    return FITS;
}

/* NOLINTNEXTLINE(misc-no-recursion): MOST_DIMENSIONS bounds it */
static enum misfit append_list(struct list_reading *list, unsigned depth)
{
    const struct writing *writing = list->writing;
    /* In an array of JSON values, a list past its dimensions is such a value. */
    bool may_nest = !list->is_json || depth < writing->depth || writing->form < WRITTEN_JSON ||
                    writing->form == WRITTEN_JSON_IN_STRINGS;
    if (depth > MOST_DIMENSIONS || !take(list, '['))
        return NOT_OF_TYPE;
    buffer_append(&list->room->value, "{", 1);
    for (bool is_first = true; !take(list, ']'); is_first = false) {
        if (!is_first && !take(list, ','))
            return NOT_OF_TYPE;
        buffer_append(&list->room->value, ",", !is_first);
        enum misfit misfit =
            peek(list) == '[' && may_nest ? append_list(list, depth + 1) : append_item(list);
        if (misfit)
            return misfit;
    }
    buffer_append(&list->room->value, "}", 1);
    return FITS;
}

/* One in braces is in the database's own spelling, which may start with its bounds. */
static enum misfit respell_list(faro_bytes *text, bool is_json, struct writing *writing,
                                const struct notation *notation, struct respelling *room)
{
    struct list_reading list = {json_trim(*text), is_json, writing, *notation, room};
    if (!is_json && list.rest.size && list.rest.data[list.rest.size - 1] == '}')
        return FITS;
    list.notation.point = '\0';
    list.notation.doubts_points = false;
    buffer_truncate(&room->value, 0);
    enum misfit misfit = append_list(&list, 1);
    *text = buffer_bytes(&room->value);
    return misfit ? misfit : list.rest.size ? NOT_OF_TYPE : FITS;
}

/* ---- The whole ---- */

enum misfit respell_cell(faro_bytes *text, struct writing *writing, const struct notation *notation,
                         struct respelling *room)
{
    enum misfit misfit = writing->depth ? respell_list(text, false, writing, notation, room)
                                        : respell_plain(text, writing, notation, &room->item);
    return respelling_has_failed(room) ? NO_ROOM : misfit;
}

enum misfit respell_json(const struct json_piece *piece, faro_bytes *text, struct writing *writing,
                         const struct notation *notation, struct respelling *room)
{
    enum misfit misfit;
    *text = piece->text;
    if (!writing->depth) {
        misfit = respell_plain_json(piece, text, writing, notation, room);
    } else if (piece->kind != JSON_IS_TEXT) {
        misfit = respell_list(text, true, writing, notation, room);
    } else {
        *text = json_text_of(piece, &room->unquoted);
        misfit = !text->data ? NOT_UTF8 : writing->is_guessed ? NOT_OF_TYPE : FITS;
    }
    return respelling_has_failed(room) ? NO_ROOM : misfit;
}
