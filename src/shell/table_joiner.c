#include "shell/table_joiner.h"

#include "codec/codec.h"
#include "format/output.h"

#define PLAIN_PIECE (256 * KIB)

/* A named output lies some levels below its job's log. */
static int find_log(struct table_joiner *joiner, faro_bytes directory, struct error *error)
{
    if (joiner->directory.size && bytes_equal(buffer_bytes(&joiner->directory), directory))
        return 0;
    struct buffer above = {0};
    replayed_log_free(&joiner->log);
    buffer_truncate(&joiner->directory, 0);
    buffer_append(&joiner->directory, directory.data, directory.size);
    buffer_append(&above, directory.data, directory.size);
    size_t root = vfs_prefix_length(buffer_text(&above));
    int status = above.failed ? error_no_memory(error) : 0;
    for (const char *slash; !status && !joiner->log.latest_epoch &&
                            (slash = strrchr(buffer_text(&above) + root, '/'));) {
        status = log_replay(&joiner->log, above.data, error) && joiner->log.latest_epoch ? -1 : 0;
        if (!joiner->log.latest_epoch)
            replayed_log_free(&joiner->log);
        buffer_truncate(&above, (size_t)(slash - above.data));
    }
    buffer_free(&above);
    return status;
}

static int ask_log(struct table_joiner *joiner, const char *path, bool *has_header,
                   struct error *error)
{
    const char *slash = strrchr(path, '/'), *name = slash + 1;
    const struct job_state *job = &joiner->log.state;
    *has_header = false;
    uint32_t task;
    if (!is_part_name(name, &task))
        return 0;
    if (find_log(joiner, bytes_of(path, (size_t)(slash - path)), error))
        return -1;
    enum task_kind kind = final_kind(job->task_counts[TASK_REDUCE]);
    *has_header = task < job->task_counts[kind] && job->tasks[kind][task].has_header;
    return 0;
}

/* ---- One part ---- */

struct part {
    struct vfs_file *file;
    struct decoder *decoder; /* NULL for a plain file */
    uint64_t offset;
    struct buffer piece, names;
    faro_bytes rest; /* of the piece */
};

/* 1 with more in `rest`, 0 at the end, or -1. */
static int read_on(struct part *part, struct error *error)
{
    size_t size = MIN(vfs_size(part->file) - part->offset, PLAIN_PIECE);
    int status = size > 0;
    buffer_truncate(&part->piece, 0);
    if (part->decoder)
        status = decoder_next(part->decoder, &part->piece, error);
    else if (size && !buffer_extend(&part->piece, size))
        status = error_no_memory(error);
    else if (size && vfs_read(part->file, part->piece.data, size, part->offset, error))
        status = -1;
    part->offset += size;
    part->rest = buffer_bytes(&part->piece);
    return status;
}

/* Quotes are left out, since whether a header gets them depends on the rows below it. */
static int read_header(struct part *part, struct error *error)
{
    for (bool in_quotes = false;;) {
        int status = 1;
        while (!part->rest.size && status > 0)
            status = read_on(part, error);
        if (status <= 0)
            return status;
        char byte = *part->rest.data;
        part->rest = bytes_after(part->rest, 1);
        if (byte == '\n' && !in_quotes)
            return part->names.failed ? error_no_memory(error) : 0;
        in_quotes ^= byte == '"';
        buffer_append(&part->names, &byte, byte != '"');
    }
}

/* As one more stream of the codec. */
static int pour_encoded_rows(struct part *part, const struct codec *codec, struct sink sink,
                             struct error *error)
{
    struct encoder *encoder = encoder_open(codec, error);
    struct buffer packed = {0};
    int status = encoder ? 1 : -1;
    while (status > 0) {
        buffer_truncate(&packed, 0);
        if ((part->rest.size && encoder_write(encoder, part->rest, &packed, error)) ||
            (status = read_on(part, error)) < 0 ||
            (!status && encoder_finish(encoder, FARO_EMPTY, &packed, error)) ||
            (packed.size && pour_bytes(buffer_bytes(&packed), sink, error)))
            status = -1;
    }
    encoder_close(encoder);
    buffer_free(&packed);
    return status;
}

static int pour_part(struct table_joiner *joiner, struct part *part, const char *path,
                     struct sink sink, struct error *error)
{
    const struct codec *codec = codec_for_path(path);
    uint64_t size = vfs_size(part->file);
    if (codec && !(part->decoder = decoder_open(codec, error)))
        return -1;
    if (codec)
        decoder_start(part->decoder, path, part->file);
    if (read_header(part, error))
        return -1;
    if (!joiner->first_path.size) {
        buffer_printf(&joiner->first_path, "%s", path);
        buffer_append(&joiner->names, part->names.data, part->names.size);
        return joiner->first_path.failed || joiner->names.failed
                   ? error_no_memory(error)
                   : pour_range(part->file, 0, size, sink, error);
    }
    if (!bytes_equal(buffer_bytes(&part->names), buffer_bytes(&joiner->names)))
        return error_permanent(error, "%s has other columns than %s, or another order of them",
                               path, buffer_text(&joiner->first_path));
    return codec ? pour_encoded_rows(part, codec, sink, error)
                 : pour_range(part->file, part->offset - part->rest.size, size, sink, error);
}

int pour_without_repeated_header(struct table_joiner *joiner, const char *path, struct sink sink,
                                 struct error *error)
{
    bool has_header;
    if (ask_log(joiner, path, &has_header, error))
        return -1;
    if (!has_header)
        return pour_file(path, sink, error);
    struct part part = {.file = vfs_open(path, VFS_READ, error)};
    int status = part.file ? pour_part(joiner, &part, path, sink, error) : -1;
    decoder_close(part.decoder);
    vfs_close(part.file, NULL);
    buffer_free(&part.piece);
    buffer_free(&part.names);
    return status;
}

void table_joiner_free(struct table_joiner *joiner)
{
    buffer_free(&joiner->directory);
    replayed_log_free(&joiner->log);
    buffer_free(&joiner->names);
    buffer_free(&joiner->first_path);
}
