#include "sweep/agenda.h"

#include "base/hash.h"
#include "commit/fence.h"
#include "history/log_reader.h"
#include "sweep/cases.h"
#include "sweep/record_index.h"

#define OFFSET_SIZE 8

/* ---- Planning ---- */

struct planning {
    struct sweep_config config;
    struct case_list list;
    struct record_index recorded;
    struct agenda agenda;
    struct buffer marks, cases, open, again;
};

static void planning_free(struct planning *planning)
{
    sweep_config_free(&planning->config);
    case_list_free(&planning->list);
    record_index_free(&planning->recorded);
    buffer_free(&planning->marks);
    buffer_free(&planning->cases);
    buffer_free(&planning->open);
    buffer_free(&planning->again);
}

static int check_program(const struct planning *planning, struct error *error)
{
    if (planning->list.command.program_varies)
        return 0;
    struct word_list words = {0};
    struct buffer path = {0};
    template_fill(&planning->list.command, planning->list.cases.items, &words);
    int status = word_list_finish(&words)
                     ? sweep_find_program(&planning->config, *words.words.items, &path, error)
                     : error_no_memory(error);
    word_list_free(&words);
    buffer_free(&path);
    error->permanent = true;
    return status;
}

static int read_cases(struct planning *planning, const struct job_request *request,
                      struct input_plan *input, struct error *error)
{
    return sweep_config_read(&planning->config, &request->params, error)
               ? -1
               : case_list_read(&planning->list, request, &planning->config, input, error);
}

/* An epoch that has ended in good order, or was fenced off, has no staging directory. */
static int find_live_epoch(const char *output, uint32_t *first, struct error *error)
{
    epoch_list epochs = {0};
    int status = list_epochs(output, &epochs, error);
    for (size_t i = 0; !status && !*first && i < epochs.count; i++)
        if (!output_is_fenced_off(output, epochs.items[i]))
            *first = epochs.items[i];
    ARRAY_FREE(&epochs);
    return status;
}

static int read_records(struct planning *planning, const char *output, struct error *error)
{
    return find_live_epoch(output, &planning->agenda.first_live_epoch, error)
               ? -1
               : record_index_read_on(&planning->recorded, output, 0, error);
}

/* Cases that have failed go last, so that they cannot keep the others from their turn. */
static void list_cases(struct planning *planning, struct open_tasks *tasks)
{
    const struct case_list *list = &planning->list;
    for (size_t i = 0; i < list->cases.count; i++) {
        const struct sweep_case *each = &list->cases.items[i];
        char offset[OFFSET_SIZE];
        store64(offset, planning->cases.size);
        wire_put(&planning->cases, each->number);
        wire_put(&planning->cases, each->key);
        wire_put_bytes(&planning->cases, each->fields);
        tasks->fingerprint.input = hash_chain(tasks->fingerprint.input, each->key);
        if (!record_index_has_settled(&planning->recorded, each->key, planning->agenda.run))
            buffer_append(record_index_find(&planning->recorded, each->key) ? &planning->again
                                                                            : &planning->open,
                          offset, sizeof offset);
    }
    buffer_append(&planning->open, planning->again.data, planning->again.size);
    struct agenda listed = {.cases = buffer_bytes(&planning->cases),
                            .open = buffer_bytes(&planning->open)};
    tasks->noun = "case";
    for (uint32_t map = 0; !planning->cases.failed && map < listed.open.size / OFFSET_SIZE; map++)
        planning->cases.failed =
            !ARRAY_PUSH(&tasks->numbers, agenda_case_of_map(&listed, map).number);
}

