/* The codecs by name, and a job's choice among them. */
#include "codec/bgzf.h"
#include "codec/lzo_index.h"
#include "codec/method.h"

#include <config.h>
#include <strings.h>

#define APACHE "org.apache.hadoop.io.compress."
#define HADOOP_LZO "com.hadoop.compression.lzo."

#ifdef HAVE_SNAPPY
#define WITH_SNAPPY(method) (method)
#else
#define WITH_SNAPPY(method) NULL
#endif
#ifdef HAVE_LZ4
#define WITH_LZ4(method) (method)
#else
#define WITH_LZ4(method) NULL
#endif
#ifdef HAVE_ZSTD
#define WITH_ZSTD(method) (method)
#else
#define WITH_ZSTD(method) NULL
#endif
#ifdef HAVE_LZO
#define WITH_LZO(method) (method)
#else
#define WITH_LZO(method) NULL
#endif

static const struct codec codecs[] = {
    {CODEC_DEFLATE, "deflate", ".deflate", APACHE "DefaultCodec", "zlib", &deflate_method},
    {CODEC_GZIP, "gzip", ".gz", APACHE "GzipCodec", "zlib", &deflate_method},
    {CODEC_BZIP2, "bzip2", ".bz2", APACHE "BZip2Codec", "libbz2", &bzip2_method},
    {CODEC_SNAPPY, "snappy", ".snappy", APACHE "SnappyCodec", "libsnappy",
     WITH_SNAPPY(&snappy_method)},
    {CODEC_LZ4, "lz4", ".lz4", APACHE "Lz4Codec", "liblz4", WITH_LZ4(&lz4_method)},
    {CODEC_ZSTD, "zstd", ".zst", APACHE "ZStandardCodec", "libzstd", WITH_ZSTD(&zstd_method)},
    {CODEC_LZO, "lzo", ".lzo", HADOOP_LZO "LzopCodec", "liblzo2", WITH_LZO(&lzop_method)},
    {CODEC_LZO_DEFLATE, "lzo_deflate", ".lzo_deflate", HADOOP_LZO "LzoCodec", "liblzo2",
     WITH_LZO(&lzo_deflate_method)},
};

/* It is only ever read, and known by a file's header. */
static const struct codec bgzf = {CODEC_GZIP,         "BGZF", ".bgz",
                                  APACHE "GzipCodec", "zlib", &bgzf_method};

static const struct {
    const char *name;
    enum codec_id id;
} other_names[] = {{APACHE "DeflateCodec", CODEC_DEFLATE},
                   {APACHE "LzopCodec", CODEC_LZO},
                   {APACHE "LzoCodec", CODEC_LZO_DEFLATE},
                   {"zstandard", CODEC_ZSTD},
                   {"lzop", CODEC_LZO}};

const struct codec *codec_by_id(unsigned id)
{
    return id >= 1 && id <= COUNT_OF(codecs) ? &codecs[id - 1] : NULL;
}

int codec_check_built(const struct codec *codec, struct error *error)
{
    if (codec->method)
        return 0;
    return error_permanent(error, "this Faro was built without %s, which the %s codec needs",
                           codec->library, codec->name);
}

static bool is_called(const char *dotted_name, const char *name)
{
    const char *dot = strrchr(dotted_name, '.');
    return !strcasecmp(name, dotted_name) || (dot && !strcasecmp(name, dot + 1));
}

static const struct codec *look_up(const char *name)
{
    for (const struct codec *codec = codecs; codec < codecs + COUNT_OF(codecs); codec++)
        if (is_called(codec->name, name) || is_called(codec->extension, name) ||
            is_called(codec->hadoop_class, name))
            return codec;
    for (size_t i = 0; i < COUNT_OF(other_names); i++)
        if (is_called(other_names[i].name, name))
            return codec_by_id(other_names[i].id);
    return NULL;
}

const struct codec *codec_find(const char *name, struct error *error)
{
    const struct codec *codec = look_up(name);
    if (codec)
        return codec_check_built(codec, error) ? NULL : codec;
    error_permanent(error,
                    "unknown codec '%s'; the codecs are deflate, gzip, bzip2, snappy, lz4, zstd, "
                    "lzo and lzo_deflate",
                    name);
    return NULL;
}

