#include "hdf5/library.h"

#include "base/bytes.h"
#include "base/system/library_function.h"
#include "config.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

struct hdf5_library h5;

/* In two steps, since some names are macros for the current version of a function. */
#define QUOTE(text) #text
#define SYMBOL_OF(function) QUOTE(function)

#define FUNCTION_ENTRY(name) {SYMBOL_OF(H5##name), &h5.name},
#define IDENTIFIER_ENTRY(name) {"H5" #name "_g", &h5.name},

static const struct library_function functions[] = {HDF5_FUNCTIONS(FUNCTION_ENTRY)};
static const struct {
    const char *symbol;
    hid_t *field;
} identifiers[] = {HDF5_IDENTIFIERS(IDENTIFIER_ENTRY)};

static int refuse(struct error *error)
{
    return error_set(error, "cannot load the HDF5 library that Faro was built with: %s", dlerror());
}

/* The library, and Faro's driver for it, have one state for the process. */
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local bool has_turn, is_shared;

/* Under the turn. */
static void *library;
static bool is_ready;
static H5E_auto2_t programs_printer;
static void *programs_printer_data;

static int open_library(struct error *error)
{
    /* Where it lay at build time, or else wherever the loader finds it on this host. */
    void *opened = dlopen(FARO_HDF5_LIBRARY, RTLD_LAZY | RTLD_LOCAL);
    if (!opened && !(opened = dlopen(strrchr(FARO_HDF5_LIBRARY, '/') + 1, RTLD_LAZY)))
        return refuse(error);
    if (!find_functions(opened, functions, COUNT_OF(functions)))
        return refuse(error);
    /* At exit it would try to complete files that failed. A program may rely on that for its own.
     */
    if (!is_shared)
        h5.dont_atexit();
    library = opened;
    return 0;
}

int hdf5_load(struct error *error)
{
    if (is_shared && !has_turn)
        has_turn = !pthread_mutex_lock(&turn);
    if (is_ready)
        return 0;
    if (!library && open_library(error))
        return -1;
    if (h5.open() < 0 ||
        h5.Eget_auto2(H5E_DEFAULT, &programs_printer, &programs_printer_data) < 0 ||
        h5.Eset_auto2(H5E_DEFAULT, NULL, NULL) < 0)
        return error_set(error, "the HDF5 library %s does not start", FARO_HDF5_LIBRARY);
    /* They change if the program closes the library. */
    for (size_t i = 0; i < COUNT_OF(identifiers); i++) {
        const hid_t *identifier = dlsym(library, identifiers[i].symbol);
        if (!identifier)
            return refuse(error);
        *identifiers[i].field = *identifier;
    }
    is_ready = true;
    return 0;
}

void hdf5_share_with_program(void)
{
    is_shared = true;
}

void hdf5_hand_back(void)
{
    if (!has_turn)
        return;
    if (is_ready)
        h5.Eset_auto2(H5E_DEFAULT, programs_printer, programs_printer_data);
    is_ready = has_turn = false;
    pthread_mutex_unlock(&turn);
}
