#include "base/json_text.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/store_access.h"

#include <inttypes.h>

struct order {
    const struct action *action;
    const struct arguments *arguments;
    struct store_overview before;
};

struct action {
    int (*run)(const struct order *order, struct error *error);
    const char *modifier; /* the one that goes with it */
};

/* ---- -report ---- */

static const char *state_of(const struct store_volume *volume)
{
    return volume->rank < 0 ? "missing" : volume->retired ? "retired" : "live";
}

/* The directories, on this host, that recoveries have left. The caller owns the list. */
static json_t *find_set_aside(const struct store_overview *store)
{
    struct vfs_names names;
    struct error ignored; /* the store's volumes may all be on other hosts */
    json_t *paths = json_array();
    vfs_list(store->directory, &names, &ignored);
    for (size_t i = 0; i < names.list.count; i++) {
        if (!starts_with(names.list.items[i], STORE_SET_ASIDE_PREFIX))
            continue;
        char *path = vfs_join(store->directory, names.list.items[i], &ignored);
        json_array_append_new(paths, path ? json_text(path) : NULL);
        free(path);
    }
    vfs_names_free(&names);
    return paths;
}

static void report_as_json(const struct store_overview *store)
{
    json_t *volumes = json_array();
    for (size_t i = 0; i < store->volumes.count; i++) {
        const struct store_volume *volume = &store->volumes.items[i];
        json_array_append_new(
            volumes,
            json_pack("{ss ss so so so sb sI sI sI sI}", "name", volume->name, "state",
                      state_of(volume), "host", json_text(volume->host), "rack",
                      json_text(volume->rack), "rank",
                      volume->rank < 0 ? json_null() : json_integer(volume->rank), "keeps_log",
                      volume->keeps_log, "capacity", (json_int_t)volume->capacity, "used",
                      (json_int_t)volume->used, "available", (json_int_t)volume->room, "replicas",
                      (json_int_t)volume->replicas));
    }
    json_t *report = json_pack("{sb sb sb sI sI sI sI so so}", "safe_mode", store->safe_mode,
                               "stale", store->is_stale, "read_only", *store->read_only != '\0',
                               "files", (json_int_t)store->files, "directories",
                               (json_int_t)store->directories, "blocks", (json_int_t)store->blocks,
                               "edits_since_checkpoint", (json_int_t)store->logged_edits, "volumes",
                               volumes, "set_aside", find_set_aside(store));
    print_versioned(report);
    json_decref(report);
}

static void warn_if_stale(const struct store_overview *store)
{
    if (store->is_stale)
        fprintf(stderr, "faro: " STORE_STALE_FORMAT "\n", store->directory, store->read_only);
}

static int report(const struct order *order, struct error *error)
{
    (void)error;
    const struct store_overview *store = &order->before;
    warn_if_stale(store);
    if (argument_is_given(order->arguments, "--json")) {
        report_as_json(store);
        return 0;
    }
    int host_width = (int)strlen("Host"), rack_width = (int)strlen("Rack");
    for (size_t i = 0; i < store->volumes.count; i++) {
        host_width = MAX(host_width, (int)strlen(store->volumes.items[i].host));
        rack_width = MAX(rack_width, (int)strlen(store->volumes.items[i].rack));
    }
    printf("Files: %" PRIu64 "\nDirectories: %" PRIu64 "\nBlocks: %" PRIu64
           "\nEdits since the checkpoint: %" PRIu64 "\nSafe mode is %s\n%s\n",
           store->files, store->directories, store->blocks, store->logged_edits,
           store->safe_mode ? "ON" : "OFF", *store->read_only ? "The store is read-only\n" : "");
    printf("%-12s %-8s %-*s  %-*s  %-4s %9s %11s %11s\n", "Volume", "State", host_width, "Host",
           rack_width, "Rack", "Log", "Replicas", "Used", "Available");
    for (size_t i = 0; i < store->volumes.count; i++) {
        const struct store_volume *volume = &store->volumes.items[i];
        printf("%-12s %-8s %-*s  %-*s  %-4s %9" PRIu64 " %11s %11s\n", volume->name,
               state_of(volume), host_width, volume->host, rack_width, volume->rack,
               volume->keeps_log ? "yes" : "no", volume->replicas, format_size(volume->used).text,
               format_size(volume->room).text);
    }
    json_t *set_aside = find_set_aside(store);
    for (size_t i = 0; i < json_array_size(set_aside); i++)
        printf("%sSet aside by a recovery: %s\n", i ? "" : "\n",
               json_string_value(json_array_get(set_aside, i)));
    json_decref(set_aside);
    return 0;
}

