/* The parameters that define a Streaming job. Where Hadoop has a name for one, it is Hadoop's. */
#ifndef FARO_STREAMING_CONFIG_PROPERTIES_H
#define FARO_STREAMING_CONFIG_PROPERTIES_H

#include "options/option.h"

#define STREAMING_JOB "streaming"

/* Commands. Without a mapper or a reducer, lines pass unchanged. */
#define STREAM_MAPPER "stream.map.streamprocessor"
#define STREAM_COMBINER "stream.combine.streamprocessor"
#define STREAM_REDUCER "stream.reduce.streamprocessor"
#define STREAM_PARTITIONER "faro.stream.partitioner"
#define AGGREGATE_REDUCER "aggregate"

#define STREAM_DIRECTORY "faro.stream.directory" /* where the job was submitted */
#define STREAM_EXACT_LINES "faro.stream.exact.lines"
/* Each of these is followed by a name, and holds a value or an absolute path. */
#define STREAM_ENVIRONMENT "faro.stream.environment."
#define STREAM_FILE "faro.stream.file."
#define STREAM_ARCHIVE "faro.stream.archive."
/* Declares those that start with "faro.". */
extern const struct option streaming_parameters[];

/* Of any job that is submitted to a server. */
#define JOB_QUEUE "mapreduce.job.queuename"
#define JOB_PRIORITY "mapreduce.job.priority"

#define STREAM_TABLE_ESCAPES "stream.table.escapes"
#define STREAM_WRITTEN_FILES "stream.written.files"
#define STREAM_EXIT_MATTERS "stream.non.zero.exit.is.failure"
#define STREAM_IGNORE_KEY "stream.map.input.ignoreKey"
#define KEY_FIELD_SEPARATOR "mapreduce.map.output.key.field.separator"
#define MAPPER_CLASS "mapred.mapper.class"
#define COMBINER_CLASS "mapred.combiner.class"
#define REDUCER_CLASS "mapred.reducer.class"
#define GROUPING_CLASS "mapreduce.job.output.group.comparator.class"
#define CACHE_FILES "mapreduce.job.cache.files"
#define CACHE_ARCHIVES "mapreduce.job.cache.archives"
#define PARTITIONER_CLASS "mapred.partitioner.class"
#define PARTITIONER_OPTIONS "mapreduce.partition.keypartitioner.options"
#define PARTITIONER_FIELDS "num.key.fields.for.partition"
#define COMPARATOR_CLASS "mapreduce.job.output.key.comparator.class"
#define COMPARATOR_OPTIONS "mapreduce.partition.keycomparator.options"

/* Today's name for a property, which may be the one given. */
const char *property_current_name(const char *name);
/* NULL if it has none. */
const char *property_older_name(const char *name);
/* Whether Streaming acts on a property. */
bool property_is_streamings(const char *name);

/* Whether `name` is the Hadoop class with this simple name, in any of Hadoop's packages. */
bool is_hadoop_class(const char *name, const char *simple_name);

#endif
