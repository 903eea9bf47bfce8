#include "graph/faults.h"

#include "base/bytes.h"
#include "base/units.h"

#include <stdlib.h>

static const char *const action_names[] = {"kill", "pause", "slow", "crash"};

/* Reads "map:" or "reduce:", and returns what follows, or NULL. */
static char *parse_kind(char *text, enum task_kind *kind)
{
    for (*kind = 0; *kind < STAGE_KINDS; ++*kind) {
        size_t size = strlen(task_kind_name(*kind));
        if (!strncmp(text, task_kind_name(*kind), size) && text[size] == ':')
            return text + size + 1;
    }
    *kind = TASK_MAP;
    return NULL;
}

static bool parse_point(struct fault *fault, char *text)
{
    char *percent = parse_kind(text, &fault->kind);
    uint64_t number;
    if (!percent) {
        fault->fraction = !strcmp(text, "shuffle");
        return fault->fraction || !strcmp(text, "start") || parse_duration(text, &fault->delay);
    }
    if (!*percent || percent[strlen(percent) - 1] != '%')
        return false;
    percent[strlen(percent) - 1] = '\0';
    if (!parse_count(percent, &number) || number > 100)
        return false;
    fault->fraction = (double)number / 100;
    return true;
}

static bool parse_field(struct fault *fault, const char *name, char *value, bool *aimed)
{
    uint64_t number = 0;
    int64_t micros = 0;
    bool valid = false;
    if (fault->action == FAULT_CRASH && !strcmp(name, "task")) {
        value = parse_kind(value, &fault->kind);
        valid = *aimed = value && parse_count(value, &number) && number <= INT32_MAX;
        fault->task = (uint32_t)number;
    } else if (fault->action == FAULT_CRASH) {
        valid = !strcmp(name, "times") && parse_count(value, &fault->amount) && fault->amount;
    } else if (!strcmp(name, "rank")) {
        bool master = !strcmp(value, "master");
        valid = *aimed = master || (parse_count(value, &number) && number <= INT32_MAX);
        fault->rank = master ? WHOEVER_LEADS : (int)number;
    } else if (!strcmp(name, "step")) {
        valid = parse_count(value, &fault->step);
    } else if (!strcmp(name, "at")) {
        valid = parse_point(fault, value);
    } else if (fault->action == FAULT_PAUSE) {
        valid = !strcmp(name, "for") && parse_duration(value, &micros) && micros;
        fault->amount = (uint64_t)micros;
    } else if (fault->action == FAULT_SLOW) {
        valid = !strcmp(name, "by") && parse_count(value, &fault->amount) && fault->amount &&
                fault->amount <= 10000;
    }
    return valid;
}

static bool parse_fields(struct fault *fault, char *rest)
{
    const char *action = strsep(&rest, ",");
    while (strcmp(action, action_names[fault->action]) != 0)
        if (++fault->action == COUNT_OF(action_names))
            return false;
    fault->amount = fault->action == FAULT_SLOW ? 10 : fault->action == FAULT_CRASH;
    bool aimed = false;
    for (char *value; (value = strsep(&rest, ","));) {
        const char *name = strsep(&value, "=");
        if (!value || !parse_field(fault, name, value, &aimed))
            return false;
    }
    return aimed;
}

int fault_parse(struct fault *fault, const char *spec, struct error *error)
{
    *fault = (struct fault){.spec = spec};
    char *copy = strdup(spec);
    if (!copy)
        return error_no_memory(error);
    bool valid = parse_fields(fault, copy);
    free(copy);
    return valid ? 0
                 : error_permanent(error,
                                   "--inject cannot read '%s'; it takes one of\n"
                                   "  kill,rank=R[,at=WHEN]\n"
                                   "  pause,rank=R[,at=WHEN][,for=2s]\n"
                                   "  slow,rank=R[,at=WHEN][,by=10]\n"
                                   "  crash,task=map:N|reduce:N[,times=1]\n"
                                   "R is a number or master. WHEN is start, map:50%%, shuffle, "
                                   "reduce:50%%, or a time such as 2s. In a chain of jobs, step=N "
                                   "waits for that one",
                                   spec);
}
