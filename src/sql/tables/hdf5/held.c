#include "sql/tables/hdf5/held.h"

#include "base/escape.h"
#include "base/json_text.h"
#include "duckdb/quoting.h"
#include "hdf5/layout.h"

#include <math.h>

/* DuckDB sets room aside for 2048 of any ARRAY. */
#define MOST_ARRAY_BYTES (32 * KIB)

/* ---- Types ---- */

static void describe_plain(struct held *held, const char *name)
{
    held->size = !strcmp(name, "bool") ? 1 : name[2] ? 8 : (size_t)(name[1] - '0');
    unsigned width = (unsigned)__builtin_ctzll(held->size);
    held->form = !strcmp(name, "bool")      ? HELD_TRUTH
                 : !strcmp(name, "pointer") ? HELD_STRING
                                            : HELD_NUMBER;
    held->run.kind = held->form == HELD_STRING ? RUN_STRING_POINTER
                     : *name == 'i'            ? RUN_INT8 + width
                     : *name == 'u'            ? RUN_UINT8 + width
                     : held->size == 4         ? RUN_FLOAT
                                               : RUN_DOUBLE;
}

/* A layout has a character for each byte of a name. */
static char *name_from_layout(const char *characters)
{
    char *name = strdup(characters), *to = name;
    for (const unsigned char *at = (const unsigned char *)characters; name && *at; at++) {
        *to++ = (char)(*at < 0x80 ? *at : *at << 6 | (at[1] & 0x3f));
        at += *at >= 0x80;
    }
    struct buffer text = {0};
    if (name)
        append_as_utf8(&text, bytes_of(name, (size_t)(to - name)));
    free(name);
    return text.data;
}

static struct held *add_part(struct held *held)
{
    return ARRAY_PUSH(&held->parts, (struct held){0}) ? &held->parts.items[held->parts.count - 1]
                                                      : NULL;
}

/* NOLINTBEGIN(misc-no-recursion): element_describe has refused a type that is nested deeply */
static bool describe(struct held *held, json_t *layout);

static bool describe_array(struct held *held, json_t *layout, size_t axis)
{
    json_t *length = json_array_get(json_object_get(layout, "shape"), axis);
    if (!length)
        return describe(held, json_object_get(layout, "type"));
    struct held *item = add_part(held);
    if (!item || !describe_array(item, layout, axis + 1))
        return false;
    held->form = HELD_ARRAY;
    held->length = (size_t)json_integer_value(length);
    held->size = held->length * item->size;
    held->is_list = !held->size || held->size > MOST_ARRAY_BYTES;
    return true;
}

static bool describe_compound(struct held *held, json_t *fields)
{
    held->form = HELD_COMPOUND;
    for (size_t i = 0; i < json_array_size(fields); i++) {
        json_t *field = json_array_get(fields, i);
        struct held *member = add_part(held);
        if (!member || !describe(member, json_array_get(field, 1)) ||
            !(member->name = name_from_layout(json_string_value(json_array_get(field, 0)))))
            return false;
        member->offset = held->size;
        held->size += member->size;
    }
    return true;
}

static bool describe(struct held *held, json_t *layout)
{
    if (json_object_get(layout, "shape"))
        return describe_array(held, layout, 0);
    if (json_object_get(layout, "fields"))
        return describe_compound(held, json_object_get(layout, "fields"));
    if (json_object_get(layout, "sequence")) {
        *held = (struct held){HELD_SEQUENCE, sizeof(hvl_t), .is_list = true};
        struct held *item = add_part(held);
        return item && describe(item, json_object_get(layout, "sequence"));
    }
    if (json_is_string(layout)) {
        describe_plain(held, json_string_value(layout));
    } else {
        const char *padding = text_field(layout, "padding");
        *held = (struct held){HELD_STRING, (size_t)number_field(layout, "string"),
                              .run = {.kind = RUN_FIXED_STRING,
                                      .padding = !strcmp(padding, "space") ? H5T_STR_SPACEPAD
                                                 : !strcmp(padding, "nul") ? H5T_STR_NULLPAD
                                                                           : H5T_STR_NULLTERM}};
    }
    held->run.size = held->size;
    return true;
}

int held_of_row(struct held *row, const struct hdf5_dataset *dataset, struct error *error)
{
    *row = (struct held){0};
    json_t *layout = layout_of_row(dataset);
    bool is_described = layout && describe(row, layout);
    json_decref(layout);
    return is_described ? 0 : error_no_memory(error);
}

