#include "format/jsonl/syntax.h"

#include <ctype.h>
#include <strings.h>

#define MOST_DEPTH 1000

/* What reads something leaves `at` after it, or at the fault. */
struct scan {
    const char *at, *end;
    bool takes_nan;
    struct json_members *members; /* of the outermost object; or NULL */
    bool lacks_memory;
};

static inline bool is_space(char byte)
{
    return byte == ' ' || byte == '\t' || byte == '\n' || byte == '\r';
}

static inline bool take(struct scan *scan, char byte)
{
    bool is_there = scan->at < scan->end && *scan->at == byte;
    scan->at += is_there;
    return is_there;
}

static inline void skip_spaces(struct scan *scan)
{
    while (scan->at < scan->end && is_space(*scan->at))
        scan->at++;
}

static bool take_word(struct scan *scan, const char *word)
{
    size_t size = strlen(word);
    bool is_there = (size_t)(scan->end - scan->at) >= size && !memcmp(scan->at, word, size);
    scan->at += is_there ? size : 0;
    return is_there;
}

static inline bool take_digits(struct scan *scan)
{
    const char *start = scan->at;
    while (scan->at < scan->end && (unsigned)(*scan->at - '0') < 10)
        scan->at++;
    return scan->at > start;
}

static bool read_number(struct scan *scan)
{
    take(scan, '-');
    if (!take(scan, '0') && !take_digits(scan))
        return scan->takes_nan && (take_word(scan, "NaN") || take_word(scan, "Infinity"));
    if (take(scan, '.') && !take_digits(scan))
        return false;
    if (!take(scan, 'e') && !take(scan, 'E'))
        return true;
    if (!take(scan, '+'))
        take(scan, '-');
    return take_digits(scan);
}

/* The first quote, backslash or control character, or the end. */
static inline const char *skip_plain_text(const char *at, const char *end)
{
    const uint64_t ones = UINT64_MAX / 255;
    for (; end - at >= 8; at += 8) {
        uint64_t bytes = load64(at);
        uint64_t found =
            ((bytes ^ ones * '"') - ones) | ((bytes ^ ones * '\\') - ones) | (bytes - ones * ' ');
        if ((found &= ~bytes & ones * 0x80))
            return at + __builtin_ctzll(found) / 8;
    }
    while (at < end && *at != '"' && *at != '\\' && (unsigned char)*at >= ' ')
        at++;
    return at;
}

static bool read_escape(struct scan *scan)
{
    size_t digits = take(scan, 'u') ? 4 : 0;
    if (!digits)
        return scan->at < scan->end && *scan->at && strchr("\"\\/bfnrt", *scan->at) && scan->at++;
    for (; digits && scan->at < scan->end && isxdigit((unsigned char)*scan->at); scan->at++)
        digits--;
    return !digits;
}

/* After its first quote. */
static inline bool read_string(struct scan *scan, struct json_piece *piece)
{
    *piece = (struct json_piece){{scan->at, 0}, JSON_IS_TEXT, false};
    for (;; piece->has_escapes = true) {
        scan->at = skip_plain_text(scan->at, scan->end);
        piece->text.size = (size_t)(scan->at - piece->text.data);
        if (take(scan, '"'))
            return true;
        if (!take(scan, '\\') || !read_escape(scan))
            return false;
    }
}

static bool read_value(struct scan *scan, struct json_piece *piece, size_t depth);

/* After its first bracket. */
static bool read_nested(struct scan *scan, char last, size_t depth)
{
    skip_spaces(scan);
    if (take(scan, last))
        return true;
    do {
        struct json_member member = {.key.text = FARO_EMPTY};
        skip_spaces(scan);
        if (last == '}') {
            if (!take(scan, '"') || !read_string(scan, &member.key))
                return false;
            skip_spaces(scan);
            if (!take(scan, ':'))
                return false;
        }
        if (depth == MOST_DEPTH || !read_value(scan, &member.value, depth + 1))
            return false;
        if (!depth && scan->members && !ARRAY_PUSH(&scan->members->list, member))
            scan->lacks_memory = true;
        skip_spaces(scan);
    } while (take(scan, ','));
    return take(scan, last);
}

