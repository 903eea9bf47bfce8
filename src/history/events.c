#include "history/events.h"

#include "base/json_text.h"
#include "history/outline.h"

json_t *event_epoch(uint64_t launch, uint64_t world, int64_t started, int master, int ranks)
{
    return json_pack("{ss so so sI si si}", "event", "epoch", "launch", json_hash(launch), "world",
                     json_hash(world), "started", (json_int_t)started, "master", master, "ranks",
                     ranks);
}

json_t *event_job(const char *name, struct fingerprint fingerprint, uint32_t maps,
                  uint32_t reducers, uint64_t input_bytes)
{
    return json_pack("{ss so so so so si si sI}", "event", "job", "name", json_text(name), "code",
                     json_hash(fingerprint.code), "input", json_hash(fingerprint.input),
                     "parameters", json_hash(fingerprint.params), "maps", (int)maps, "reducers",
                     (int)reducers, "input_bytes", (json_int_t)input_bytes);
}

json_t *event_options(const char *shuffle, bool speculation, int64_t rank_timeout)
{
    return json_pack("{ss ss sb sI}", "event", "options", "shuffle", shuffle, "speculation",
                     speculation, "rank_timeout", (json_int_t)rank_timeout);
}

json_t *event_moment(const char *text)
{
    return json_pack("{ss so}", "event", "moment", "text", json_text(text));
}

json_t *event_note(const char *note)
{
    return json_pack("{ss so so*}", "event", "note", "text", json_text(text_of_note(note)),
                     "remark", *note == REMARK_MARK ? json_true() : NULL);
}

json_t *event_alive(void)
{
    return json_pack("{ss}", "event", "alive");
}

json_t *event_rank_joined(int rank, const char *host, uint32_t slots, uint64_t memory)
{
    return json_pack("{ss si so si sI}", "event", "rank_joined", "rank", rank, "host",
                     json_text(host), "slots", (int)slots, "memory", (json_int_t)memory);
}

json_t *event_rank_lost(int rank, const char *cause, bool earlier)
{
    return json_pack("{ss si so so*}", "event", "rank_lost", "rank", rank, "cause",
                     json_text(cause), "earlier", earlier ? json_true() : NULL);
}

json_t *event_rank_banned(int rank)
{
    return json_pack("{ss si}", "event", "rank_banned", "rank", rank);
}

static json_t *task_event(const char *name, enum task_kind kind, uint32_t task)
{
    return json_pack("{ss ss si}", "event", name, "kind", task_kind_name(kind), "task", (int)task);
}

json_t *event_with_edges(json_t *job, json_t *inputs, const char *shuffle)
{
    json_t *event = json_with(job, "inputs", inputs);
    return shuffle ? json_with(event, "shuffle", json_string(shuffle)) : event;
}

json_t *event_as_self_recording(json_t *job)
{
    return json_with(job, "self_recording", json_true());
}

json_t *event_with_transport(json_t *epoch, json_t *transport)
{
    return json_with(epoch, "transport", transport);
}

json_t *event_with_admission(json_t *epoch, int64_t admitted_at)
{
    return admitted_at ? json_with(epoch, "admitted", json_integer(admitted_at)) : epoch;
}

json_t *event_with_chain(json_t *job, const char *chain)
{
    return *chain ? json_with(job, "chain", json_text(chain)) : job;
}

json_t *event_in_step(json_t *event, uint32_t step)
{
    return json_with(event, "step", json_integer(step));
}

static json_t *with_printed(json_t *event, const char *printed)
{
    return *printed ? json_with(event, "printed", json_text(printed)) : event;
}

static json_t *attempt_event(const char *name, struct attempt_id attempt, int rank)
{
    json_t *event = task_event(name, attempt.kind, attempt.task);
    return json_with(json_with(event, "attempt", json_integer(attempt.number)), "rank",
                     json_integer(rank));
}

json_t *event_start(struct attempt_id attempt, int rank, bool backup)
{
    json_t *event = attempt_event("start", attempt, rank);
    return backup ? json_with(event, "backup", json_true()) : event;
}

json_t *event_with_splits(json_t *event, uint32_t splits)
{
    return splits > 1 ? json_with(event, "splits", json_integer(splits)) : event;
}

json_t *event_cut(struct attempt_id attempt, int rank, uint32_t splits, uint32_t freed,
                  const char *locality)
{
    json_t *event = json_with(attempt_event("cut", attempt, rank), "splits", json_integer(splits));
    event = json_with(event, "freed", json_integer(freed));
    return locality ? json_with(event, "locality", json_string(locality)) : event;
}

json_t *event_with_input(json_t *start, const char *input, const char *locality)
{
    json_t *event = json_with(start, "input", json_text(input));
    return locality ? json_with(event, "locality", json_string(locality)) : event;
}

