#include "keyed/schema.h"

#include "base/escape.h"
#include "base/json_text.h"
#include "base/units.h"
#include "format/jsonl/syntax.h"

#include <errno.h>
#include <stdio.h>

#define LONGEST_NAME 1024
#define MOST_SHOWN 60

void kv_schema_free(struct kv_schema *schema)
{
    for (size_t i = 0; i < schema->columns.count; i++)
        free(schema->columns.items[i].type);
    ARRAY_FREE(&schema->columns);
    name_table_free(&schema->names);
    *schema = (struct kv_schema){0};
}

static int set_type(struct kv_column *column, const char *type, struct error *error)
{
    char *copy = strdup(type);
    if (!copy)
        return error_no_memory(error);
    free(column->type);
    *column = (struct kv_column){copy, cell_type_of(copy).kind};
    return 0;
}

static int refuse_name(faro_bytes name, const char *reason, struct error *error)
{
    struct buffer quoted = {0};
    append_quoted(&quoted, name, MOST_SHOWN);
    error_permanent(error, "the column name %s %s", buffer_text(&quoted), reason);
    buffer_free(&quoted);
    return -1;
}

int kv_schema_add(struct kv_schema *schema, faro_bytes name, const char *type, struct error *error)
{
    if (!name.size || name.size > LONGEST_NAME || memchr(name.data, 0, name.size) || !is_utf8(name))
        return refuse_name(name, "is not from 1 to 1,024 bytes of UTF-8 without a NUL", error);
    if (name_table_find(&schema->names, name) >= 0)
        return refuse_name(name, "comes twice", error);
    if (schema->columns.count == KV_MOST_COLUMNS)
        return error_permanent(error, "a keyed table can have at most %d columns", KV_MOST_COLUMNS);
    struct kv_column column = {0};
    if (set_type(&column, type, error))
        return -1;
    if (ARRAY_PUSH(&schema->columns, column))
        return name_table_add(&schema->names, name, error);
    free(column.type);
    return error_no_memory(error);
}

int kv_schema_set_key(struct kv_schema *schema, faro_bytes name, enum kv_key_type type,
                      struct error *error)
{
    schema->key_type = type;
    schema->key_columns = 1;
    return kv_schema_add(schema, name, kv_key_column_type(type), error);
}

int kv_schema_copy(struct kv_schema *schema, const struct kv_schema *from, struct error *error)
{
    schema->key_type = from->key_type;
    schema->key_columns = from->key_columns;
    schema->insists_on_types = from->insists_on_types;
    for (size_t i = 0; i < from->columns.count; i++)
        if (kv_schema_add(schema, name_table_get(&from->names, i), from->columns.items[i].type,
                          error))
            return -1;
    return 0;
}

ptrdiff_t kv_schema_find(const struct kv_schema *schema, faro_bytes name)
{
    ptrdiff_t column = name_table_find(&schema->names, name);
    return column >= 0 ? column : find_name(buffer_bytes(&schema->names.fields), name);
}

ptrdiff_t kv_schema_require(const struct kv_schema *schema, faro_bytes name, struct error *error)
{
    ptrdiff_t column = kv_schema_find(schema, name);
    if (column >= 0)
        return column;
    struct buffer listed = {0};
    list_names(buffer_bytes(&schema->names.fields), &listed);
    error_permanent(error, "there is no column '%.*s'; the columns are %s",
                    (int)MIN(name.size, MOST_SHOWN), name.data, buffer_text(&listed));
    buffer_free(&listed);
    return -1;
}

/* ---- Types ---- */

static bool is_real(enum cell_kind kind)
{
    return kind == CELL_DOUBLE || kind == CELL_FLOAT;
}

static bool is_exact(enum cell_kind kind)
{
    return kind == CELL_INTEGER || kind == CELL_DECIMAL;
}

/* The most that it has before the point. A byte of an integer is 2.41 digits. */
static unsigned whole_digits(struct cell_type type)
{
    return type.kind == CELL_DECIMAL ? type.digits - type.scale : type.size * 241 / 100 + 1;
}

