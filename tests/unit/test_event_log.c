#include "history/event_log.h"

#include "commit/file_action.h"
#include "history/events.h"
#include "support.h"
#include "vfs/vfs.h"

#define OUTPUT "out"
#define FIRST_SEGMENT OUTPUT "/.faro/epoch-1/events.jsonl"

enum { MAPS = 3, REDUCERS = 2, LAUNCH = 7 };

static struct error error;

/* A master's side of a log. */
struct event_log {
    struct replayed_log replayed;
    uint32_t epoch;
    struct job_files files;
};

static void append(struct event_log *log, json_t *event)
{
    struct file_action action = {FILE_APPEND, .output = OUTPUT, .epoch = log->epoch};
    assert_succeeds(job_state_apply(&log->replayed.state, event, &error));
    event_append_line(event, 1, &(struct secrets){0}, &action.lines);
    file_action_run(&action, &log->files);
    assert_int_equal(action.outcome, FILE_DONE);
    file_action_clear(&action);
    json_decref(event);
}

static int replay(struct event_log *log)
{
    replayed_log_free(&log->replayed);
    return log_replay(&log->replayed, OUTPUT, &error);
}

static void close_log(struct event_log *log)
{
    replayed_log_free(&log->replayed);
    job_files_close(&log->files);
}

static void claim(uint32_t epoch)
{
    struct buffer path = {0};
    buffer_printf(&path, EPOCH_DIRECTORY_FORMAT, OUTPUT, epoch);
    assert_succeeds(vfs_make_directories(path.data, &error));
    buffer_free(&path);
}

static struct event_log take_over(uint32_t epoch, uint64_t launch)
{
    struct event_log log = {.epoch = epoch};
    claim(epoch);
    assert_succeeds(replay(&log));
    append(&log,
           event_as_header(event_epoch(launch, 1, 0, (int)epoch - 1, 10), epoch, &log.replayed));
    return log;
}

static void finish(struct event_log *log, enum task_kind kind, uint32_t task)
{
    struct task_state outcome = {.digest = UINT64_MAX - task,
                                 .part_size = 5 * GIB,
                                 .counters.values[MAP_INPUT_RECORDS] = 10};
    append(log, event_done((struct attempt_id){kind, task, 0}, 1, &outcome, false, "\xff\n"));
}

/* Three lines: the header, the job, and map 0's end. */
static struct event_log begin_job(void)
{
    struct event_log log = take_over(1, LAUNCH);
    append(&log, event_job("count", (struct fingerprint){1, UINT64_MAX, 3}, MAPS, REDUCERS, 99));
    finish(&log, TASK_MAP, 0);
    return log;
}

static struct buffer text_of_begun_job(void)
{
    struct event_log log = begin_job();
    close_log(&log);
    return read_file(FIRST_SEGMENT);
}

static uint32_t replayed_maps(void)
{
    struct event_log log = {0};
    assert_succeeds(replay(&log));
    uint32_t maps = log.replayed.state.finished[TASK_MAP];
    close_log(&log);
    return maps;
}

static void assert_replay_refused(const char *words)
{
    struct event_log log = {0};
    assert_refused(replay(&log), words);
    close_log(&log);
}

static void assert_story(const struct job_state *job)
{
    assert_string_equal(job->name, "count");
    assert_int_equal(job->fingerprint.input, UINT64_MAX);
    assert_int_equal(job->finished[TASK_MAP], 2);
    assert_int_equal(job->finished[TASK_REDUCE], 1);
    assert_int_equal(job->tasks[TASK_MAP][0].digest, UINT64_MAX);
    assert_string_equal(job->tasks[TASK_MAP][2].skip_cause, "broken");
    assert_int_equal(job->tasks[TASK_REDUCE][0].state, TASK_UNFINISHED);
    assert_int_equal(job->tasks[TASK_REDUCE][1].part_size, 5 * GIB);
    assert_true(job_state_lost_rank(job, 1, 1));
    struct counters total = {0};
    assert_succeeds(job_state_counters(job, &total, &error));
    assert_int_equal(total.values[MAP_INPUT_RECORDS], 20);
    assert_int_equal(total.values[NUM_FAILED_MAPS], 1);
    counters_free(&total);
}

static void replay_gives_the_state_that_the_writer_had(void **state)
{
    (void)state;
    struct event_log log = begin_job();
    append(&log, event_fail((struct attempt_id){TASK_MAP, 2, 0}, 0, "broken", ""));
    append(&log, event_skip(2, "in:0+9", "broken"));
    finish(&log, TASK_REDUCE, 0);
    append(&log, event_rank_lost(1, "silent", false));
    finish(&log, TASK_MAP, 0);
    append(&log, event_redo_reducers(0));
    append(&log, json_pack("{ss}", "event", "from a later release"));
    finish(&log, TASK_REDUCE, 1);
    assert_story(&log.replayed.state);
    assert_succeeds(replay(&log));
    assert_story(&log.replayed.state);
    close_log(&log);
}

static void a_torn_last_line_is_ignored_wherever_it_is_cut(void **state)
{
    (void)state;
    assert_int_equal(replayed_maps(), 0);
    struct buffer text = text_of_begun_job();
    for (size_t size = 0; size <= text.size; size++) {
        write_file(FIRST_SEGMENT, bytes_of(text.data, size));
        assert_int_equal(replayed_maps(), size == text.size);
    }
    buffer_free(&text);
}

