#include "net/task_variables.h"

#include "base/bytes.h"

#include <stdlib.h>
#include <unistd.h>

/* clang-format off */
static const char *const of_mpirun[] = {
    /* Who the rank is. */
    "OMPI_APP_CTX_NUM_PROCS=", "OMPI_ARGV=", "OMPI_COMMAND=", "OMPI_COMM_WORLD_",
    "OMPI_FILE_LOCATION=", "OMPI_FIRST_RANKS=", "OMPI_LIBDIR_LOC=", "OMPI_NUM_APP_CTX=",
    "OMPI_TOOL_NAME=", "OMPI_UNIVERSE_SIZE=", "OMPI_WORLD_", "OPAL_USER_PARAMS_GIVEN=",
    "PRTE_LAUNCHED=", "PRTE_SHARED_FS=",
    /* The same, in the form of settings. */
    "OMPI_MCA_PREFIXES=", "OMPI_MCA_cpu_type=", "OMPI_MCA_ess=", "OMPI_MCA_ess_base_",
    "OMPI_MCA_initial_wdir=", "OMPI_MCA_mpi_oversubscribe=", "OMPI_MCA_num_procs=",
    "OMPI_MCA_orte_app_num=", "OMPI_MCA_orte_bound_at_launch=", "OMPI_MCA_orte_cpu_",
    "OMPI_MCA_orte_daemonize=", "OMPI_MCA_orte_do_not_barrier=", "OMPI_MCA_orte_ess_",
    "OMPI_MCA_orte_externally_bound=", "OMPI_MCA_orte_hnp_uri=",
    "OMPI_MCA_orte_jobfam_session_dir=", "OMPI_MCA_orte_launch=",
    "OMPI_MCA_orte_local_daemon_uri=", "OMPI_MCA_orte_node_regex=", "OMPI_MCA_orte_num_",
    "OMPI_MCA_orte_parent_uri=", "OMPI_MCA_orte_precondition_transports=",
    "OMPI_MCA_orte_top_session_dir=", "OMPI_MCA_pmix=^s1,s2,cray", "OMPI_MCA_pmix=isolated",
    "OMPI_MCA_routed=radix", "OMPI_MCA_shmem_RUNTIME_QUERY_hint=",
    /* What that mpirun's own options became: where its ranks go, and their output. */
    "OMPI_MCA_mpi_ft_enable=", "OMPI_MCA_orte_enable_recovery=", "OMPI_MCA_orte_output_",
    "OMPI_MCA_orte_rankfile=", "OMPI_MCA_orte_tag_output=", "OMPI_MCA_orte_timestamp_output=",
    "OMPI_MCA_orte_xml_", "OMPI_MCA_orte_xterm=", "OMPI_MCA_rmaps_base_mapping_policy=",
    "OMPI_MCA_rmaps_ppr_", NULL};

static const char *const pmi[] = {"PMI_", "PMIX_", NULL};
static const char *const pmi_settings[] = {
    "PMIX_MCA_", "PMIX_INSTALL_PREFIX=", "PMIX_PREFIX=", NULL};

/* srun and mpirun read several of these as options. */
static const char *const of_slurm_step[] = {
    "SLURM_STEP_", "SLURM_STEPID=", "SLURM_PMIX_MAPPING_SERV=", "SLURM_PMIXP_", "SLURM_PTY_",
    "SLURM_SRUN_COMM_", "SLURM_CPU_BIND", "SLURM_MEM_BIND", "SLURM_DISTRIBUTION=",
    "SLURM_LABELIO=", "SLURM_TASK_PID=", NULL};

static const char *const slurm[] = {"SLURM_", "SLURMD_", "SRUN_DEBUG=", NULL};
static const char *const slurm_settings[] = {
    "SLURM_CONF", "SLURM_CLUSTERS=", "SLURM_DEBUG_FLAGS=", "SLURM_EXIT_", "SLURM_HINT=",
    "SLURM_JWT=", "SLURM_MPI_TYPE=", "SLURM_TIME_FORMAT=", NULL};
/* clang-format on */

bool variable_matches(const char *entry, const char *const *patterns)
{
    while (*patterns && !starts_with(entry, *patterns))
        patterns++;
    return *patterns;
}

void variables_forget(bool (*is_unwanted)(const char *entry))
{
    char **kept = environ;
    for (char **entry = environ; *entry; entry++)
        if (!is_unwanted(*entry))
            *kept++ = *entry;
    *kept = NULL;
}

bool variable_is_of_slurm_job(const char *entry)
{
    return variable_matches(entry, slurm) && !variable_matches(entry, slurm_settings);
}

static bool is_of_mpirun(const char *entry)
{
    return variable_matches(entry, of_mpirun);
}

static bool is_of_pmi(const char *entry)
{
    return variable_matches(entry, pmi) && !variable_matches(entry, pmi_settings);
}

static bool is_of_slurm_step(const char *entry)
{
    return variable_matches(entry, of_slurm_step);
}

/* Open MPI 4 names the directory that it uses, also where the user chose none. */
static void forget_default_directory(void)
{
    const char *used = getenv("OMPI_MCA_orte_tmpdir_base"), *usual = getenv("TMPDIR");
    if (used && !strcmp(used, usual ? usual : "/tmp"))
        unsetenv("OMPI_MCA_orte_tmpdir_base");
}

void variables_forget_mpirun(void)
{
    /* Outside a rank, they are all the user's. */
    if (!getenv("OMPI_COMM_WORLD_RANK") && !getenv("OMPI_APP_CTX_NUM_PROCS"))
        return;
    /* A daemon that came by ssh is told to use ssh. */
    if (getenv("OMPI_MCA_orte_daemonize") || getenv("OMPI_MCA_orte_parent_uri"))
        unsetenv("OMPI_MCA_plm");
    forget_default_directory();
    variables_forget(is_of_mpirun);
}

void variables_forget_task(void)
{
    variables_forget_mpirun();
    if (getenv("PMIX_RANK") || getenv("PMI_RANK"))
        variables_forget(is_of_pmi);
    if (getenv("SLURM_STEP_ID") || getenv("SLURM_STEP_NUM_TASKS")) {
        variables_forget(is_of_slurm_step);
        /* Otherwise a new step would wait for the cores of the one that waits for it. */
        setenv("SLURM_OVERLAP", "1", false);
    }
}

void variables_forget_job(void)
{
    variables_forget_task();
    if (getenv("SLURM_JOB_ID"))
        variables_forget(variable_is_of_slurm_job);
}
