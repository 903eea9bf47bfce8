#include "cli/pipes/copy.h"

#include "api/registry.h"
#include "base/clock.h"
#include "base/system/descriptor.h"
#include "format/counting.h"
#include "format/text/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#define CHUNK_SIZE (256 * KIB)
#define HEAD_SIZE 512
/* Formats look at a file's top to settle its dialect, so a sample is first tried with this much, or
 * with what a slow writer has sent in this time. */
#define FIRST_TRIAL_SIZE MIB
#define TRIAL_INTERVAL SECOND
/* Lines to spare where the job's format is not known: a header, titles, comments. */
#define SPARE_LINES 100

struct copying {
    struct pipe_copy *copy;
    size_t stem; /* of the path */
    int to;
    uint64_t size;
};

/* ---- Naming ---- */

static int give_extensions(struct copying *copying, const char *of_records, const char *of_codec,
                           struct error *error)
{
    struct buffer *path = &copying->copy->path, named = {0};
    buffer_printf(&named, "%.*s%s%s", (int)copying->stem, path->data, of_records, of_codec);
    int status = named.failed ? error_no_memory(error)
                 : rename(path->data, named.data)
                     ? error_system(error, "cannot make %s", named.data)
                     : 0;
    buffer_free(status ? &named : path);
    if (!status)
        *path = named;
    return status;
}

/* What cannot be read is for the job to refuse. */
static const char *extension_of_records(const struct copying *copying)
{
    struct input_range whole = {copying->copy->path.data, 0, copying->size};
    struct error ignored;
    struct reader *reader =
        open_text_as(&whole, SINGLE_SHAPE, &copying->copy->request->params, &ignored);
    const char *extension = NULL;
    size_t number = 0;
    bool has_comments = false; /* as only FASTA may */
    for (struct batch batch; reader && !extension && reader->next(reader, &batch, &ignored) > 0;) {
        for (size_t i = 0; !extension && i < batch.count; i++) {
            faro_bytes line = batch.records[i].value;
            char first = (char)(line.size ? *line.data : 0);
            if (number == 0 && first == FASTA_COMMENT_MARK) {
                has_comments = true;
                continue;
            }
            if (number == 0 && first == FASTA_MARK && line.size > 1 && line.data[1] != ' ')
                extension = ".fasta";
            else if (number == 2)
                extension = first == '+' && !has_comments ? ".fastq" : "";
            else if (number == 1 ? !could_be_bases(line) : line.size && first != FASTQ_MARK)
                extension = "";
            number += number || line.size;
        }
    }
    reader_close(reader);
    return extension ? extension : "";
}

/* A named pipe's own extensions count, as a file's do. */
static int name_by_content(struct copying *copying, struct error *error)
{
    const struct pipe_copy *copy = copying->copy;
    const struct params *params = &copy->request->params;
    char head[HEAD_SIZE];
    size_t size = MIN(sizeof head, copying->size);
    struct text_shape shape;
    if (give_extensions(copying, "", "", error) ||
        text_shape_of(copy->path.data, params, &shape, error))
        return -1;
    if (codec_for_path(copy->path.data))
        return 0;
    if (read_all_at(copying->to, head, size, 0))
        return error_system(error, "cannot read %s", copy->path.data);
    const char *packing = compression_by_magic(bytes_of(head, size));
    const struct codec *codec = packing && !params_get(params, PARAM_INPUT_CODEC)
                                    ? codec_find(packing, &(struct error){0})
                                    : NULL;
    const char *of_codec = codec ? codec->extension : "";
    if (give_extensions(copying, "", of_codec, error))
        return -1;
    return shape.kind == SHAPE_SINGLE
               ? give_extensions(copying, extension_of_records(copying), of_codec, error)
               : 0;
}

/* ---- Enough for a sample ---- */

struct sample_trials {
    const struct input_format *format; /* NULL if all is to be copied */
    struct params params;
    uint64_t wanted, granule, longest_record;
    uint64_t size, records, size_with_fewer; /* at the latest trial */
    int64_t due;
};

/* The formats of a job in a file are not known before it is compiled, nor those of a chain's jobs.
 * Lines stand in for their records then, and planning checks that guess. */