static void a_changed_byte_is_refused_with_its_line(void **state)
{
    (void)state;
    struct buffer text = text_of_begun_job();
    char place[] = "events.jsonl, line 1";
    for (char *byte = text.data; byte < text.data + text.size - 1; byte++) {
        *byte ^= 1;
        write_file(FIRST_SEGMENT, buffer_bytes(&text));
        assert_replay_refused(place);
        *byte ^= 1;
        if (*byte == '\n')
            place[strlen(place) - 1]++;
    }
    buffer_free(&text);
}

static void a_newer_version_is_refused(void **state)
{
    (void)state;
    write_file(FIRST_SEGMENT, LITERAL("{\"event\":\"epoch\",\"version\":3}\n"));
    assert_replay_refused("a newer Faro wrote this log");
}

static void late_writes_of_a_deposed_master_are_never_believed(void **state)
{
    (void)state;
    struct event_log deposed = begin_job(), successor = take_over(2, LAUNCH);
    assert_int_equal(successor.replayed.state.launch.takeovers, 1);
    finish(&deposed, TASK_MAP, 1);
    assert_int_equal(replayed_maps(), 1);
    finish(&successor, TASK_MAP, 2);

    claim(3);
    struct event_log resumed = take_over(10, LAUNCH + 1);
    append(&successor, event_undo(TASK_MAP, 0));
    assert_succeeds(replay(&resumed));
    assert_int_equal(resumed.replayed.latest_epoch, 10);
    assert_int_equal(resumed.replayed.state.finished[TASK_MAP], 2);
    assert_int_equal(resumed.replayed.state.tasks[TASK_MAP][1].state, TASK_UNFINISHED);
    assert_int_equal(resumed.replayed.state.launch.takeovers, 0);
    close_log(&deposed);
    close_log(&successor);
    close_log(&resumed);
}

static void an_inherited_segment_may_not_shrink_or_vanish(void **state)
{
    (void)state;
    struct buffer text = text_of_begun_job();
    struct event_log log = take_over(2, LAUNCH);
    write_file(FIRST_SEGMENT, bytes_of(text.data, text.size - 1));
    assert_replay_refused("is missing");
    assert_succeeds(vfs_remove(FIRST_SEGMENT, &error));
    assert_replay_refused("is missing");
    close_log(&log);
    buffer_free(&text);
}

static void an_impossible_event_is_refused_and_not_written(void **state)
{
    (void)state;
    struct event_log log = begin_job();
    json_t *event = event_undo(TASK_MAP, MAPS);
    assert_refused(job_state_apply(&log.replayed.state, event, &error), "has no map 3");
    json_decref(event);
    assert_int_equal(replayed_maps(), 1);
    close_log(&log);
}

static json_t *span_done(uint32_t first, uint32_t splits)
{
    static const uint64_t digests[] = {11, 12, 13, 14};
    struct task_state outcome = {.counters.values[MAP_INPUT_RECORDS] = 10 * (int64_t)splits};
    json_t *event = event_done((struct attempt_id){TASK_MAP, first, 0}, 1, &outcome, false, "");
    return event_with_digests(event, digests + first, splits);
}

static void a_span_is_done_as_a_whole_and_leaves_its_digests(void **state)
{
    (void)state;
    struct event_log log = begin_job();
    const struct job_state *job = &log.replayed.state;
    append(&log, span_done(0, MAPS));
    assert_int_equal(replayed_maps(), MAPS);
    append(&log, span_done(1, 2));
    assert_int_equal(replayed_maps(), 2);
    assert_int_equal(job->tasks[TASK_MAP][0].state, TASK_UNFINISHED);
    assert_int_equal(job->tasks[TASK_MAP][0].digest, 11);
    assert_int_equal(job->tasks[TASK_MAP][2].digest, 13);

    struct counters counters = {0};
    finish(&log, TASK_MAP, 0);
    assert_succeeds(job_state_counters(job, &counters, &error));
    assert_int_equal(counters.values[MAP_INPUT_RECORDS], 10 * MAPS);
    counters_free(&counters);

    json_t *event = span_done(2, 2);
    assert_refused(job_state_apply(&log.replayed.state, event, &error), "has no map 3");
    json_array_remove(json_object_get(event, "digests"), 0);
    assert_refused(job_state_apply(&log.replayed.state, event, &error), "has 1 digests");
    json_decref(event);
    close_log(&log);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        test_in_temp_directory(replay_gives_the_state_that_the_writer_had),
        test_in_temp_directory(a_torn_last_line_is_ignored_wherever_it_is_cut),
        test_in_temp_directory(a_changed_byte_is_refused_with_its_line),
        test_in_temp_directory(a_span_is_done_as_a_whole_and_leaves_its_digests),
        test_in_temp_directory(a_newer_version_is_refused),
        test_in_temp_directory(late_writes_of_a_deposed_master_are_never_believed),
        test_in_temp_directory(an_inherited_segment_may_not_shrink_or_vanish),
        test_in_temp_directory(an_impossible_event_is_refused_and_not_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
