#include "doctor/judge_host.h"

#include "attempt/slot_memory.h"
#include "base/json_text.h"
#include "base/units.h"

/* With less, most jobs spill early, and some codecs are refused. */
#define AMPLE_SLOT_MEMORY (64 * MIB)
#define AMPLE_SCRATCH GIB

#define OTHER_SCRATCH "Give jobs --scratch DIR, or set TMPDIR, to name a directory on a local disk"

/* One host under judgement. */
struct case_of_host {
    const json_t *site, *host, *ranks;
    const char *name;
    struct findings *findings;
    int rank_count, cores, slots;
};

static bool is_set(const json_t *object, const char *name)
{
    return json_is_true(json_object_get(object, name));
}

static bool is_only_host(const struct case_of_host *host)
{
    return json_array_size(json_object_get(host->site, "hosts")) == 1;
}

static struct remark remark_on(const struct case_of_host *host, enum check check, enum level level,
                               const char *cure)
{
    return (struct remark){check, level, host->name, .cure = cure};
}

static struct remark with_size(struct remark remark, int64_t size, const char *after)
{
    remark.size = (uint64_t)size;
    remark.after = after;
    return remark;
}

/* ---- Cores ---- */

/* Ranks with the same binding share its cores. */
static int count_cores_in_reach(const json_t *ranks)
{
    int cores = 0;
    for (size_t i = 0; i < json_array_size(ranks); i++) {
        const json_t *rank = json_array_get(ranks, i);
        size_t first = 0;
        while (hash_field(json_array_get(ranks, first), "cpu_set") != hash_field(rank, "cpu_set"))
            first++;
        cores += first == i ? (int)number_field(rank, "bound_cores") : 0;
    }
    return cores;
}

static const char *cure_for_binding(const char *launcher)
{
    if (!strcmp(launcher, "mpirun"))
        return "Start Faro with faro -np N, or give mpirun --bind-to none.";
    if (!strcmp(launcher, "srun"))
        return "Give srun --cpu-bind=none, or -c N for the cores of each rank.";
    return "Start faro without taskset or numactl, and not as a step of srun that has fewer cores "
           "than the job.";
}

static void judge_binding(const struct case_of_host *host)
{
    int in_reach = count_cores_in_reach(host->ranks);
    int bound = (int)number_field(json_array_get(host->ranks, 0), "bound_cores");
    struct remark fine = remark_on(host, CHECK_BINDING, LEVEL_OK, NULL);
    if (in_reach < host->cores)
        findings_add(host->findings,
                     remark_on(host, CHECK_BINDING, LEVEL_WARNING,
                               cure_for_binding(text_field(host->site, "launcher"))),
                     "ranks are bound to %d of %d cores, so the others stay idle", in_reach,
                     host->cores);
    else if (bound < host->cores)
        findings_add(host->findings, fine, "ranks are bound, and together reach all cores");
    else
        findings_add(host->findings, fine, "ranks may use any core");
}

static void judge_slots(const struct case_of_host *host)
{
    int installed = (int)number_field(host->host, "installed_cores");
    struct remark remark = remark_on(host, CHECK_SLOTS, LEVEL_WARNING, NULL);
    if (host->rank_count > host->cores) {
        remark.cure =
            "Start fewer ranks, or name more hosts. One rank on a host uses all its cores.";
        findings_add(host->findings, remark, "%d ranks take turns on %d core%s", host->rank_count,
                     host->cores, plural((uint64_t)host->cores));
    } else if (host->slots > host->cores && is_set(host->site, "slots_are_given")) {
        remark.cure = "Lower --slots, or leave it out, unless tasks mostly wait.";
        findings_add(host->findings, remark, "%d slots take turns on %d core%s", host->slots,
                     host->cores, plural((uint64_t)host->cores));
    } else if (is_set(host->host, "in_slurm") && host->cores == 1 && installed > 1) {
        remark.cure = "Ask Slurm for more, with --exclusive or -c N.";
        findings_add(host->findings, remark, "Slurm grants only 1 of %d cores", installed);
    } else {
        findings_add(host->findings, remark_on(host, CHECK_SLOTS, LEVEL_OK, NULL),
                     "%d slot%s in %d rank%s, for %s %d core%s", host->slots,
                     plural((uint64_t)host->slots), host->rank_count,
                     plural((uint64_t)host->rank_count),
                     is_only_host(host) ? "the host's" : "each host's", host->cores,
                     plural((uint64_t)host->cores));
    }
}

/* ---- Memory ---- */

