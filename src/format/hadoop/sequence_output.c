/* The "sequence" output format, and "mapfile": a directory with sorted data and an index to it. */
#include "base/numbers/number.h"
#include "format/formats.h"
#include "format/hadoop/map_file.h"
#include "format/hadoop/sequence.h"

#define INDEX_INTERVAL 128

struct record_writer {
    struct sequence_writer data, index;
    struct buffer last_key;
    uint64_t records, indexed_record, indexed_offset;
};

static int check_sequence(const struct output_request *request, struct error *error)
{
    struct sequence_layout layout;
    return sequence_layout_read(&layout, request->key_type, request->value_type, request->params,
                                error);
}

/* A block is held plain and packed. What is wrong with the parameters is for the check to say. */
static uint64_t block_memory(const struct params *params)
{
    struct sequence_layout layout;
    return !sequence_layout_read_compression(&layout, params, &(struct error){0}) &&
                   layout.has_blocks
               ? 2 * layout.block_size
               : 0;
}

static struct record_writer *open_sequence(const struct output_request *request,
                                           struct error *error)
{
    struct sequence_layout layout;
    struct record_writer *writer = allocate_zeroed(sizeof *writer, error);
    if (writer &&
        !sequence_layout_read(&layout, request->key_type, request->value_type, request->params,
                              error) &&
        !sequence_create(&writer->data, request->path, &layout, error))
        return writer;
    free(writer);
    return NULL;
}

static int write_sequence(struct record_writer *writer, faro_bytes key, faro_bytes value,
                          struct error *error)
{
    return sequence_append(&writer->data, key, value, error);
}

static int close_sequence(struct record_writer *writer, uint64_t *size, struct error *error)
{
    int status = sequence_finish(&writer->data, error);
    *size = writer->data.size + writer->index.size;
    buffer_free(&writer->last_key);
    free(writer);
    return status;
}

const struct output_format sequence_output_format = {
    .name = "sequence",
    .kind = DATA_PAIRS,
    .compresses_inside = true,
    .check = check_sequence,
    .memory = block_memory,
    .open = open_sequence,
    .write = write_sequence,
    .close = close_sequence,
};

static int check_map_file(const struct output_request *request, struct error *error)
{
    struct sequence_layout layout;
    if (sequence_layout_read(&layout, request->key_type, request->value_type, request->params,
                             error))
        return -1;
    return writable_is_opaque(writable_find(faro_text(layout.key_class)))
               ? error_permanent(error,
                                 "a MapFile's keys cannot be of the class %s, whose order "
                                 "Faro does not know",
                                 layout.key_class)
               : 0;
}

static int create_index(struct record_writer *writer, const char *directory, struct error *error)
{
    struct sequence_layout layout = writer->data.layout;
    layout.value_class = writable_for_type(FARO_LONG)->name;
    layout.codec = codec_by_id(CODEC_DEFLATE);
    layout.has_blocks = true;
    char *path = vfs_join(directory, MAP_FILE_INDEX, error);
    int status = path ? sequence_create(&writer->index, path, &layout, error) : -1;
    free(path);
    return status;
}

static struct record_writer *open_map_file(const struct output_request *request,
                                           struct error *error)
{
    char *data = vfs_make_directory(request->path, error)
                     ? NULL
                     : vfs_join(request->path, MAP_FILE_DATA, error);
    struct output_request of_data = *request;
    of_data.path = data;
    struct record_writer *writer = data ? open_sequence(&of_data, error) : NULL;
    free(data);
    if (!writer || !create_index(writer, request->path, error))
        return writer;
    uint64_t size;
    struct error later;
    close_sequence(writer, &size, &later);
    return NULL;
}

static int refuse_disorder(const struct record_writer *writer, faro_bytes key, struct error *error)
{
    struct buffer earlier = {0}, later = {0};
    writable_print(writer->data.key_class, buffer_bytes(&writer->last_key), &earlier, error);
    writable_print(writer->data.key_class, key, &later, error);
    error_permanent(error, "a MapFile needs its keys in order, but '%.100s' came after '%.100s'",
                    buffer_text(&later), buffer_text(&earlier));
    buffer_free(&earlier);
    buffer_free(&later);
    return -1;
}

static int write_map_file(struct record_writer *writer, faro_bytes key, faro_bytes value,
                          struct error *error)
{
    if (bytes_compare(key, buffer_bytes(&writer->last_key)) < 0)
        return refuse_disorder(writer, key, error);
    writer->last_key.size = 0;
    buffer_append_quickly(&writer->last_key, key);
    if (writer->last_key.failed)
        return error_no_memory(error);

    uint64_t offset = writer->data.size;
    if (!writer->records || (writer->records >= writer->indexed_record + INDEX_INTERVAL &&
                             offset > writer->indexed_offset)) {
        char room[FARO_NUMBER_SIZE];
        writer->indexed_record = writer->records;
        writer->indexed_offset = offset;
        if (sequence_append(&writer->index, key, long_encode(room, (int64_t)offset), error))
            return -1;
    }
    writer->records++;
    return sequence_append(&writer->data, key, value, error);
}

static int close_map_file(struct record_writer *writer, uint64_t *size, struct error *error)
{
    int status = sequence_finish(&writer->index, error);
    return close_sequence(writer, size, error) ? -1 : status;
}

const struct output_format map_file_output_format = {
    .name = "mapfile",
    .kind = DATA_PAIRS,
    .compresses_inside = true,
    .makes_directory = true,
    .needs_sorted_keys = true,
    .check = check_map_file,
    .memory = block_memory,
    .open = open_map_file,
    .write = write_map_file,
    .close = close_map_file,
};
