/* Faro's job API. docs/jobs.md is the guide, and faro/core.h has all that plain MapReduce needs. */
#ifndef FARO_H
#define FARO_H

#include "faro/core.h"

#include "faro/chains.h"
#include "faro/files.h"
#include "faro/groups.h"
#include "faro/hdf5.h"
#include "faro/kv.h"
#include "faro/memory.h"
#include "faro/numbers.h"
#include "faro/tables.h"

#endif
