/* Telling that a file is not text. */
#include "format/text/reader.h"
#include "format/text/scan.h"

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

/* clang-format off */
#define MAGIC(text) {text, sizeof(text) - 1}
/* clang-format on */

static const char export_it[] = "export it as CSV first";

static const struct foreign_format {
    faro_bytes magic;
    const char *name, *advice;
    size_t magic_at;
    bool may_start_as_text;
} foreign_formats[] = {
    {MAGIC("SEQ\6"), .name = "a SequenceFile",
     "read it with --input-format sequence-text, or -inputformat SequenceFileAsTextInputFormat"},
    {MAGIC("\211HDF\r\n\032\n"), .name = "HDF5", "read it with --input-format hdf5"},
    {MAGIC("\0ustar"), .name = "a tar archive", "unpack it first", TAR_MAGIC_AT - 1},
    {MAGIC("CDF"), .name = "classic NetCDF",
     "convert it with nccopy -k nc4, and read that with --input-format hdf5"},
    {MAGIC("\x0e\3\x13\1"), .name = "HDF4",
     "convert it with h4toh5, and read that with --input-format hdf5"},
    {MAGIC("PAR1"), .name = "Parquet", "read it with --input-format parquet"},
    {MAGIC("PARE"), .name = "encrypted Parquet", export_it},
    {MAGIC("ORC"), .name = "ORC", export_it},
    {MAGIC("Obj\1"), .name = "Avro", export_it},
    {MAGIC("RCF\1"), .name = "an RCFile", export_it},
    {MAGIC("ARROW1"), .name = "Arrow", export_it},
    {MAGIC("FEA1"), .name = "Feather", export_it},
    {MAGIC("\xff\xff\xff\xff"), .name = "an Arrow stream, or other binary data", export_it},
    {MAGIC("SQLite format 3"), .name = "an SQLite database", export_it},
    {MAGIC("DUCK"), .name = "a DuckDB database", export_it, 8},
    {MAGIC("\x93NUMPY"), .name = "a NumPy array", export_it},
    {MAGIC("\x80\4\x95"), .name = "a Python pickle", export_it},
    {MAGIC("\x80\5\x95"), .name = "a Python pickle", export_it},
    {MAGIC("MATLAB "), .name = "a MATLAB file", export_it},
    {MAGIC("RDX"), .name = "R data", export_it},
    {MAGIC("X\n\0\0\0"), .name = "R data", export_it},
    {MAGIC("<stata_dta>"), .name = "Stata data", export_it},
    {MAGIC("$FL2"), .name = "SPSS data", export_it},
    {MAGIC("BAM\1"), .name = "BAM", "convert it with samtools view"},
    {MAGIC("\xd0\xcf\x11\xe0"), .name = "a spreadsheet or other Office file",
     "save it as CSV or text"},
    {MAGIC("%PDF-1."), .name = "PDF", "extract its text first", .may_start_as_text = true},
    {MAGIC("\x89PNG"), .name = "an image", "leave it out, or use --input-format whole"},
    {MAGIC("\xff\xd8\xff"), .name = "an image", "leave it out, or use --input-format whole"},
};

/* Text can start with PAR1 or ORC as well, but has no control characters. */
static bool looks_binary(faro_bytes head)
{
    for (size_t i = 0; i < head.size; i++) {
        unsigned char byte = (unsigned char)head.data[i];
        if (byte < ' ' && !isspace(byte) && byte != '\033')
            return true;
    }
    return false;
}

bool takes_any_bytes(const struct params *params)
{
    const char *codec = params_get(params, PARAM_INPUT_CODEC);
    return codec && !strcasecmp(codec, "none");
}

static int check_head(const char *path, faro_bytes head, const struct params *params,
                      struct error *error)
{
    const char *encoding = wide_encoding(head);
    if (encoding)
        return error_permanent(error, "input %s is in %s; convert it with iconv -f %s -t UTF-8",
                               path, encoding, encoding);
    if (takes_any_bytes(params))
        return 0;
    for (size_t i = 0; i < COUNT_OF(foreign_formats); i++) {
        const struct foreign_format *format = &foreign_formats[i];
        if (head.size >= format->magic_at + format->magic.size &&
            !memcmp(head.data + format->magic_at, format->magic.data, format->magic.size) &&
            (format->may_start_as_text || looks_binary(head)))
            return error_permanent(error,
                                   "input %s is %s; %s. If it is text after all, say -D %s=none",
                                   path, format->name, format->advice, PARAM_INPUT_CODEC);
    }
    /* Brotli has no magic number. */
    const char *extension = strrchr(path, '.');
    return extension && !strcasecmp(extension, ".br") && looks_binary(head)
               ? error_permanent(error, "input %s is compressed with Brotli; decompress it first",
                                 path)
               : 0;
}

/* These are zip archives, but unpacking them would not help. */
static int check_is_no_workbook(const char *path, faro_bytes head, struct error *error)
{
    static const char *const extensions[] = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"};
    const char *extension = strrchr(path, '.');
    if (head.size < 4 || memcmp(head.data, "PK\3\4", 4) != 0)
        return 0;
    for (size_t i = 0; extension && i < COUNT_OF(extensions); i++)
        if (!strcasecmp(extension, extensions[i]))
            return error_permanent(error, "input %s is a spreadsheet; save it as CSV", path);
    return memmem(head.data, head.size, "[Content_Types].xml", strlen("[Content_Types].xml"))
               ? error_permanent(error, "input %s is an Office file; save it as CSV or text", path)
               : 0;
}

int check_is_text(const char *path, struct vfs_file *file, const struct params *params,
                  struct error *error)
{
    char first[HEAD_SIZE];
    faro_bytes head = bytes_of(first, MIN(sizeof first, vfs_size(file)));
    if (vfs_read(file, first, head.size, 0, error) || check_is_no_workbook(path, head, error) ||
        codec_check_input(path, file, params, error))
        return -1;
    return check_head(path, head, params, error);
}

int check_decoded_text(struct window *window, const char *path, const struct params *params,
                       struct error *error)
{
    if (!window->decoder)
        return 0;
    if (window_fill(window, HEAD_SIZE, error))
        return -1;
    faro_bytes head = bytes_of(window->bytes.data, MIN(window->bytes.size, HEAD_SIZE));
    const char *inner = compression_by_magic(head);
    if (inner)
        return error_permanent(
            error, "input %s is compressed twice, and holds %s data; decompress it once", path,
            inner);
    return check_head(path, head, params, error);
}

int check_joined_text(const char *path, struct file_piece lines, struct error *error)
{
    /* The third byte of the magic number is the rarest in text. The fourth says if a name follows.
     */
    const char *start = lines.data.data, *end = start + lines.data.size;
    for (const char *at = start; (at = memchr(at, '\b', (size_t)(end - at))) && at + 1 < end; at++)
        if (at - start >= 2 && !memcmp(at - 2, "\x1f\x8b", 2) && !(at[1] & ~'\b') &&
            (at - start == 2 || is_line_end(at[-3])))
            return error_permanent(error,
                                   "%s: gzip data starts at byte %" PRIu64 ", as when plain and "
                                   "compressed files are joined. Give them as separate inputs; if "
                                   "it is text after all, say -D %s=none",
                                   path, lines.offset + (uint64_t)(at - 2 - start),
                                   PARAM_INPUT_CODEC);
    return 0;
}
