/* Keys between the text that users give and see, and the bytes that are stored. */
#include "base/ascii.h"
#include "base/escape.h"
#include "base/numbers/decimal.h"
#include "base/numbers/digits.h"
#include "base/numbers/number.h"
#include "format/csv/syntax.h"
#include "keyed/schema.h"

#include <assert.h>

#define MOST_SHOWN 100

static const char *const type_names[] = {"text", "integer", "double"};

const char *kv_key_type_name(enum kv_key_type type)
{
    return type_names[type];
}

bool kv_key_type_parse(const char *name, enum kv_key_type *type)
{
    for (*type = 0; *type < COUNT_OF(type_names); ++*type)
        if (!strcmp(name, type_names[*type]))
            return true;
    *type = KV_TEXT_KEYS;
    return false;
}

enum kv_key_type kv_key_type_for(const char *column_type)
{
    struct cell_type type = cell_type_of(column_type);
    if (type.kind == CELL_INTEGER && !(type.is_unsigned && type.size == sizeof(uint64_t)))
        return KV_INTEGER_KEYS;
    return type.kind == CELL_DOUBLE || type.kind == CELL_FLOAT ? KV_DOUBLE_KEYS : KV_TEXT_KEYS;
}

const char *kv_key_column_type(enum kv_key_type type)
{
    return type == KV_INTEGER_KEYS ? "BIGINT" : type == KV_DOUBLE_KEYS ? "DOUBLE" : "";
}

/* ---- From text ---- */

static bool parse_integer(faro_bytes text, int64_t *number)
{
    bool is_negative = text.size && *text.data == '-';
    size_t first = is_negative || (text.size && *text.data == '+');
    *number = 0;
    for (size_t i = first; i < text.size; i++) {
        int digit = text.data[i] - '0';
        if (digit < 0 || digit > 9 || __builtin_mul_overflow(*number, 10, number) ||
            __builtin_add_overflow(*number, is_negative ? -digit : digit, number))
            return false;
    }
    return text.size > first;
}

static int refuse_text(faro_bytes text, const char *reason, struct error *error)
{
    struct buffer quoted = {0};
    append_quoted(&quoted, text, MOST_SHOWN);
    error_permanent(error, "%s cannot be a key: %s", buffer_text(&quoted), reason);
    buffer_free(&quoted);
    return -1;
}

int kv_key_parse(const struct kv_schema *schema, faro_bytes text, struct buffer *stored,
                 struct error *error)
{
    char room[COPY_SLACK];
    int64_t whole;
    double real;
    if (schema->key_type == KV_INTEGER_KEYS) {
        if (!parse_integer(text, &whole))
            return refuse_text(text, "the table's keys are integers of 64 bits", error);
        text = long_encode(room, whole);
    } else if (schema->key_type == KV_DOUBLE_KEYS) {
        if (!parse_decimal(text, '.', &real) && !parse_non_finite(text, &real))
            return refuse_text(text, "the table's keys are numbers", error);
        text = double_encode(room, real);
    } else if (UNLIKELY(text.size > KV_LONGEST_KEY)) {
        return refuse_text(text, "the limit is 64 KiB", error);
    }
    stored->size = 0;
    buffer_append_byte(stored, KV_SPACE_OF_ROWS);
    buffer_append_quickly(stored, text);
    return stored->failed ? error_no_memory(error) : 0;
}

int kv_key_parse_typed(const struct kv_schema *schema, faro_bytes typed, bool is_bound,
                       struct buffer *stored, struct error *error)
{
    if (schema->key_columns <= 1)
        return kv_key_parse(schema, typed, stored, error);
    struct buffer list = {0}, fields = {0};
    size_t count = 0;
    buffer_append(&list, typed.data, typed.size);
    int status = list.failed ? -1 : split_list(buffer_text(&list), &fields);
    for (faro_bytes rest = buffer_bytes(&fields), field; cut_field(&rest, &field);)
        count++;
    if (status < 0) {
        error_no_memory(error);
    } else if (!status || count > schema->key_columns ||
               (!is_bound && count < schema->key_columns)) {
        buffer_truncate(&list, 0);
        buffer_printf(&list, "the table's keys are lists such as ");
        for (size_t i = 0; i < schema->key_columns; i++)
            buffer_printf(&list, "%s%s", i ? "," : "", kv_column_name(schema, i));
        status = refuse_text(typed, buffer_text(&list), error);
    } else {
        status = kv_key_parse(schema, bytes_of(buffer_text(&fields), fields.size - (count > 0)),
                              stored, error);
    }
    buffer_free(&list);
    buffer_free(&fields);
    return status;
}

