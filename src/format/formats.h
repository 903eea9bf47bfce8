/* The built-in formats. Each defines its own reader or writer. */
#ifndef FARO_FORMAT_FORMATS_H
#define FARO_FORMAT_FORMATS_H

#include "format/input.h"
#include "format/output.h"

extern const struct input_format text_input_format, key_value_input_format, n_line_input_format,
    whole_input_format, paths_input_format, sequence_input_format, sequence_text_input_format,
    fixed_input_format, rows_input_format, hdf5_input_format, fastq_input_format,
    fasta_input_format;
extern const struct output_format text_output_format, raw_output_format, sequence_output_format,
    map_file_output_format, hdf5_output_format;
extern const struct input_format csv_input_format, tsv_input_format, jsonl_input_format,
    parquet_input_format, table_input_format;
extern const struct output_format csv_output_format, tsv_output_format, jsonl_output_format,
    parquet_output_format;

#endif