/* ---- Changes ---- */

static int ask(enum store_operation operation, const char *operand, struct error *error)
{
    struct buffer request = store_request(operation);
    wire_put_string(&request, operand);
    return store_call(store_client_in_use(), STORE_NAMENODE, &request, NULL, error);
}

static int tell_of_copies(const struct order *order, const char *outcome, struct error *error)
{
    struct store_overview after;
    struct store_frame frame;
    if (store_ask_overview(store_client_in_use(), &after, &frame, error))
        return -1;
    printf("%s; replicas copied: %" PRIu64 "\n", outcome,
           after.copied - MIN(after.copied, order->before.copied));
    ARRAY_FREE(&after.volumes);
    store_frame_free(&frame);
    return 0;
}

static int safe_mode(const struct order *order, struct error *error)
{
    bool is_on = order->before.safe_mode;
    const char *wish = argument_text(order->arguments, "-safemode");
    if (strcmp(wish, "get") != 0) {
        is_on = !strcmp(wish, "enter");
        if (store_submit_edit(store_client_in_use(),
                              (struct store_edit){EDIT_SAFE_MODE, .mode = is_on}, error))
            return -1;
    } else {
        warn_if_stale(&order->before);
    }
    printf("Safe mode is %s\n", is_on ? "ON" : "OFF");
    return 0;
}

static int checkpoint(const struct order *order, struct error *error)
{
    if (ask(STORE_CHECKPOINT, "", error))
        return -1;
    printf("The image holds all %" PRIu64 " files and directories\n",
           order->before.files + order->before.directories);
    return 0;
}

/* Retiring is for good, so a list that would fail midway must fail before its first volume. */
static int check_leavers(const struct order *order, struct error *error)
{
    const struct store_volume *volumes = order->before.volumes.items;
    size_t count = order->before.volumes.count, leaving = 0, staying = 0;
    for (char *const *name = order->arguments->operands.items; *name; name++) {
        size_t i = 0;
        while (i < count && strcmp(volumes[i].name, *name) != 0)
            i++;
        if (i == count)
            return error_set(error, "the store has no volume '%s'; 'faro admin -report' lists them",
                             *name);
    }
    for (size_t i = 0; i < count; i++) {
        bool is_named = false;
        for (char *const *name = order->arguments->operands.items; *name; name++)
            is_named |= !strcmp(volumes[i].name, *name);
        if (volumes[i].rank >= 0 && !volumes[i].retired)
            ++*(is_named ? &leaving : &staying);
    }
    if (leaving && !staying)
        return error_set(error, "the last volume that can hold data cannot be decommissioned");
    return 0;
}

static int decommission(const struct order *order, struct error *error)
{
    if (check_leavers(order, error))
        return -1;
    for (char *const *volume = order->arguments->operands.items; *volume; volume++)
        if (ask(STORE_DECOMMISSION, *volume, error))
            return -1;
    return tell_of_copies(order, "Decommissioned", error);
}

static int balance(const struct order *order, struct error *error)
{
    return ask(STORE_BALANCE, "", error) ? -1
                                         : tell_of_copies(order, "The store is balanced", error);
}

static int recover(const struct order *order, struct error *error)
{
    struct store_frame reply;
    struct buffer request = store_request(STORE_RECOVER);
    bool is_forced = argument_is_given(order->arguments, "-force");
    wire_put(&request, is_forced);
    if (store_call(store_client_in_use(), STORE_NAMENODE, &request, &reply, error))
        return -1;
    bool needs_force = reply.rest.rest.size;
    if (needs_force) {
        printf("The store %s read-only, because %s.\n", is_forced ? "was" : "is",
               wire_get_string(&reply.rest));
        printf("Carrying on with what is here %s up:\n%s", is_forced ? "gave" : "gives",
               wire_get_string(&reply.rest));
    }
    if (needs_force && is_forced)
        printf(
            "The store as it was is set aside in %s, and so will be any volume that returns.\n"
            "'faro fs --allow-stale --store' reads that directory. Remove it to free its space.\n",
            wire_get_string(&reply.rest));
    store_frame_free(&reply);
    fflush(stdout);
    if (needs_force && !is_forced)
        return error_set(error,
                         "nothing was changed; 'faro admin -recover -force' accepts that loss");
    return tell_of_copies(
        order, order->before.safe_mode ? "The store is in safe mode" : "The store can be written",
        error);
}

