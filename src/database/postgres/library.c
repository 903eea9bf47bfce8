#include "database/postgres/library.h"

#include "database/connection.h"

struct pq_library pq;

#define ENTRY(result, name, parameters) {"PQ" #name, &pq.name},

int pq_load_library(struct error *error)
{
    static const struct library_function functions[] = {PQ_FUNCTIONS(ENTRY)};
    static struct library library = {
        "FARO_LIBPQ", "libpq.so.5",
        "PostgreSQL needs libpq on every host. Get it with 'apt-get install libpq5' or 'conda "
        "install -c conda-forge libpq'",
        functions, .count = COUNT_OF(functions)};
    return library_load(&library, error);
}
