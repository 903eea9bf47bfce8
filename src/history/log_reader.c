#include "history/log_reader.h"

#include "base/hash.h"
#include "base/json_text.h"
#include "base/units.h"
#include "vfs/vfs.h"

#include <errno.h>
#include <stdio.h>

#define CHUNK (64 * KIB)

void format_line_sum(char sum[LINE_SUM_SIZE + 1], faro_bytes body)
{
    snprintf(sum, LINE_SUM_SIZE + 1, ",\"sum\":\"%08x\"}\n",
             (unsigned)XXH3_64bits(body.data, body.size));
}

static int compare_epochs(const void *a, const void *b)
{
    uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
    return (left > right) - (left < right);
}

int list_epochs(const char *output, epoch_list *epochs, struct error *error)
{
    struct buffer path = {0};
    struct vfs_names names = {0};
    buffer_printf(&path, "%s/" LOG_DIRECTORY, output);
    int status = path.failed ? error_no_memory(error) : vfs_list(path.data, &names, error);
    if (status && errno == ENOENT)
        status = 0;
    for (size_t i = 0; !status && i < names.list.count; i++) {
        const char *name = names.list.items[i];
        uint64_t epoch;
        if (starts_with(name, EPOCH_PREFIX) && parse_count(name + strlen(EPOCH_PREFIX), &epoch) &&
            epoch < INT32_MAX && !ARRAY_PUSH(epochs, (uint32_t)epoch))
            status = error_no_memory(error);
    }
    if (epochs->count)
        qsort(epochs->items, epochs->count, sizeof *epochs->items, compare_epochs);
    vfs_names_free(&names);
    buffer_free(&path);
    return status;
}

/* The caller owns *event, also after an error. */
static int parse_line(faro_bytes line, json_t **event, struct error *error)
{
    *event = json_loadb(line.data, line.size, 0, NULL);
    json_int_t version = number_field(*event, "version");
    if (version > EVENT_LOG_VERSION)
        return error_permanent(error,
                               "a newer Faro wrote this log (version %lld; this one reads %d)",
                               (long long)version, EVENT_LOG_VERSION);
    char sum[LINE_SUM_SIZE + 1];
    if (*event && line.size > LINE_SUM_SIZE) {
        format_line_sum(sum, bytes_of(line.data, line.size - LINE_SUM_SIZE));
        if (!memcmp(sum, line.data + line.size - LINE_SUM_SIZE, LINE_SUM_SIZE))
            return 0;
    }
    return error_permanent(error, "the job's log is damaged; remove the output and run again");
}

struct segment_file {
    struct buffer path, text;
    struct vfs_file *file;
    size_t used;                  /* of the text */
    uint64_t offset, size, lines; /* `offset` is that of the next line */
};

/* A missing segment is empty. The caller closes it, also after an error. */
static int open_segment(struct segment_file *segment, const char *output, uint32_t epoch,
                        struct error *error)
{
    buffer_printf(&segment->path, SEGMENT_FORMAT, output, epoch);
    if (segment->path.failed)
        return error_no_memory(error);
    vfs_refresh(segment->path.data);
    segment->file = vfs_open(segment->path.data, VFS_READ, error);
    segment->size = segment->file ? vfs_size(segment->file) : 0;
    return segment->file || errno == ENOENT ? 0 : -1;
}

static void close_segment(struct segment_file *segment)
{
    vfs_close(segment->file, NULL);
    buffer_free(&segment->path);
    buffer_free(&segment->text);
}

static int name_line(const struct segment_file *segment, struct error *error)
{
    return error_prefix(error, "%s, line %llu", segment->path.data,
                        (unsigned long long)segment->lines);
}

/* *event is NULL if no whole line is left; else the caller owns it, also after an error. */
static int next_event(struct segment_file *segment, json_t **event, struct error *error)
{
    struct buffer *text = &segment->text;
    const char *end;
    *event = NULL;
    for (size_t searched = segment->used;
         !(end = memchr(buffer_text(text) + searched, '\n', text->size - searched));) {
        if (segment->used)
            buffer_drop_front(text, segment->used);
        segment->used = 0;
        searched = text->size;
        uint64_t from = segment->offset + text->size;
        if (from >= segment->size)
            return 0;
        size_t size = MIN(segment->size - from, CHUNK);
        char *room = buffer_extend(text, size);
        if (!room)
            return error_no_memory(error);
        if (vfs_read(segment->file, room, size, from, error))
            return -1;
    }
    const char *start = buffer_text(text) + segment->used;
    faro_bytes line = bytes_of(start, (size_t)(end + 1 - start));
    segment->used += line.size;
    segment->offset += line.size;
    segment->lines++;
    return parse_line(line, event, error) ? name_line(segment, error) : 0;
}

