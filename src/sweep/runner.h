/* A sweep's maps. Each runs one case, and records it. A case that fails is a result like any other:
 * only trouble with the host or the output fails the attempt. */
#ifndef FARO_SWEEP_RUNNER_H
#define FARO_SWEEP_RUNNER_H

#include <faro.h>

int sweep_run_case(faro_task *task);
int sweep_sync_records(faro_task *task);

#endif
