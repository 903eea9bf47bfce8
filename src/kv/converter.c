#include "kv/converter.h"

#include "base/units.h"
#include "format/batch.h"
#include "format/csv/syntax.h"
#include "keyed/table.h"
#include "kv/continuing.h"
#include "kv/parameters.h"

/* ---- Columns ---- */

static faro_bytes names_of(const struct kv_converter *converter)
{
    return buffer_bytes(&converter->columns.names.fields);
}

static bool is_taken(const struct kv_converter *converter, size_t source)
{
    for (size_t i = 0; i < converter->schema.key_columns; i++)
        if (converter->sources.items[i] == source)
            return true;
    return false;
}

static int add_key_column(struct kv_converter *converter, size_t source, struct error *error)
{
    if (is_taken(converter, source))
        return error_permanent(error, "the key names the column '%s' twice",
                               name_table_get(&converter->columns.names, source).data);
    if (!ARRAY_PUSH(&converter->sources, source))
        return error_no_memory(error);
    converter->schema.key_columns++;
    return 0;
}

/* A name comes before a number, as for the columns of an input. */
static int add_named_key_column(struct kv_converter *converter, faro_bytes name,
                                struct error *error)
{
    ptrdiff_t source = find_name(names_of(converter), name);
    uint64_t number;
    if (source < 0 && parse_count(name.data, &number) && number - 1 < converter->columns.list.count)
        source = (ptrdiff_t)number - 1;
    if (source >= 0)
        return add_key_column(converter, (size_t)source, error);
    struct buffer listed = {0};
    list_names(names_of(converter), &listed);
    error_permanent(error, "the key is to be the column '%.100s', but the output's columns are %s",
                    name.data, buffer_text(&listed));
    buffer_free(&listed);
    return -1;
}

static int choose_listed_key(struct kv_converter *converter, const char *list, struct error *error)
{
    if (find_name(names_of(converter), faro_text(list)) >= 0)
        return add_named_key_column(converter, faro_text(list), error);
    struct buffer fields = {0};
    int status = split_list(list, &fields);
    if (status <= 0 || !fields.size)
        status = status < 0 ? error_no_memory(error)
                            : error_permanent(error, "the key '%s' is not a list of columns", list);
    for (faro_bytes rest = buffer_bytes(&fields), name; status >= 0 && cut_field(&rest, &name);)
        status = add_named_key_column(converter, name, error);
    buffer_free(&fields);
    return status;
}

/* By the header as the job gave it, whose names may come twice, or have been replaced. */
static int add_declared_key_column(struct kv_converter *converter, faro_bytes name,
                                   struct error *error)
{
    faro_bytes header = buffer_bytes(&converter->columns.header), own;
    for (size_t i = 0; i < converter->columns.list.count && cut_field(&header, &own); i++)
        if (bytes_equal(own, name) && !is_taken(converter, i))
            return add_key_column(converter, i, error);
    return error_permanent(error, "faro_header_key names '%.100s', which is not in the header",
                           name.data);
}

static int choose_jobs_key(struct kv_converter *converter, struct error *error)
{
    for (faro_bytes rest = buffer_bytes(&converter->columns.header_key), name;
         cut_field(&rest, &name);)
        if (add_declared_key_column(converter, name, error))
            return -1;
    converter->has_declared_key = converter->schema.key_columns;
    return converter->has_declared_key ? 0 : add_key_column(converter, 0, error);
}

static int choose_key(struct kv_converter *converter, const struct kv_schema *table,
                      struct error *error)
{
    const char *list = params_get(converter->columns.params, PARAM_KV_KEY);
    if (list)
        return choose_listed_key(converter, list, error);
    for (size_t i = 0; i < table->key_columns; i++)
        if (find_name(names_of(converter), name_table_get(&table->names, i)) < 0)
            return choose_jobs_key(converter, error);
    for (size_t i = 0; i < table->key_columns; i++)
        if (add_named_key_column(converter, name_table_get(&table->names, i), error))
            return -1;
    return table->key_columns ? 0 : choose_jobs_key(converter, error);
}

/* Text that comes without a type may well be numbers. */
static const char *type_of(const struct kv_converter *converter, size_t source,
                           const bool *is_typed)
{
    const struct output_column *column = &converter->columns.list.items[source];
    return column->is_declared || is_typed[source] || column->holds.kind != CELL_TEXT ? column->type
                                                                                      : "";
}

static int choose_key_type(struct kv_converter *converter, const struct kv_schema *table,
                           struct error *error)
{
    struct kv_schema *schema = &converter->schema;
    const char *asked = params_get(converter->columns.params, PARAM_KV_KEY_TYPE);
    if (asked)
        kv_key_type_parse(asked, &schema->key_type);
    /* A job's fields may be empty, which no number can be. */
    else if (schema->key_columns == 1 && !(converter->has_declared_key && !table->key_columns &&
                                           converter->columns.key_type == FARO_TEXT))
        schema->key_type =
            table->key_columns
                ? table->key_type
                : kv_key_type_for(converter->columns.list.items[*converter->sources.items].type);
    return schema->key_columns > 1 && schema->key_type != KV_TEXT_KEYS
               ? error_permanent(error, "a key of several columns can only be text")
               : 0;
}

