#include "hdf5/element.h"

#include "hdf5/conversions.h"
#include "hdf5/file.h"

#define MAX_NESTING 16
#define MAX_RUNS 65536

struct describing {
    struct element *element;
    struct buffer field;
    int depth;
    bool is_in_sequence;
    struct error *error;
};

/* These functions add a type's runs at the element's end. They return its type in memory, which the
 * caller closes, or -1. */
static hid_t add_type(struct describing *at, hid_t stored);

static int refuse(struct describing *at, const char *what)
{
    if (!at->field.size)
        return error_permanent(at->error, "it holds %s, which Faro does not read", what);
    return error_permanent(at->error,
                           "its field %s holds %s, which Faro does not read; -D hdf5.fields=A,B "
                           "chooses others",
                           at->field.data, what);
}

static int add_run(struct describing *at, struct value_run run, const char *field)
{
    struct element *element = at->element;
    if (element->runs.count == MAX_RUNS)
        return error_permanent(at->error, "its type has more than %d fields", MAX_RUNS);
    run.offset = element->size;
    run.field = strdup(field);
    if (!run.field || !ARRAY_PUSH(&element->runs, run)) {
        free(run.field);
        return error_no_memory(at->error);
    }
    element->size += run.size * run.count;
    element->values += run.count;
    element->has_pointers |= run.kind >= RUN_STRING_POINTER;
    element->has_sequences |= run.kind == RUN_SEQUENCE;
    return 0;
}

static hid_t add_value(struct describing *at, enum run_kind kind, hid_t in_memory)
{
    struct value_run run = {.kind = kind, .size = h5.Tget_size(in_memory), .count = 1};
    if (kind == RUN_FIXED_STRING)
        run.padding = h5.Tget_strpad(in_memory);
    return add_run(at, run, buffer_text(&at->field)) ? -1 : h5.Tcopy(in_memory);
}

static hid_t add_integer(struct describing *at, hid_t stored, H5T_class_t class)
{
    const hid_t signed_types[] = {h5.T_NATIVE_INT8, h5.T_NATIVE_INT16, h5.T_NATIVE_INT32,
                                  h5.T_NATIVE_INT64};
    const hid_t unsigned_types[] = {h5.T_NATIVE_UINT8, h5.T_NATIVE_UINT16, h5.T_NATIVE_UINT32,
                                    h5.T_NATIVE_UINT64};
    const hid_t bit_types[] = {h5.T_NATIVE_B8, h5.T_NATIVE_B16, h5.T_NATIVE_B32, h5.T_NATIVE_B64};
    size_t size = h5.Tget_size(stored);
    if (size > sizeof(int64_t))
        return refuse(at, "integers of more than 64 bits");
    int width = size <= 1 ? 0 : size <= 2 ? 1 : size <= 4 ? 2 : 3;
    if (class == H5T_BITFIELD)
        return add_value(at, RUN_UINT8 + width, bit_types[width]);
    return h5.Tget_sign(stored) == H5T_SGN_NONE
               ? add_value(at, RUN_UINT8 + width, unsigned_types[width])
               : add_value(at, RUN_INT8 + width, signed_types[width]);
}

/* The runs from `first` on are one item of an array; this adds the other items. */
static int repeat_runs(struct describing *at, size_t first, size_t items)
{
    struct element *element = at->element;
    size_t end = element->runs.count;
    if (end == first + 1) {
        struct value_run *run = &element->runs.items[first];
        element->size += (items - 1) * run->count * run->size;
        element->values += (items - 1) * run->count;
        run->count *= items;
        return 0;
    }
    for (size_t item = 1; item < items; item++)
        for (size_t i = first; i < end; i++)
            if (add_run(at, element->runs.items[i], element->runs.items[i].field))
                return -1;
    return 0;
}