void held_free(struct held *held)
{
    for (size_t i = 0; i < held->parts.count; i++)
        held_free(&held->parts.items[i]);
    ARRAY_FREE(&held->parts);
    free(held->name);
    held->name = NULL;
}

void append_held_type(struct buffer *to, const struct held *held, const char *leaf)
{
    static const char *const numbers[] = {"TINYINT",   "SMALLINT", "INTEGER", "BIGINT", "UTINYINT",
                                          "USMALLINT", "UINTEGER", "UBIGINT", "FLOAT",  "DOUBLE"};
    if (held->form == HELD_COMPOUND) {
        for (size_t i = 0; i < held->parts.count; i++) {
            buffer_printf(to, i ? ", " : "STRUCT(");
            append_sql_name(to, held->parts.items[i].name);
            buffer_printf(to, " ");
            append_held_type(to, &held->parts.items[i], NULL);
        }
        buffer_printf(to, ")");
    } else if (held->parts.count) {
        append_held_type(to, held->parts.items, leaf);
        buffer_printf(to, held->is_list ? "[]" : "[%zu]", held->length);
    } else {
        buffer_printf(to, "%s",
                      leaf                        ? leaf
                      : held->form == HELD_NUMBER ? numbers[held->run.kind]
                      : held->form == HELD_TRUTH  ? "BOOLEAN"
                                                  : "VARCHAR");
    }
}

const struct held *leaf_of(const struct held *held)
{
    return held->form == HELD_ARRAY || held->form == HELD_SEQUENCE ? leaf_of(held->parts.items)
                                                                   : held;
}

/* ---- Values ---- */

/* Only a dataset of plain numbers has any, and there the slab has made missing floats NaN. */
static bool is_missing(const struct held *held, const char *at, const struct slab *slab)
{
    if (held->run.kind >= RUN_FLOAT)
        return isnan(run_real(&held->run, at));
    return slab->has_missing_integers &&
           slab->is_missing[(size_t)(at - slab->elements) / held->size];
}

static void add_numbers(struct column_builder *column, const struct held *held,
                        struct held_values values, const struct slab *slab)
{
    bool may_be_missing = slab->dataset.packing.masks;
    if (!may_be_missing && values.stride == held->size) {
        buffer_append(&column->values, values.first, values.count * held->size);
        column_add_rows(column, NULL, values.count);
        return;
    }
    for (const char *at = values.first; values.count--; at += values.stride) {
        if (may_be_missing && is_missing(held, at, slab))
            column_add_null(column);
        else
            column_add_fixed(column, at, held->size);
    }
}

static bool add_items(struct column_builder *column, const struct held *held, const char *at,
                      const struct slab *slab)
{
    hvl_t items = {held->length, (void *)at};
    if (held->form == HELD_SEQUENCE)
        memcpy(&items, at, sizeof items);
    uint32_t length = (uint32_t)items.len;
    column_add_fixed(column, &length, held->is_list ? sizeof length : 0);
    return !length ||
           add_held_values(column->children, held->parts.items,
                           (struct held_values){items.p, length, held->parts.items->size}, slab);
}

bool add_held_values(struct column_builder *column, const struct held *held,
                     struct held_values values, const struct slab *slab)
{
    bool are_good = true;
    if (held->form == HELD_NUMBER) {
        add_numbers(column, held, values, slab);
    } else if (held->form == HELD_COMPOUND) {
        column_add_rows(column, NULL, values.count);
        for (size_t i = 0; i < held->parts.count; i++) {
            struct held_values members = values;
            members.first += held->parts.items[i].offset;
            are_good &= add_held_values(&column->children[i], &held->parts.items[i], members, slab);
        }
    } else {
        for (const char *at = values.first; are_good && values.count--; at += values.stride) {
            if (held->form == HELD_TRUTH)
                column_add_fixed(column, &(bool){*at != 0}, sizeof(bool));
            else if (held->form != HELD_STRING)
                are_good = add_items(column, held, at, slab);
            else if ((are_good = is_utf8(run_text(&held->run, at))))
                column_add_string(column, run_text(&held->run, at));
        }
    }
    return are_good;
}
/* NOLINTEND(misc-no-recursion) */