static bool read_value(struct scan *scan, struct json_piece *piece, size_t depth)
{
    skip_spaces(scan);
    if (take(scan, '"'))
        return read_string(scan, piece);
    *piece = (struct json_piece){{scan->at, 0}, JSON_IS_NUMBER, false};
    bool is_read;
    switch (scan->at < scan->end ? *scan->at : '\0') {
    case '{':
    case '[':
        piece->kind = JSON_IS_NESTED;
        is_read = read_nested(scan, *scan->at++ == '{' ? '}' : ']', depth);
        break;
    case 't':
    case 'f':
        piece->kind = JSON_IS_TRUTH;
        is_read = take_word(scan, "true") || take_word(scan, "false");
        break;
    case 'n':
        piece->kind = JSON_IS_NULL;
        return take_word(scan, "null");
    default:
        is_read = read_number(scan);
    }
    piece->text.size = (size_t)(scan->at - piece->text.data);
    return is_read;
}

static struct scan scan_of(faro_bytes text)
{
    return (struct scan){text.data, .end = text.data + text.size};
}

static bool is_at_end(struct scan *scan)
{
    skip_spaces(scan);
    return scan->at == scan->end;
}

int json_split_object(faro_bytes line, struct json_members *members, size_t *fault)
{
    struct scan scan = {line.data, line.data + line.size, true, members, false};
    members->list.count = 0;
    skip_spaces(&scan);
    bool is_object = take(&scan, '{') && read_nested(&scan, '}', 0) && is_at_end(&scan);
    *fault = (size_t)(scan.at - line.data);
    return scan.lacks_memory ? -1 : is_object;
}

int json_cut_value(faro_bytes *text, struct json_piece *value, struct json_members *members)
{
    struct scan scan = {text->data, text->data + text->size, true, members, false};
    bool is_read = read_value(&scan, value, 0);
    *text = bytes_after(*text, (size_t)(scan.at - text->data));
    return scan.lacks_memory ? -1 : is_read;
}

faro_bytes json_trim(faro_bytes text)
{
    while (text.size && is_space(text.data[text.size - 1]))
        text.size--;
    while (text.size && is_space(*text.data))
        text = bytes_after(text, 1);
    return text;
}

bool is_json_number(faro_bytes text)
{
    struct scan scan = scan_of(text);
    return read_number(&scan) && scan.at == scan.end;
}

bool is_json_value(faro_bytes text)
{
    struct scan scan = scan_of(text);
    struct json_piece piece;
    return read_value(&scan, &piece, 0) && is_at_end(&scan);
}

/* ---- Strings ---- */

static const char escaped_bytes[] = "\"\\\b\f\n\r\t/", escape_letters[] = "\"\\bfnrt/";

static uint32_t read_hex(const char *digits)
{
    char text[5] = {0};
    return (uint32_t)strtoul(memcpy(text, digits, 4), NULL, 16);
}

static char *put_character(char *to, uint32_t code)
{
    size_t more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *to++ = (char)(more ? 0xff80 >> more | code >> 6 * more : code);
    while (more--)
        *to++ = (char)(0x80 | (code >> 6 * more & 0x3f));
    return to;
}

char *json_unescape_any(char *to, faro_bytes escaped)
{
    for (const char *at = escaped.data, *end = at + escaped.size; at < end;) {
        if (*at != '\\') {
            *to++ = *at++;
        } else if (at[1] != 'u') {
            *to++ = escaped_bytes[strchr(escape_letters, at[1]) - escape_letters];
            at += 2;
        } else {
            uint32_t code = read_hex(at + 2);
            at += 6;
            uint32_t low = end - at >= 6 && at[0] == '\\' && at[1] == 'u' ? read_hex(at + 2) : 0;
            if (code >> 10 == 0xd800 >> 10 && low >> 10 == 0xdc00 >> 10) {
                code = 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
                at += 6;
            }
            if (code >> 11 == 0xd800 >> 11)
                return NULL;
            to = put_character(to, code);
        }
    }
    return to;
}

char *json_unescape(char *to, faro_bytes escaped)
{
    char *end = json_unescape_any(to, escaped);
    return end && !memchr(to, '\0', (size_t)(end - to)) ? end : NULL;
}

void append_json_string(struct buffer *to, faro_bytes text)
{
    buffer_append_quickly(to, faro_text("\""));
    for (const char *at = text.data, *end = at + text.size; at < end; at++) {
        const char *start = at;
        at = skip_plain_text(at, end);
        buffer_append_quickly(to, bytes_of(start, (size_t)(at - start)));
        if (at == end)
            break;
        const char *known = *at ? strchr(escaped_bytes, *at) : NULL;
        if (known)
            buffer_append(to, (char[]){'\\', escape_letters[known - escaped_bytes]}, 2);
        else
            buffer_printf(to, "\\u%04x", (unsigned)*at);
    }
    buffer_append_quickly(to, faro_text("\""));
}

