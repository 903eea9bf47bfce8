/* The options of faro sql, and how each of its jobs gets its own from them. */
#ifndef FARO_CLI_SQL_OPTIONS_H
#define FARO_CLI_SQL_OPTIONS_H

#include "base/system/word_list.h"
#include "cli/options/run_options.h"
#include "sql/catalogue/catalogue.h"
#include "sql/catalogue/statement.h"

#define SQL_OUTPUT_FORMATS "parquet|csv|tsv|jsonl|hdf5|kv"
#define SQL_INPUT_FORMATS SQL_OUTPUT_FORMATS
#define KEYED_TABLE_HAS_NO_PARTITIONS                                                              \
    "a keyed table is in the order of its key, and cannot be partitioned"

/* What OUTPUT's name asks for. One that tells no format is a directory of Parquet. */
struct named_output {
    const char *format;
    bool is_file;
};
struct named_output output_by_name(const char *output);

extern const struct syntax sql_syntax;
void describe_sql_command(struct buffer *to);

/* That a user may set it, by -D or by SET. */
int check_sql_parameter(const char *name, const char *value, struct error *error);

/* Each gets more of the command's options than the one before. */
enum job_role {
    JOB_FOR_CLIENT,
    JOB_FOR_TABLE,
    JOB_FOR_COPY,
    JOB_FOR_OUTPUT, /* the last statement's, under -o */
    JOB_ALONE,      /* the same, where that is the only statement */
    JOB_WITH_RANKS,
};

/* Starts zeroed, and stays put. Its holder frees it, also after an error. */
struct sql_job {
    struct word_list words; /* options as faro run takes them, one in each word */
    struct arguments arguments;
    struct run_options options;
    uint64_t identity; /* what tells it from other jobs of the same query and options; or 0 */
};

/* The holder may add words after this. */
void sql_job_inherit(struct sql_job *job, const struct arguments *command, enum job_role role);
/* What SET has set, which overrules -D. */
void sql_job_add_settings(struct sql_job *job, const struct params *settings, enum job_role role);
/* Whether it is named like a file of a well-known kind, but tells no format of Faro's. An ending
 * that is for any text, such as .txt, may count or not. */
bool has_foreign_ending(const char *path, bool counts_text);
/* Refuses such a name, for an output whose format is not given. */
int check_output_name(const char *output, struct error *error);
/* For both, `format` may be NULL. */
bool is_keyed_format(const char *format);
int check_is_no_keyed_table(const char *output, const char *format, struct error *error);
/* Adds those for an output of the user's. `format` may be NULL, and then its name or else the
 * default decides. */
void sql_job_choose_format(struct sql_job *job, const char *output, const char *format,
                           bool is_partitioned);
int sql_job_partition(struct sql_job *job, const struct column_list *columns, struct error *error);
/* Fills in the options. The output is borrowed. */
int sql_job_compose(struct sql_job *job, const char *output, struct error *error);
/* All of that, for -o. */
int sql_job_for_output(struct sql_job *job, const struct arguments *command, struct error *error);
/* After composing. */
int sql_job_set_query(struct sql_job *job, faro_bytes query, const struct catalogue *catalogue,
                      struct error *error);
void sql_job_free(struct sql_job *job);

#endif
