#include "format/hadoop/sequence.h"

#include "base/units.h"
#include "codec/allowance.h"

#include <inttypes.h>

#define MAX_CLASS_NAME 1024
#define SEARCH_SIZE (64 * KIB)
/* A block is closed by the record that takes it past its size,
 * so it may exceed a record's limit. */
#define BLOCK_ALLOWANCE (64 * MIB)
/* A larger part of a block goes from the file through the decoder, and is never loaded whole. */
#define LARGEST_LOADED_PART (256 * KIB)
#define PRINTED_PIECE (64 * KIB)

static int add_place(const struct sequence_reader *reader, struct error *error)
{
    return error_prefix(error, "cannot read the SequenceFile %s at byte %" PRIu64, reader->path,
                        reader->offset);
}

static int refuse(const struct sequence_reader *reader, const char *cause, struct error *error)
{
    error_permanent(error, "%s", cause);
    add_place(reader, error);
    return -1;
}

/* ---- Fields. A size is checked against the file and the limit before memory goes to it. ---- */

static int check_size(const struct sequence_reader *reader, int64_t size, struct error *error)
{
    if ((uint64_t)size <= reader->view.size - reader->next)
        return 0;
    return refuse(reader, "the file is cut short, or a length in it is damaged", error);
}

static int read_bytes(struct sequence_reader *reader, int64_t size, uint64_t limit,
                      faro_bytes *bytes, struct error *error)
{
    if (check_size(reader, size, error))
        return -1;
    if ((uint64_t)size > limit) {
        error_permanent(error,
                        "a length of %" PRId64 " is damaged, or over the limit of %s (-D %s)", size,
                        format_size(reader->limit).text, PARAM_RECORD_LIMIT);
        add_place(reader, error);
        return -1;
    }
    reader->next += (uint64_t)size;
    return file_view_get(&reader->view, reader->next - (uint64_t)size, (size_t)size, bytes, error);
}

/* A width of 0 stands for a VLong. */
static int read_number(struct sequence_reader *reader, unsigned width, int64_t *number,
                       struct error *error)
{
    faro_bytes bytes;
    if (file_view_get(&reader->view, reader->next, VLONG_MAX_SIZE, &bytes, error))
        return -1;
    size_t before = bytes.size;
    if (!(width ? take_integer(&bytes, width, number) : take_vlong(&bytes, number)))
        return refuse(reader, "the file is cut short", error);
    reader->next += before - bytes.size;
    return 0;
}

/* ---- The header ---- */

static int read_class_name(struct sequence_reader *reader, struct buffer *to, struct error *error)
{
    int64_t size;
    faro_bytes name;
    if (read_number(reader, 0, &size, error))
        return -1;
    if ((uint64_t)size > MAX_CLASS_NAME)
        return refuse(reader, "a class name in the header is damaged", error);
    if (read_bytes(reader, size, MAX_CLASS_NAME, &name, error))
        return -1;
    buffer_truncate(to, 0);
    buffer_append(to, name.data, name.size);
    return to->failed ? error_no_memory(error) : 0;
}

static int read_classes(struct sequence_reader *reader, struct error *error)
{
    struct buffer *key = &reader->text[0], *value = &reader->text[1];
    if (read_class_name(reader, key, error) || read_class_name(reader, value, error))
        return -1;
    reader->key_class = writable_find(buffer_bytes(key));
    reader->value_class = writable_find(buffer_bytes(value));
    buffer_printf(&reader->class_names, "%s and %s", buffer_text(key), buffer_text(value));
    return 0;
}

static int read_compression(struct sequence_reader *reader, struct error *error)
{
    int64_t compressed, blocks;
    if (read_number(reader, 1, &compressed, error) || read_number(reader, 1, &blocks, error))
        return -1;
    if ((uint64_t)compressed > 1 || (uint64_t)blocks > (uint64_t)compressed)
        return refuse(reader, "the header's flags are damaged", error);
    reader->has_blocks = blocks;
    if (!compressed)
        return 0;
    if (read_class_name(reader, &reader->text[0], error))
        return -1;
    const struct codec *codec = codec_find(buffer_text(&reader->text[0]), error);
    reader->decoder = codec ? decoder_open(codec, error) : NULL;
    return reader->decoder ? 0 : add_place(reader, error);
}

