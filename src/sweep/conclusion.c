#include "sweep/conclusion.h"

#include "format/formats.h"

#include "sweep/agenda.h"
#include "sweep/record_index.h"

#include <inttypes.h>
#include <time.h>

/* So many failures are listed, and the first of them with their stderr. */
#define MOST_LISTED 30
#define MOST_QUOTED 10

/* As fields. */
static const char own_names[] =
    "status\0exit\0seconds\0last_line\0error\0files\0tries\0host\0started\0" RECORD_COLUMN;

struct concluding {
    struct sweep_config config;
    struct agenda agenda;
    struct record_index recorded;
    struct buffer row, listed;
    int64_t succeeded, kept, failed;
    uint32_t first_failed;
    const char *quoted_last; /* the stderr of the failure before */
    bool misses_files;
};

/* ---- The table ---- */

PRINTF_LIKE(2, 3) static void put(struct buffer *row, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(row, format, arguments);
    va_end(arguments);
    buffer_append(row, "", 1);
}

static bool is_own_name(faro_bytes name)
{
    return find_name(bytes_of(own_names, sizeof own_names), name) >= 0 ||
           !strcasecmp(name.data, CASE_COLUMN);
}

static void put_header(faro_bytes names, struct buffer *row)
{
    put(row, CASE_COLUMN);
    if (!names.size)
        put(row, "parameters");
    for (faro_bytes name; cut_field(&names, &name);)
        put(row, "%s%s", is_own_name(name) ? "parameter_" : "", name.data);
    buffer_append(row, own_names, sizeof own_names);
}

static void put_time(int64_t micros, struct buffer *row)
{
    char text[32] = "";
    struct tm parts;
    if (micros && gmtime_r(&(time_t){micros / SECOND}, &parts))
        strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%SZ", &parts);
    put(row, "%s", text);
}

static void put_row(const struct concluding *concluding, const struct sweep_case *which,
                    const struct indexed_record *found, const struct outcome *outcome,
                    struct buffer *row)
{
    size_t line_size = case_field(which, 0).size + 1;
    faro_bytes parameters = concluding->agenda.names.size ? bytes_after(which->fields, line_size)
                                                          : bytes_of(which->fields.data, line_size);
    put(row, "%u", which->number);
    buffer_append(row, parameters.data, parameters.size);
    put(row, "%s", *outcome->failure ? "failed" : "succeeded");
    if (outcome->exit_status != NO_EXIT_STATUS)
        buffer_printf(row, "%d", outcome->exit_status);
    buffer_append(row, "", 1);
    put(row, "%" PRId64 ".%03" PRId64, outcome->duration / SECOND,
        outcome->duration % SECOND / MILLISECOND);
    put(row, "%s", outcome->last_line);
    put(row, "%s", outcome->failure);
    put(row, "%" PRIu64, outcome->files);
    put(row, "%" PRIu64, outcome->tries);
    put(row, "%s", outcome->host);
    put_time(outcome->started, row);
    if (found)
        buffer_printf(row, "%s:%" PRIu64, found->file.text, found->offset);
    buffer_append(row, "", 1);
}

/* ---- Failures ---- */

static void describe_parameters(faro_bytes names, const struct sweep_case *which, struct buffer *to)
{
    if (!names.size)
        buffer_printf(to, "%.200s", which->fields.data);
    size_t start = to->size, column = 1;
    for (faro_bytes name; to->size < start + 200 && cut_field(&names, &name); column++)
        buffer_printf(to, "%s%.40s=%.60s", column > 1 ? " " : "", name.data,
                      case_field(which, column).data);
    if (names.size)
        buffer_printf(to, " ...");
}

static bool tells_of_missing_file(const char *errors)
{
    static const char *const phrases[] = {"no such file", "not found",      "no module named",
                                          "cannot open",  "can't open",     "cannot find",
                                          "can't locate", "does not exist", "could not open"};
    for (size_t i = 0; i < COUNT_OF(phrases); i++)
        if (strcasestr(errors, phrases[i]))
            return true;
    return false;
}

static void list_failure(struct concluding *concluding, const struct sweep_case *which,
                         const struct outcome *outcome)
{
    struct buffer *to = &concluding->listed;
    if (!concluding->failed++)
        concluding->first_failed = which->number;
    if (concluding->failed > MOST_LISTED)
        return;
    buffer_printf(to, "\ncase %u (", which->number);
    describe_parameters(concluding->agenda.names, which, to);
    buffer_printf(to, ") %s", outcome->failure);
    if (outcome->tries > 1)
        buffer_printf(to, ", in the last of %" PRIu64 " tries", outcome->tries);
    const char *errors = outcome->last_errors, *last_end = strrchr(errors, '\n');
    bool repeats = concluding->quoted_last && !strcmp(concluding->quoted_last, errors);
    faro_bytes rest = faro_text(
        last_end && (repeats || concluding->failed > MOST_QUOTED) ? last_end + 1 : errors);
    for (faro_bytes line; faro_next_line(&rest, &line);)
        buffer_printf(to, "\n  | %.*s", (int)line.size, line.data);
    concluding->quoted_last = errors;
    concluding->misses_files |= tells_of_missing_file(errors);
}