/* ---- Cells ---- */

/* Line ends can lie only between its parts. */
static void append_on_one_line(struct buffer *to, faro_bytes value)
{
    char *copy = buffer_extend(to, value.size);
    for (size_t i = 0; copy && i < value.size; i++)
        copy[i] = (char)(is_space(value.data[i]) ? ' ' : value.data[i]);
}

bool is_json_non_finite(faro_bytes text)
{
    return bytes_equal(text, faro_text("NaN")) || bytes_equal(text, faro_text("Infinity")) ||
           bytes_equal(text, faro_text("-Infinity"));
}

/* Also as DuckDB and Python print them: nan and -inf. */
static bool append_number(struct buffer *to, faro_bytes text, bool may_be_non_finite)
{
    size_t sign = text.size && *text.data == '-';
    faro_bytes rest = bytes_after(text, sign);
    if (is_json_number(text))
        buffer_append_quickly(to, text);
    else if (may_be_non_finite && bytes_spell(rest, "nan"))
        buffer_append_quickly(to, faro_text("\"NaN\""));
    else if (may_be_non_finite && (bytes_spell(rest, "inf") || bytes_spell(rest, "infinity")))
        buffer_append_quickly(to, faro_text(sign ? "\"-Infinity\"" : "\"Infinity\""));
    else
        return false;
    return true;
}

/* A string, a word or a number, or one other character. Empty for a faulty string. */
static faro_bytes take_token(struct scan *scan)
{
    const char *start = scan->at;
    if (take(scan, '"'))
        return read_string(scan, &(struct json_piece){0})
                   ? bytes_of(start, (size_t)(scan->at - start))
                   : FARO_EMPTY;
    while (scan->at < scan->end &&
           (isalnum((unsigned char)*scan->at) || (*scan->at && strchr("+-.", *scan->at))))
        scan->at++;
    scan->at += scan->at == start;
    return bytes_of(start, (size_t)(scan->at - start));
}

/* In arrays and objects, Python and DuckDB write NaN and Infinity. DuckDB also writes .5, and lets
 * a comma end a list. */
static bool append_mended(struct buffer *to, faro_bytes text)
{
    struct scan scan = scan_of(json_trim(text));
    size_t start = to->size;
    if (scan.at == scan.end || (*scan.at != '[' && *scan.at != '{'))
        return false;
    for (char last = '\0'; !is_at_end(&scan);) {
        bool had_space = last && is_space(scan.at[-1]);
        faro_bytes token = take_token(&scan);
        if (!token.size) {
            buffer_truncate(to, start);
            return false;
        }
        size_t sign = *token.data == '-';
        bool is_spare = *token.data == ',' && last != '[' && last != '{' && !is_at_end(&scan) &&
                        (*scan.at == ']' || *scan.at == '}');
        last = *token.data;
        buffer_append(to, " ", had_space);
        if (token.size > sign && token.data[sign] == '.') {
            buffer_printf(to, sign ? "-0" : "0");
            buffer_append_quickly(to, bytes_after(token, sign));
        } else if (!is_spare && !append_number(to, token, true)) {
            buffer_append_quickly(to, token);
        }
    }
    if (to->failed || is_json_value(bytes_after(buffer_bytes(to), start)))
        return true;
    buffer_truncate(to, start);
    return false;
}

bool append_json_cell(struct buffer *to, enum cell_kind kind, faro_bytes cell)
{
    if (!cell.data)
        buffer_append_quickly(to, faro_text("null"));
    else if (kind == CELL_TEXT || kind == CELL_OTHER)
        append_json_string(to, cell);
    else if (holds_numbers(kind))
        return append_number(to, cell, kind == CELL_DOUBLE || kind == CELL_FLOAT);
    else if (kind == CELL_BOOLEAN && (bytes_spell(cell, "true") || bytes_spell(cell, "false")))
        buffer_append_quickly(to, faro_text(bytes_spell(cell, "true") ? "true" : "false"));
    else if ((kind == CELL_JSON || kind == CELL_NESTED) && is_json_value(cell))
        append_on_one_line(to, cell);
    else
        return kind != CELL_BOOLEAN && append_mended(to, cell);
    return true;
}
