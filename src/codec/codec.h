/* Compression, behind one stream interface. docs/codecs.md has the formats and their limits. */
#ifndef FARO_CODEC_CODEC_H
#define FARO_CODEC_CODEC_H

#include "base/params.h"
#include "vfs/vfs.h"

#define PARAM_COMPRESS "mapreduce.output.fileoutputformat.compress"
#define PARAM_COMPRESS_CODEC "mapreduce.output.fileoutputformat.compress.codec"
#define PARAM_MAP_COMPRESS "mapreduce.map.output.compress"
#define PARAM_MAP_COMPRESS_CODEC "mapreduce.map.output.compress.codec"
#define PARAM_INPUT_CODEC "faro.input.codec" /* overrides the extension; may be "none" */

/* Added to the name of an lzop file, it names the list of that file's blocks. */
#define BLOCK_INDEX_SUFFIX ".index"

/* Stored in compressed map output, so the numbers never change. */
enum codec_id {
    CODEC_DEFLATE = 1,
    CODEC_GZIP,
    CODEC_BZIP2,
    CODEC_SNAPPY,
    CODEC_LZ4,
    CODEC_ZSTD,
    CODEC_LZO,
    CODEC_LZO_DEFLATE,
};

struct codec {
    enum codec_id id;
    const char *name;                  /* "gzip" */
    const char *extension;             /* ".gz" */
    const char *hadoop_class;          /* "org.apache.hadoop.io.compress.GzipCodec" */
    const char *library;               /* that it needs */
    const struct codec_method *method; /* NULL in a build without that library */
};

/* NULL for an unknown number. */
const struct codec *codec_by_id(unsigned id);
/* By name, extension without its dot, or Hadoop's class with or without its package, in any letter
 * case. An unknown codec, or one that this build lacks, is a permanent error. */
const struct codec *codec_find(const char *name, struct error *error);
/* By extension, in any letter case; NULL for a plain file. This build may lack the codec. */
const struct codec *codec_for_path(const char *path);
/* In any letter case, and under any codec's. The list ends with NULL, or is NULL. */
bool has_extension(const char *path, const char *const *extensions);
/* A permanent error if it does. */
int codec_check_built(const struct codec *codec, struct error *error);

/* These give NULL for no compression. Final output without a named codec gets deflate. */
int codec_for_input(const char *path, const struct params *params, const struct codec **codec,
                    struct error *error);
int codec_for_output(const struct params *params, const struct codec **codec, struct error *error);
int codec_for_map_output(const struct params *params, const struct codec **codec,
                         struct error *error);
/* Turns an input's codec, which may be NULL, from gzip into one that decodes by blocks if the file
 * starts as BGZF does, unless the parameters ask for gzip itself. Its id stays CODEC_GZIP. */
int codec_look_for_bgzf(struct vfs_file *file, const struct params *params,
                        const struct codec **codec, struct error *error);

/* Refuses a file that is compressed otherwise than its name or the parameters say. */
int codec_check_input(const char *path, struct vfs_file *file, const struct params *params,
                      struct error *error);
/* The name of the compressed format whose magic number starts these bytes, or NULL. */
const char *compression_by_magic(faro_bytes head);

/* About the most that a stream of a file takes, and one of a block of map output. 0 for NULL. */
uint64_t codec_file_memory(const struct codec *codec);
uint64_t codec_block_memory(const struct codec *codec);

/* Encoders and decoders belong to their openers. One serves any number of streams in turn, which is
 * much cheaper than opening one for each. Both append to `to`. Closing NULL is fine. */
struct encoder;

struct encoder *encoder_open(const struct codec *codec, struct error *error);
/* Some codecs make a block of each call, so pieces should be large. */
int encoder_write(struct encoder *encoder, faro_bytes plain, struct buffer *to,
                  struct error *error);
/* Writes the last piece, which may be empty or the only one, and ends the stream. */
int encoder_finish(struct encoder *encoder, faro_bytes plain, struct buffer *to,
                   struct error *error);
/* What the block index of the latest stream holds. Empty unless the codec is CODEC_LZO. */
faro_bytes encoder_block_index(const struct encoder *encoder);
void encoder_close(struct encoder *encoder);

/* Joined streams read as one, and no bytes at all as an empty one. Damage is a permanent error. */
struct decoder;

struct decoder *decoder_open(const struct codec *codec, struct error *error);
/* Decodes all of `packed`. More than `limit` bytes of output are an error. The caller adds the file
 * and the place to an error. */
int decode_whole(struct decoder *decoder, faro_bytes packed, uint64_t limit, struct buffer *to,
                 struct error *error);

/* Starts on a whole file, which the decoder borrows with its path. Errors name path and offset.
 * It asks the process's allowance for the memory that the file needs. */
void decoder_start(struct decoder *decoder, const char *path, struct vfs_file *file);
/* The same for the file that it has. It may keep a block that it has decoded. */
void decoder_rewind(struct decoder *decoder);
/* With these two the caller adds the file to an error, and asks for decoder_memory and its own. */
void decoder_start_on_stretch(struct decoder *decoder, struct vfs_file *file, uint64_t offset,
                              uint64_t size);
void decoder_start_on_bytes(struct decoder *decoder, faro_bytes packed);
uint64_t decoder_memory(const struct decoder *decoder);
/* Appends a piece and returns 1, or 0 at the end, or -1. Pieces are usually up to 256 KiB. */
int decoder_next(struct decoder *decoder, struct buffer *to, struct error *error);
/* How far the file has been read. */
uint64_t decoder_position(const struct decoder *decoder);
void decoder_close(struct decoder *decoder);

/* Whether its decoder takes a range: that of bzip2, BGZF or lzop. Without its index, an lzop file
 * takes only a range from 0. */
bool codec_has_blocks(const struct codec *codec);
/* 1 if the file can be read in any ranges, 0 if not, or -1. */
int codec_can_split(const struct codec *codec, const char *path, const struct params *params,
                    struct error *error);
/* With blocks, straight after a start or a rewind: decoding begins with the first block that starts
 * in the range, and yields nothing if there is none and `start` is not 0. It goes on past `end` for
 * as long as the caller asks. Some damage shows only in the first piece past the range. */
void decoder_set_range(struct decoder *decoder, uint64_t start, uint64_t end);
/* Whether the latest piece is from a block that starts at or after the range's end. */
bool decoder_past_range(const struct decoder *decoder);

#endif
