#include "cli/sql/rows.h"

#include "format/part_file.h"

#define CHUNK_SIZE (256 * KIB)

int result_reader_open(struct result_reader *reader, const char *directory, struct error *error)
{
    reader->directory = directory;
    return list_part_names(directory, &reader->parts, error);
}

static int fill(struct result_reader *reader, struct error *error)
{
    if (reader->unread.size)
        return 1;
    while (!reader->file || reader->offset == vfs_size(reader->file)) {
        if (reader->next_part == reader->parts.list.count)
            return 0;
        vfs_close(reader->file, NULL);
        char *path =
            vfs_join(reader->directory, reader->parts.list.items[reader->next_part++], error);
        reader->file = path ? vfs_open(path, VFS_READ, error) : NULL;
        reader->offset = 0;
        free(path);
        if (!reader->file)
            return -1;
    }
    size_t size = MIN(vfs_size(reader->file) - reader->offset, CHUNK_SIZE);
    buffer_truncate(&reader->chunk, 0);
    if (!buffer_extend(&reader->chunk, size))
        return error_no_memory(error);
    if (vfs_read(reader->file, reader->chunk.data, size, reader->offset, error))
        return -1;
    reader->offset += size;
    reader->unread = buffer_bytes(&reader->chunk);
    return 1;
}

int result_reader_next_bytes(struct result_reader *reader, faro_bytes *bytes, struct error *error)
{
    int status = fill(reader, error);
    *bytes = reader->unread;
    reader->unread.size = 0;
    return status;
}

/* How many of the unread bytes are simply text. */
static size_t count_plain(faro_bytes unread, bool is_quoted)
{
    size_t size = 0;
    while (size < unread.size && unread.data[size] != '"' &&
           (is_quoted || (unread.data[size] != ',' && unread.data[size] != '\n')))
        size++;
    return size;
}

int result_reader_next_row(struct result_reader *reader, struct error *error)
{
    struct buffer *texts = &reader->texts;
    size_t start = 0, quotes = 0;
    int status;
    buffer_truncate(texts, 0);
    reader->cells.count = 0;
    while ((status = fill(reader, error)) > 0) {
        size_t plain = count_plain(reader->unread, quotes % 2);
        buffer_append(texts, reader->unread.data, plain);
        char mark = (char)(plain < reader->unread.size ? reader->unread.data[plain] : '\0');
        reader->unread = bytes_after(reader->unread, plain + (mark != '\0'));
        /* A quote that opens again is the second of a pair. */
        if (mark == '"' && ++quotes % 2 && quotes > 1)
            buffer_append(texts, "\"", 1);
        if (mark != ',' && mark != '\n')
            continue;
        struct result_cell cell = {start, texts->size - start, texts->size == start && !quotes};
        buffer_append(texts, "", 1);
        if (texts->failed || !ARRAY_PUSH(&reader->cells, cell))
            return error_no_memory(error);
        if (mark == '\n')
            return 1;
        start = texts->size;
        quotes = 0;
    }
    return !status && (texts->size || quotes) ? error_set(error, "the result is cut short")
                                              : status;
}

faro_bytes result_reader_cell(const struct result_reader *reader, size_t column)
{
    if (column >= reader->cells.count || reader->cells.items[column].is_null)
        return (faro_bytes){0};
    const struct result_cell *cell = &reader->cells.items[column];
    return bytes_of(reader->texts.data + cell->start, cell->size);
}

void result_reader_close(struct result_reader *reader)
{
    vfs_close(reader->file, NULL);
    vfs_names_free(&reader->parts);
    buffer_free(&reader->chunk);
    buffer_free(&reader->texts);
    ARRAY_FREE(&reader->cells);
}
