/* Reads records of a length byte and that many bytes, and writes them as a list in brackets. */
#include <faro.h>

static int read_records(faro_task *task, int64_t start, int64_t end)
{
    for (int64_t at = start; at < end;) {
        faro_bytes length = faro_read(task, at, 1);
        size_t size = length.size ? (unsigned char)*length.data : 0;
        faro_bytes record = faro_read(task, at + 1, size);
        if (record.size < size)
            return faro_reject(task, "%s is cut short at byte %lld", faro_input_file(task),
                               (long long)at);
        if (faro_map(task, record, faro_long(1)))
            return 1;
        at += 1 + (int64_t)size;
    }
    return 0;
}

static int write_record(faro_task *task, faro_bytes key, faro_bytes count)
{
    for (int64_t left = faro_as_long(count); left > 0; left--)
        faro_write(task, key);
    return faro_write(task, faro_text(";"));
}

static int open_bracket(faro_task *task)
{
    return faro_write(task, faro_text("["));
}

static int close_bracket(faro_task *task)
{
    return faro_write(task, faro_text("]"));
}

FARO_JOB(own_format, .read = read_records, .write = write_record, .value_type = FARO_LONG,
         .reduce = faro_sum, .reduce_setup = open_bracket, .reduce_cleanup = close_bracket);