/* A name that the table has in another case is spelt as it is there. */
static faro_bytes spell(const struct kv_converter *converter, const struct kv_schema *table,
                        size_t source)
{
    faro_bytes own = name_table_get(&converter->columns.names, source);
    ptrdiff_t column = kv_schema_find(table, own);
    if (column < 0)
        return own;
    faro_bytes held = name_table_get(&table->names, (size_t)column);
    return name_table_find(&converter->columns.names, held) < 0 &&
                   name_table_find(&converter->schema.names, held) < 0
               ? held
               : own;
}

static int add_columns(struct kv_converter *converter, const struct kv_schema *table,
                       struct error *error)
{
    struct kv_schema *schema = &converter->schema;
    size_t count = converter->columns.list.count;
    bool *is_typed = allocate_zeroed(count, error);
    int status = is_typed ? 0 : -1;
    faro_bytes types = buffer_bytes(&converter->columns.header_types), type;
    for (size_t i = 0; !status && i < count; i++) {
        const struct output_column *column = &converter->columns.list.items[i];
        converter->has_declared_bytes |=
            column->is_declared && !strcmp(column->type, "BLOB") && !converter->has_typed_rows;
        is_typed[i] = cut_field(&types, &type) && type.size;
        if (!is_taken(converter, i) && !ARRAY_PUSH(&converter->sources, i))
            status = error_no_memory(error);
    }
    for (size_t i = 0; !status && i < count; i++) {
        size_t source = converter->sources.items[i];
        const char *own = type_of(converter, source, is_typed);
        bool is_converted =
            !i && schema->key_type != KV_TEXT_KEYS && schema->key_type != kv_key_type_for(own);
        status = kv_schema_add(schema, spell(converter, table, source),
                               is_converted ? kv_key_column_type(schema->key_type) : own, error);
    }
    free(is_typed);
    return status;
}

/* Those that come with the table's own types are spelt as it has them. */
static bool doubts_keys(const struct kv_converter *converter, const struct kv_schema *table)
{
    bool doubts = false;
    for (size_t i = 0; table->key_type == KV_TEXT_KEYS && i < table->key_columns; i++) {
        const struct kv_column *held = &table->columns.items[i];
        doubts |= held->holds != CELL_TEXT &&
                  (strcmp(held->type, converter->schema.columns.items[i].type) != 0 ||
                   (converter->columns.list.items[converter->sources.items[i]].is_declared &&
                    !converter->has_typed_rows));
    }
    return doubts;
}

/* The table's schema is changed only in this copy, to refuse a wrong key before any work is done.
 */
int kv_converter_settle(struct kv_converter *converter, struct error *error)
{
    const struct params *params = converter->columns.params;
    const char *path = params_get(params, PARAM_VERSIONED_OUTPUT);
    struct kv_table table = {0};
    converter->has_typed_rows = params_get(params, PARAM_OUTPUT_COLUMNS);
    bool failed = output_columns_settle(&converter->columns, error) ||
                  kv_table_open_to_change(&table, path, error);
    if (params_is_on(params, PARAM_REPLACES_VERSION) || kv_awaits_columns(&table, params))
        kv_schema_free(&table.schema);
    failed = failed || choose_key(converter, &table.schema, error) ||
             choose_key_type(converter, &table.schema, error) ||
             add_columns(converter, &table.schema, error) ||
             (kv_schema_absorb(&table.schema, &converter->schema, error) &&
              error_prefix(error, "cannot change %s", path)) ||
             (doubts_keys(converter, &table.schema) &&
              kv_schema_copy(&converter->of_table, &table.schema, error));
    kv_table_close(&table);
    return failed ? -1 : 0;
}

/* ---- Records ---- */

/* As a load passes them on from its reader. */
static inline bool is_marked(faro_bytes cell, const char *mark)
{
    return UNLIKELY(bytes_equal(cell, bytes_of(mark, strlen(mark))));
}

static inline const struct output_column *source_of(const struct kv_converter *converter,
                                                    size_t column)
{
    return &converter->columns.list.items[converter->sources.items[column]];
}

static inline faro_bytes cell_of(const struct kv_converter *converter, size_t column)
{
    faro_bytes cell = source_of(converter, column)->cell;
    if (is_marked(cell, FIELD_OF_EMPTY_TEXT) &&
        (source_of(converter, column)->holds.kind == CELL_TEXT ||
         !strcmp(source_of(converter, column)->type, "BLOB")))
        return FARO_EMPTY;
    if (is_marked(cell, FIELD_OF_EMPTY_TEXT) || is_marked(cell, FIELD_OF_ABSENT_MEMBER))
        return (faro_bytes){0};
    return UNLIKELY(converter->has_typed_rows && bytes_equal(cell, bytes_of(EMPTY_TEXT_FIELD, 1)))
               ? FARO_EMPTY
               : cell;
}

