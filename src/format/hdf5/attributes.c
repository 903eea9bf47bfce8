#include "format/hdf5/attributes.h"

#include "format/hdf5/cells.h"
#include "format/input.h"
#include "hdf5/file.h"

#include <ctype.h>

/* An attribute and its description share 64 KiB. */
#define MOST_NUMBERS 8000
/* It goes wherever the file is copied. */
#define SAMPLE_MARK "faro_sample"

int hdf5_make_groups(hid_t file, const char *path, struct error *error)
{
    struct buffer name = {0};
    hid_t creation = hdf5_timeless(h5.P_CLS_GROUP_CREATE_ID);
    int status = 0;
    for (const char *end = path; !status && (end = strchr(end + 1, '/'));) {
        buffer_truncate(&name, 0);
        buffer_append(&name, path, (size_t)(end - path));
        if (h5.Lexists(file, buffer_text(&name), H5P_DEFAULT) > 0)
            continue;
        hid_t group = h5.Gcreate2(file, buffer_text(&name), H5P_DEFAULT, creation, H5P_DEFAULT);
        if (group < 0)
            status = hdf5_fail(error, "cannot make the group %s", buffer_text(&name));
        hdf5_close(group);
    }
    hdf5_close(creation);
    buffer_free(&name);
    return status;
}

/* ---- Values ---- */

/* Its holder frees the cells. */
struct value {
    faro_type type;
    bool is_list;
    size_t count;
    union cell *cells;
};

/* Such as 007 and 0x1F, which are names sooner than numbers. */
static bool is_padded(const char *text)
{
    text += strspn(text, " +-");
    return *text == '0' && isalnum((unsigned char)text[1]) && tolower(text[1]) != 'e';
}

static bool parse_numbers(struct value *value, faro_bytes list, faro_type type)
{
    struct error ignored;
    value->type = type;
    for (size_t i = 0; i < value->count; i++) {
        const char *comma = memchr(list.data, ',', list.size);
        size_t size = comma ? (size_t)(comma - list.data) : list.size;
        if (is_padded(list.data) ||
            cell_parse(bytes_of(list.data, size), type, "", &value->cells[i], &ignored))
            return false;
        list = bytes_after(list, size + (comma != NULL));
    }
    return true;
}

static bool is_between(faro_bytes text, char first, char last)
{
    return text.size >= 2 && *text.data == first && text.data[text.size - 1] == last;
}

/* A text is then in `room`. */
static int parse_value(struct value *value, const char *given, struct buffer *room,
                       struct error *error)
{
    faro_bytes text = bytes_of(given, strlen(given));
    bool has_brackets = is_between(text, '[', ']');
    faro_bytes list = has_brackets ? bytes_of(given + 1, text.size - 2) : text;
    *value = (struct value){.count = 1};
    for (size_t i = 0; i < list.size; i++)
        value->count += list.data[i] == ',';
    value->is_list = has_brackets || value->count > 1;
    if (!(value->cells = calloc(value->count, sizeof *value->cells)))
        return error_no_memory(error);
    if (parse_numbers(value, list, FARO_LONG) || parse_numbers(value, list, FARO_DOUBLE))
        return 0;
    if (is_between(text, '"', '"'))
        text = bytes_of(given + 1, text.size - 2);
    buffer_append(room, text.data, text.size);
    *value = (struct value){FARO_TEXT, .count = 1, .cells = value->cells};
    value->cells->string = buffer_text(room);
    return room->failed ? error_no_memory(error) : 0;
}

int hdf5_write_attribute(hid_t object, const char *name, const char *given, struct error *error)
{
    struct value value;
    struct buffer text = {0};
    int status = parse_value(&value, given, &text, error);
    if (!status) {
        hid_t type = cell_type(value.type);
        hid_t space = h5.Screate_simple(value.is_list, &(hsize_t){value.count}, NULL);
        hid_t attribute = h5.Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
        if (attribute < 0 || h5.Awrite(attribute, type, value.cells) < 0)
            status = hdf5_fail(error, "cannot write the attribute %s", name);
        hdf5_close(attribute);
        hdf5_close(space);
        hdf5_close(type);
    }
    free(value.cells);
    buffer_free(&text);
    return status;
}

/* ---- Parameters ---- */

/* NULL for a parameter of another kind. */
static const char *attribute_of(const struct param *param)
{
    return starts_with(param->name, PARAM_HDF5_ATTRIBUTE)
               ? param->name + strlen(PARAM_HDF5_ATTRIBUTE)
               : NULL;
}

static int check_attribute(const char *name, const char *given, struct error *error)
{
    if (!*name || ends_with(name, "/"))
        return error_permanent(error, "the attribute '%s' lacks a name", name);
    struct value value;
    struct buffer text = {0};
    int status = parse_value(&value, given, &text, error);
    free(value.cells);
    buffer_free(&text);
    if (!status && value.count > MOST_NUMBERS)
        return error_permanent(error, "the attribute %s has %zu numbers, and the limit is %d", name,
                               value.count, MOST_NUMBERS);
    return status;
}

int attributes_check(const struct params *params, struct error *error)
{
    for (size_t i = 0; i < params->list.count; i++) {
        const char *name = attribute_of(&params->list.items[i]);
        if (name && check_attribute(name, params->list.items[i].value, error))
            return -1;
    }
    return 0;
}

int attributes_write_own(hid_t set, const struct params *params, struct error *error)
{
    for (size_t i = 0; i < params->list.count; i++) {
        const char *name = attribute_of(&params->list.items[i]);
        if (name && !strchr(name, '/') &&
            hdf5_write_attribute(set, name, params->list.items[i].value, error))
            return -1;
    }
    return 0;
}

static int write_placed(hid_t file, const char *path, const char *given, struct error *error)
{
    if (hdf5_make_groups(file, path, error))
        return -1;
    const char *name = strrchr(path, '/') + 1;
    char *place = strndup(path, (size_t)(name - path));
    hid_t owner = place ? h5.Oopen(file, place, H5P_DEFAULT) : -1;
    int status = owner < 0 ? hdf5_fail(error, "cannot write the attribute %s", path)
                           : hdf5_write_attribute(owner, name, given, error);
    hdf5_close(owner);
    free(place);
    return status;
}

int attributes_write_placed(hid_t file, const struct params *params, struct error *error)
{
    const char *sample = params_get(params, PARAM_SAMPLE);
    if (sample && hdf5_write_attribute(file, SAMPLE_MARK, sample, error))
        return -1;
    for (size_t i = 0; i < params->list.count; i++) {
        const char *path = attribute_of(&params->list.items[i]);
        if (path && strchr(path, '/') &&
            write_placed(file, path, params->list.items[i].value, error))
            return -1;
    }
    return 0;
}
