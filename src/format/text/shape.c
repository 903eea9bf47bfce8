#include "format/text/shape.h"

#include "codec/codec.h"

#include <ctype.h>
#include <strings.h>

static const char *const fastq_extensions[] = {".fastq",       ".fq",       ".fnq",
                                               ".fastqsanger", ".sanfastq", NULL};
static const char *const fasta_extensions[] = {
    ".fasta", ".fa",  ".fas", ".fsa", ".fna",    ".faa",    ".ffn",     ".frn", ".mfa",
    ".mpfa",  ".afa", ".pep", ".cds", ".fsa_nt", ".fsa_aa", ".csfasta", NULL};

bool could_be_bases(faro_bytes line)
{
    for (size_t i = 0; i < line.size; i++)
        if (!isalpha((unsigned char)line.data[i]) && line.data[i] != '.')
            return false;
    return true;
}

int text_shape_of(const char *path, const struct params *params, struct text_shape *shape,
                  struct error *error)
{
    uint64_t lines = 0;
    *shape = SINGLE_SHAPE;
    if (params_get_count(params, PARAM_RECORD_LINES, &lines, error))
        return -1;
    if (lines > 1)
        *shape = (struct text_shape){SHAPE_COUNTED, lines};
    if (lines || params_get(params, PARAM_DELIMITER))
        return 0;
    if (has_extension(path, fastq_extensions))
        *shape = FASTQ_SHAPE;
    else if (has_extension(path, fasta_extensions))
        *shape = FASTA_SHAPE;
    return 0;
}
