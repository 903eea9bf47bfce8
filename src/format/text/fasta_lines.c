/* The lines of FASTA, whose records run from one > to the next. A record may be a whole chromosome,
 * so it passes through in pieces. */
#include "format/text/reader.h"
#include "format/text/scan.h"

enum line_role role_of_fasta_line(faro_bytes line)
{
    if (!line.size || *line.data == FASTA_COMMENT_MARK)
        return LINE_COMMENT;
    return *line.data == FASTA_MARK ? LINE_TITLE : LINE_DATA;
}

/* The index of the first line that starts a record, or the size. */
static size_t find_title(faro_bytes lines)
{
    const char *end = lines.data + lines.size;
    for (const char *at = lines.data; (at = memchr(at, FASTA_MARK, (size_t)(end - at))); at++)
        if (at == lines.data || is_line_end(at[-1]))
            return (size_t)(at - lines.data);
    return lines.size;
}

int read_fasta_lines(struct text_reader *reader, struct file_piece *piece, struct error *error)
{
    for (;;) {
        reader->is_past_range = reader->window.offset > reader->window.range_end;
        if (reader->is_past_range && !reader->owns_record)
            return 0;
        int status = read_lines(reader, piece, error);
        reader->finished = false;
        if (status <= 0 || (reader->owns_record && !reader->is_past_range))
            return status;
        size_t title = find_title(piece->data);
        if (reader->is_past_range) {
            reader->finished = title < piece->data.size;
            piece->data.size = title;
            return title > 0;
        }
        if (title < piece->data.size) {
            reader->owns_record = true;
            *piece = (struct file_piece){piece->offset + title, bytes_after(piece->data, title)};
            return 1;
        }
    }
}