static int skip_metadata(struct sequence_reader *reader, struct error *error)
{
    int64_t pairs, size;
    if (read_number(reader, 4, &pairs, error) || check_size(reader, pairs, error))
        return -1;
    for (int64_t i = 0; i < 2 * pairs; i++) {
        if (read_number(reader, 0, &size, error) || check_size(reader, size, error))
            return -1;
        reader->next += (uint64_t)size;
    }
    return 0;
}

static int read_header(struct sequence_reader *reader, struct error *error)
{
    faro_bytes bytes;
    if (file_view_get(&reader->view, 0, SEQUENCE_MAGIC_SIZE, &bytes, error))
        return -1;
    if (!bytes_equal(bytes, faro_text(SEQUENCE_MAGIC))) {
        if (bytes.size == SEQUENCE_MAGIC_SIZE && !memcmp(bytes.data, "SEQ", 3) &&
            (unsigned char)bytes.data[3] < '\t')
            return error_permanent(error,
                                   "%s is a SequenceFile of version %d; Faro reads version 6",
                                   reader->path, bytes.data[3]);
        return error_permanent(error, "%s is not a SequenceFile", reader->path);
    }
    reader->next = SEQUENCE_MAGIC_SIZE;
    if (read_classes(reader, error) || read_compression(reader, error) ||
        skip_metadata(reader, error) || read_bytes(reader, SYNC_SIZE, SYNC_SIZE, &bytes, error))
        return -1;
    memcpy(put_integer(reader->mark, 4, -1), bytes.data, SYNC_SIZE);
    reader->header_end = reader->next;
    return 0;
}

int sequence_open(struct sequence_reader *reader, const char *path, uint64_t limit,
                  struct error *error)
{
    const struct writable *text = writable_for_type(FARO_TEXT);
    *reader = (struct sequence_reader){
        .path = path, .key_class = text, .value_class = text, .limit = limit, .end = UINT64_MAX};
    if (file_view_open(&reader->view, path, 0, error))
        return -1;
    return reader->view.size ? read_header(reader, error) : 0;
}

void sequence_close(struct sequence_reader *reader)
{
    file_view_close(&reader->view);
    decoder_close(reader->decoder);
    reader->decoder = NULL;
    buffer_free(&reader->class_names);
    for (size_t i = 0; i < BLOCK_PARTS; i++)
        buffer_free(&reader->parts[i]);
    buffer_free(&reader->text[0]);
    buffer_free(&reader->text[1]);
}

/* ---- Moving about ---- */

int sequence_keep_to(struct sequence_reader *reader, const struct input_range *range,
                     struct error *error)
{
    reader->end = range->start + range->length;
    if (reader->end > reader->view.size)
        return error_set(error, "%s has shrunk since the job started", reader->path);
    if (!range->start && range->length)
        return 0;
    reader->next = reader->view.size;
    for (uint64_t at = MAX(range->start, reader->header_end); at < reader->end; at += SEARCH_SIZE) {
        faro_bytes bytes;
        if (file_view_get(&reader->view, at, MIN(SEARCH_SIZE, reader->end - at) + MARK_SIZE - 1,
                          &bytes, error))
            return -1;
        const char *found = memmem(bytes.data, bytes.size, reader->mark, MARK_SIZE);
        if (found) {
            reader->next = at + (uint64_t)(found - bytes.data);
            break;
        }
    }
    return 0;
}

static void rewind_block(struct sequence_reader *reader)
{
    reader->records_left = reader->block_records;
    for (size_t i = 0; i < BLOCK_PARTS; i++)
        reader->unread[i] = buffer_bytes(&reader->parts[i]);
}

int sequence_seek(struct sequence_reader *reader, uint64_t offset, struct error *error)
{
    if (offset != reader->offset || !reader->block_records) {
        reader->next = reader->offset = offset;
        reader->block_records = 0;
    }
    rewind_block(reader);
    return offset < reader->header_end || offset > reader->view.size
               ? refuse(reader, "its index points outside its records", error)
               : 0;
}

/* ---- Records ---- */

static int decode(struct sequence_reader *reader, faro_bytes packed, struct buffer *to,
                  struct error *error)
{
    buffer_truncate(to, 0);
    return decode_whole(reader->decoder, packed, reader->limit + BLOCK_ALLOWANCE, to, error)
               ? add_place(reader, error)
               : 0;
}

