#include "streaming/config/key_fields.h"

#include "base/hash.h"
#include "base/java_hash.h"
#include "base/numbers/number.h"
#include "streaming/config/sort_key.h"

#include <ctype.h>

/* ---- Parsing ---- */

static bool take(faro_bytes *text, char wanted)
{
    if (!text->size || *text->data != wanted)
        return false;
    *text = bytes_after(*text, 1);
    return true;
}

static faro_bytes take_digits(faro_bytes *text)
{
    size_t size = 0;
    while (size < text->size && isdigit((unsigned char)text->data[size]))
        size++;
    *text = bytes_after(*text, size);
    return bytes_of(text->data - size, size);
}

static bool take_number(faro_bytes *text, uint64_t *number)
{
    faro_bytes digits = take_digits(text);
    *number = digits.size ? strtoull(digits.data, NULL, 10) : 0;
    return digits.size && digits.size < 10;
}

static void take_flags(faro_bytes *text, struct key_span *span)
{
    for (bool numeric; (numeric = take(text, 'n')) || take(text, 'r');)
        *(numeric ? &span->numeric : &span->reversed) = true;
}

static bool parse_span(faro_bytes text, struct key_span *span)
{
    *span = (struct key_span){.first_byte = 1};
    bool valid = take_number(&text, &span->first_field) &&
                 (!take(&text, '.') || take_number(&text, &span->first_byte));
    take_flags(&text, span);
    if (valid && take(&text, ','))
        valid = take_number(&text, &span->last_field) &&
                (!take(&text, '.') || take_number(&text, &span->last_byte));
    take_flags(&text, span);
    return valid && !text.size && span->first_field && span->first_byte;
}

int key_fields_parse(struct key_fields *fields, const char *options, const char *separator,
                     struct error *error)
{
    fields->separator = faro_text(separator);
    struct key_span whole = {.first_field = 1, .first_byte = 1}, span;
    faro_bytes rest = faro_text(options);
    for (faro_bytes word; faro_next_word(&rest, &word);) {
        bool valid = take(&word, '-') && word.size;
        if (valid && take(&word, 'k')) {
            valid = (word.size || faro_next_word(&rest, &word)) && parse_span(word, &span);
            if (valid && !ARRAY_PUSH(&fields->spans, span))
                return error_no_memory(error);
        } else {
            take_flags(&word, &whole);
            valid &= !word.size;
        }
        if (!valid)
            return error_permanent(
                error, "cannot read '%s'; it takes -n, -r and -kF[.C][nr][,F[.C][nr]]", options);
    }
    for (size_t i = 0; i < fields->spans.count; i++) {
        struct key_span *given = &fields->spans.items[i];
        if (!given->numeric && !given->reversed) {
            given->numeric = whole.numeric;
            given->reversed = whole.reversed;
        }
    }
    if (!fields->spans.count && (whole.numeric || whole.reversed) &&
        !ARRAY_PUSH(&fields->spans, whole))
        return error_no_memory(error);
    return 0;
}

void key_fields_free(struct key_fields *fields)
{
    ARRAY_FREE(&fields->spans);
}

/* ---- Finding a span ---- */

/* False if the key has fewer fields. */
static bool find_field(const struct key_fields *fields, faro_bytes key, uint64_t number,
                       size_t *start, size_t *end)
{
    faro_bytes separator = fields->separator;
    for (*start = 0;; *start = *end + separator.size) {
        const char *next =
            memmem(key.data + *start, key.size - *start, separator.data, separator.size);
        *end = next ? (size_t)(next - key.data) : key.size;
        if (--number == 0 || !next)
            return number == 0;
    }
}

/* False if the span starts after the key's end. */
static bool find_span(const struct key_fields *fields, const struct key_span *span, faro_bytes key,
                      faro_bytes *found)
{
    size_t start, end, field_start, field_end;
    if (!find_field(fields, key, span->first_field, &field_start, &field_end))
        return false;
    start = field_start + span->first_byte - 1;
    end = key.size;
    if (span->last_field && find_field(fields, key, span->last_field, &field_start, &field_end))
        end = span->last_byte ? MIN(field_start + span->last_byte, key.size) : field_end;
    if (start >= key.size)
        return false;
    *found = bytes_of(key.data + start, end - MIN(start, end));
    return true;
}