/* NOLINTBEGIN(misc-no-recursion): MAX_NESTING bounds it */
static hid_t add_array(struct describing *at, hid_t stored)
{
    hsize_t shape[H5S_MAX_RANK];
    int dimensions = h5.Tget_array_dims2(stored, shape);
    size_t first = at->element->runs.count, items = 1;
    for (int i = 0; i < dimensions; i++)
        if (__builtin_mul_overflow(items, shape[i], &items) || !items || items > UINT32_MAX)
            return refuse(at, "arrays of an impossible size");
    hid_t stored_item = h5.Tget_super(stored), item = add_type(at, stored_item), array = -1;
    if (item >= 0 && !repeat_runs(at, first, items) &&
        (array = h5.Tarray_create2(item, (unsigned)dimensions, shape)) < 0)
        hdf5_fail(at->error, "its type cannot be held in memory");
    hdf5_close(item);
    hdf5_close(stored_item);
    return array;
}

static hid_t add_sequence(struct describing *at, hid_t stored)
{
    if (at->is_in_sequence)
        return refuse(at, "variable-length sequences within others");
    struct element *outer = at->element, *item = calloc(1, sizeof *item);
    if (!item || !ARRAY_PUSH(&outer->items, item)) { /* NOLINT(bugprone-sizeof-expression) */
        free(item);
        return error_no_memory(at->error);
    }
    hid_t stored_item = h5.Tget_super(stored);
    at->element = item, at->is_in_sequence = true;
    item->type = add_type(at, stored_item);
    at->element = outer, at->is_in_sequence = false;
    hdf5_close(stored_item);
    struct value_run run = {.kind = RUN_SEQUENCE, .size = sizeof(hvl_t), .count = 1, .item = item};
    return item->type < 0 || add_run(at, run, buffer_text(&at->field))
               ? -1
               : h5.Tvlen_create(item->type);
}

static int add_member(struct describing *at, hid_t stored, unsigned index, hid_t compound,
                      size_t start)
{
    char *name = h5.Tget_member_name(stored, index);
    size_t outer = at->field.size, offset = at->element->size - start;
    buffer_printf(&at->field, "%s%s", outer ? "." : "", name ? name : "");
    hid_t stored_member = h5.Tget_member_type(stored, index), member = add_type(at, stored_member);
    int status = member < 0 ? -1 : 0;
    if (!status && (h5.Tset_size(compound, at->element->size - start) < 0 ||
                    h5.Tinsert(compound, name, offset, member) < 0))
        status = hdf5_fail(at->error, "cannot take its field %s", buffer_text(&at->field));
    hdf5_close(member);
    hdf5_close(stored_member);
    h5.free_memory(name);
    buffer_truncate(&at->field, outer);
    return status;
}

static int refuse_field(struct describing *at, hid_t stored, const char *wanted)
{
    struct buffer names = {0};
    for (int i = 0; i < h5.Tget_nmembers(stored); i++) {
        char *name = h5.Tget_member_name(stored, (unsigned)i);
        buffer_printf(&names, "%s%s", i ? ", " : "", name ? name : "");
        h5.free_memory(name);
    }
    error_permanent(at->error, "it has no field '%s'; its fields are %s", wanted,
                    buffer_text(&names));
    buffer_free(&names);
    return -1;
}

static int add_chosen_members(struct describing *at, hid_t stored, const char *fields,
                              hid_t compound)
{
    char *list = strdup(fields), *rest = list;
    int status = list ? 0 : error_no_memory(at->error);
    for (const char *name; !status && (name = strsep(&rest, ","));) {
        int index = h5.Tget_member_index(stored, name);
        if (index < 0)
            index = h5.Tget_member_index(stored, name + strspn(name, " "));
        status = index < 0 ? refuse_field(at, stored, name)
                           : add_member(at, stored, (unsigned)index, compound, 0);
    }
    free(list);
    return status;
}

static hid_t add_compound(struct describing *at, hid_t stored, const char *fields)
{
    int members = h5.Tget_nmembers(stored), status = 0;
    if (members <= 0)
        return refuse(at, "compounds without members");
    hid_t compound = h5.Tcreate(H5T_COMPOUND, 1);
    size_t start = at->element->size;
    if (fields)
        status = add_chosen_members(at, stored, fields, compound);
    for (int i = 0; !fields && !status && i < members; i++)
        status = add_member(at, stored, (unsigned)i, compound, start);
    if (!status)
        return compound;
    hdf5_close(compound);
    return -1;
}