/* 1 if the range goes on after it, 0 if not, or -1. Its first four bytes are taken already. */
static int pass_mark(struct sequence_reader *reader, struct error *error)
{
    faro_bytes sync;
    if (read_bytes(reader, SYNC_SIZE, SYNC_SIZE, &sync, error))
        return -1;
    if (memcmp(sync.data, reader->mark + 4, SYNC_SIZE) != 0)
        return refuse(reader, "a sync mark is damaged", error);
    if (reader->offset < reader->end)
        return 1;
    reader->next = reader->view.size;
    return 0;
}

/* Passes any marks. 1 with the four bytes after them, 0 at the end, or -1. */
static int read_record_size(struct sequence_reader *reader, int64_t *size, struct error *error)
{
    while ((reader->offset = reader->next) < reader->view.size) {
        if (read_number(reader, 4, size, error))
            return -1;
        if (*size != -1)
            return 1;
        if (pass_mark(reader, error) < 0)
            return -1;
    }
    return 0;
}

static int next_plain_record(struct sequence_reader *reader, faro_bytes *key, struct error *error)
{
    int64_t size, key_size;
    int found = read_record_size(reader, &size, error);
    if (found <= 0)
        return found;
    if (read_number(reader, 4, &key_size, error) ||
        read_bytes(reader, size, reader->limit + 2 * (uint64_t)VLONG_MAX_SIZE, &reader->stored,
                   error))
        return -1;
    return take_bytes(&reader->stored, (uint64_t)key_size, key)
               ? 1
               : refuse(reader, "a key's length is damaged", error);
}

static int start_on_part(struct sequence_reader *reader, struct error *error)
{
    int64_t size;
    faro_bytes packed;
    if (read_number(reader, 0, &size, error) || check_size(reader, size, error))
        return -1;
    if ((uint64_t)size > LARGEST_LOADED_PART) {
        decoder_start_on_stretch(reader->decoder, reader->view.file, reader->next, (uint64_t)size);
        reader->next += (uint64_t)size;
        return 0;
    }
    if (read_bytes(reader, size, LARGEST_LOADED_PART, &packed, error))
        return -1;
    decoder_start_on_bytes(reader->decoder, packed);
    return 0;
}

/* Only decoding shows a block's size. One that is refused memory is decoded to its end all the
 * same, without being kept, so that the refusal can say what would do. */
static int decode_parts(struct sequence_reader *reader, struct error *error)
{
    uint64_t kept = 0, most = reader->limit + BLOCK_ALLOWANCE;
    struct codec_need need = {.use = FOR_DECODING};
    bool is_refused = false;
    for (struct buffer *part = reader->parts; part < reader->parts + BLOCK_PARTS; part++) {
        if (start_on_part(reader, error))
            return -1;
        uint64_t size = 0;
        buffer_truncate(part, 0);
        for (int status = 1; status;) {
            size_t before = part->size;
            if ((status = decoder_next(reader->decoder, part, error)) < 0)
                return add_place(reader, error);
            if ((size += part->size - before) > most) {
                error_permanent(error, "a block unpacks to more than the limit of %s",
                                format_size(most).text);
                return add_place(reader, error);
            }
            need.now = MAX(need.now, kept + size + decoder_memory(reader->decoder));
            need.at_most = need.now + need.now / 4;
            if ((is_refused = is_refused || allowance_ask(need, error)))
                buffer_truncate(part, 0);
        }
        kept += size;
    }
    if (!is_refused)
        return 0;
    if (error->permanent)
        allowance_ask(need, error);
    return add_place(reader, error);
}

static int read_block(struct sequence_reader *reader, struct error *error)
{
    int64_t ones, records;
    reader->block_records = 0;
    reader->offset = reader->next;
    if (read_number(reader, 4, &ones, error))
        return -1;
    int goes_on =
        ones == -1 ? pass_mark(reader, error) : refuse(reader, "a sync mark is damaged", error);
    if (goes_on <= 0)
        return goes_on;
    if (read_number(reader, 0, &records, error))
        return -1;
    if (records <= 0)
        return refuse(reader, "a block's number of records is damaged", error);
    if (decode_parts(reader, error))
        return -1;
    reader->block_records = records;
    rewind_block(reader);
    return 1;
}

