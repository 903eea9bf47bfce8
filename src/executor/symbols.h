/* The functions and lines of addresses in this process, as binutils' addr2line gives them. It is
 * for a process that has crashed, so it allocates nothing, and names are static. */
#ifndef FARO_EXECUTOR_SYMBOLS_H
#define FARO_EXECUTOR_SYMBOLS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define UNKNOWN_FUNCTION "??"
#define MOST_INLINED 6

struct source_place {
    const char *function;
    const char *line; /* as in /home/ann/job.c:12, or "" */
};

struct frame {
    const void *module; /* the program or a library; NULL if the address is in neither */
    const char *module_path;
    size_t offset;
    /* At least one. Each function was inlined into the next. */
    struct source_place places[MOST_INLINED];
    size_t place_count;
};

const void *symbols_module_of(uintptr_t address);
/* Fills in what the loader knows, which is the names that libraries export. */
void symbols_place(struct frame *frame, uintptr_t address);
/* Adds the rest. False if addr2line cannot be run. */
bool symbols_name(struct frame *frames, size_t count);

#endif