static json_t *place_to_json(const struct checkpoint_place *place)
{
    return json_pack("{si si si sI}", "epoch", (int)place->epoch, "rank", (int)place->rank, "slot",
                     (int)place->slot, "offset", (json_int_t)place->offset);
}

json_t *event_done(struct attempt_id attempt, int rank, const struct task_state *outcome,
                   bool restored, const char *printed)
{
    json_t *event = attempt_event("done", attempt, rank);
    const struct checkpoint_place *place = &outcome->checkpoint;
    if (outcome->digest)
        event = json_with(event, "digest", json_hash(outcome->digest));
    if (outcome->part_size)
        event = json_with(event, "part_size", json_integer((json_int_t)outcome->part_size));
    if (outcome->has_header)
        event = json_with(event, "header", json_true());
    if (place->epoch)
        event = json_with(event, "checkpoint", place_to_json(place));
    if (restored)
        event = json_with(event, "restored", json_true());
    return with_printed(json_with(event, "counters", counters_to_json(&outcome->counters, false)),
                        printed);
}

json_t *event_with_digests(json_t *done, const uint64_t *digests, uint32_t splits)
{
    json_t *list = json_array();
    for (uint32_t i = 0; list && i < splits; i++) {
        if (json_array_append_new(list, json_hash(digests[i]))) {
            json_decref(list);
            list = NULL;
        }
    }
    return json_with(event_with_splits(done, splits), "digests", list);
}

json_t *event_with_transcript(json_t *done, const char *transcript)
{
    return transcript && *transcript ? json_with(done, "transcript", json_string(transcript))
                                     : done;
}

json_t *event_fail(struct attempt_id attempt, int rank, const char *cause, const char *printed)
{
    return with_printed(json_with(attempt_event("fail", attempt, rank), "cause", json_text(cause)),
                        printed);
}

json_t *event_kill(struct attempt_id attempt, int rank, const char *reason)
{
    return json_with(attempt_event("kill", attempt, rank), "reason", json_text(reason));
}

json_t *event_skip(uint32_t map, const char *input, const char *cause)
{
    return json_with(json_with(task_event("skip", TASK_MAP, map), "input", json_text(input)),
                     "cause", json_text(cause));
}

json_t *event_undo(enum task_kind kind, uint32_t task)
{
    return task_event("undo", kind, task);
}

json_t *event_redo_reducers(uint32_t changed_map)
{
    return task_event("redo_reducers", TASK_MAP, changed_map);
}

json_t *event_redo_all(void)
{
    return json_pack("{ss}", "event", "redo_all");
}

json_t *event_step(uint32_t step, const struct job_state *state, const struct counters *counters,
                   uint64_t fingerprint, bool large, bool same)
{
    enum task_kind kind = final_kind(state->task_counts[TASK_REDUCE]);
    json_t *sizes = json_array(), *digests = json_array(), *saved = json_array();
    bool failed = !saved;
    for (uint32_t part = 0; part < state->task_counts[kind]; part++) {
        const struct task_state *task = &state->tasks[kind][part];
        failed |= json_array_append_new(sizes, json_integer((json_int_t)task->part_size)) != 0;
        failed |= json_array_append_new(digests, json_hash(task->digest)) != 0;
        if (task->checkpoint.epoch)
            failed |= json_array_append_new(saved, place_to_json(&task->checkpoint)) != 0;
    }
    bool all_saved = json_array_size(saved) == state->task_counts[kind];
    json_t *event =
        failed ? NULL
               : json_pack("{ss si so so so so sO sO sO* sb sb so}", "event", "step", "step",
                           (int)step, "name", json_text(state->name), "fingerprint",
                           json_hash(fingerprint), "input", json_hash(state->fingerprint.input),
                           "digest", json_hash(job_state_output_digest(state)), "sizes", sizes,
                           "digests", digests, "saved", all_saved ? saved : NULL, "large", large,
                           "same", same, "counters", counters_to_json(counters, false));
    json_decref(sizes);
    json_decref(digests);
    json_decref(saved);
    return event_with_outline(event, outline_of_state(state));
}

json_t *event_remake(json_t *partitions, bool from_save)
{
    return json_pack("{ss so}", "event", from_save ? "restore" : "remake", "parts", partitions);
}

json_t *event_inject(int fault, const char *spec)
{
    return json_pack("{ss si so}", "event", "inject", "fault", fault, "spec", json_text(spec));
}

json_t *event_success(const struct counters *counters, const struct counters *driver_counters)
{
    json_t *event = event_end("succeeded", "", counters);
    return driver_counters->user.count
               ? json_with(event, "driver_counters", counters_to_json(driver_counters, false))
               : event;
}

json_t *event_end(const char *status, const char *cause, const struct counters *counters)
{
    return json_pack("{ss ss so so}", "event", "end", "status", status, "cause", json_text(cause),
                     "counters", counters_to_json(counters, false));
}
