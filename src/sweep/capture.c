#include "sweep/capture.h"

#include "base/system/descriptor.h"

#include <ctype.h>
#include <errno.h>
#include <unistd.h>

#define READ_SIZE (64 * KIB)
#define MOST_IN_MEMORY MIB
#define KEPT_IN_MEMORY (16 * KIB)
#define LONGEST_LINE 1000

static int spill(struct capture *capture, struct error *error)
{
    size_t size = capture->end.size - KEPT_IN_MEMORY;
    if (!capture->spilled && (capture->spill = open_nameless_file(capture->scratch, error)) < 0)
        return -1;
    capture->spilled += size;
    if (write_all(capture->spill, capture->end.data, size))
        return error_system(error, "cannot keep a case's output in %s", capture->scratch);
    buffer_drop_front(&capture->end, size);
    return 0;
}

ssize_t capture_read(struct capture *capture, int pipe, struct error *error)
{
    size_t before = capture->end.size;
    char *room = buffer_extend(&capture->end, READ_SIZE);
    if (!room)
        return error_no_memory(error);
    ssize_t got = TEMP_FAILURE_RETRY(read(pipe, room, READ_SIZE));
    buffer_truncate(&capture->end, before + (size_t)MAX(got, 0));
    if (got < 0)
        return error_system(error, "cannot read a case's output");
    return capture->end.size > MOST_IN_MEMORY && spill(capture, error) ? -1 : got;
}

void capture_clear(struct capture *capture)
{
    if (capture->spilled)
        close(capture->spill);
    capture->spilled = 0;
    buffer_truncate(&capture->end, 0);
}

void capture_free(struct capture *capture)
{
    capture_clear(capture);
    buffer_free(&capture->end);
}

struct entry capture_entry(const struct capture *capture, enum entry_kind kind)
{
    return (struct entry){kind, .name = "", .size = capture->spilled + capture->end.size};
}

int capture_record(const struct capture *capture, enum entry_kind kind, struct record_file *to,
                   struct error *error)
{
    struct entry entry = capture_entry(capture, kind);
    record_begin_entry(to, &entry);
    if (record_copy_data(to, capture->spill, capture->spilled, "a case's output", error) ||
        record_add_data(to, buffer_bytes(&capture->end), error))
        return -1;
    record_end_entry(to);
    return 0;
}

/* Of the printable character at the start of the text, or 0. */
static size_t measure_character(faro_bytes text)
{
    const unsigned char *bytes = (const unsigned char *)text.data;
    if (*bytes < 0x80)
        return (*bytes >= ' ' && *bytes != 127) || *bytes == '\t';
    size_t size = *bytes < 0xc2 || *bytes > 0xf4 ? 0 : *bytes < 0xe0 ? 2 : *bytes < 0xf0 ? 3 : 4;
    for (size_t i = 1; i < size; i++)
        if (i >= text.size || (bytes[i] & 0xc0) != 0x80)
            return 0;
    unsigned start = size ? (unsigned)*bytes << 8 | bytes[1] : 0;
    bool is_barred = start < 0xc2a0 || (start >= 0xe080 && start < 0xe0a0) ||
                     (start >= 0xeda0 && start < 0xee00) || (start >= 0xf080 && start < 0xf090) ||
                     start >= 0xf490;
    return is_barred ? 0 : size;
}

static void append_line(faro_bytes line, struct buffer *to)
{
    if (line.size > LONGEST_LINE) {
        buffer_printf(to, "...");
        line = bytes_after(line, line.size - LONGEST_LINE);
    }
    while (line.size) {
        size_t size = measure_character(line);
        buffer_append(to, size ? line.data : "?", MAX(size, 1));
        line = bytes_after(line, MAX(size, 1));
    }
}

static void append_last_lines(faro_bytes text, size_t count, struct buffer *to)
{
    while (text.size && isspace((unsigned char)text.data[text.size - 1]))
        text.size--;
    if (!text.size || !count)
        return;
    size_t start = text.size, before = to->size;
    while (start && text.data[start - 1] != '\n' && text.data[start - 1] != '\r')
        start--;
    append_last_lines(bytes_of(text.data, start), count - 1, to);
    if (to->size > before)
        buffer_append(to, "\n", 1);
    append_line(bytes_after(text, start), to);
}

void capture_last_lines(const struct capture *capture, size_t count, struct buffer *to)
{
    append_last_lines(buffer_bytes(&capture->end), count, to);
}