static int next_block_record(struct sequence_reader *reader, faro_bytes *key, struct error *error)
{
    if (!reader->records_left) {
        int found = reader->next < reader->view.size ? read_block(reader, error) : 0;
        if (found <= 0)
            return found;
    }
    faro_bytes *unread = reader->unread;
    int64_t key_size, value_size;
    bool agree = take_vlong(&unread[KEY_SIZES], &key_size) &&
                 take_bytes(&unread[KEYS], (uint64_t)key_size, key) &&
                 take_vlong(&unread[VALUE_SIZES], &value_size) &&
                 take_bytes(&unread[VALUES], (uint64_t)value_size, &reader->stored);
    if (--reader->records_left == 0)
        for (size_t i = 0; i < BLOCK_PARTS; i++)
            agree &= !unread[i].size;
    return agree ? 1 : refuse(reader, "a block's lengths do not match its records", error);
}

static int take_whole(const struct sequence_reader *reader, const struct writable *writable,
                      faro_bytes serialized, char *room, faro_bytes *value, struct error *error)
{
    if (LIKELY(writable_take(writable, &serialized, room, value) && !serialized.size))
        return 0;
    error_permanent(error, "a record's %s is damaged", writable->name);
    return add_place(reader, error);
}

int sequence_next_key(struct sequence_reader *reader, faro_bytes *key, struct error *error)
{
    faro_bytes serialized = FARO_EMPTY;
    int found = reader->has_blocks ? next_block_record(reader, &serialized, error)
                                   : next_plain_record(reader, &serialized, error);
    if (found <= 0)
        return found;
    return take_whole(reader, reader->key_class, serialized, reader->key_room, key, error) ? -1 : 1;
}

int sequence_value(struct sequence_reader *reader, faro_bytes *value, struct error *error)
{
    faro_bytes serialized = reader->stored;
    if (reader->decoder && !reader->has_blocks) {
        if (decode(reader, serialized, &reader->parts[VALUES], error))
            return -1;
        serialized = buffer_bytes(&reader->parts[VALUES]);
    }
    return take_whole(reader, reader->value_class, serialized, reader->value_room, value, error);
}

/* ---- As text ---- */

static int make_text(const struct writable *writable, faro_bytes *field, struct buffer *room,
                     struct error *error)
{
    if (writable->kind == WRITABLE_TEXT)
        return 0;
    buffer_truncate(room, 0);
    int status = writable_print(writable, *field, room, error);
    *field = buffer_bytes(room);
    return status;
}

int sequence_make_text(struct sequence_reader *reader, faro_bytes *key, faro_bytes *value,
                       struct error *error)
{
    if (!make_text(reader->key_class, key, &reader->text[0], error) &&
        !make_text(reader->value_class, value, &reader->text[1], error))
        return 0;
    error_prefix(error, "its classes are %s", buffer_text(&reader->class_names));
    return add_place(reader, error);
}

bool is_sequence_file(struct vfs_file *file)
{
    char start[SEQUENCE_MAGIC_SIZE];
    struct error ignored;
    return vfs_size(file) >= sizeof start && !vfs_read(file, start, sizeof start, 0, &ignored) &&
           !memcmp(start, SEQUENCE_MAGIC, sizeof start);
}

static int print_record(struct sequence_reader *reader, struct buffer *text, struct error *error)
{
    faro_bytes key, value;
    int found = sequence_next_key(reader, &key, error);
    if (found <= 0)
        return found;
    if (sequence_value(reader, &value, error) || sequence_make_text(reader, &key, &value, error))
        return -1;
    buffer_append(text, key.data, key.size);
    buffer_append(text, "\t", 1);
    buffer_append(text, value.data, value.size);
    buffer_append(text, "\n", 1);
    return text->failed ? error_no_memory(error) : 1;
}

int sequence_print(const char *path,
                   int (*put)(void *context, faro_bytes text, struct error *error), void *context,
                   struct error *error)
{
    struct sequence_reader reader;
    struct buffer text = {0};
    int status = sequence_open(&reader, path, DEFAULT_RECORD_LIMIT, error) ? -1 : 1;
    while (status > 0) {
        status = print_record(&reader, &text, error);
        if (text.size && (text.size >= PRINTED_PIECE || status <= 0)) {
            struct error later;
            if (put(context, buffer_bytes(&text), status < 0 ? &later : error))
                status = -1;
            buffer_truncate(&text, 0);
        }
    }
    sequence_close(&reader);
    buffer_free(&text);
    return status;
}
