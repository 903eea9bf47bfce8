/* Outputs other than the part itself: NAME/part-r-00000. The first few are written as their records
 * come, if there is memory to compress them. The rest wait in a spool and are written one after
 * another at the end, so that descriptors and buffers do not grow with the number of names. */
#include "api/output/part_writer.h"

#include "base/ascii.h"
#include "codec/allowance.h"
#include "format/files/output_names.h"

#include <search.h>

#define OPEN_AT_ONCE 4
#define MAX_NAMES 10000

struct named_output {
    faro_bytes name; /* first, so that a name alone can be looked up */
    struct output_file file;
    struct spool_queue waiting;
    struct part_writer *part;
    char text[];
};

static int compare_names(const void *a, const void *b)
{
    return bytes_compare(*(const faro_bytes *)a, *(const faro_bytes *)b);
}

/* A directory called part-r-00001 would be in the way of another task's file. */
static bool has_step_like_a_part(faro_bytes name)
{
    return bytes_start_with(name, PART_PREFIX) ||
           memmem(name.data, name.size, "/" PART_PREFIX, strlen("/" PART_PREFIX));
}

static int check_new_name(const struct part_writer *part, faro_bytes name, struct error *error)
{
    if (part->named.count == MAX_NAMES)
        return error_permanent(error, "a task can write to at most %d named outputs", MAX_NAMES);
    if (name.size && name.size <= MAX_OUTPUT_NAME / 2 && is_output_name(name) &&
        !has_step_like_a_part(name))
        return 0;
    return error_permanent(error,
                           "'%.*s' cannot name an output: that takes a relative path of 1 to %d "
                           "bytes, with no '.' or '..', and no step that starts with '" PART_PREFIX
                           "'",
                           (int)MIN(name.size, 100), name.data, MAX_OUTPUT_NAME / 2);
}

/* Each open file has an encoder, as the part itself has. */
static bool may_open_latest(const struct part_writer *part)
{
    uint64_t all = output_memory(part->format, &part->task->spec->params, part->named.count + 1);
    struct codec_need need = {FOR_ENCODING, .now = all};
    return part->named.count <= OPEN_AT_ONCE && !allowance_ask(need, &(struct error){0});
}

static struct named_output *add_output(struct part_writer *part, faro_bytes name)
{
    struct error *error = &part->task->error;
    if (check_new_name(part, name, error))
        return NULL;
    struct named_output *output = calloc(1, sizeof *output + name.size);
    if (!output || !ARRAY_PUSH(&part->named, output)) { /* NOLINT(bugprone-sizeof-expression) */
        free(output);
        error_no_memory(error);
        return NULL;
    }
    output->name = bytes_of(memcpy(output->text, name.data, name.size), name.size);
    output->part = part;
    if (!tsearch(output, &part->names, compare_names)) {
        error_no_memory(error);
        return NULL;
    }
    return !may_open_latest(part) || !output_file_open(part, &output->file, name) ? output : NULL;
}

int named_outputs_put(struct part_writer *part, faro_bytes name, faro_bytes key, faro_bytes value)
{
    struct named_output **found = tfind(&name, &part->names, compare_names);
    struct named_output *output = found ? *found : add_output(part, name);
    if (!output)
        return -1;
    return output->file.writer
               ? output_file_put(part, &output->file, key, value)
               : spool_add(&part->spool, &output->waiting, key, value, &part->task->error);
}

static int put_waiting_record(void *context, faro_bytes key, faro_bytes value)
{
    struct named_output *output = context;
    task_step(output->part->task);
    return output_file_put(output->part, &output->file, key, value);
}

static void leave_alone(void *output)
{
    (void)output;
}

int named_outputs_close(struct part_writer *part, int status)
{
    for (size_t i = 0; i < part->named.count; i++) {
        struct named_output *output = part->named.items[i];
        if (!status && !output->file.writer &&
            (output_file_open(part, &output->file, output->name) ||
             spool_replay(&part->spool, &output->waiting, put_waiting_record, output,
                          &part->task->error)))
            status = -1;
        status = output_file_close(part, &output->file, status);
        buffer_free(&output->waiting.records);
        free(output);
    }
    tdestroy(part->names, leave_alone);
    ARRAY_FREE(&part->named);
    spool_free(&part->spool);
    return status;
}
