#include "doctor/launched_survey.h"

#include "base/clock.h"
#include "base/json_text.h"
#include "base/system/stop_signals.h"
#include "base/system/word_list.h"
#include "doctor/start_failure.h"
#include "doctor/survey.h"
#include "doctor/test_directory.h"
#include "launch/relay.h"
#include "launch/transport_choice.h"

#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

#define EXIT_GRACE (3 * SECOND)
/* After one rank has said why it cannot start, mpirun may leave the others waiting for ever. */
#define FAILURE_GRACE SECOND
#define START_TIME_PER_RANK (SECOND / 4)

void launched_survey_take_part(const struct doctor_request *request, const char *test_directory)
{
    struct team team = {0};
    struct buffer text = {0};
    json_t *site = json_object();
    survey_run(&team, request, test_directory, site);
    json_append(&text, site);
    /* A rank that has lost the others may be the only one left to say so. */
    if (team.world.rank == 0 || team.is_out_of_step)
        relay_record_write(stdout, RELAY_RESULT, buffer_text(&text));
    buffer_free(&text);
    json_decref(site);
    team_stop(&team, EXIT_SUCCESS);
}

/* NULL until they have come whole. */
static json_t *take_facts(struct buffer *output)
{
    struct buffer record = {0};
    json_t *facts = NULL;
    while (!facts && relay_record_take(output, &record))
        facts = record.data[0] == RELAY_RESULT       ? json_loads(record.data + 1, 0, NULL)
                : record.data[0] == RELAY_OTHER_MODE ? json_pack("{sb}", "other_mode", true)
                                                     : NULL;
    buffer_free(&record);
    return facts;
}

static json_t *describe_failure(struct host_reply *reply, const json_t *facts)
{
    buffer_printf(&reply->errors, "\n%s%s", text_field(facts, "start_error"),
                  text_field(facts, "survey_error"));
    return json_pack("{so sb}", "said", json_text(buffer_text(&reply->errors)), "timed_out",
                     !reply->in_time);
}

static bool is_hopeless(const struct host_reply *reply)
{
    return start_failure_find(buffer_text(&reply->errors));
}

static json_t *await_facts(struct mpirun *mpirun, struct host_reply *reply, int64_t patience)
{
    json_t *facts = NULL;
    for (int64_t deadline = clock_now() + patience;
         !facts && !reply->in_time && clock_now() < deadline && !stop_signals_seen();) {
        clock_sleep(5 * MILLISECOND);
        reply->in_time = mpirun_has_exited(mpirun);
        mpirun_read(mpirun, &reply->output, &reply->errors);
        facts = take_facts(&reply->output);
        if (is_hopeless(reply))
            deadline = MIN(deadline, clock_now() + FAILURE_GRACE);
    }
    reply->in_time |= facts != NULL;
    return facts;
}

enum survey_outcome { SURVEY_FAILED, SURVEY_DONE, SURVEY_NEEDS_OTHER_MODE };

static enum survey_outcome survey_once(const struct doctor_request *request,
                                       struct placement placement, struct transport_choice choice,
                                       char *const *arguments, json_t *site)
{
    struct launch launch = {.id = (uint64_t)getpid(),
                            .time = clock_read(CLOCK_REALTIME),
                            .mode_is_guess = choice.is_guess};
    struct mpirun mpirun = {.output = -1, .errors = -1};
    struct host_reply reply = {0};
    struct error error;
    json_t *facts = NULL;
    placement.mode = choice.mode;
    if (relay_export(&launch, &error) || mpirun_start(&mpirun, placement, arguments, &error)) {
        buffer_printf(&reply.errors, "%s", error.message);
        reply.in_time = true;
    } else {
        facts = await_facts(&mpirun, &reply,
                            request->timeout + (int64_t)placement.ranks * START_TIME_PER_RANK);
    }
    bool has_hosts = json_object_get(facts, "hosts");
    bool needs_other_mode = json_object_get(facts, "other_mode");
    /* mpirun passes this on, and the ranks tidy up. */
    bool is_stopping = stop_signals_seen() && mpirun.pid && !kill(mpirun.pid, SIGUSR1);
    mpirun_end(&mpirun, has_hosts || needs_other_mode || is_stopping ? EXIT_GRACE : 0);
    json_object_del(site, "launch_failure");
    if (has_hosts)
        json_object_update(site, facts);
    else
        json_object_set_new(site, "launch_failure", describe_failure(&reply, facts));
    json_decref(facts);
    buffer_free(&reply.output);
    buffer_free(&reply.errors);
    return has_hosts ? SURVEY_DONE : needs_other_mode ? SURVEY_NEEDS_OTHER_MODE : SURVEY_FAILED;
}

