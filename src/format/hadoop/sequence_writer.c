#include "format/hadoop/sequence.h"

#include "base/hash.h"
#include "base/numbers/number.h"
#include "format/output.h"

#include <inttypes.h>
#include <strings.h>

/* Hadoop's. */
#define MARK_INTERVAL 102400
#define DEFAULT_BLOCK_SIZE 1000000
#define MAX_BLOCK_SIZE (64 * MIB)

/* ---- The layout ---- */

static int choose_class(const char **chosen, const struct params *params, const char *property,
                        faro_type type, struct error *error)
{
    const char *name = params_get(params, property);
    *chosen = name ? name : writable_for_type(type)->name;
    const struct writable *writable = writable_find(faro_text(*chosen));
    if (writable->kind == WRITABLE_UNKNOWN && !strchr(*chosen, '.'))
        return error_permanent(error, "%s: Hadoop has no Writable named '%s'", property, *chosen);
    if (writable->type != type)
        return error_permanent(error, "%s: %s is made of %s, but the job writes %s", property,
                               *chosen, type_name(writable->type), type_name(type));
    return 0;
}

int sequence_layout_read_compression(struct sequence_layout *layout, const struct params *params,
                                     struct error *error)
{
    const char *type = params_get(params, PARAM_COMPRESS_TYPE);
    *layout = (struct sequence_layout){.block_size = DEFAULT_BLOCK_SIZE};
    if (params_get_size(params, PARAM_BLOCK_SIZE, &layout->block_size, error) ||
        codec_for_output(params, &layout->codec, error))
        return -1;
    /* Hadoop opens a SequenceFile's codec before it has any bytes for it, and LzopCodec then fails
     * for want of its header. */
    if (layout->codec == codec_by_id(CODEC_LZO))
        layout->codec = codec_by_id(CODEC_LZO_DEFLATE);
    if (layout->block_size > MAX_BLOCK_SIZE)
        return error_permanent(error, "%s can be at most 64M", PARAM_BLOCK_SIZE);
    if (!type || !strcasecmp(type, "RECORD"))
        return 0;
    if (!strcasecmp(type, "NONE"))
        layout->codec = NULL;
    else if (!strcasecmp(type, "BLOCK"))
        layout->has_blocks = layout->codec != NULL;
    else
        return error_permanent(error, "%s takes NONE, RECORD or BLOCK, not '%s'",
                               PARAM_COMPRESS_TYPE, type);
    return 0;
}

int sequence_layout_read(struct sequence_layout *layout, faro_type key_type, faro_type value_type,
                         const struct params *params, struct error *error)
{
    const char *seed = params_get(params, PARAM_SYNC_SEED);
    if (sequence_layout_read_compression(layout, params, error))
        return -1;
    layout->sync_seed = hash_bytes(faro_text(seed ? seed : ""));
    return choose_class(&layout->key_class, params, PARAM_KEY_CLASS, key_type, error) ||
                   choose_class(&layout->value_class, params, PARAM_VALUE_CLASS, value_type, error)
               ? -1
               : 0;
}

/* ---- Fields ---- */

static int put(struct sequence_writer *writer, faro_bytes bytes, struct error *error)
{
    struct part_file *part = &writer->part;
    writer->size += bytes.size;
    if (UNLIKELY(bytes.size >= part_file_room(part)))
        return part_file_append(part, bytes, error);
    part->next = copy_with_slack(part->next, bytes);
    return 0;
}

static void append_vlong(struct buffer *to, int64_t number)
{
    char *room = buffer_extend(to, VLONG_MAX_SIZE);
    if (room)
        to->size = (size_t)(put_vlong(room, number) - to->data);
}

static void append_class_name(struct buffer *to, const char *name)
{
    const char *package = strchr(name, '.') ? "" : WRITABLE_PACKAGE;
    append_vlong(to, (int64_t)(strlen(package) + strlen(name)));
    buffer_printf(to, "%s%s", package, name);
}

/* Appends the serialized value to one part, and its size to the part before. */
static int serialize(struct sequence_writer *writer, size_t part, const struct writable *writable,
                     faro_bytes value, struct error *error)
{
    struct buffer *to = &writer->parts[part];
    size_t before = to->size;
    int64_t number;
    if (!writable_append(writable, value, to))
        return !to->failed && long_decode(value, &number)
                   ? error_permanent(error, "%" PRId64 " does not fit the class %s", number,
                                     writable->name)
                   : error_no_memory(error);
    if (writer->layout.has_blocks)
        append_vlong(&writer->parts[part - 1], (int64_t)(to->size - before));
    return 0;
}