/* ---- To text ---- */

faro_bytes kv_key_text(const struct kv_schema *schema, faro_bytes stored, char room[KV_KEY_ROOM])
{
    static_assert(KV_KEY_ROOM >= DECIMAL_ROOM, "a number must fit");
    faro_bytes key = bytes_after(stored, 1);
    int64_t whole;
    double real;
    if (schema->key_type == KV_INTEGER_KEYS && long_decode(key, &whole))
        return bytes_of(room, (size_t)(print_long(room, whole) - room));
    if (schema->key_type == KV_DOUBLE_KEYS && double_decode(key, &real))
        return bytes_of(room, (size_t)(print_double(room, real) - room));
    return key;
}

void kv_key_quote(const struct kv_schema *schema, faro_bytes stored, struct buffer *to)
{
    char room[KV_KEY_ROOM];
    faro_bytes text = kv_key_text(schema, stored, room), field;
    for (size_t i = 1; i < schema->key_columns && cut_field(&text, &field); i++) {
        append_quoted(to, field, MOST_SHOWN);
        buffer_printf(to, ",");
    }
    append_quoted(to, text, MOST_SHOWN);
}

/* ---- Spelling ---- */

/* These take their part off the text's start. In a shape, a 9 stands for any digit. */
static bool cut_shape(faro_bytes *text, const char *shape)
{
    for (size_t i = 0; shape[i]; i++)
        if (i == text->size ||
            (shape[i] == '9' ? !is_digit(text->data[i]) : text->data[i] != shape[i]))
            return false;
    *text = bytes_after(*text, strlen(shape));
    return true;
}

static faro_bytes cut_digits(faro_bytes *text)
{
    faro_bytes digits = {text->data, 0};
    while (cut_shape(text, "9"))
        digits.size++;
    return digits;
}

bool kv_starts_with_date(faro_bytes text)
{
    return cut_shape(&text, "9999-99-99") && !bytes_start_with(text, " (BC)");
}

static bool is_shortest_fraction(faro_bytes digits)
{
    return digits.size && digits.data[digits.size - 1] != '0';
}

static bool is_printed_number(struct cell_type type, faro_bytes text)
{
    bool is_real = type.kind == CELL_DOUBLE || type.kind == CELL_FLOAT;
    bool is_negative = cut_shape(&text, "-");
    if (is_real && (bytes_equal(text, faro_text("inf")) || bytes_equal(text, faro_text("nan"))))
        return true;
    faro_bytes whole = cut_digits(&text);
    bool has_point = cut_shape(&text, ".");
    faro_bytes fraction = cut_digits(&text);
    size_t zeros = 0;
    while (zeros < fraction.size && fraction.data[zeros] == '0')
        zeros++;
    if (!whole.size || (has_point && !fraction.size) ||
        (*whole.data == '0' && (whole.size > 1 || (is_negative && zeros == fraction.size))))
        return false;
    if (!is_real)
        return !text.size && fraction.size == type.scale;
    if (cut_shape(&text, "e+99") || cut_shape(&text, "e-99"))
        return !text.size || (cut_shape(&text, "9") && !text.size);
    return !text.size && (fraction.size == 1 || is_shortest_fraction(fraction));
}

static bool is_printed_timestamp(faro_bytes text, const char *zone)
{
    return cut_shape(&text, "9999-99-99 99:99:99") &&
           (!cut_shape(&text, ".") || is_shortest_fraction(cut_digits(&text))) &&
           bytes_equal(text, faro_text(zone));
}

