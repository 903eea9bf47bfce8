/* What the scenes of the embedding tests share. Each rank writes what it sees to the file out.RANK.
 */
#ifndef TESTS_EMBEDDED_PROGRAM_H
#define TESTS_EMBEDDED_PROGRAM_H

#include <faro/mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern int rank, ranks;
extern FILE *out;

void add_scene(const char *name, void (*play)(faro_task *driver));

/* It gets a driver on all ranks, with the command line's options. */
#define SCENE(name)                                                                                \
    static void play_##name(faro_task *driver);                                                    \
    __attribute__((constructor)) static void add_##name(void)                                      \
    {                                                                                              \
        add_scene(#name, play_##name);                                                             \
    }                                                                                              \
    static void play_##name(faro_task *driver)

/* The value of the environment's variable. */
long number(const char *name, long fallback);
/* This rank's share of RECORDS numbered records under KEYS keys. Of three ranks or more, the second
 * has none. */
faro_data *emit_numbers(faro_task *driver, int of_rank, int of_ranks);
/* For keys and values that are longs. */
void print_records(faro_data *data);
/* From /proc/self/status. */
long own_status(const char *field);

#endif