static void note_unlisted_successes(const struct planning *planning, struct input_plan *input)
{
    const struct indexed_record *rows = planning->recorded.rows.items;
    size_t unlisted = 0;
    for (size_t i = 0; i < planning->recorded.rows.count; i++)
        unlisted += rows[i].succeeded && (!i || rows[i].key != rows[i - 1].key);
    for (size_t i = 0; i < planning->list.cases.count; i++) {
        const struct indexed_record *row =
            record_index_find(&planning->recorded, planning->list.cases.items[i].key);
        unlisted -= row && row->succeeded;
    }
    if (unlisted)
        input_plan_note(input,
                        "the table leaves out %zu case%s that succeeded earlier, since no case "
                        "gives the placeholders those values now%s",
                        unlisted, plural(unlisted),
                        template_uses_number(&planning->list.command)
                            ? "; {#} is one of them, so a case whose number has changed runs again"
                            : "");
}

/* It cannot be refused, or replaced: "--output ." means just that, and "tr . ," no directory. */
static void note_dot(const struct sweep_config *config, struct input_plan *input)
{
    bool has_dot = false;
    for (size_t i = 0; i < config->words.count; i++)
        has_dot |= !strcmp(config->words.items[i], ".") || !strcmp(config->words.items[i], "./") ||
                   ends_with(config->words.items[i], "=.");
    if (has_dot && !config->runs_here)
        input_plan_note(input, "as a directory, '.' is each case's own, which starts empty; for "
                               "yours, write \"$PWD\" in its place, or see --link and --here");
}

static void encode(struct planning *planning, struct buffer *to)
{
    record_index_encode_marks(&planning->recorded, &planning->marks);
    wire_put(to, planning->agenda.run);
    wire_put(to, planning->agenda.first_live_epoch);
    const struct buffer *parts[] = {&planning->marks, &planning->list.names, &planning->cases,
                                    &planning->open};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        wire_put_bytes(to, buffer_bytes(parts[i]));
        to->failed |= parts[i]->failed;
    }
    to->failed |= planning->again.failed;
}

int agenda_plan(const struct job_request *request, struct open_tasks *tasks, struct error *error)
{
    const char *run_id = params_get(&request->params, SWEEP_RUN_ID);
    struct planning planning = {.agenda.run =
                                    run_id ? hash_chain_text(1, run_id) : request->launch};
    bool failed = read_cases(&planning, request, &tasks->input, error) ||
                  check_program(&planning, error) ||
                  (!request->starts_afresh && read_records(&planning, request->output, error));
    if (!failed) {
        for (size_t i = 0; i < planning.config.words.count; i++)
            tasks->fingerprint.code =
                hash_chain_text(tasks->fingerprint.code, planning.config.words.items[i]);
        list_cases(&planning, tasks);
        note_unlisted_successes(&planning, &tasks->input);
        note_dot(&planning.config, &tasks->input);
        encode(&planning, &tasks->attachment);
    }
    planning_free(&planning);
    return failed ? -1 : 0;
}

int agenda_check(const struct job_request *request, struct error *error)
{
    struct planning planning = {0};
    struct input_plan input = {0};
    int status = read_cases(&planning, request, &input, error);
    input_plan_free(&input);
    planning_free(&planning);
    return status;
}

/* ---- Reading ---- */

struct agenda agenda_of(const struct job_spec *job)
{
    struct wire from = {job->attachment, false};
    struct agenda agenda;
    agenda.run = wire_get(&from);
    agenda.first_live_epoch = (uint32_t)wire_get(&from);
    agenda.marks = wire_get_bytes(&from);
    agenda.names = wire_get_bytes(&from);
    agenda.cases = wire_get_bytes(&from);
    agenda.open = wire_get_bytes(&from);
    return agenda;
}

bool agenda_next_case(faro_bytes *cases, struct sweep_case *next)
{
    struct wire from = {*cases, false};
    next->number = (uint32_t)wire_get(&from);
    next->key = wire_get(&from);
    next->fields = wire_get_bytes(&from);
    *cases = from.rest;
    return !from.failed;
}

struct sweep_case agenda_case_of_map(const struct agenda *agenda, uint32_t map)
{
    faro_bytes rest =
        bytes_after(agenda->cases, load64(agenda->open.data + (size_t)map * OFFSET_SIZE));
    struct sweep_case found;
    agenda_next_case(&rest, &found);
    return found;
}