static int pack(struct sequence_writer *writer, faro_bytes *bytes, struct error *error)
{
    buffer_truncate(&writer->packed, 0);
    int status = encoder_finish(writer->encoder, *bytes, &writer->packed, error);
    *bytes = buffer_bytes(&writer->packed);
    return status;
}

/* ---- The file ---- */

static int put_header(struct sequence_writer *writer, struct error *error)
{
    const struct sequence_layout *layout = &writer->layout;
    struct buffer *header = &writer->packed;
    buffer_printf(header, SEQUENCE_MAGIC);
    append_class_name(header, layout->key_class);
    append_class_name(header, layout->value_class);
    buffer_printf(header, "%c%c", layout->codec ? 1 : 0, layout->has_blocks ? 1 : 0);
    if (layout->codec)
        append_class_name(header, layout->codec->hadoop_class);
    append_int32(header, 0); /* no metadata */
    buffer_append(header, writer->mark + 4, SYNC_SIZE);
    return header->failed ? error_no_memory(error) : put(writer, buffer_bytes(header), error);
}

int sequence_create(struct sequence_writer *writer, const char *path,
                    const struct sequence_layout *layout, struct error *error)
{
    *writer = (struct sequence_writer){
        .layout = *layout,
        .key_class = writable_find(faro_text(layout->key_class)),
        .value_class = writable_find(faro_text(layout->value_class)),
    };
    put_integer(writer->mark, 4, -1);
    store64(writer->mark + 4, hash_words(layout->sync_seed, 1));
    store64(writer->mark + 12, hash_words(layout->sync_seed, 2));
    if (part_file_create(&writer->part, path, error))
        return -1;
    if ((!layout->codec || (writer->encoder = encoder_open(layout->codec, error))) &&
        !put_header(writer, error))
        return 0;
    struct error later;
    sequence_finish(writer, &later);
    return -1;
}

static int put_mark(struct sequence_writer *writer, struct error *error)
{
    int status = put(writer, bytes_of(writer->mark, MARK_SIZE), error);
    writer->last_mark = writer->size;
    return status;
}

static int put_count(struct sequence_writer *writer, int64_t count, struct error *error)
{
    char room[COPY_SLACK];
    return put(writer, bytes_of(room, (size_t)(put_vlong(room, count) - room)), error);
}

static int put_block(struct sequence_writer *writer, struct error *error)
{
    int64_t records = writer->block_records;
    writer->block_records = 0;
    if (put_mark(writer, error) || put_count(writer, records, error))
        return -1;
    for (struct buffer *part = writer->parts; part < writer->parts + BLOCK_PARTS; part++) {
        faro_bytes bytes = buffer_bytes(part);
        if (part->failed)
            return error_no_memory(error);
        if (pack(writer, &bytes, error) || put_count(writer, (int64_t)bytes.size, error) ||
            put(writer, bytes, error))
            return -1;
        part->size = 0;
    }
    return 0;
}

static int put_record(struct sequence_writer *writer, struct error *error)
{
    faro_bytes key = buffer_bytes(&writer->parts[KEYS]),
               value = buffer_bytes(&writer->parts[VALUES]);
    writer->parts[KEYS].size = writer->parts[VALUES].size = 0;
    if ((writer->encoder && pack(writer, &value, error)) ||
        (writer->size >= writer->last_mark + MARK_INTERVAL && put_mark(writer, error)))
        return -1;
    char sizes[COPY_SLACK];
    put_integer(put_integer(sizes, 4, (int64_t)(key.size + value.size)), 4, (int64_t)key.size);
    return put(writer, bytes_of(sizes, 8), error) || put(writer, key, error) ||
                   put(writer, value, error)
               ? -1
               : 0;
}

int sequence_append(struct sequence_writer *writer, faro_bytes key, faro_bytes value,
                    struct error *error)
{
    if (serialize(writer, KEYS, writer->key_class, key, error) ||
        serialize(writer, VALUES, writer->value_class, value, error))
        return -1;
    if (!writer->layout.has_blocks)
        return put_record(writer, error);
    writer->block_records++;
    /* Records that are all NullWritable have only their sizes to fill a block. */
    size_t filled =
        MAX(writer->parts[KEYS].size + writer->parts[VALUES].size, writer->parts[KEY_SIZES].size);
    return filled >= writer->layout.block_size ? put_block(writer, error) : 0;
}

int sequence_finish(struct sequence_writer *writer, struct error *error)
{
    int status = writer->block_records ? put_block(writer, error) : 0;
    if (part_file_close(&writer->part, NULL, status ? NULL : error))
        status = -1;
    encoder_close(writer->encoder);
    for (size_t i = 0; i < BLOCK_PARTS; i++)
        buffer_free(&writer->parts[i]);
    buffer_free(&writer->packed);
    return status;
}
