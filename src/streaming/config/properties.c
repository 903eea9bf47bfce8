#include "streaming/config/properties.h"

#include "codec/codec.h"
#include "format/output.h"
#include "graph/job_spec.h"
#include "shell/shell.h"

static const struct {
    const char *current, *older;
} properties[] = {
    {PARAM_REDUCERS, "mapred.reduce.tasks"},
    {PARAM_MAPS, "mapred.map.tasks"},
    {PARAM_SEPARATOR, "mapred.textoutputformat.separator"},
    {PARAM_SPLIT_MAX, "mapred.max.split.size"},
    {PARAM_SPLIT_MIN, "mapred.min.split.size"},
    {PARAM_RECURSIVE, "mapred.input.dir.recursive"},
    {"mapreduce.task.timeout", "mapred.task.timeout"},
    {"mapreduce.map.maxattempts", "mapred.map.max.attempts"},
    {"mapreduce.reduce.maxattempts", "mapred.reduce.max.attempts"},
    {"mapreduce.map.speculative", "mapred.map.tasks.speculative.execution"},
    {"mapreduce.reduce.speculative", "mapred.reduce.tasks.speculative.execution"},
    {"mapreduce.map.failures.maxpercent", "mapred.max.map.failures.percent"},
    {"mapreduce.task.io.sort.factor", "io.sort.factor"},
    {PARAM_LINES_PER_MAP, "mapred.line.input.format.linespermap"},
    {PARAM_KEY_CLASS, "mapred.output.key.class"},
    {PARAM_VALUE_CLASS, "mapred.output.value.class"},
    {PARAM_COMPRESS, "mapred.output.compress"},
    {PARAM_COMPRESS_CODEC, "mapred.output.compression.codec"},
    {PARAM_COMPRESS_TYPE, "mapred.output.compression.type"},
    {PARAM_MAP_COMPRESS, "mapred.compress.map.output"},
    {PARAM_MAP_COMPRESS_CODEC, "mapred.map.output.compression.codec"},
    {"mapreduce.job.name", "mapred.job.name"},
    {JOB_QUEUE, "mapred.job.queue.name"},
    {JOB_PRIORITY, "mapred.job.priority"},
    {PARTITIONER_OPTIONS, "mapred.text.key.partitioner.options"},
    {COMPARATOR_OPTIONS, "mapred.text.key.comparator.options"},
    {COMPARATOR_CLASS, "mapred.output.key.comparator.class"},
    {KEY_FIELD_SEPARATOR, "map.output.key.field.separator"},
    {PARAM_KEY_VALUE_SEPARATOR, "key.value.separator.in.input.line"},
    {GROUPING_CLASS, "mapred.output.value.groupfn.class"},
    {CACHE_FILES, "mapred.cache.files"},
    {CACHE_ARCHIVES, "mapred.cache.archives"},
    {PARAM_DEFAULT_FS, "fs.default.name"},
    /* These are set for each task. */
    {"mapreduce.map.input.file", "map.input.file"},
    {"mapreduce.map.input.start", "map.input.start"},
    {"mapreduce.map.input.length", "map.input.length"},
    {"mapreduce.task.partition", "mapred.task.partition"},
    {"mapreduce.task.ismap", "mapred.task.is.map"},
    {"mapreduce.job.id", "mapred.job.id"},
    {"mapreduce.task.id", "mapred.tip.id"},
    {"mapreduce.task.attempt.id", "mapred.task.id"},
    {"mapreduce.task.output.dir", "mapred.work.output.dir"},
    {"mapreduce.output.fileoutputformat.outputdir", "mapred.output.dir"},
};

static const char *const with_one_name[] = {
    MAPPER_CLASS,
    COMBINER_CLASS,
    REDUCER_CLASS,
    PARTITIONER_CLASS,
    STREAM_MAPPER,
    STREAM_COMBINER,
    STREAM_REDUCER,
    STREAM_EXIT_MATTERS,
    STREAM_TABLE_ESCAPES,
    STREAM_WRITTEN_FILES,
    STREAM_IGNORE_KEY,
    "stream.minRecWrittenToEnableSkip_", /* lets a mapper stop reading, as it always may here */
    "stream.map.input",
    "stream.map.output",
    "stream.reduce.input",
    "stream.reduce.output",
    "stream.map.input.field.separator",
    "stream.map.output.field.separator",
    "stream.reduce.input.field.separator",
    "stream.reduce.output.field.separator",
    "stream.num.map.output.key.fields",
    "stream.num.reduce.output.key.fields",
};

const struct option streaming_parameters[] = {
    {STREAM_PARTITIONER, .type = OPTION_TEXT},
    {STREAM_DIRECTORY, .type = OPTION_TEXT},
    {STREAM_EXACT_LINES, .type = OPTION_SWITCH},
    {STREAM_ENVIRONMENT, .type = OPTION_TEXT},
    {STREAM_FILE, .type = OPTION_TEXT},
    {STREAM_ARCHIVE, .type = OPTION_TEXT},
    {0},
};

const char *property_current_name(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(properties); i++)
        if (!strcmp(name, properties[i].older))
            return properties[i].current;
    return name;
}

const char *property_older_name(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(properties); i++)
        if (!strcmp(name, properties[i].current))
            return properties[i].older;
    return NULL;
}

bool property_is_streamings(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(with_one_name); i++)
        if (!strcmp(name, with_one_name[i]))
            return true;
    return property_older_name(name) != NULL;
}

bool is_hadoop_class(const char *name, const char *simple_name)
{
    static const char package[] = "org.apache.hadoop.";
    const char *dot = strrchr(name, '.');
    return dot ? starts_with(name, package) && !strcmp(dot + 1, simple_name)
               : !strcmp(name, simple_name);
}