static int prepare_trials(struct sample_trials *trials, const struct job_request *request,
                          struct error *error)
{
    struct params *params = &trials->params;
    if (records_wanted(&request->params, &trials->wanted, error))
        return -1;
    if (trials->wanted == ALL_RECORDS)
        return 0;
    const faro_job *job = registry_find(request->job, 0);
    const char *format = params_get(&request->params, PARAM_INPUT_FORMAT);
    bool is_known = format || (job && !job->drive && !job->read);
    struct short_text record_size;
    snprintf(record_size.text, sizeof record_size.text, "%zu", job ? (size_t)job->record_size : 0);
    if (params_copy(params, &request->params, error) ||
        (!format && job && job->input_format &&
         params_set(params, PARAM_INPUT_FORMAT, job->input_format, error)) ||
        (job && job->record_size && !params_get(params, PARAM_RECORD_SIZE) &&
         params_set(params, PARAM_RECORD_SIZE, record_size.text, error)) ||
        params_get_size(params, PARAM_RECORD_SIZE, &trials->granule, error) ||
        record_limit(params, &trials->longest_record, error) ||
        !(trials->format = job_input_format(params, error)))
        return -1;
    trials->granule = MAX(trials->granule, 1);
    trials->wanted = is_known ? trials->wanted + 1 : 2 * trials->wanted + SPARE_LINES;
    trials->due = clock_now() + TRIAL_INTERVAL;
    /* An HDF5 file cannot be opened in part. */
    if (trials->format->kind == DATA_ARRAYS)
        trials->format = NULL;
    return 0;
}

/* 1 if the copy can end here, 0 if not, or -1. A fault is most likely that of the unfinished end,
 * but one that outlasts the longest record is the data's own, for the job to report. */
static int try_sample(struct copying *copying, struct sample_trials *trials, struct error *error)
{
    int64_t began = clock_now();
    if (name_by_content(copying, error))
        return -1;
    struct input_range start = {copying->copy->path.data, 0,
                                copying->size - copying->size % trials->granule};
    struct record_count count;
    struct vfs_pin pin;
    vfs_pin_size(&pin, start.path, start.length);
    bool failed = count_records(trials->format, &start, &trials->params, trials->wanted, &count,
                                &(struct error){0});
    vfs_unpin(&pin);
    if (count.records > trials->records)
        trials->size_with_fewer = copying->size;
    trials->records = count.records;
    trials->size = copying->size;
    trials->due = clock_now() + TRIAL_INTERVAL + 4 * (clock_now() - began);
    if (count.records < trials->wanted &&
        !(failed && copying->size - trials->size_with_fewer > trials->longest_record))
        return 0;
    copying->size = start.length;
    return ftruncate(copying->to, (off_t)start.length)
               ? error_system(error, "cannot write %s", start.path)
               : 1;
}

/* It waits for the pipe no longer than until then. */
static bool is_time_for_trial(const struct copying *copying, const struct sample_trials *trials)
{
    if (!trials->format || copying->size == trials->size)
        return false;
    struct pollfd pipe = {copying->copy->from, POLLIN, 0};
    int64_t left = trials->due - clock_now();
    return copying->size >= MAX(2 * trials->size, FIRST_TRIAL_SIZE) || left <= 0 ||
           !poll(&pipe, 1, (int)(left / MILLISECOND));
}

/* ---- Copying ---- */

/* 1, or 0 at the pipe's end, or -1. Its writer may have left it non-blocking. */
static int copy_chunk(struct copying *copying, char *chunk, struct error *error)
{
    const struct pipe_copy *copy = copying->copy;
    ssize_t got;
    while ((got = read(copy->from, chunk, CHUNK_SIZE)) < 0 && (errno == EINTR || errno == EAGAIN))
        poll(&(struct pollfd){copy->from, POLLIN, 0}, 1, -1);
    if (got < 0)
        return error_system(error, "cannot read %s", copy->name);
    if (write_all(copying->to, chunk, (size_t)got))
        return error_system(error, "cannot save %s as %s", copy->name, copy->path.data);
    copying->size += (uint64_t)got;
    return got > 0;
}

static int copy_enough(struct copying *copying, struct sample_trials *trials, char *chunk,
                       struct error *error)
{
    int status;
    while ((status = copy_chunk(copying, chunk, error)) > 0) {
        int is_enough = is_time_for_trial(copying, trials) ? try_sample(copying, trials, error) : 0;
        copying->copy->is_cut = is_enough > 0;
        if (is_enough)
            return MIN(is_enough, 0);
    }
    return status ? -1 : name_by_content(copying, error);
}

int copy_pipe(struct pipe_copy *copy, struct error *error)
{
    struct copying copying = {
        copy, copy->path.size,
        .to = open(copy->path.data, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600)};
    if (copying.to < 0)
        return error_system(error, "cannot make %s", copy->path.data);
    struct sample_trials trials = {0};
    char *chunk = allocate_zeroed(CHUNK_SIZE, error);
    bool failed = !chunk || prepare_trials(&trials, copy->request, error) ||
                  copy_enough(&copying, &trials, chunk, error);
    if (close(copying.to) && !failed)
        failed = error_system(error, "cannot save %s as %s", copy->name, copy->path.data);
    free(chunk);
    params_free(&trials.params);
    return failed ? -1 : 0;
}
