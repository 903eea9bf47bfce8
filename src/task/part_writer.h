/* An attempt's part file, written in the staging directory for the master to publish. */
#ifndef FARO_TASK_PART_WRITER_H
#define FARO_TASK_PART_WRITER_H

#include "task/context.h"

struct part_writer {
    struct record_sink sink;
    const struct output_format *format;
    struct record_writer *writer;
    faro_task *task;
};

/* Makes the task emit into the file. The caller closes it, also after an error. */
int part_writer_open(struct part_writer *part, faro_task *task, const struct task_spec *spec);
/* `status` is the attempt's so far, and comes back unless closing fails. */
int part_writer_close(struct part_writer *part, int status, struct task_result *result);

#endif