char *kv_widen_type(const char *held, const char *given)
{
    struct cell_type old = cell_type_of(held), new = cell_type_of(given);
    if (!strcmp(held, KV_OPEN_TYPE))
        return strdup(given);
    if ((old.kind == CELL_INTEGER && is_real(new.kind)) ||
        (old.kind == CELL_FLOAT && new.kind == CELL_DOUBLE))
        return strdup("DOUBLE");
    if (old.kind == CELL_INTEGER && new.kind == CELL_INTEGER)
        return strdup(old.size < sizeof(int64_t) && strcmp(held, given) != 0 ? "BIGINT" : held);
    unsigned scale = MAX(old.scale, new.scale);
    unsigned digits = MAX(whole_digits(old), whole_digits(new)) + scale;
    if (!is_exact(old.kind) || !is_exact(new.kind) ||
        whole_digits(old) + scale > MOST_DECIMAL_DIGITS)
        return strdup(held);
    struct short_text wider;
    snprintf(wider.text, sizeof wider.text, "DECIMAL(%u,%u)", MIN(digits, MOST_DECIMAL_DIGITS),
             scale);
    return strdup(wider.text);
}

/* Whether a value that fits both is read as an equal one. */
static bool keeps_meaning(const char *of_values, const char *of_column)
{
    enum cell_kind own = cell_type_of(of_values).kind, held = cell_type_of(of_column).kind;
    return !strcmp(of_values, of_column) || !strcmp(of_values, KV_OPEN_TYPE) ||
           (own == CELL_TEXT && held == CELL_TEXT) || (is_exact(own) && is_exact(held)) ||
           (is_real(held) && (is_real(own) || own == CELL_INTEGER));
}

bool kv_type_needs_check(const char *of_values, const char *of_column)
{
    enum cell_kind kind = cell_type_of(of_column).kind;
    return kind != CELL_TEXT && kind != CELL_OTHER && strcmp(of_values, of_column) != 0 &&
           strcmp(of_values, KV_OPEN_TYPE) != 0;
}

/* The text is a number of JSON's. */
static bool is_integer_within(struct cell_type type, const char *text)
{
    char *end;
    unsigned spare_bits = 64 - 8 * type.size;
    errno = 0;
    if (type.is_unsigned)
        return strtoull(text, &end, 10) <= UINT64_MAX >> spare_bits && *text != '-' && !*end &&
               !errno;
    int64_t number = strtoll(text, &end, 10), most = INT64_MAX >> spare_bits;
    return !*end && !errno && number <= most && number >= -most - 1;
}

static bool is_decimal_within(struct cell_type type, const char *text)
{
    text += *text == '-';
    size_t whole = strspn(text, "0123456789");
    const char *fraction = text + whole + (text[whole] == '.');
    size_t places = strspn(fraction, "0123456789");
    bool has_exponent = fraction[places];
    while (places && fraction[places - 1] == '0')
        places--;
    return !has_exponent && places <= type.scale &&
           whole - (*text == '0') <= type.digits - type.scale;
}

static bool is_of_type_named(const char *type_name, faro_bytes value, struct buffer *room)
{
    struct cell_type type = cell_type_of(type_name);
    if (type.kind == CELL_TEXT || type.kind == CELL_OTHER)
        return true;
    if (type.kind == CELL_INTEGER || type.kind == CELL_DECIMAL) {
        buffer_append(room, value.data, value.size);
        return is_json_number(value) &&
               (type.kind == CELL_INTEGER ? is_integer_within
                                          : is_decimal_within)(type, buffer_text(room));
    }
    return value.size && append_json_cell(room, type.kind, value);
}

int kv_check_value(const struct kv_schema *schema, faro_bytes stored_key, struct kv_cell cell,
                   struct error *error)
{
    const char *type = schema->columns.items[cell.column].type;
    struct buffer text = {0};
    int status = 0;
    if (cell.value.data && !is_of_type_named(type, cell.value, &text)) {
        buffer_truncate(&text, 0);
        append_quoted(&text, cell.value, MOST_SHOWN);
        buffer_printf(&text, " for the key ");
        kv_key_quote(schema, stored_key, &text);
        status = error_permanent(
            error, "the column '%s' holds values of the type %s, so it cannot take %s",
            kv_column_name(schema, cell.column), type, buffer_text(&text));
    }
    buffer_free(&text);
    return status;
}

/* ---- Changes ---- */

static bool has_unnamed_key(const struct kv_schema *schema)
{
    return schema->key_columns == 1 && !strcmp(kv_column_name(schema, 0), KV_DEFAULT_KEY_NAME);
}

static void list_key_columns(const struct kv_schema *schema, struct buffer *to)
{
    for (size_t i = 0; i < schema->key_columns; i++)
        buffer_printf(to, "%s%s", i ? "," : "", kv_column_name(schema, i));
    buffer_printf(to, " (%s)", kv_key_type_name(schema->key_type));
}

