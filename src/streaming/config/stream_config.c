#include "streaming/config/stream_config.h"

#include "graph/job_spec.h"

#include <stdio.h>

static int read_separator(const struct params *params, const char *name, faro_bytes *separator,
                          struct error *error)
{
    const char *text = params_get(params, name);
    *separator = faro_text(text ? text : "\t");
    return separator->size ? 0 : error_permanent(error, "%s must not be empty", name);
}

static int read_line_rules(struct line_rules *rules, const struct params *params, const char *side,
                           struct error *error)
{
    char input[64], output[64], fields[64];
    snprintf(input, sizeof input, "stream.%s.input", side);
    snprintf(output, sizeof output, "stream.%s.output", side);
    if (encoding_read(params, input, &rules->input, error) ||
        encoding_read(params, output, &rules->output, error))
        return -1;
    snprintf(input, sizeof input, "stream.%s.input.field.separator", side);
    snprintf(output, sizeof output, "stream.%s.output.field.separator", side);
    snprintf(fields, sizeof fields, "stream.num.%s.output.key.fields", side);
    rules->key_fields = 1;
    if (read_separator(params, input, &rules->input_separator, error) ||
        read_separator(params, output, &rules->output_separator, error) ||
        params_get_count(params, fields, &rules->key_fields, error))
        return -1;
    return rules->key_fields ? 0 : error_permanent(error, "%s must be at least 1", fields);
}

static int read_partitioner(struct stream_config *config, const struct params *params,
                            const char *separator, struct error *error)
{
    const char *name = params_get(params, PARTITIONER_CLASS);
    if (!name || is_hadoop_class(name, "HashPartitioner"))
        return 0;
    if (!is_hadoop_class(name, "KeyFieldBasedPartitioner"))
        return error_permanent(
            error,
            "Faro runs no Java, and has no partitioner %s; it has HashPartitioner "
            "and KeyFieldBasedPartitioner, or takes a program",
            name);
    config->partitions_by_fields = true;
    const char *options = params_get(params, PARTITIONER_OPTIONS);
    char leading[32];
    uint64_t count = 0;
    if (params_get_count(params, PARTITIONER_FIELDS, &count, error))
        return -1;
    snprintf(leading, sizeof leading, "-k1,%llu", (unsigned long long)count);
    if (key_fields_parse(&config->partition_fields,
                         count     ? leading
                         : options ? options
                                   : "",
                         separator, error))
        return error_prefix(error, PARTITIONER_OPTIONS);
    return 0;
}

static int read_comparator(struct stream_config *config, const struct params *params,
                           const char *separator, struct error *error)
{
    const char *name = params_get(params, COMPARATOR_CLASS);
    const char *options = params_get(params, COMPARATOR_OPTIONS);
    if (name && !is_hadoop_class(name, "KeyFieldBasedComparator"))
        return error_permanent(
            error, "Faro runs no Java, and has no comparator %s; it has KeyFieldBasedComparator",
            name);
    if (name && options && key_fields_parse(&config->order_fields, options, separator, error))
        return error_prefix(error, COMPARATOR_OPTIONS);
    return 0;
}

static int read_formats(struct stream_config *config, const struct params *params,
                        struct error *error)
{
    const struct input_format *input = job_input_format(params, error);
    const struct output_format *output = input ? job_output_format(params, error) : NULL;
    if (!output)
        return -1;
    config->input = input->kind;
    config->output = output->kind;
    config->writes_json = output->typed_rows == TYPED_ROWS_AS_JSON;
    return 0;
}

static int read_input_rules(struct stream_config *config, const struct params *params,
                            struct error *error)
{
    bool is_text = config->input == DATA_LINES || config->input == DATA_ARRAYS;
    config->delimited_input &= config->input != DATA_ARRAYS;
    bool ignores_key = is_text || config->input == DATA_TABLE;
    if (params_get_bool(params, STREAM_IGNORE_KEY, &ignores_key, error))
        return -1;
    enum encoding read_as = config->mapper ? config->map.input : config->map.output;
    config->sends_key = !ignores_key || read_as != ENCODING_TEXT;
    config->reads_lines = is_text && !config->sends_key;
    return 0;
}