static const char *cure_for_memory(const struct case_of_host *host)
{
    if (is_set(host->site, "memory_is_given"))
        return "Raise --memory, or leave it out.";
    return is_set(host->host, "in_slurm")
               ? "Ask Slurm for more, with --mem or --mem-per-cpu."
               : "Start fewer ranks on the host, or raise ulimit -v or its container's limit.";
}

static void judge_budget(const struct case_of_host *host, const json_t *rank)
{
    int64_t memory = number_field(rank, "memory"), slots = number_field(rank, "slots");
    const char *error = text_field(rank, "error");
    struct remark remark = remark_on(host, CHECK_MEMORY, LEVEL_PROBLEM, cure_for_memory(host));
    bool lacks_slots =
        !is_set(host->site, "slots_are_given") && slots < number_field(rank, "core_share");
    if (*error && (uint64_t)memory < budget_minimum((uint64_t)slots)) {
        findings_add(host->findings, with_size(remark, memory, ""), "a rank needs %s, and has ",
                     format_size(budget_minimum((uint64_t)slots)).text);
    } else if (*error) {
        remark.cure = "Lower --slots or --memory, or raise the limit that ulimit -a shows.";
        findings_add(host->findings, remark, "%s", error);
    } else if (memory * host->rank_count > number_field(host->host, "memory")) {
        remark.cure = "Lower --memory, which is for each rank, or leave it out.";
        findings_add(host->findings, with_size(remark, number_field(host->host, "memory"), ""),
                     "--memory lets the ranks take %s, and may get them killed: there is only ",
                     format_size((uint64_t)(memory * host->rank_count)).text);
    } else if ((uint64_t)(memory / slots) < AMPLE_SLOT_MEMORY) {
        remark.level = LEVEL_WARNING;
        findings_add(host->findings, with_size(remark, memory / slots, ", so jobs spill early"),
                     "each slot has only ");
    } else {
        findings_add(
            host->findings,
            with_size(remark_on(host, CHECK_MEMORY, LEVEL_OK, NULL), memory, " for each rank"),
            "%s", "");
    }
    if (!*error && lacks_slots && budget_minimum((uint64_t)slots + 1) <= (uint64_t)memory)
        findings_add(host->findings,
                     remark_on(host, CHECK_SLOTS, LEVEL_WARNING,
                               "Raise ulimit -n, or start more ranks on each host."),
                     "a rank can open files for only %d of its %d slots", (int)slots,
                     (int)number_field(rank, "core_share"));
}

/* ---- Files ---- */

static void judge_scratch(const struct case_of_host *host)
{
    const json_t *scratch = json_object_get(host->host, "scratch");
    const char *path = text_field(scratch, "path"), *medium = text_field(scratch, "medium");
    int64_t room = number_field(scratch, "free");
    struct remark remark = remark_on(host, CHECK_SCRATCH, LEVEL_WARNING, OTHER_SCRATCH ".");
    if (json_object_get(scratch, "error")) {
        remark.level = LEVEL_PROBLEM;
        remark.cure = OTHER_SCRATCH " that you may write and that has room.";
        findings_add(host->findings, remark, "%s", text_field(scratch, "error"));
    } else if (!strcmp(medium, "memory")) {
        findings_add(host->findings, remark,
                     "%s is in memory, so a job that outgrows its budget fails", path);
    } else if (!strcmp(medium, "network")) {
        findings_add(host->findings, remark, "%s is on a network file system, so spills are slow",
                     path);
    } else if ((uint64_t)room < AMPLE_SCRATCH) {
        remark.cure = OTHER_SCRATCH " with room for the host's share of the map output.";
        findings_add(host->findings, with_size(remark, room, " free"), "%s has only ", path);
    } else {
        findings_add(host->findings,
                     with_size(remark_on(host, CHECK_SCRATCH, LEVEL_OK, NULL), room, " free"),
                     "%s%s on a local disk, with ", path,
                     is_set(scratch, "existed") ? "" : ", which a job would make,");
    }
    /* Jobs are loaded from memory, and shipped programs are copied to where they can run. */
    if (is_set(scratch, "noexec"))
        findings_add(host->findings,
                     remark_on(host, CHECK_SCRATCH, LEVEL_WARNING,
                               "If jobs do that, give them --scratch DIR on a file system where "
                               "programs may run."),
                     "%s is mounted with noexec, so a Streaming command cannot run a program that "
                     "it writes itself",
                     path);
}