/* ---- Hashing ---- */

uint32_t key_fields_hash(const struct key_fields *fields, faro_bytes key)
{
    if (!fields->spans.count)
        return java_string_hash(key);
    uint32_t hash = 0;
    for (size_t i = 0; i < fields->spans.count; i++) {
        faro_bytes part = FARO_EMPTY;
        find_span(fields, &fields->spans.items[i], key, &part);
        for (size_t at = 0; at < part.size; at++)
            hash = 31 * hash + (uint32_t)(int8_t)part.data[at];
    }
    return hash;
}

uint64_t key_fields_digest(const struct key_fields *fields, faro_bytes key)
{
    uint64_t digest = 1;
    for (size_t i = 0; i < fields->spans.count; i++) {
        faro_bytes part = FARO_EMPTY;
        find_span(fields, &fields->spans.items[i], key, &part);
        digest = hash_chain(digest, hash_bytes(part));
    }
    return digest;
}

/* ---- Ordering ---- */

enum { MISSING, NEGATIVE, ZERO, POSITIVE };

static void append_mark(struct buffer *to, char mark)
{
    buffer_append(to, &mark, 1);
}

static void invert_from(struct buffer *bytes, size_t start)
{
    for (size_t at = start; at < bytes->size; at++)
        bytes->data[at] = (char)~bytes->data[at];
}

/* True for a minus. */
static bool take_sign(faro_bytes *text)
{
    return !take(text, '+') && take(text, '-');
}

static int64_t take_zeros(faro_bytes *text)
{
    int64_t count = 0;
    while (take(text, '0'))
        count++;
    return count;
}

static void drop_last_zeros(faro_bytes *digits)
{
    while (digits->size && digits->data[digits->size - 1] == '0')
        digits->size--;
}

/* As in 1e-05 or 1.0E7, which is how scripts and aggregate print some numbers. */
static int64_t exponent_at(faro_bytes text)
{
    if (!take(&text, 'e') && !take(&text, 'E'))
        return 0;
    bool negative = take_sign(&text);
    faro_bytes digits = take_digits(&text);
    int64_t exponent = 0;
    for (size_t i = 0; i < digits.size && exponent < INT32_MAX; i++)
        exponent = 10 * exponent + (digits.data[i] - '0');
    return negative ? -exponent : exponent;
}

/* Its sign, the place of its first digit that is not 0, and then its digits, so any length is
 * exact. */
static void append_number(faro_bytes text, struct buffer *to)
{
    while (take(&text, ' '))
        continue;
    bool negative = take_sign(&text);
    take_zeros(&text);
    faro_bytes whole = take_digits(&text);
    faro_bytes fraction = take(&text, '.') ? take_digits(&text) : FARO_EMPTY;
    int64_t place = exponent_at(text) + (whole.size ? (int64_t)whole.size : -take_zeros(&fraction));
    drop_last_zeros(&fraction);
    if (!fraction.size)
        drop_last_zeros(&whole);
    if (!whole.size && !fraction.size) {
        append_mark(to, ZERO);
        return;
    }
    append_mark(to, negative ? NEGATIVE : POSITIVE);

    size_t magnitude = to->size;
    char room[FARO_NUMBER_SIZE];
    faro_bytes encoded_place = long_encode(room, place);
    buffer_append(to, encoded_place.data, encoded_place.size);
    buffer_append(to, whole.data, whole.size);
    buffer_append(to, fraction.data, fraction.size);
    append_mark(to, '\0');
    if (negative)
        invert_from(to, magnitude);
}

void key_fields_append_order(const struct key_fields *fields, faro_bytes key, struct buffer *to)
{
    for (size_t i = 0; i < fields->spans.count; i++) {
        const struct key_span *span = &fields->spans.items[i];
        size_t start = to->size;
        faro_bytes part;
        if (!find_span(fields, span, key, &part)) {
            append_mark(to, MISSING);
        } else if (span->numeric) {
            append_number(part, to);
        } else {
            append_mark(to, POSITIVE);
            append_closed(to, part, true);
        }
        if (span->reversed)
            invert_from(to, start);
    }
}
