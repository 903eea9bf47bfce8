/* Output formats: records into one part file. */
#ifndef FARO_FORMAT_OUTPUT_H
#define FARO_FORMAT_OUTPUT_H

#include "base/params.h"

#define PARAM_SEPARATOR "mapreduce.output.textoutputformat.separator"

struct record_writer;

struct output_format {
    const char *name;
    /* Refuses types that the format cannot write. NULL if it takes them all. */
    int (*check_types)(faro_type key_type, faro_type value_type, struct error *error);
    /* Creates the file. The parameters must outlive the writer. */
    struct record_writer *(*open)(const char *path, faro_type key_type, faro_type value_type,
                                  const struct params *params, struct error *error);
    /* The caller has checked that key and value are of their types. */
    int (*write)(struct record_writer *writer, faro_bytes key, faro_bytes value,
                 struct error *error);
    /* Completes the file and gives its size. Frees the writer, also on an error. */
    int (*close)(struct record_writer *writer, uint64_t *size, struct error *error);
};

/* "text" or "raw". For another name, a permanent error that lists these. */
const struct output_format *output_format_find(const char *name, struct error *error);

#endif
