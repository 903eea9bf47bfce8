/* The variables that launchers and Slurm give to a task, as opposed to the user's own settings.
 * Whatever inherits them takes itself for that task, so they are kept from what Faro starts.
 *
 * An entry is NAME=VALUE. The functions that forget change this process's environment. */
#ifndef FARO_NET_TASK_VARIABLES_H
#define FARO_NET_TASK_VARIABLES_H

#include <stdbool.h>

/* Whether the entry starts with one of the patterns, whose list ends with NULL. */
bool variable_matches(const char *entry, const char *const *patterns);
void variables_forget(bool (*is_unwanted)(const char *entry));

/* It describes a Slurm job, step or node, and is no setting for Slurm's commands. */
bool variable_is_of_slurm_job(const char *entry);

/* Those that mpirun gave to a rank. */
void variables_forget_mpirun(void);
/* Those of any launcher. What describes the Slurm job remains. */
void variables_forget_task(void);
/* The Slurm job's too. */
void variables_forget_job(void);

#endif
