/* A Streaming job's parameters, read and checked. */
#ifndef FARO_STREAMING_CONFIG_STREAM_CONFIG_H
#define FARO_STREAMING_CONFIG_STREAM_CONFIG_H

#include "format/schema.h"
#include "streaming/config/encoding.h"
#include "streaming/config/key_fields.h"
#include "streaming/config/properties.h"
#include "streaming/config/sort_key.h"

/* How records become lines for a command, and how its lines become records. */
struct line_rules {
    enum encoding input, output;
    faro_bytes input_separator, output_separator;
    uint64_t key_fields;
};

/* It borrows from the parameters. Its holder frees it, also after an error. */
struct stream_config {
    const char *mapper, *combiner, *reducer, *partitioner; /* each NULL if there is none */
    bool aggregates, map_only;
    bool exact_lines, exit_matters;
    bool sends_key;   /* to the mapper */
    bool reads_lines; /* of text, with no key: they may then go to the mapper as they lie */
    bool delimited_input;
    enum data_kind input, output;
    const struct writable *map_class, *written_class; /* of map output, and of the job's */
    bool writes_by_key;
    bool prints_output; /* its class is not Text, but its format is */
    bool writes_json;
    bool writes_table;  /* from lines of text, which then pass exactly: a tab more is a cell more */
    bool doubts_commas; /* since only the name of its file has asked for a table */
    bool undoes_escapes, doubts_escapes; /* the second if Faro gave the mapper none */
    bool may_keep_header,
        header_follows_rows; /* the second if a mapper decides how wide they are */
    faro_bytes part_separator;
    struct line_rules map, reduce; /* a combiner has the reducer's */

    bool partitions_by_fields;
    struct key_fields partition_fields, order_fields;
    struct sort_key_layout layout;
};

int stream_config_read(struct stream_config *config, const struct params *params,
                       struct error *error);
void stream_config_free(struct stream_config *config);

/* The key ends at the rules' Nth separator. With fewer, the whole line is the key. */
static inline struct line split_line(const struct line_rules *rules, faro_bytes text)
{
    faro_bytes separator = rules->output_separator, rest = text;
    if (UNLIKELY(rules->output != ENCODING_TEXT)) {
        struct line record;
        encoding_take_record(rules->output, &rest, &record);
        return record;
    }
    for (uint64_t left = rules->key_fields; left > 0; left--) {
        const char *found = separator.size == 1
                                ? memchr(rest.data, *separator.data, rest.size)
                                : memmem(rest.data, rest.size, separator.data, separator.size);
        if (!found)
            return (struct line){text, FARO_EMPTY, false};
        rest = bytes_after(rest, (size_t)(found - rest.data) + separator.size);
    }
    return (struct line){{text.data, text.size - rest.size - separator.size}, rest, true};
}

#endif
