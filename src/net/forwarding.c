#include "net/forwarding.h"

#include "net/task_variables.h"

#include <stdio.h>
#include <unistd.h>

#define CARRIER "OMPI_FARO_"
#define TEMPORARY "TMPDIR="

/* clang-format off */
static const char *const of_this_host[] = {
    "HOST=", "HOSTNAME=", "PWD=", "OLDPWD=", "SHLVL=", "_=",
    /* Of the login session. */
    "DBUS_SESSION_BUS_ADDRESS=", "DISPLAY=", "KRB5CCNAME=", "SSH_AGENT_PID=", "SSH_AUTH_SOCK=",
    "SSH_CLIENT=", "SSH_CONNECTION=", "SSH_TTY=", "XAUTHORITY=", "XDG_RUNTIME_DIR=", "XDG_SESSION_",
    /* Other schedulers' counterparts of Slurm's. */
    "PBS_MOMPORT=", "PBS_NODENUM=", "PBS_TASKNUM=", "PBS_VNODENUM=", "LSB_BIND_", NULL};

/* Slurm sets these for each node. */
static const char *const of_allotted_devices[] = {
    "CUDA_VISIBLE_DEVICES=", "GPU_DEVICE_ORDINAL=", "ROCR_VISIBLE_DEVICES=", "ZE_AFFINITY_MASK=",
    NULL};
/* clang-format on */

/* mpirun itself gives these to a rank, with changes. Only jobs get them as the user had them. */
static bool is_of_mpi(const char *entry)
{
    static const char *const prefixes[] = {"OMPI_", "PMI_", "PMIX_", "PRTE_", NULL};
    return variable_matches(entry, prefixes);
}

static bool is_carrier(const char *entry)
{
    return starts_with(entry, CARRIER);
}

/* The list is such as "A;B=value", and the user means B's value for the ranks. */
static bool is_assigned_by_list(const char *entry)
{
    const char *delimiter = getenv("OMPI_MCA_mca_base_env_list_delimiter");
    size_t size = strcspn(entry, "=") + 1;
    for (const char *item = getenv("OMPI_MCA_mca_base_env_list"); item;) {
        if (!strncmp(item, entry, size))
            return true;
        item = strpbrk(item, delimiter ? delimiter : ";");
        item = item ? item + 1 : NULL;
    }
    return false;
}

static bool travels(const char *entry)
{
    return *entry != '=' && strchr(entry, '=') && !variable_matches(entry, of_this_host) &&
           !variable_is_of_slurm_job(entry) && !is_assigned_by_list(entry) &&
           !(getenv("SLURM_JOB_ID") && variable_matches(entry, of_allotted_devices));
}

bool forwarding_suits_any_rank(const char *entry)
{
    return travels(entry) && !is_of_mpi(entry) && !starts_with(entry, TEMPORARY);
}

/* The loader reads LD_LIBRARY_PATH before any code of Faro's runs. env puts each carrier's value in
 * place of its name, as one word, and no shell is involved. */
static void add_unpacker(struct word_list *to, const struct buffer *names, const char *program)
{
    word_list_add(to, faro_text("/usr/bin/env"));
    word_list_printf(to, "-S--%s", buffer_text(names));
    to->text.failed |= names->failed;
    /* env would take such a path for one more variable. */
    if (strchr(program, '=')) {
        word_list_add(to, faro_text("/usr/bin/nice"));
        word_list_add(to, faro_text("-n0"));
    }
}

int forwarding_pack(struct word_list *unpacker, const char *program, struct error *error)
{
    struct word_list carried = {0};
    struct buffer names = {0};
    variables_forget(is_carrier);
    for (char **entry = environ; *entry; entry++)
        if (travels(*entry))
            word_list_add(&carried, faro_text(*entry));
    bool fits = word_list_finish(&carried);
    for (size_t i = 0; fits && carried.words.items[i]; i++) {
        const char *entry = carried.words.items[i];
        char name[40];
        snprintf(name, sizeof name, CARRIER "%zu", i);
        fits = !setenv(name, entry, true);
        if (!is_of_mpi(entry) && !starts_with(entry, TEMPORARY))
            buffer_printf(&names, " ${%s}", name);
    }
    if (unpacker)
        add_unpacker(unpacker, &names, program);
    buffer_free(&names);
    word_list_free(&carried);
    return fits ? 0 : error_no_memory(error);
}

/* NULL past the last. */
static char *carried_entry(size_t index)
{
    char name[40];
    snprintf(name, sizeof name, CARRIER "%zu", index);
    return getenv(name);
}

/* As in Slurm, a host that lacks the user's TMPDIR uses its own. */
static bool suits_this_host(const char *entry)
{
    return !starts_with(entry, TEMPORARY) || !access(entry + strlen(TEMPORARY), W_OK | X_OK);
}

void forwarding_unpack(void)
{
    char *entry;
    for (size_t i = 0; (entry = carried_entry(i)); i++)
        if (!is_of_mpi(entry) && suits_this_host(entry))
            putenv(entry);
}

void forwarding_restore_for_jobs(void)
{
    ARRAY(char *) settings = {0};
    bool is_forwarded = carried_entry(0);
    char *entry;
    for (size_t i = 0; (entry = carried_entry(i)); i++)
        if (is_of_mpi(entry) && !ARRAY_PUSH(&settings, entry))
            break;
    variables_forget_task();
    if (is_forwarded)
        variables_forget(is_of_mpi);
    for (size_t i = 0; i < settings.count; i++)
        putenv(settings.items[i]);
    ARRAY_FREE(&settings);
}
