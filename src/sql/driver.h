/* The .drive of a SQL job: binds the query, distributes it, and so runs its stages. */
#ifndef FARO_SQL_DRIVER_H
#define FARO_SQL_DRIVER_H

#include <faro.h>

int sql_drive(faro_task *driver);

#endif
