/* How a master gets things done: orders to ranks, words to the user, and actions on files. */
#include "master/state.h"

struct buffer master_order(const struct master *master, enum message_type type, uint32_t step)
{
    return step_message_begin(master_cluster(master)->term, type,
                              (struct step_tag){master->job.number, step});
}

static void send_now(struct master *master, int peer, const struct buffer *order)
{
    int past = peer == EVERY_RANK ? master_cluster(master)->world->size : peer + 1;
    for (int rank = MAX(peer, 0); rank < past; rank++)
        leader_emit(master->leader, (struct action){ACTION_SEND, rank, .message = order});
}

void master_send(struct master *master, int peer, struct buffer *order)
{
    if (master->barrier) {
        wire_put(&master->held_orders, (uint64_t)(peer - EVERY_RANK));
        wire_put_bytes(&master->held_orders, buffer_bytes(order));
        master_got_memory(master, !order->failed && !master->held_orders.failed);
    } else {
        send_now(master, peer, order);
    }
    buffer_free(order);
}

static void send_held_orders(struct master *master)
{
    for (struct wire held = {buffer_bytes(&master->held_orders), false}; held.rest.size;) {
        int peer = (int)wire_get(&held) + EVERY_RANK;
        faro_bytes order = wire_get_bytes(&held);
        send_now(master, peer, &(struct buffer){(char *)order.data, .size = order.size});
    }
    buffer_free(&master->held_orders);
    master->barrier = NULL;
}

void master_kill(struct master *master, uint32_t step, int rank, struct attempt_id attempt)
{
    struct buffer order = master_order(master, ORDER_KILL, step);
    attempt_id_encode(attempt, &order);
    master_send(master, rank, &order);
}

void step_end_on_ranks(struct step *step, bool keeps_maps)
{
    struct buffer order = master_order(step->master, ORDER_END_STEP, step->number);
    wire_put(&order, keeps_maps);
    master_send(step->master, EVERY_RANK, &order);
}

void master_notice(struct master *master, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    observer_notice(master->job.observer, format, arguments);
    va_end(arguments);
}

void master_show_printed(struct master *master, const char *source, const char *printed)
{
    if (*printed)
        master->job.observer->printed(master->job.observer, source, printed);
}

/* ---- The log ---- */

/* The master's own events are sound, so only memory can fail them. */
static bool apply(struct master *master, struct job_state *state, json_t *event)
{
    struct error ignored;
    return !master->leader->out_of_memory &&
           master_got_memory(master, event && !job_state_apply(state, event, &ignored));
}

void master_log(struct master *master, json_t *event)
{
    master->logged_at = master_now(master);
    master->has_news = true;
    if (apply(master, &master->log.state, event) && master->writes_log)
        event_append_line(event, master->leader->time, master->job.secrets, &master->lines);
    master_got_memory(master, !master->lines.failed && stage_times_note(&master->stage_times, event,
                                                                        master_now(master)));
    json_decref(event);
}

void step_log(struct step *step, json_t *event)
{
    if (step->number == OUTPUT_STEP) {
        master_log(step->master, event);
    } else if (step->run == RUN_RESTORE) {
        json_decref(event);
    } else {
        if (step->run == RUN_WHOLE)
            apply(step->master, &step->history, event);
        master_log(step->master, event_in_step(event, step->number));
    }
}

/* Each step of a chain that reads the same files has the same to say of them. */
void master_log_notes(struct master *master, faro_bytes notes)
{
    for (; notes.size; notes = bytes_after(notes, strlen(notes.data) + 1))
        if (!json_object_get(master_history(master)->notes, text_of_note(notes.data)))
            master_log(master, event_note(notes.data));
}

const struct file_action *master_write_log(struct master *master, enum log_durability durability)
{
    if (!master->writes_log || (!master->lines.size && durability == LOG_WRITTEN))
        return NULL;
    return master_issue(master, (struct file_action){FILE_APPEND, .durability = durability});
}

void master_hold_orders_for_log(struct master *master)
{
    master->barrier = master_write_log(master, LOG_SHOWN);
}

/* ---- Files ---- */

const struct file_action *master_issue(struct master *master, struct file_action action)
{
    const struct job_request *request = &master_settings(master)->request;
    if (action.type == FILE_APPEND || action.type == FILE_PUBLISH || action.type >= FILE_COMMIT) {
        action.lines = master->lines;
        master->lines = (struct buffer){0};
    } else {
        master_write_log(master, LOG_WRITTEN);
    }
    action.job = master->job.number;
    action.output = master->is_at_destination ? request->destination : request->output;
    action.delivery =
        (struct result_delivery){request->output,
                                 request->destination,
                                 master->job.launch_id,
                                 .is_of_file = params_get(&request->params, PARAM_SINGLE_FILE),
                                 .overwrites = master_settings(master)->overwrites,
                                 .syncs = !request->skips_sync};
    action.output_as_typed = master_settings(master)->output_as_typed;
    action.epoch = master->epoch;
    action.found = master->found;
    action.syncs = !request->skips_sync;
    action.issued_at = master_now(master);

    struct file_action *issued = malloc(sizeof *issued);
    if (!master_got_memory(master, issued && !action.path.failed && !action.splits.failed)) {
        file_action_clear(&action);
        free(issued);
        return NULL;
    }
    *issued = action;
    STAILQ_INSERT_TAIL(&master->file_actions, issued, link);
    master->outstanding[action.type]++;
    leader_emit(master->leader, (struct action){ACTION_FILE, .file = issued});
    return issued;
}

void master_remove_tree(struct master *master, const struct buffer *path)
{
    struct file_action action = {.type = FILE_REMOVE};
    if (!path->size)
        return;
    buffer_append(&action.path, path->data, path->size);
    master_issue(master, action);
}

void master_retire_file_action(struct master *master, const struct file_action *action)
{
    assert(action == STAILQ_FIRST(&master->file_actions));
    STAILQ_REMOVE_HEAD(&master->file_actions, link);
    master->outstanding[action->type]--;
    if (action == master->barrier)
        send_held_orders(master);
}