/* SQL could not read these back as they were. */
static int check_typed_key(const struct kv_converter *converter, struct error *error)
{
    const struct kv_schema *schema = &converter->schema;
    for (size_t i = 0; i < schema->key_columns; i++) {
        faro_bytes field = cell_of(converter, i);
        const struct kv_column *column = &schema->columns.items[i];
        if (field.data && !field.size && schema->key_columns > 1)
            return error_permanent(error,
                                   "the column '%s' has the empty text, which a key of several "
                                   "columns cannot tell from NULL",
                                   kv_column_name(schema, i));
        if (field.data && column->holds == CELL_OTHER && !kv_starts_with_date(field) &&
            (!strcmp(column->type, "DATE") || !strcmp(column->type, "TIMESTAMP")))
            return error_permanent(
                error,
                "the column '%s' has %.*s, but a date in a key must be of a year "
                "from 1 to 9999",
                kv_column_name(schema, i), (int)MIN(field.size, 60), field.data);
    }
    return 0;
}

/* A table has a BLOB as SQL prints it, and a column that the user declares has the bytes
 * themselves. */
static int spell_declared_bytes(struct kv_converter *converter, struct error *error)
{
    for (size_t i = 0; i < converter->columns.list.count; i++) {
        struct output_column *column = &converter->columns.list.items[i];
        if (!column->is_declared || !column->cell.size || strcmp(column->type, "BLOB") != 0 ||
            is_marked(column->cell, FIELD_OF_EMPTY_TEXT) ||
            is_marked(column->cell, FIELD_OF_ABSENT_MEMBER))
            continue;
        buffer_truncate(&column->respelled, 0);
        for (size_t at = 0; at < column->cell.size; at++) {
            unsigned char byte = (unsigned char)column->cell.data[at];
            if (byte < ' ' || byte > '~' || strchr("\\'\"", byte))
                buffer_printf(&column->respelled, "\\x%02X", byte);
            else
                buffer_append(&column->respelled, &byte, 1);
        }
        if (column->respelled.failed)
            return error_no_memory(error);
        column->cell = buffer_bytes(&column->respelled);
    }
    return 0;
}

static int convert_key(struct kv_converter *converter, struct error *error)
{
    const struct kv_schema *schema = &converter->schema;
    faro_bytes text = cell_of(converter, 0);
    if (converter->has_typed_rows && check_typed_key(converter, error))
        return -1;
    if (UNLIKELY(schema->key_columns > 1)) {
        converter->key_text.size = 0;
        for (size_t i = 0; i < schema->key_columns; i++) {
            faro_bytes field = cell_of(converter, i);
            if (field.size && memchr(field.data, 0, field.size))
                return error_permanent(error, "a key of several columns cannot hold a NUL");
            buffer_append(&converter->key_text, "", i > 0);
            buffer_append(&converter->key_text, field.data, field.size);
        }
        if (converter->key_text.failed)
            return error_no_memory(error);
        text = buffer_bytes(&converter->key_text);
    } else if (UNLIKELY(!text.data && converter->has_typed_rows)) {
        return error_permanent(error, "a row has no value in the column '%s', which is the key",
                               kv_column_name(schema, 0));
    }
    if (kv_key_parse(schema, text.data ? text : FARO_EMPTY, &converter->key, error))
        return -1;
    return UNLIKELY(converter->of_table.key_columns)
               ? kv_check_key_spelling(&converter->of_table, buffer_bytes(&converter->key), error)
               : 0;
}

int kv_convert(struct kv_converter *converter, faro_bytes key, faro_bytes value,
               struct kv_record *record, struct error *error)
{
    const struct kv_schema *schema = &converter->schema;
    if (output_columns_cut(&converter->columns, key, value, error) ||
        (converter->has_declared_bytes && spell_declared_bytes(converter, error)) ||
        convert_key(converter, error))
        return -1;
    kv_row_begin(&converter->row, KV_ROW_UPDATES);
    for (size_t i = schema->key_columns; i < schema->columns.count; i++) {
        if (is_marked(source_of(converter, i)->cell, FIELD_OF_ABSENT_MEMBER))
            continue;
        struct kv_cell cell = {i, cell_of(converter, i)};
        if (UNLIKELY(source_of(converter, i)->is_declared) &&
            kv_check_value(schema, buffer_bytes(&converter->key), cell, error))
            return -1;
        kv_row_add(&converter->row, cell);
    }
    *record = (struct kv_record){buffer_bytes(&converter->key), buffer_bytes(&converter->row)};
    return converter->row.failed ? error_no_memory(error) : 0;
}

void kv_converter_free(struct kv_converter *converter)
{
    output_columns_free(&converter->columns);
    kv_schema_free(&converter->schema);
    kv_schema_free(&converter->of_table);
    ARRAY_FREE(&converter->sources);
    buffer_free(&converter->key_text);
    buffer_free(&converter->key);
    buffer_free(&converter->row);
}
