#include "web/followed_job.h"

#include "base/json_text.h"
#include "base/units.h"
#include "report/job_page.h"

bool record_has_ending(const json_t *record)
{
    const char *status = text_field(record, "status");
    return *status && strcmp(status, "queued") != 0 && strcmp(status, "running") != 0;
}

void followed_job_free(struct followed_job *job)
{
    profile_free(&job->profile);
    *job = (struct followed_job){0};
}

void followed_job_choose(struct followed_job *job, const json_t *record)
{
    if (job->profile.last_launch != hash_field(record, "launch"))
        followed_job_free(job);
    job->profile.last_launch = hash_field(record, "launch");
}

/* Leaves `place` empty if the log is nowhere. One in a work directory may be moved to the output at
 * any moment, so that comes second. */
static int find_log(const json_t *record, struct buffer *place, struct error *error)
{
    const json_t *places = json_object_get(record, "places");
    bool is_there = false;
    for (size_t i = 0; !is_there && i < json_array_size(places); i++) {
        json_bytes_value(json_array_get(places, i), place);
        if (place->failed)
            return error_no_memory(error);
        if (log_has_launch(buffer_text(place), hash_field(record, "launch"), &is_there, error))
            return -1;
        if (!is_there)
            buffer_free(place);
    }
    return 0;
}

void followed_job_read_on(struct followed_job *job, const json_t *record)
{
    struct buffer place = {0};
    struct error error = {0};
    bool failed = find_log(record, &place, &error) ||
                  (place.size && profile_update(&job->profile, place.data, &error));
    /* Where a store has closed or the log is gone, what was read is as good as it was. */
    if (failed && error.permanent) {
        followed_job_free(job);
        followed_job_choose(job, record);
    }
    job->is_absent = !failed && !place.size;
    job->trouble = failed ? error : (struct error){0};
    buffer_free(&place);
}

/* Why the page shows less than a whole report. */
static void explain_gaps(const struct followed_job *job, const json_t *record, struct buffer *to)
{
    const char *status = text_field(record, "status");
    bool has_log = profile_has_begun(&job->profile), has_ended = record_has_ending(record);
    bool wrote_log = json_is_true(json_object_get(record, "wrote_log"));
    if (job->is_absent && (has_log || wrote_log))
        buffer_printf(to, "The job's log is gone: its output has been removed or replaced.%s",
                      has_log ? " This is what was read before." : "");
    else if (job->profile.has_logged_ending)
        return;
    else if (*job->trouble.message && (has_log || wrote_log || !has_ended))
        buffer_printf(to, "The job's log cannot be read%s: %s.", has_log ? " any further" : "",
                      job->trouble.message);
    else if (has_log)
        buffer_printf(to, "%s", has_ended ? "The job's log stops short of its end." : "");
    else if (!strcmp(status, "queued"))
        buffer_printf(to, "The job has been in the queue for %s.",
                      format_duration((int64_t)(real_field(record, "seconds") * SECOND)).text);
    else if (!has_ended)
        buffer_printf(to, "The job has not begun yet.");
    else if (!strcmp(status, "succeeded"))
        buffer_printf(to, "Nothing ran: the output was finished already, and is left as it is.");
    else
        buffer_printf(to, "The job left no log.");
}

/* A log tells of success before the output is in place, so an ending is the record's to tell. */
static const char *status_of(const struct followed_job *job, const json_t *record)
{
    const char *status = text_field(record, "status");
    bool is_silent =
        !strcmp(profile_status(&job->profile), "interrupted") && !*job->trouble.message;
    return is_silent ? "interrupted" : *status ? status : "running";
}

int followed_job_page(struct followed_job *job, const json_t *record, bool is_final,
                      struct buffer *data, struct page *page, struct error *error)
{
    struct profile *profile = &job->profile;
    const char *status = text_field(record, "status"), *cause = text_field(record, "error");
    bool has_log = profile_has_begun(profile), has_ended = record_has_ending(record);
    if (has_log && has_ended && (!profile->ending || strcmp(profile_status(profile), status) != 0))
        profile_conclude(profile, status, cause);
    struct buffer notice = {0};
    explain_gaps(job, record, &notice);
    /* A server may have kept only the start of the cause. */
    json_t *overrides = json_pack(
        "{ss ss ss so sb}", "name", has_log ? profile_name(profile) : text_field(record, "name"),
        "status", status_of(job, record), "cause",
        has_log && has_ended ? text_field(profile->ending, "cause") : cause, "notice",
        json_text(buffer_text(&notice)), "isFinal", is_final);
    int outcome =
        overrides ? job_page(profile, text_field(record, "output"), overrides, data, page, error)
                  : error_no_memory(error);
    json_decref(overrides);
    buffer_free(&notice);
    return outcome;
}
