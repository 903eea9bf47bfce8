/* Functions of a library that is loaded on first use. */
#ifndef FARO_BASE_SYSTEM_LIBRARY_FUNCTION_H
#define FARO_BASE_SYSTEM_LIBRARY_FUNCTION_H

#include <dlfcn.h>
#include <stdbool.h>
#include <string.h>

struct library_function {
    const char *symbol;
    void *field; /* the address of a pointer to such a function */
};

/* Sets each field, from a library that dlopen gave. If one is missing, dlerror says which. */
static inline bool find_functions(void *library, const struct library_function *functions,
                                  size_t count)
{
    for (size_t i = 0; i < count; i++) {
        void *function = dlsym(library, functions[i].symbol);
        if (!function)
            return false;
        memcpy(functions[i].field, (const void *)&function, sizeof function);
    }
    return true;
}

#endif
