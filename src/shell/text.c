#include "shell/text.h"

#include "codec/codec.h"
#include "format/hadoop/sequence.h"
#include "shell/file_copy.h"

static int put_text(void *sink, faro_bytes text, struct error *error)
{
    return pour_bytes(text, *(const struct sink *)sink, error);
}

static int print_decoded(const struct codec *codec, const char *path, struct vfs_file *file,
                         struct sink sink, struct error *error)
{
    struct decoder *decoder = decoder_open(codec, error);
    if (!decoder)
        return -1;
    decoder_start(decoder, path, file);
    struct buffer piece = {0};
    int status;
    while ((status = decoder_next(decoder, &piece, error)) > 0 &&
           !pour_bytes(buffer_bytes(&piece), sink, error))
        buffer_truncate(&piece, 0);
    buffer_free(&piece);
    decoder_close(decoder);
    return status ? -1 : 0;
}

static int print_file(const char *path, struct vfs_file *file, const struct params *params,
                      struct sink sink, struct error *error)
{
    if (is_sequence_file(file))
        return sequence_print(path, put_text, &sink, error);
    char head[4] = "";
    const struct codec *codec;
    if (vfs_read(file, head, MIN(sizeof head, vfs_size(file)), 0, error))
        return -1;
    /* Hadoop knows gzip under any name. */
    if (!memcmp(head, "\x1f\x8b\x08", 3) && !params_get(params, PARAM_INPUT_CODEC))
        codec = codec_by_id(CODEC_GZIP);
    else if (codec_check_input(path, file, params, error) ||
             codec_for_input(path, params, &codec, error))
        return -1;
    if (codec_look_for_bgzf(file, params, &codec, error))
        return -1;
    return codec ? print_decoded(codec, path, file, sink, error) : pour_file(path, sink, error);
}

int print_as_text(const char *path, const struct params *params, FILE *out, struct error *error)
{
    struct vfs_file *file = vfs_open(path, VFS_READ, error);
    int result = file ? print_file(path, file, params, (struct sink){.stream = out}, error) : -1;
    vfs_close(file, NULL);
    return result;
}