/* ---- The command ---- */

/* clang-format off */
#define ACTION(...) .meaning = &(const struct action){.run = __VA_ARGS__}
/* clang-format on */

static const struct option actions[] = {
    {"-report", NULL, "list the volumes, with their racks and their use", .type = OPTION_FLAG,
     ACTION(report, "--json")},
    {"-safemode", "enter|leave|get", "in safe mode nothing is changed, copied or deleted",
     .type = OPTION_CHOICE, ACTION(safe_mode)},
    {"-checkpoint", NULL, "fold the edit log into the image", .type = OPTION_FLAG,
     ACTION(checkpoint)},
    {"-decommission", "VOLUME...", "move all data off volumes, or forget ones that are gone",
     .type = OPTION_FLAG, ACTION(decommission)},
    {"-balance", NULL, "move replicas until the volumes are evenly full", .type = OPTION_FLAG,
     ACTION(balance)},
    {"-recover", NULL,
     "restore all replicas. If too few volumes are left to write, say what carrying on with these "
     "gives up",
     .type = OPTION_FLAG, ACTION(recover, "-force")},
    HELP_OPTION,
    {0},
};

static const struct option modifiers[] = {
    {"--json", NULL, "with -report: print one JSON object", .type = OPTION_FLAG},
    {"-force", NULL, "with -recover: carry on, and give that up", .type = OPTION_FLAG},
    {0},
};

static const struct syntax syntax = {
    .usage = "Usage: faro [-np N] admin COMMAND [options]\n"
             "\n"
             "Looks after the store. COMMAND is one of the first options.\n",
    .tables = OPTION_TABLES(actions, modifiers, store_options, file_options),
    .notes = "Exit status: 0 succeeded, 1 failed, 2 bad usage.\n",
};

static int carry_out(void *context)
{
    struct order *order = context;
    struct store_frame frame;
    struct error error;
    if (describe_store(&order->before, &frame))
        return STATUS_FAILED;
    bool failed = order->action->run(order, &error);
    if (failed)
        fprintf(stderr, "faro: %s\n", error.message);
    ARRAY_FREE(&order->before.volumes);
    store_frame_free(&frame);
    return failed || fflush(stdout) ? STATUS_FAILED : STATUS_SUCCEEDED;
}

static int parse(struct order *order, const struct arguments *arguments, struct error *error)
{
    const struct given_option *given = arguments->given.items;
    size_t first = 0;
    while (first < arguments->given.count && given[first].table != actions)
        first++;
    if (first == arguments->given.count) {
        error_set(
            error,
            "admin takes -report, -safemode, -checkpoint, -decommission, -balance or -recover");
        return -1;
    }
    const struct option *chosen = given[first].option;
    *order = (struct order){chosen->meaning, .arguments = arguments};
    const char *modifier = order->action->modifier ? order->action->modifier : "";
    for (size_t i = 0; i < arguments->given.count; i++)
        if ((given[i].table == actions && i != first) ||
            (given[i].table == modifiers && strcmp(given[i].option->name, modifier) != 0))
            return error_set(error, "admin %s does not take '%s'", chosen->name,
                             given[i].option->name);
    bool takes_volumes = order->action->run == decommission;
    if (takes_volumes && !arguments->operands.count)
        return error_set(error, "admin %s needs a volume's name", chosen->name);
    if (!takes_volumes && arguments->operands.count)
        return error_set(error, "admin %s does not take '%s'", chosen->name,
                         *arguments->operands.items);
    return 0;
}

static int run(const struct invocation *invocation, const struct arguments *arguments)
{
    struct file_request request = {0};
    struct order order = {0};
    struct error error;
    int status = file_request_read(&request, arguments, &error) || parse(&order, arguments, &error)
                     ? refuse_usage_of(&admin_command, &error)
                     : run_with_store(invocation, &request, carry_out, &order);
    file_request_free(&request);
    return status;
}

const struct command admin_command = {"admin", "report on the store, balance it, or recover it",
                                      &syntax, .run = run};