static struct short_text epoch_key(uint32_t epoch)
{
    struct short_text key;
    snprintf(key.text, sizeof key.text, "%u", epoch);
    return key;
}

static int read_segment(struct log_reader *reader, const char *output, uint32_t epoch,
                        uint64_t limit, struct error *error)
{
    struct segment_file segment = {0};
    if (epoch == reader->epoch)
        segment = (struct segment_file){.offset = reader->offset, .lines = reader->lines};
    int status = open_segment(&segment, output, epoch, error);
    segment.size = MIN(segment.size, limit);
    for (bool more = true; !status && more;) {
        json_t *event;
        status = next_event(&segment, &event, error);
        more = event != NULL;
        if (!status && event && reader->take(reader->context, event, error))
            status = name_line(&segment, error);
        json_decref(event);
    }
    reader->epoch = epoch;
    reader->offset = segment.offset;
    reader->lines = segment.lines;
    if (!status && reader->sizes && segment.offset &&
        json_object_set_new(reader->sizes, epoch_key(epoch).text,
                            json_integer((json_int_t)segment.offset)))
        status = error_no_memory(error);
    close_segment(&segment);
    return status;
}

static int read_header(const char *output, uint32_t epoch, json_t **header, struct error *error)
{
    struct segment_file segment = {0};
    bool failed =
        open_segment(&segment, output, epoch, error) || next_event(&segment, header, error);
    close_segment(&segment);
    return failed ? -1 : 0;
}

int log_has_launch(const char *output, uint64_t launch, bool *found, struct error *error)
{
    epoch_list epochs = {0};
    int status = list_epochs(output, &epochs, error);
    if (status && errno == ENOTDIR)
        status = 0;
    *found = false;
    for (size_t i = epochs.count; !status && !*found && i-- > 0;) {
        json_t *header = NULL;
        status = read_header(output, epochs.items[i], &header, error);
        *found = !status && header && hash_field(header, "launch") == launch;
        json_decref(header);
    }
    ARRAY_FREE(&epochs);
    return status;
}

/* The newest segment with a header decides how much of the older ones counts. */
static int read_inherited(struct log_reader *reader, const char *output, const uint32_t *epochs,
                          size_t newest, json_t *inherited, struct error *error)
{
    size_t found = 0;
    for (size_t i = 0; i < newest; i++) {
        json_t *size = json_object_get(inherited, epoch_key(epochs[i]).text);
        uint64_t limit = (uint64_t)json_integer_value(size);
        if (size && read_segment(reader, output, epochs[i], limit, error))
            return -1;
        if (size && reader->offset < limit)
            break;
        found += size != NULL;
    }
    if (found == json_object_size(inherited))
        return 0;
    return error_permanent(error,
                           "part of the job's log before " SEGMENT_FORMAT
                           " is missing; remove the output and run again",
                           output, epochs[newest]);
}

int log_read_on(struct log_reader *reader, const char *output, struct error *error)
{
    epoch_list epochs = {0};
    json_t *header = NULL;
    int status = list_epochs(output, &epochs, error);
    size_t newest = epochs.count;
    if (newest)
        reader->latest_epoch = epochs.items[newest - 1];
    while (!status && !header && newest && epochs.items[newest - 1] > reader->epoch)
        status = read_header(output, epochs.items[--newest], &header, error);
    if (!status && header)
        status = reader->epoch ? LOG_HAS_NEW_MASTER
                               : read_inherited(reader, output, epochs.items, newest,
                                                json_object_get(header, "inherits"), error);
    if (!status && (header || reader->epoch))
        status = read_segment(reader, output, header ? epochs.items[newest] : reader->epoch,
                              UINT64_MAX, error);
    json_decref(header);
    ARRAY_FREE(&epochs);
    return status;
}
