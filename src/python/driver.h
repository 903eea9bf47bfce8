/* The .drive of a Python job: it runs the steps of the plan, the last of which writes the output.
 *
 *   [{"inputs": [{"argument": 0}, {"step": 2}], "params": {"NAME": "VALUE"}, "releases": [2]}, ...]
 *
 * Steps are numbered from 0 here, and read only earlier ones. */
#ifndef FARO_PYTHON_DRIVER_H
#define FARO_PYTHON_DRIVER_H

#include <faro.h>

int python_drive(faro_task *driver);

#endif