static int read_table_rules(struct stream_config *config, const struct params *params,
                            struct error *error)
{
    bool has_header = config->input == DATA_TABLE;
    config->writes_table =
        config->output == DATA_TABLE && config->written_class->kind == WRITABLE_TEXT;
    /* A keyed table takes keys and values as they are, unless its columns have names. */
    if (params_get(params, PARAM_VERSIONED_OUTPUT) && !params_get(params, PARAM_OUTPUT_NAMES))
        config->writes_table &= has_header && config->map_only;
    if (!config->writes_table)
        return 0;
    config->doubts_commas = params_is_on(params, PARAM_FORMAT_BY_NAME);
    config->undoes_escapes = true;
    config->doubts_escapes =
        !has_header && config->input != DATA_ARRAYS && !params_get(params, STREAM_TABLE_ESCAPES);
    if (params_get_bool(params, STREAM_TABLE_ESCAPES, &config->undoes_escapes, error))
        return -1;
    if (has_header && params_get_bool(params, PARAM_TABLE_HEADER, &has_header, error))
        return -1;
    config->exact_lines = true;
    config->may_keep_header =
        has_header && config->map_only && !params_get(params, PARAM_OUTPUT_NAMES);
    config->header_follows_rows = config->may_keep_header && config->mapper;
    return 0;
}

static int read_output_rules(struct stream_config *config, const struct params *params,
                             struct error *error)
{
    bool prints = config->output == DATA_LINES;
    config->writes_by_key = params_is_on(params, PARAM_OUTPUT_BY_KEY);
    config->map_class = encoding_class(config->map.output);
    config->written_class = config->reducer && !config->map_only
                                ? encoding_class(config->reduce.output)
                                : config->map_class;
    config->prints_output = prints && config->written_class->kind != WRITABLE_TEXT;
    if (config->exact_lines && config->output != DATA_TABLE && (!prints || config->writes_by_key))
        return error_permanent(error, "--exact-lines is only for text output in ordinary parts");
    if (config->combiner && config->reduce.output != config->map.output)
        return error_permanent(error, "a combiner needs stream.reduce.output to be as "
                                      "stream.map.output is");
    bool needs_text = config->exact_lines || config->aggregates || config->partitioner ||
                      config->partitions_by_fields || config->layout.has_order;
    if (needs_text && (config->map.output != ENCODING_TEXT || config->prints_output))
        return error_permanent(error, "key fields, aggregate, a partitioner program and "
                                      "--exact-lines all need -io text");
    return read_table_rules(config, params, error);
}

int stream_config_read(struct stream_config *config, const struct params *params,
                       struct error *error)
{
    const char *reducer = params_get(params, STREAM_REDUCER);
    const char *part_separator = params_get(params, PARAM_SEPARATOR);
    bool aggregates = reducer && !strcmp(reducer, AGGREGATE_REDUCER);
    *config = (struct stream_config){
        .mapper = params_get(params, STREAM_MAPPER),
        .combiner = params_get(params, STREAM_COMBINER),
        .reducer = aggregates ? NULL : reducer,
        .partitioner = params_get(params, STREAM_PARTITIONER),
        .aggregates = aggregates,
        .exit_matters = true,
        .delimited_input = params_get(params, PARAM_DELIMITER) != NULL,
        .part_separator = faro_text(part_separator ? part_separator : "\t"),
    };
    uint64_t reducers = 1;
    faro_bytes field_separator;
    if (read_formats(config, params, error) ||
        params_get_count(params, PARAM_REDUCERS, &reducers, error) ||
        params_get_bool(params, STREAM_EXACT_LINES, &config->exact_lines, error) ||
        params_get_bool(params, STREAM_EXIT_MATTERS, &config->exit_matters, error) ||
        read_separator(params, KEY_FIELD_SEPARATOR, &field_separator, error) ||
        read_line_rules(&config->map, params, "map", error) ||
        read_line_rules(&config->reduce, params, "reduce", error) ||
        read_partitioner(config, params, field_separator.data, error) ||
        read_comparator(config, params, field_separator.data, error))
        return -1;
    config->map_only = reducers == 0;
    config->layout =
        (struct sort_key_layout){config->partitioner != NULL, config->order_fields.spans.count > 0};
    return read_input_rules(config, params, error) ? -1 : read_output_rules(config, params, error);
}

void stream_config_free(struct stream_config *config)
{
    key_fields_free(&config->partition_fields);
    key_fields_free(&config->order_fields);
}