/* NULL if the text will do, and otherwise how such a key is spelt. */
static const char *right_spelling(const struct kv_column *column, faro_bytes text)
{
    const char *type = column->type;
    if (column->holds == CELL_BOOLEAN)
        return bytes_equal(text, faro_text("true")) || bytes_equal(text, faro_text("false"))
                   ? NULL
                   : "as true or false";
    if (holds_numbers(column->holds) || ends_with(type, "HUGEINT"))
        return is_printed_number(cell_type_of(type), text) ? NULL
               : column->holds == CELL_DECIMAL
                   ? "with just as many digits after the point as that has"
               : holds_numbers(column->holds) && column->holds != CELL_INTEGER ? "like 2.0 or -0.25"
                                                                               : "like 7 or -12";
    if (!strcmp(type, "DATE"))
        return cut_shape(&text, "9999-99-99") && !text.size ? NULL : "like 2026-03-25";
    if (starts_with(type, "TIMESTAMPTZ") || !strcmp(type, "TIMESTAMP WITH TIME ZONE"))
        return is_printed_timestamp(text, "+00") ? NULL : "in UTC, like 2026-03-25 14:05:00+00";
    return !starts_with(type, "TIMESTAMP") || is_printed_timestamp(text, "")
               ? NULL
               : "like 2026-03-25 14:05:00 or 2026-03-25 14:05:00.25";
}

int kv_check_key_spelling(const struct kv_schema *table, faro_bytes stored, struct error *error)
{
    faro_bytes rest = bytes_after(stored, 1);
    for (size_t i = 0; table->key_type == KV_TEXT_KEYS && i < table->key_columns; i++) {
        const struct kv_column *column = &table->columns.items[i];
        faro_bytes field = rest;
        if (i + 1 < table->key_columns)
            cut_field(&rest, &field);
        const char *spelling = field.size ? right_spelling(column, field) : NULL;
        if (spelling) {
            struct error reason;
            error_set(&reason, "the column '%.100s' has the type %s, and its keys are spelt %s",
                      kv_column_name(table, i), column->type, spelling);
            return refuse_text(field, reason.message, error);
        }
    }
    return 0;
}

/* ---- Spans ---- */

static void keep_if(bool is_tighter, struct buffer *bound, const struct buffer *other)
{
    if (!is_tighter)
        return;
    buffer_truncate(bound, 0);
    buffer_append(bound, other->data, other->size);
}

static void raise_from(struct kv_span *span, const struct buffer *key)
{
    keep_if(bytes_compare(buffer_bytes(key), buffer_bytes(&span->from)) > 0, &span->from, key);
}

static void lower_to(struct kv_span *span, const struct buffer *key)
{
    keep_if(bytes_compare(buffer_bytes(key), buffer_bytes(&span->to)) < 0, &span->to, key);
}

static int narrow_to_prefix(struct kv_span *span, const struct kv_schema *schema,
                            const char *prefix, struct buffer *key, struct error *error)
{
    if (schema->key_type != KV_TEXT_KEYS)
        return error_permanent(error, "the table's keys are numbers, which have no prefix; give a "
                                      "range from one key to another");
    if (kv_key_parse_typed(schema, faro_text(prefix), true, key, error))
        return -1;
    raise_from(span, key);
    /* The space's byte ends this. */
    while (key->data[key->size - 1] == '\xff')
        key->size--;
    key->data[key->size - 1] = (char)((unsigned char)key->data[key->size - 1] + 1);
    lower_to(span, key);
    return 0;
}

static int set_spaces(struct kv_span *span, char first, char past, struct error *error)
{
    buffer_append(&span->from, &first, 1);
    buffer_append(&span->to, &past, 1);
    return span->from.failed || span->to.failed ? error_no_memory(error) : 0;
}

int kv_span_of_rows(struct kv_span *span, const struct kv_schema *schema, const char *from,
                    const char *to, const char *prefix, struct error *error)
{
    struct buffer key = {0};
    int status = set_spaces(span, KV_SPACE_OF_ROWS, KV_SPACE_OF_ROWS + 1, error);
    if (!status && from &&
        !(status = kv_key_parse_typed(schema, faro_text(from), true, &key, error)))
        raise_from(span, &key);
    if (!status && to && !(status = kv_key_parse_typed(schema, faro_text(to), true, &key, error)))
        lower_to(span, &key);
    if (!status && prefix)
        status = narrow_to_prefix(span, schema, prefix, &key, error);
    buffer_free(&key);
    return !status && (span->from.failed || span->to.failed) ? error_no_memory(error) : status;
}

int kv_span_of_space(struct kv_span *span, char space, struct error *error)
{
    return set_spaces(span, space, (char)(space + 1), error);
}

int kv_span_of_all(struct kv_span *span, struct error *error)
{
    return set_spaces(span, *KV_FIRST_KEY.data, *KV_PAST_ALL_KEYS.data, error);
}

void kv_span_free(struct kv_span *span)
{
    buffer_free(&span->from);
    buffer_free(&span->to);
}