const struct codec *codec_for_path(const char *path)
{
    const char *extension = strrchr(path, '.');
    for (size_t i = 0; extension && i < COUNT_OF(codecs); i++)
        if (!strcasecmp(extension, codecs[i].extension))
            return &codecs[i];
    bool is_bgzf = extension && (!strcasecmp(extension, ".bgz") || !strcasecmp(extension, ".bgzf"));
    return is_bgzf ? codec_by_id(CODEC_GZIP) : NULL;
}

bool has_extension(const char *path, const char *const *extensions)
{
    const char *end = codec_for_path(path) ? strrchr(path, '.') : path + strlen(path);
    const char *dot = memrchr(path, '.', (size_t)(end - path));
    for (; dot && extensions && *extensions; extensions++)
        if (bytes_spell(bytes_of(dot, (size_t)(end - dot)), *extensions))
            return true;
    return false;
}

static int read_codec(const struct params *params, const char *parameter,
                      const struct codec **codec, struct error *error)
{
    const char *name = params_get(params, parameter);
    if (!name)
        return 0;
    *codec = NULL;
    if (!strcasecmp(name, "none") || (*codec = codec_find(name, error)))
        return 0;
    return error_prefix(error, "%s", parameter);
}

static bool asks_for_bgzf(const struct params *params)
{
    const char *name = params_get(params, PARAM_INPUT_CODEC);
    return name && !strcasecmp(name, bgzf.name);
}

int codec_for_input(const char *path, const struct params *params, const struct codec **codec,
                    struct error *error)
{
    *codec = codec_for_path(path);
    if (asks_for_bgzf(params))
        *codec = codec_by_id(CODEC_GZIP);
    else if (read_codec(params, PARAM_INPUT_CODEC, codec, error))
        return -1;
    return *codec && codec_check_built(*codec, error) ? error_prefix(error, "input %s", path) : 0;
}

int codec_look_for_bgzf(struct vfs_file *file, const struct params *params,
                        const struct codec **codec, struct error *error)
{
    if (*codec != codec_by_id(CODEC_GZIP) ||
        (params_get(params, PARAM_INPUT_CODEC) && !asks_for_bgzf(params)))
        return 0;
    struct packed in = {.bytes = FARO_EMPTY, .size = MIN(vfs_size(file), 4 * KIB), .file = file};
    size_t size;
    int status = bgzf_block_size(&in, 0, &size, error);
    buffer_free(&in.memory);
    if (size)
        *codec = &bgzf;
    return status;
}

static int choose(const struct params *params, const char *switch_name, const char *codec_name,
                  enum codec_id usual, const struct codec **codec, struct error *error)
{
    bool compress = false;
    *codec = NULL;
    if (params_get_bool(params, switch_name, &compress, error))
        return -1;
    if (!compress)
        return 0;
    *codec = codec_by_id(usual);
    return read_codec(params, codec_name, codec, error);
}

int codec_for_output(const struct params *params, const struct codec **codec, struct error *error)
{
    return choose(params, PARAM_COMPRESS, PARAM_COMPRESS_CODEC, CODEC_DEFLATE, codec, error);
}

int codec_for_map_output(const struct params *params, const struct codec **codec,
                         struct error *error)
{
    /* No user sees these bytes, so the default is the fastest and need not be Hadoop's. */
    enum codec_id usual = codec_by_id(CODEC_LZ4)->method ? CODEC_LZ4 : CODEC_DEFLATE;
    return choose(params, PARAM_MAP_COMPRESS, PARAM_MAP_COMPRESS_CODEC, usual, codec, error);
}

uint64_t codec_file_memory(const struct codec *codec)
{
    if (!codec)
        return 0;
    return codec->id == CODEC_BZIP2 ? 8 * MIB : codec->id == CODEC_ZSTD ? 4 * MIB : MIB;
}

uint64_t codec_block_memory(const struct codec *codec)
{
    if (!codec)
        return 0;
    return codec->id == CODEC_BZIP2 ? MIB : MIB / 2;
}

bool codec_has_blocks(const struct codec *codec)
{
    return codec == &bgzf || codec->id == CODEC_BZIP2 || codec->id == CODEC_LZO;
}

int codec_can_split(const struct codec *codec, const char *path, const struct params *params,
                    struct error *error)
{
    if (codec->id == CODEC_LZO)
        return lzo_index_exists(path);
    if (codec->id == CODEC_GZIP) {
        struct vfs_file *file = vfs_open(path, VFS_READ, error);
        int status = file ? codec_look_for_bgzf(file, params, &codec, error) : -1;
        vfs_close(file, NULL);
        if (status)
            return -1;
    }
    return codec_has_blocks(codec);
}