static void describe_failures(const struct concluding *concluding, struct buffer *to)
{
    const char *output = concluding->config.output_name;
    int64_t all = concluding->succeeded + concluding->failed;
    buffer_printf(to, "%s of %s case%s failed, as %s/" RECORDS_SUMMARY " shows%s",
                  format_count(concluding->failed).text, format_count(all).text,
                  plural((uint64_t)all), output, buffer_text(&concluding->listed));
    if (concluding->failed > MOST_LISTED)
        buffer_printf(to, "\nand %s more", format_count(concluding->failed - MOST_LISTED).text);
    if ((concluding->misses_files || !concluding->succeeded) && !concluding->config.runs_here)
        buffer_printf(to, "\neach case has a directory of its own, with only the files that the "
                          "command names; see --link and --here");
    buffer_printf(to,
                  "\nfor all of one's stderr: faro case --stderr %s %u"
                  "\nthe same command with --resume runs only those that failed",
                  output, concluding->first_failed);
    to->failed |= concluding->listed.failed;
}

/* ---- The whole ---- */

static int write_rows(struct concluding *concluding, struct record_writer *writer,
                      struct error *error)
{
    static const struct outcome unrecorded = {.exit_status = NO_EXIT_STATUS,
                                              .host = "",
                                              .failure = "has no record, or a damaged one",
                                              .last_line = "",
                                              .last_errors = ""};
    struct buffer *row = &concluding->row;
    put_header(concluding->agenda.names, row);
    int status = csv_output_format.write_header(
        writer, (struct table_header){.names = buffer_bytes(row)}, error);
    struct sweep_case which;
    for (faro_bytes rest = concluding->agenda.cases; !status && agenda_next_case(&rest, &which);) {
        const struct indexed_record *found = record_index_find(&concluding->recorded, which.key);
        struct outcome outcome =
            found ? record_index_outcome(&concluding->recorded, found) : unrecorded;
        if (*outcome.failure)
            list_failure(concluding, &which, &outcome);
        concluding->succeeded += !*outcome.failure;
        concluding->kept += !*outcome.failure && outcome.run != concluding->agenda.run;
        buffer_truncate(row, 0);
        put_row(concluding, &which, found, &outcome, row);
        status = row->failed
                     ? error_no_memory(error)
                     : csv_output_format.write(writer, buffer_bytes(row), FARO_EMPTY, error);
    }
    return status;
}

static int write_table(struct concluding *concluding, const char *path, struct error *error)
{
    struct params none = {0};
    struct output_request request = {path, FARO_TEXT, FARO_NONE, .params = &none};
    struct record_writer *writer = csv_output_format.open(&request, error);
    if (!writer)
        return -1;
    struct error later;
    int status = write_rows(concluding, writer, error);
    return csv_output_format.close(writer, &(uint64_t){0}, status ? &later : error) ? -1 : status;
}

/* An executor that was lost or stopped never synced its last records. */
static int sync_records(const char *output, struct error *error)
{
    char *records = vfs_join(output, RECORDS_DIRECTORY, error);
    int status = records ? vfs_sync_path(records, VFS_WHOLE_TREE, error) : -1;
    free(records);
    return status;
}

int sweep_conclude(const struct job_spec *job, const char *path, bool syncs,
                   struct conclusion *conclusion, struct error *error)
{
    struct concluding concluding = {.agenda = agenda_of(job)};
    struct counters *counters = &conclusion->counters;
    bool failed =
        sweep_config_read(&concluding.config, &job->params, error) ||
        record_index_read_on(&concluding.recorded, job->output, 0, error) ||
        (syncs && sync_records(job->output, error)) || write_table(&concluding, path, error) ||
        counters_add_user(counters, CASES_GROUP, CASES_SUCCEEDED, concluding.succeeded, error) ||
        counters_add_user(counters, CASES_GROUP, CASES_KEPT, concluding.kept, error) ||
        counters_add_user(counters, CASES_GROUP, CASES_FAILED, concluding.failed, error);
    if (!failed && concluding.failed) {
        describe_failures(&concluding, &conclusion->failure);
        failed = conclusion->failure.failed && error_no_memory(error);
    }
    sweep_config_free(&concluding.config);
    record_index_free(&concluding.recorded);
    buffer_free(&concluding.row);
    buffer_free(&concluding.listed);
    return failed ? -1 : 0;
}
