#include "format/formats.h"

#include "format/files/output_names.h"
#include "vfs/vfs.h"

#include <assert.h>
#include <strings.h>

/* The first of each kind is the default. */
static const struct input_format *const input_formats[] = {
    &text_input_format,     &key_value_input_format,     &n_line_input_format,  &whole_input_format,
    &sequence_input_format, &sequence_text_input_format, &fixed_input_format,   &rows_input_format,
    &csv_input_format,      &tsv_input_format,           &parquet_input_format, &jsonl_input_format,
    &table_input_format,    &hdf5_input_format,          &paths_input_format,   &fastq_input_format,
    &fasta_input_format,
};

static const struct output_format null_output_format = {.name = "null"};

static const struct output_format *const output_formats[] = {
    &text_output_format, &raw_output_format,  &sequence_output_format, &map_file_output_format,
    &csv_output_format,  &tsv_output_format,  &parquet_output_format,  &jsonl_output_format,
    &hdf5_output_format, &null_output_format,
};

static void list_choice(struct buffer *choices, const char *name, size_t index, size_t count)
{
    buffer_printf(choices, "%s%s", index == 0 ? "" : index + 1 < count ? ", " : " or ", name);
}

static const struct input_format *added_input_format;

void input_format_add(const struct input_format *format)
{
    assert(!added_input_format);
    added_input_format = format;
}

const struct input_format *input_format_of_directory(const char *path)
{
    char *marker =
        added_input_format ? vfs_join(path, added_input_format->marker, &(struct error){0}) : NULL;
    bool is_marked = marker && vfs_exists(marker);
    free(marker);
    return is_marked ? added_input_format : NULL;
}

int input_format_check_choice(const struct input_format *format, const struct params *params,
                              struct error *error)
{
    if (!added_input_format || format == added_input_format)
        return 0;
    for (const char *const *name = added_input_format->chosen_by; *name; name++)
        if (params_get(params, *name))
            return error_permanent(error,
                                   "-D %s needs a keyed table as the INPUT; it does nothing to "
                                   "files, or to look-ups",
                                   *name);
    return 0;
}

const struct input_format *input_format_find(const char *name, struct error *error)
{
    if (added_input_format && !strcmp(name, added_input_format->name))
        return added_input_format;
    for (size_t i = 0; i < COUNT_OF(input_formats); i++)
        if (!strcmp(name, input_formats[i]->name))
            return input_formats[i];
    /* A MapFile is read through its data, which is a SequenceFile. */
    if (!strcmp(name, map_file_output_format.name))
        return &sequence_input_format;
    struct buffer choices = {0};
    size_t count = COUNT_OF(input_formats) + (added_input_format != NULL);
    for (size_t i = 0; i < count; i++)
        list_choice(&choices,
                    (i < COUNT_OF(input_formats) ? input_formats[i] : added_input_format)->name, i,
                    count);
    error_permanent(error, "unknown input format '%s'; choose %s", name, buffer_text(&choices));
    buffer_free(&choices);
    return NULL;
}

static const struct output_format *added_formats[2];
static size_t added_count;

void output_format_add(const struct output_format *format)
{
    assert(added_count < COUNT_OF(added_formats));
    added_formats[added_count++] = format;
}

/* NULL past the last. */
static const struct output_format *output_format_at(size_t index)
{
    if (index < COUNT_OF(output_formats))
        return output_formats[index];
    index -= COUNT_OF(output_formats);
    return index < added_count ? added_formats[index] : NULL;
}

const struct output_format *output_format_find(const char *name, struct error *error)
{
    const struct output_format *format;
    size_t count = 0, listed = 0;
    for (size_t i = 0; (format = output_format_at(i)); i++) {
        if (!strcmp(name, format->name))
            return format;
        count += !format->is_unlisted;
    }
    struct buffer choices = {0};
    for (size_t i = 0; (format = output_format_at(i)); i++)
        if (!format->is_unlisted)
            list_choice(&choices, format->name, listed++, count);
    error_permanent(error, "unknown output format '%s'; choose %s", name, buffer_text(&choices));
    buffer_free(&choices);
    return NULL;
}

const struct input_format *input_format_of_file(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(input_formats); i++)
        if (has_extension(name, input_formats[i]->known_by))
            return input_formats[i];
    return NULL;
}

const struct output_format *output_format_of_file(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(output_formats); i++)
        if (has_extension(name, output_formats[i]->known_by))
            return output_formats[i];
    return NULL;
}

const struct output_format *output_format_needing_file(const struct params *params)
{
    for (size_t i = 0; i < COUNT_OF(output_formats); i++)
        if (output_needs_single_file(output_formats[i], params))
            return output_formats[i];
    return NULL;
}

bool is_joined_name(const char *name)
{
    const struct output_format *format;
    for (size_t i = 0; (format = output_format_at(i)); i++)
        if (format->joined_name && !strcmp(name, format->joined_name))
            return true;
    return false;
}

static bool is_part_extension(const char *extension)
{
    const struct codec *codec = codec_for_path(extension);
    for (size_t i = 0; i < COUNT_OF(output_formats); i++) {
        const char *own = output_formats[i]->extension;
        if (own && starts_with(extension, own)) {
            extension += strlen(own);
            codec = output_formats[i]->compresses_inside ? NULL : codec;
            break;
        }
    }
    return !*extension || (codec && !strcmp(extension, codec->extension));
}

bool is_part_name(const char *name, uint32_t *task)
{
    if (!starts_with(name, PART_PREFIX))
        return false;
    const char *number = name + strlen(PART_PREFIX);
    number += starts_with(number, "m-") || starts_with(number, "r-") ? 2 : 0;
    size_t digits = strspn(number, "0123456789");
    *task = (uint32_t)MIN(strtoul(number, NULL, 10), UINT32_MAX);
    return digits && is_part_extension(number + digits);
}

const struct input_format *input_format_default(enum data_kind kind)
{
    size_t i = 0;
    while (i < COUNT_OF(input_formats) && input_formats[i]->kind != kind)
        i++;
    assert(i < COUNT_OF(input_formats));
    return input_formats[i];
}

const struct output_format *output_format_default(enum data_kind kind)
{
    size_t i = 0;
    while (i < COUNT_OF(output_formats) && output_formats[i]->kind != kind)
        i++;
    assert(i < COUNT_OF(output_formats));
    return output_formats[i];
}