static void judge_directory(const struct case_of_host *host)
{
    const json_t *directory = json_object_get(host->host, "directory");
    const char *path = text_field(host->site, "directory");
    struct remark remark = remark_on(host, CHECK_DIRECTORY, LEVEL_PROBLEM, NULL);
    if (!directory)
        return;
    if (!is_set(directory, "shared")) {
        remark.cure = "Keep input and output in a directory that every host mounts under the same "
                      "path, or in Faro's store. faro doctor DIRECTORY checks another.";
        findings_add(host->findings, remark, "%s is not shared: what is made in it is not seen",
                     path);
    } else if (json_object_get(directory, "error")) {
        remark.cure = "Have it mounted for writing, with the same user numbers on every host, or "
                      "put the output elsewhere.";
        remark.detail = text_field(directory, "error");
        findings_add(host->findings, remark, "%s is shared, but cannot be written", path);
    } else {
        remark.level = LEVEL_OK;
        findings_add(host->findings, remark, "%s %s be written", path,
                     is_only_host(host) ? "can" : "is shared, and can");
    }
    if (is_set(directory, "noexec"))
        findings_add(host->findings,
                     remark_on(host, CHECK_DIRECTORY, LEVEL_WARNING,
                               "Ship Streaming's scripts with -files, or name their interpreter, "
                               "as in -mapper 'sh map.sh'."),
                     "%s is mounted with noexec, so scripts cannot run from there", path);
}

/* ---- Tools ---- */

static void add_name(struct buffer *names, const json_t *tool)
{
    buffer_printf(names, "%s%s", names->size ? ", " : "", text_field(tool, "name"));
}

static void judge_libraries(const struct case_of_host *host)
{
    const json_t *libraries = json_object_get(host->host, "libraries");
    struct buffer working = {0};
    for (size_t i = 0; i < json_array_size(libraries); i++) {
        const json_t *library = json_array_get(libraries, i);
        const char *name = text_field(library, "name"), *use = text_field(library, "use");
        struct remark remark = remark_on(host, CHECK_LIBRARIES, LEVEL_WARNING, NULL);
        if (!is_set(library, "built")) {
            remark.cure = "If you need that, install its development package and build Faro again.";
            findings_add(host->findings, remark, "Faro was built without %s, which is for %s", name,
                         use);
        } else if (json_object_get(library, "error")) {
            remark.cure = "If you need that, install the library there, or load its module.";
            remark.detail = text_field(library, "error");
            findings_add(host->findings, remark, "%s, which is for %s, does not load", name, use);
        } else {
            add_name(&working, library);
        }
    }
    if (working.size)
        findings_add(host->findings, remark_on(host, CHECK_LIBRARIES, LEVEL_OK, NULL), "%s",
                     working.data);
    buffer_free(&working);
}

static void judge_compilers(const struct case_of_host *host)
{
    const json_t *compilers = json_object_get(host->host, "compilers");
    struct buffer working = {0};
    for (size_t i = 0; i < json_array_size(compilers); i++) {
        const json_t *compiler = json_array_get(compilers, i);
        struct remark remark =
            remark_on(host, CHECK_COMPILERS, LEVEL_WARNING,
                      "Load a compiler's module, or name one in that variable. Or compile jobs "
                      "elsewhere, and run the .so. Built-in jobs and Streaming need no compiler.");
        remark.detail = text_field(compiler, "error");
        if (*remark.detail)
            findings_add(host->findings, remark,
                         "a job in %s cannot be compiled with $%s or its default",
                         text_field(compiler, "name"), text_field(compiler, "variable"));
        else
            add_name(&working, compiler);
    }
    if (working.size)
        findings_add(host->findings, remark_on(host, CHECK_COMPILERS, LEVEL_OK, NULL),
                     "jobs compile and load: %s", working.data);
    if (json_object_get(host->host, "tools_error"))
        findings_add(
            host->findings,
            remark_on(host, CHECK_COMPILERS, LEVEL_WARNING,
                      "See whether the compiler, and the file systems that it and the "
                      "libraries lie on, answer there. If they are slow, raise --timeout."),
            "the check of libraries and compilers %s", text_field(host->host, "tools_error"));
    buffer_free(&working);
}

void judge_host(const json_t *site, const json_t *facts, struct findings *findings)
{
    struct case_of_host host = {site, facts, json_object_get(facts, "ranks"),
                                text_field(facts, "name"), .findings = findings};
    host.rank_count = (int)json_array_size(host.ranks);
    host.cores = (int)number_field(facts, "cores");
    for (size_t i = 0; i < json_array_size(host.ranks); i++)
        host.slots += (int)number_field(json_array_get(host.ranks, i), "slots");
    judge_binding(&host);
    judge_slots(&host);
    for (size_t i = 0; i < json_array_size(host.ranks); i++)
        judge_budget(&host, json_array_get(host.ranks, i));
    judge_scratch(&host);
    judge_directory(&host);
    judge_libraries(&host);
    judge_compilers(&host);
}
