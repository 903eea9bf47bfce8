#include "hdf5/attribute.h"

#include "hdf5/file.h"

bool attribute_exists(hid_t object, const char *name)
{
    return h5.Aexists(object, name) > 0;
}

static bool read_numbers(struct attribute *attribute, hid_t opened, size_t count)
{
    attribute->numbers = calloc(count, sizeof *attribute->numbers);
    attribute->count = count;
    return attribute->numbers && h5.Aread(opened, h5.T_NATIVE_LDOUBLE, attribute->numbers) >= 0;
}

static bool read_text(struct attribute *attribute, hid_t opened, hid_t type)
{
    struct buffer *text = &attribute->text;
    if (h5.Tis_variable_str(type) > 0) {
        char *string = NULL;
        if (h5.Aread(opened, type, (void *)&string) < 0)
            return false;
        buffer_printf(text, "%s", string ? string : "");
        h5.free_memory(string);
    } else if (!buffer_extend(text, h5.Tget_size(type)) || h5.Aread(opened, type, text->data) < 0) {
        return false;
    }
    char *end;
    long double number = strtold(buffer_text(text), &end);
    /* Only integers need the extra bits, whose number differs from one processor to another. */
    if (text->size && text->data[strspn(text->data, " +-0123456789")])
        number = strtod(text->data, NULL);
    if (end == buffer_text(text) || end[strspn(end, " ")])
        return !text->failed;
    if (!(attribute->numbers = malloc(sizeof number)))
        return false;
    attribute->numbers[attribute->count++] = number;
    return true;
}

int attribute_read(struct attribute *attribute, hid_t object, const char *name, struct error *error)
{
    *attribute = (struct attribute){0};
    if (!h5.Aexists(object, name))
        return 0;
    hid_t opened = h5.Aopen(object, name, H5P_DEFAULT);
    if (opened < 0)
        return hdf5_fail(error, "cannot read its attribute %s", name);
    hid_t space = h5.Aget_space(opened), type = h5.Aget_type(opened);
    hssize_t count = h5.Sget_simple_extent_npoints(space);
    H5T_class_t class = h5.Tget_class(type);
    attribute->exists = count > 0;
    attribute->is_integer = class == H5T_INTEGER || class == H5T_ENUM;
    attribute->is_float32 = class == H5T_FLOAT && h5.Tget_size(type) == sizeof(float);
    bool is_read = count >= 0;
    if (count > 0 && (attribute->is_integer || class == H5T_FLOAT))
        is_read = read_numbers(attribute, opened, (size_t)count);
    else if (count == 1 && class == H5T_STRING)
        is_read = read_text(attribute, opened, type);
    int status = is_read ? 0 : hdf5_fail(error, "cannot read its attribute %s", name);
    hdf5_close(type);
    hdf5_close(space);
    hdf5_close(opened);
    return status;
}

void attribute_free(struct attribute *attribute)
{
    free(attribute->numbers);
    buffer_free(&attribute->text);
    *attribute = (struct attribute){0};
}
