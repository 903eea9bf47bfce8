#include "bench/sweep_page.h"

#include "bench/results.h"
#include "report/page.h"
#include "vfs/vfs.h"

#include <ctype.h>

#define MAX_FILE_SIZE (1024 * MIB)

static const char script[] = {
#include "src/bench/sweep.js.inc"
    0};

/* Checks the fields that the script leans on, and adds to the count of results. */
static int check_launch(json_t *launch, size_t *count, struct error *error)
{
    json_error_t flaw;
    json_t *results = NULL;
    const char *benchmark, *status;
    int version;
    if (json_unpack(launch, "{si ss ss s?o}", "version", &version, "benchmark", &benchmark,
                    "status", &status, "results", &results))
        return error_set(error, "this JSON is not from 'faro bench shuffle --json'");
    if (version != RESULTS_VERSION)
        return error_set(error, "the results have version %d, and this Faro reads version %d",
                         version, RESULTS_VERSION);
    if (results && json_unpack_ex(launch, &flaw, JSON_VALIDATE_ONLY, "{s[] s{si s[]}}", "results",
                                  "machine", "ranks", "topology"))
        return error_set(error, "%s", flaw.text);
    for (size_t i = 0; i < json_array_size(results); i++)
        if (json_unpack_ex(json_array_get(results, i), &flaw, JSON_VALIDATE_ONLY,
                           "{ss sb sF sF sF sF sF sF sF sF s[{}]}", "shuffle", "valid", "bytes",
                           "record_size", "chunk_size", "seconds", "seconds_min", "seconds_max",
                           "bytes_per_second", "skew", "per_rank"))
            return error_set(error, "result %zu: %s", i + 1, flaw.text);
    *count += json_array_size(results);
    return 0;
}

/* Appends a JSON list of the launches. */
static int list_launches(const struct buffer *file, struct buffer *list, struct error *error)
{
    const char *text = buffer_text(file);
    size_t at = strncmp(text, BYTE_ORDER_MARK, 3) != 0 ? 0 : 3, launches = 0, results = 0;
    for (json_error_t flaw;; at += (size_t)flaw.position) {
        while (isspace((unsigned char)text[at]))
            at++;
        if (at == file->size)
            break;
        if (text[at] != '{')
            return error_set(error, "at byte %zu: expected the output of %s", at,
                             "'faro bench shuffle --json'; for a job, name its output directory");
        json_t *launch = json_loadb(text + at, file->size - at, JSON_DISABLE_EOF_CHECK, &flaw);
        if (!launch)
            return error_set(error, "at byte %zu: %s", at + (size_t)flaw.position, flaw.text);
        int status = check_launch(launch, &results, error);
        json_decref(launch);
        if (status)
            return error_prefix(error, "launch %zu", launches + 1);
        buffer_append(list, launches++ ? "," : "[", 1);
        buffer_append(list, text + at, (size_t)flaw.position);
    }
    buffer_append(list, "]", 1);
    if (list->failed)
        return error_no_memory(error);
    return results ? 0 : error_set(error, "it holds no results");
}

int sweep_page_write(const char *path, struct buffer *to, struct error *error)
{
    struct buffer file = {0}, list = {0};
    struct vfs_status found;
    if (vfs_stat(path, &found, error))
        return -1;
    if (found.size > MAX_FILE_SIZE)
        return error_set(error, "%s is too large to be a benchmark's results", path);
    int status = vfs_read_file(path, &file, error);
    if (!status && list_launches(&file, &list, error))
        status = error_prefix(error, "%s", path);
    if (!status)
        page_write(&(struct page){"Shuffle benchmark", "sweep", script, buffer_text(&list), NULL},
                   to);
    buffer_free(&file);
    buffer_free(&list);
    return status;
}
