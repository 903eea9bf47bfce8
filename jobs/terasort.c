#include <faro.h>

enum { RECORD_SIZE = 100, KEY_SIZE = 10 };

static int map(faro_task *task, faro_bytes offset, faro_bytes record)
{
    (void)offset;
    if (record.size < KEY_SIZE)
        return faro_reject(task, "a record is shorter than its key of %d bytes", KEY_SIZE);
    return faro_emit(task, (faro_bytes){record.data, KEY_SIZE},
                     (faro_bytes){record.data + KEY_SIZE, record.size - KEY_SIZE});
}

FARO_JOB(terasort, .map = map, .total_order = true, .input_format = "fixed",
         .record_size = RECORD_SIZE, .output_format = "raw",
         .hot_key_advice = "The job is made for records that differ in their first 10 bytes.",
         .help = "sort records of 100 bytes by their first 10\n"
                 "The part files, in name order, are one sorted sequence.\n"
                 "  faro run terasort rows sorted",
         .parameters = FARO_NO_PARAMETERS);
