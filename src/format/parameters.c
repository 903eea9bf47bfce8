#include "format/parameters.h"

#include "codec/codec.h"
#include "format/input.h"
#include "format/output.h"

const struct option format_parameters[] = {
    {PARAM_COMBINE_INPUT, "true|false", "false gives each small file a map of its own",
     .type = OPTION_SWITCH},
    {PARAM_INPUT_CODEC, "CODEC", "decode the input so, whatever its names; or none",
     .type = OPTION_TEXT},
    {PARAM_RECORD_LIMIT, "SIZE", "the largest record", .type = OPTION_SIZE, .least = 16,
     .most = MAX_RECORD_LIMIT},
    {PARAM_PARQUET_INTERVALS, "native|text", "how Parquet output holds SQL's intervals",
     .type = OPTION_TEXT},

    /* Hadoop's, which the pages on files and codecs in docs/ explain. */
    {PARAM_SPLIT_MIN, .type = OPTION_SIZE},
    {PARAM_MAPS, .type = OPTION_COUNT, .least = 1, .most = MAX_SPLITS},
    {PARAM_RECURSIVE, .type = OPTION_SWITCH},
    {PARAM_SKIP_DIRECTORIES, .type = OPTION_SWITCH},
    {PARAM_KEY_VALUE_SEPARATOR, .type = OPTION_TEXT},
    {PARAM_LINES_PER_MAP, .type = OPTION_COUNT, .least = 1},
    {PARAM_SEPARATOR, .type = OPTION_TEXT},
    {PARAM_KEY_CLASS, .type = OPTION_TEXT},
    {PARAM_VALUE_CLASS, .type = OPTION_TEXT},
    {PARAM_BLOCK_SIZE, .type = OPTION_SIZE, .least = 1, .most = 64 * MIB},
    {PARAM_COMPRESS, .type = OPTION_SWITCH},
    {PARAM_COMPRESS_TYPE, .type = OPTION_TEXT},
    {PARAM_MAP_COMPRESS, .type = OPTION_SWITCH},
    {PARAM_MAP_COMPRESS_CODEC, .type = OPTION_TEXT},
    {0},
};