static bool have_same_key(const struct kv_schema *table, const struct kv_schema *change)
{
    if (table->key_type != change->key_type || table->key_columns != change->key_columns)
        return false;
    for (size_t i = 0; i < change->key_columns; i++) {
        ptrdiff_t column = kv_schema_find(table, name_table_get(&change->names, i));
        if (column != (ptrdiff_t)i && !has_unnamed_key(change) &&
            (column >= 0 || !has_unnamed_key(table)))
            return false;
    }
    return true;
}

static int refuse_key(const struct kv_schema *table, const struct kv_schema *change,
                      struct error *error)
{
    struct buffer text = {0};
    list_key_columns(table, &text);
    buffer_printf(&text, ", but the new rows' is ");
    list_key_columns(change, &text);
    error_permanent(error, "the table's key is %s", buffer_text(&text));
    buffer_free(&text);
    return -1;
}

static int widen_column(struct kv_column *column, const char *given, struct error *error)
{
    char *wider = kv_widen_type(column->type, given);
    int status = wider ? set_type(column, wider, error) : error_no_memory(error);
    free(wider);
    return status;
}

static int check_meanings(const struct kv_schema *table, const struct kv_schema *change,
                          struct error *error)
{
    for (size_t i = 0; i < change->columns.count; i++) {
        size_t column =
            i < change->key_columns
                ? i
                : (size_t)name_table_find(&table->names, name_table_get(&change->names, i));
        const char *own = change->columns.items[i].type, *held = table->columns.items[column].type;
        /* Equal numbers of two types are spelt differently, and so would be two keys of text. */
        bool is_respelt = i < change->key_columns && table->key_type == KV_TEXT_KEYS &&
                          holds_numbers(cell_type_of(own).kind) && strcmp(own, held) != 0;
        if (is_respelt || !keeps_meaning(own, held))
            return error_permanent(error,
                                   "the column '%s' cannot hold values of the type %s beside "
                                   "those of the type %s; convert them to one type",
                                   kv_column_name(table, column), *own ? own : "VARCHAR",
                                   *held ? held : "VARCHAR");
    }
    return 0;
}

int kv_schema_absorb(struct kv_schema *table, const struct kv_schema *change, struct error *error)
{
    if (!table->key_columns)
        return kv_schema_copy(table, change, error);
    if (!have_same_key(table, change))
        return refuse_key(table, change, error);
    for (size_t i = change->key_columns; i < change->columns.count; i++) {
        faro_bytes name = name_table_get(&change->names, i);
        const char *type = change->columns.items[i].type;
        ptrdiff_t column = name_table_find(&table->names, name);
        if (column >= 0 && (size_t)column < table->key_columns)
            return refuse_name(name, "is that of the table's key", error);
        if (column < 0 ? kv_schema_add(table, name, type, error)
                       : widen_column(&table->columns.items[column], type, error))
            return -1;
    }
    return change->insists_on_types ? check_meanings(table, change, error) : 0;
}

/* ---- JSON ---- */

json_t *kv_schema_to_json(const struct kv_schema *schema)
{
    json_t *columns = json_array();
    for (size_t i = 0; columns && i < schema->columns.count; i++) {
        if (json_array_append_new(columns, json_pack("[ss]", kv_column_name(schema, i),
                                                     schema->columns.items[i].type))) {
            json_decref(columns);
            columns = NULL;
        }
    }
    return json_pack("{ss sI so so*}", "key_type", kv_key_type_name(schema->key_type),
                     "key_columns", (json_int_t)schema->key_columns, "columns", columns,
                     "insists_on_types", schema->insists_on_types ? json_true() : NULL);
}

int kv_schema_from_json(struct kv_schema *schema, const json_t *json, struct error *error)
{
    json_t *columns = json_object_get(json, "columns");
    schema->key_columns = (size_t)number_field(json, "key_columns");
    schema->insists_on_types = json_is_true(json_object_get(json, "insists_on_types"));
    bool is_whole = kv_key_type_parse(text_field(json, "key_type"), &schema->key_type) &&
                    schema->key_columns && schema->key_columns <= json_array_size(columns);
    for (size_t i = 0; is_whole && i < json_array_size(columns); i++) {
        const char *name, *type;
        is_whole = !json_unpack(json_array_get(columns, i), "[ss]", &name, &type);
        if (is_whole && kv_schema_add(schema, faro_text(name), type, error))
            return -1;
    }
    return is_whole ? 0 : error_permanent(error, "the list of columns is damaged");
}