static hid_t add_type_of_class(struct describing *at, hid_t stored, H5T_class_t class)
{
    switch (class) {
    case H5T_INTEGER:
    case H5T_ENUM:
    case H5T_BITFIELD:
        return add_integer(at, stored, class);
    case H5T_FLOAT:
        if (h5.Tget_size(stored) > sizeof(double))
            return refuse(at, "floats of more than 64 bits (long double)");
        return h5.Tget_size(stored) == sizeof(float)
                   ? add_value(at, RUN_FLOAT, h5.T_NATIVE_FLOAT)
                   : add_value(at, RUN_DOUBLE, h5.T_NATIVE_DOUBLE);
    case H5T_STRING:
        return add_value(
            at, h5.Tis_variable_str(stored) > 0 ? RUN_STRING_POINTER : RUN_FIXED_STRING, stored);
    case H5T_ARRAY:
        return add_array(at, stored);
    case H5T_COMPOUND:
        return add_compound(at, stored, NULL);
    case H5T_VLEN:
        return add_sequence(at, stored);
    case H5T_REFERENCE:
        return refuse(at, "references (H5T_REFERENCE)");
    case H5T_OPAQUE:
        return refuse(at, "opaque values (H5T_OPAQUE)");
    case H5T_TIME:
        return refuse(at, "times (H5T_TIME)");
    default:
        return refuse(at, "values of an unknown class");
    }
}

static hid_t add_type(struct describing *at, hid_t stored)
{
    if (at->depth == MAX_NESTING)
        return error_permanent(at->error, "its type is nested more than %d deep", MAX_NESTING);
    at->depth++;
    hid_t plain = hdf5_plain_type(stored),
          type = add_type_of_class(at, plain, h5.Tget_class(plain));
    hdf5_close(plain);
    at->depth--;
    return type;
}
/* NOLINTEND(misc-no-recursion) */

int element_describe(struct element *element, hid_t stored, const char *fields, struct error *error)
{
    struct describing at = {.element = element, .error = error};
    *element = (struct element){0};
    hid_t plain = hdf5_plain_type(stored);
    if (fields && h5.Tget_class(plain) != H5T_COMPOUND)
        element->type =
            error_permanent(error, "it is no compound, so hdf5.fields has nothing to choose");
    else
        element->type = fields ? add_compound(&at, plain, fields) : add_type(&at, plain);
    hdf5_close(plain);
    buffer_free(&at.field);
    return element->type < 0 ? -1 : 0;
}

/* NOLINTNEXTLINE(misc-no-recursion): an item has no items */
void element_free(struct element *element)
{
    for (size_t i = 0; i < element->items.count; i++) {
        element_free(element->items.items[i]);
        free(element->items.items[i]);
    }
    ARRAY_FREE(&element->items);
    for (size_t i = 0; i < element->runs.count; i++)
        free(element->runs.items[i].field);
    ARRAY_FREE(&element->runs);
    hdf5_close(element->type);
    *element = (struct element){0};
}

void element_recast(struct element *element, enum run_kind kind, size_t size)
{
    struct value_run *run = element->runs.items;
    run->kind = kind;
    run->padding = H5T_STR_NULLPAD;
    run->size = element->size = size;
}

bool run_is_in_field(const struct value_run *run, const char *field)
{
    size_t length = field ? strlen(field) : 0;
    return !field || (!strncmp(run->field, field, length) &&
                      (!run->field[length] || run->field[length] == '.'));
}

bool run_is_sequence_in(const struct value_run *run, const char *field)
{
    for (size_t i = 0; run->item && i < run->item->runs.count; i++)
        if (run_is_in_field(&run->item->runs.items[i], field))
            return true;
    return false;
}

bool element_has_field(const struct element *element, const char *field)
{
    for (size_t i = 0; i < element->runs.count; i++)
        if (run_is_in_field(&element->runs.items[i], field) ||
            run_is_sequence_in(&element->runs.items[i], field))
            return true;
    return false;
}
