#include "hdf5/library.h"

#include "config.h"

#include <dlfcn.h>
#include <string.h>

struct hdf5_library h5;

/* In two steps, since some names are macros for the current version of a function. */
#define QUOTE(text) #text
#define SYMBOL_OF(function) QUOTE(function)

#define FUNCTION_ENTRY(name) {SYMBOL_OF(H5##name), &h5.name},
#define IDENTIFIER_ENTRY(name) {"H5" #name "_g", &h5.name},

static const struct entry {
    const char *symbol;
    void *field;
} functions[] = {HDF5_FUNCTIONS(FUNCTION_ENTRY)},
  identifiers[] = {HDF5_IDENTIFIERS(IDENTIFIER_ENTRY)};

static int refuse(struct error *error)
{
    return error_set(error, "cannot load the HDF5 library that Faro was built with: %s", dlerror());
}

int hdf5_load(struct error *error)
{
    static bool loaded;
    if (loaded)
        return 0;
    /* Where it lay at build time, or else wherever the loader finds it on this host. */
    void *library = dlopen(FARO_HDF5_LIBRARY, RTLD_LAZY | RTLD_LOCAL);
    if (!library && !(library = dlopen(strrchr(FARO_HDF5_LIBRARY, '/') + 1, RTLD_LAZY)))
        return refuse(error);
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++) {
        void *function = dlsym(library, functions[i].symbol);
        if (!function)
            return refuse(error);
        memcpy(functions[i].field, (const void *)&function, sizeof function);
    }
    /* At exit it would try to complete files that failed. */
    h5.dont_atexit();
    if (h5.open() < 0 || h5.Eset_auto2(H5E_DEFAULT, NULL, NULL) < 0)
        return error_set(error, "the HDF5 library %s does not start", FARO_HDF5_LIBRARY);
    for (size_t i = 0; i < sizeof identifiers / sizeof *identifiers; i++) {
        const hid_t *identifier = dlsym(library, identifiers[i].symbol);
        if (!identifier)
            return refuse(error);
        memcpy(identifiers[i].field, identifier, sizeof *identifier);
    }
    loaded = true;
    return 0;
}