/* On the transport that a job would get. True if the hosts' facts have come. */
static bool survey_together(const struct doctor_request *request, struct placement placement,
                            char *const *arguments, json_t *site)
{
    struct transport_choice choice = transport_choice_make(placement);
    enum survey_outcome outcome;
    while ((outcome = survey_once(request, placement, choice, arguments, site)) ==
           SURVEY_NEEDS_OTHER_MODE)
        transport_choice_correct(&choice);
    return outcome == SURVEY_DONE;
}

/* Another build may work alone, and yet not with this one. */
static bool works_alone(void *context, struct host_reply *reply)
{
    json_t *site = context, *facts = take_facts(&reply->output);
    json_t *host = json_array_get(json_object_get(facts, "hosts"), 0);
    bool works = host && hash_field(host, "build") == hash_field(site, "build");
    if (works) {
        json_array_append(json_object_get(site, "working_alone"), host);
    } else {
        json_t *absent = describe_failure(reply, facts);
        char name[256];
        snprintf(name, sizeof name, "%.*s", (int)strcspn(reply->entry, ":"), reply->entry);
        json_object_set_new(absent, "name", json_text(name));
        json_object_set_new(absent, "other_build", json_boolean(host));
        json_array_append_new(json_object_get(site, "absent"), absent);
    }
    json_decref(facts);
    return works;
}

static bool compose(const struct doctor_request *request, const char *test_directory,
                    struct word_list *command)
{
    const struct settings *settings = &request->settings;
    word_list_add(command, faro_text("doctor"));
    word_list_printf(command, SURVEY_OPTION "%s%s", *test_directory ? "=" : "", test_directory);
    word_list_printf(command, "--timeout=%" PRId64 "ms", request->timeout / MILLISECOND);
    if (settings->slots)
        word_list_printf(command, "--slots=%" PRIu64, settings->slots);
    if (settings->memory)
        word_list_printf(command, "--memory=%" PRIu64, settings->memory);
    if (settings->scratch)
        word_list_printf(command, "--scratch=%s", settings->scratch);
    return word_list_finish(command);
}

void launched_survey_run(const struct doctor_request *request, struct placement *placement,
                         struct roll_call *call, json_t *site)
{
    struct test_directory directory;
    struct word_list command = {0};
    struct error error;
    if (test_directory_make(&directory, request->directory, &error))
        json_object_set_new(site, "directory_error", json_text(error.message));
    if (!compose(request, directory.path, &command) && error_no_memory(&error)) {
        json_object_set_new(site, "start_error", json_text(error.message));
    } else if (!survey_together(request, *placement, command.words.items, site)) {
        call->question =
            &(struct roll_question){command.words.items, works_alone, site, is_hopeless};
        json_object_set_new(site, "absent", json_array());
        json_object_set_new(site, "working_alone", json_array());
        if (!stop_signals_seen() && roll_call_take(call, placement, request->timeout))
            survey_together(request, *placement, command.words.items, site);
        call->question = NULL;
    }
    unsetenv(RELAY_VARIABLE);
    word_list_free(&command);
    test_directory_remove(&directory);
}
