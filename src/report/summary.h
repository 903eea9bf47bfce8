/* A job's ending, for people and for programs. */
#ifndef FARO_REPORT_SUMMARY_H
#define FARO_REPORT_SUMMARY_H

#include "master/observer.h"

#define SUMMARY_VERSION 1

/* Appends lines. With `quiet`, only those that the user must not miss: errors and skipped input. */
void summary_as_text(const struct job_ending *ending, const struct settings *settings, bool quiet,
                     struct buffer *to);
/* The caller owns these; NULL if memory ran out. */
json_t *skipped_as_json(const struct job_state *job);
json_t *summary_as_json(const struct job_ending *ending);

/* Appends text as whole lines, each behind a label. Control characters become '?', since the text
 * may come from the input and the reader may be a terminal. */
void append_lines(struct buffer *to, const char *first_label, const char *label, const char *text);
/* Prints such lines to stderr, behind "faro: ". */
void print_to_user(const char *text);
/* As JSON has it. */
const char *exit_status_name(int status);
/* The one that failed the job, or else the first that was skipped; or a zeroed name. */
struct task_name task_to_replay(const struct job_ending *ending);

#endif
