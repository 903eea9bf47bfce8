/* The "text" input format. */
#include "base/units.h"
#include "format/formats.h"
#include "format/listing.h"
#include "format/scan.h"
#include "format/splits.h"
#include "format/text_reader.h"

#include <ctype.h>
#include <inttypes.h>

#define HEAD_SIZE 512
#define TAR_MAGIC_AT 257

/* Whether the text starts with 4 to 8 characters of Latin-1, each padded with NULs to the width. */
static bool looks_wide(faro_bytes head, size_t width, size_t character_at)
{
    size_t size = MIN(head.size / width, 8) * width;
    for (size_t i = 0; i < size; i++) {
        unsigned char byte = (unsigned char)head.data[i];
        bool is_character = isprint(byte) || isspace(byte) || byte >= 0xa0;
        if (i % width == character_at ? !is_character : byte != 0)
            return false;
    }
    return size >= 4 * width;
}

/* The encoding, if its line ends are wider than a byte. */
static const char *wide_encoding(faro_bytes head)
{
    static const struct {
        faro_bytes mark;
        const char *name;
    } encodings[] = {{{"\xff\xfe\0\0", 4}, "UTF-32"},
                     {{"\0\0\xfe\xff", 4}, "UTF-32"},
                     {{"\xff\xfe", 2}, "UTF-16"},
                     {{"\xfe\xff", 2}, "UTF-16"}};
    for (size_t i = 0; i < COUNT_OF(encodings); i++) {
        faro_bytes mark = encodings[i].mark;
        if (bytes_equal(mark, bytes_of(head.data, MIN(head.size, mark.size))))
            return encodings[i].name;
    }
    return looks_wide(head, 2, 0)   ? "UTF-16LE"
           : looks_wide(head, 2, 1) ? "UTF-16BE"
           : looks_wide(head, 4, 0) ? "UTF-32LE"
           : looks_wide(head, 4, 3) ? "UTF-32BE"
                                    : NULL;
}

static int check_head(const char *path, faro_bytes head, struct error *error)
{
    const char *encoding = wide_encoding(head);
    if (encoding)
        return error_permanent(error, "input %s is in %s; convert it with iconv -f %s -t UTF-8",
                               path, encoding, encoding);
    if (head.size >= 4 && !memcmp(head.data, "SEQ\6", 4))
        return error_permanent(error,
                               "input %s is a SequenceFile; read it with --input-format "
                               "sequence-text, or -inputformat SequenceFileAsTextInputFormat",
                               path);
    if (head.size >= 8 && !memcmp(head.data, "\211HDF\r\n\032\n", 8))
        return error_permanent(error, "input %s is HDF5; read it with --input-format hdf5", path);
    if (head.size >= HEAD_SIZE && !memcmp(head.data + TAR_MAGIC_AT, "ustar", 5) &&
        !head.data[TAR_MAGIC_AT - 1])
        return error_permanent(error, "input %s is a tar archive; unpack it first", path);
    return 0;
}

int check_is_text(const char *path, struct vfs_file *file, const struct params *params,
                  struct error *error)
{
    char head[HEAD_SIZE];
    size_t size = MIN(sizeof head, vfs_size(file));
    if (codec_check_input(path, file, params, error) || vfs_read(file, head, size, 0, error))
        return -1;
    return check_head(path, bytes_of(head, size), error);
}

/* Left to the maps, because the planner would decode a block of every file, one after another. */
static int check_decoded_head(struct record_reader *reader, struct error *error)
{
    if (window_fill(&reader->window, HEAD_SIZE, error))
        return -1;
    const char *inner = compression_by_magic(reader->window.bytes);
    if (inner)
        return error_permanent(
            error, "input %s is compressed twice, and holds %s data; decompress it once",
            reader->range->path, inner);
    return check_head(reader->range->path, reader->window.bytes, error);
}

static int read_settings(struct record_reader *reader, const struct params *params,
                         struct error *error)
{
    const char *delimiter = params_get(params, PARAM_DELIMITER);
    if (delimiter && !*delimiter)
        return error_permanent(error, "%s cannot be empty", PARAM_DELIMITER);
    reader->delimiter = delimiter ? bytes_of(delimiter, strlen(delimiter)) : FARO_EMPTY;
    return record_limit(params, &reader->limit, error);
}

static int plan_text(const struct input_request *request, struct input_plan *plan,
                     struct error *error)
{
    struct record_reader trial = {0};
    if (read_settings(&trial, request->params, error) ||
        list_input_files(request, check_is_text, plan, error))
        return -1;
    return split_files(plan, request->params,
                       can_overlap_itself(trial.delimiter) ? CUT_PLAIN_ONLY : CUT_BY_CODEC, error);
}

static int seek_first_record(struct record_reader *reader, struct error *error)
{
    reader->finished = reader->range->length == 0;
    if (reader->finished)
        return 0;
    if (reader->range->start == 0)
        return reader->window.decoder ? check_decoded_head(reader, error) : 0;
    return reader->delimiter.size ? seek_first_delimited(reader, error)
                                  : seek_first_line(reader, error);
}

static void close_text(struct record_reader *reader)
{
    if (reader)
        window_close(&reader->window);
    free(reader);
}

struct record_reader *text_reader_open(const struct input_range *range, const struct params *params,
                                       size_t read_size, struct error *error)
{
    struct record_reader *reader = calloc(1, sizeof *reader);
    if (!reader) {
        error_no_memory(error);
        return NULL;
    }
    reader->range = range;
    if (read_settings(reader, params, error) ||
        window_open(&reader->window, range, params, !can_overlap_itself(reader->delimiter),
                    read_size, error) ||
        seek_first_record(reader, error)) {
        close_text(reader);
        return NULL;
    }
    return reader;
}

static struct record_reader *open_text(const struct input_range *range, const struct params *params,
                                       struct error *error)
{
    return text_reader_open(range, params, WINDOW_READ_SIZE, error);
}

int refuse_long_record(const struct record_reader *reader, uint64_t offset, struct error *error)
{
    return error_permanent(
        error, "%s: the %s at byte %" PRIu64 " is longer than the limit of %s; -D %s raises it",
        reader->range->path, reader->delimiter.size ? "record" : "line", offset,
        format_size(reader->limit).text, PARAM_RECORD_LIMIT);
}

static int next_batch(struct record_reader *reader, struct record_batch *batch, struct error *error)
{
    if (reader->finished || reader->window.offset >= reader->window.file_size)
        return 0;
    return reader->delimiter.size ? read_delimited(reader, batch, error)
                                  : read_lines(reader, batch, error);
}

/* A delimited batch is one record, which may have no bytes, so a null pointer marks it as taken. */
static uint64_t count_records(const struct record_reader *reader, const struct record_batch *batch)
{
    return reader->delimiter.size ? batch->data.data != NULL : count_lines(batch->data);
}

static bool next_record(const struct record_reader *reader, struct record_batch *batch,
                        uint64_t *key, faro_bytes *value)
{
    faro_bytes before = batch->data;
    *key = batch->offset;
    if (reader->delimiter.size) {
        *value = before;
        batch->data = bytes_of(NULL, 0);
        return before.data != NULL;
    }
    if (!cut_line(&batch->data, value))
        return false;
    batch->offset += before.size - batch->data.size;
    return true;
}

const struct input_format text_input_format = {
    .name = "text",
    .plan = plan_text,
    .open = open_text,
    .next_batch = next_batch,
    .count_records = count_records,
    .next_record = next_record,
    .close = close_text,
};
