#include "hdf5/layout.h"

#include "hdf5/conversions.h"
#include "hdf5/file.h"

/* Takes the type over. */
static json_t *shaped(const hsize_t *shape, int dimensions, json_t *type)
{
    json_t *sizes = json_array();
    bool failed = false;
    for (int i = 0; i < dimensions; i++)
        failed |= json_array_append_new(sizes, json_integer((json_int_t)shape[i])) != 0;
    json_t *whole = failed ? NULL : json_pack("{sOsO}", "shape", sizes, "type", type);
    json_decref(sizes);
    json_decref(type);
    return whole;
}

static json_t *string_of(size_t size, H5T_str_t padding)
{
    return json_pack("{sIss}", "string", (json_int_t)size, "padding",
                     padding == H5T_STR_SPACEPAD  ? "space"
                     : padding == H5T_STR_NULLPAD ? "nul"
                                                  : "any");
}

/* JSON's strings are UTF-8, and a name need not be. */
static json_t *name_of(const char *name)
{
    struct buffer text = {0};
    for (const unsigned char *at = (const unsigned char *)name; *at; at++)
        if (*at < 0x80)
            buffer_append(&text, at, 1);
        else
            buffer_printf(&text, "%c%c", 0xC0 | *at >> 6, 0x80 | (*at & 0x3F));
    json_t *string = text.failed ? NULL : json_string(buffer_text(&text));
    buffer_free(&text);
    return string;
}

static bool is_boolean(hid_t stored)
{
    return h5.Tget_class(stored) == H5T_ENUM && h5.Tget_size(stored) == 1 &&
           h5.Tget_nmembers(stored) == 2 && h5.Tget_member_index(stored, "FALSE") == 0 &&
           h5.Tget_member_index(stored, "TRUE") == 1;
}

static bool is_half(hid_t stored)
{
    size_t sign, exponent_at, exponent, fraction_at, fraction;
    return h5.Tget_size(stored) == 2 &&
           h5.Tget_fields(stored, &sign, &exponent_at, &exponent, &fraction_at, &fraction) >= 0 &&
           exponent == 5 && fraction == 10 && h5.Tget_ebias(stored) == 15;
}

/* NOLINTBEGIN(misc-no-recursion): element_describe has refused a type that is nested deeply */
static json_t *describe(hid_t held, hid_t stored);

/* Closes both. */
static json_t *describe_part(hid_t held, hid_t stored)
{
    json_t *type = describe(held, stored);
    hdf5_close(held);
    hdf5_close(stored);
    return type;
}

static json_t *describe_compound(hid_t held, hid_t stored)
{
    json_t *fields = json_array();
    hid_t plain = hdf5_plain_type(stored);
    bool failed = false;
    for (int i = 0; !failed && i < h5.Tget_nmembers(held); i++) {
        char *name = h5.Tget_member_name(held, (unsigned)i);
        int index = name ? h5.Tget_member_index(plain, name) : -1;
        json_t *type = index < 0 ? NULL
                                 : describe_part(h5.Tget_member_type(held, (unsigned)i),
                                                 h5.Tget_member_type(plain, (unsigned)index));
        failed = !type || json_array_append_new(fields, json_pack("[oo]", name_of(name), type));
        h5.free_memory(name);
    }
    hdf5_close(plain);
    json_t *whole = failed ? NULL : json_pack("{sO}", "fields", fields);
    json_decref(fields);
    return whole;
}

static json_t *describe(hid_t held, hid_t stored)
{
    size_t size = h5.Tget_size(held);
    hsize_t shape[H5S_MAX_RANK];
    switch (h5.Tget_class(held)) {
    case H5T_COMPOUND:
        return describe_compound(held, stored);
    case H5T_ARRAY:
        return shaped(shape, h5.Tget_array_dims2(held, shape),
                      describe_part(h5.Tget_super(held), h5.Tget_super(stored)));
    case H5T_VLEN:
        return json_pack("{so}", "sequence",
                         describe_part(h5.Tget_super(held), h5.Tget_super(stored)));
    case H5T_STRING:
        return h5.Tis_variable_str(held) > 0 ? json_string("pointer")
                                             : string_of(size, h5.Tget_strpad(held));
    case H5T_FLOAT:
        return is_half(stored) ? json_string("half") : json_sprintf("f%zu", size);
    case H5T_BITFIELD:
        return json_sprintf("u%zu", size);
    default:
        if (is_boolean(stored))
            return json_string("bool");
        return json_sprintf("%c%zu", h5.Tget_sign(held) == H5T_SGN_NONE ? 'u' : 'i', size);
    }
}
/* NOLINTEND(misc-no-recursion) */

/* NetCDF's conventions may have made an element of one value into another. */
static json_t *describe_element(const struct hdf5_dataset *dataset)
{
    const struct element *element = &dataset->element;
    const struct value_run *run = element->runs.items;
    const struct packing *packing = &dataset->packing;
    H5T_class_t class = h5.Tget_class(element->type);
    if (class == H5T_STRING && run->kind == RUN_FIXED_STRING)
        return string_of(run->size, run->padding);
    if (packing->scaling != SCALING_NONE)
        return json_string(packing->scaling == SCALING_TO_LONGS ? "i8" : "f8");
    if (class == H5T_INTEGER && run->kind >= RUN_UINT8)
        return json_sprintf("u%zu", run->size);
    return describe_part(h5.Tcopy(element->type), dataset_stored_type(dataset));
}

json_t *layout_of_row(const struct hdf5_dataset *dataset)
{
    return shaped(dataset->shape + 1, dataset->dimensions - 1, describe_element(dataset));
}
