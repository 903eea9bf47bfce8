#include "database/connection.h"

#include "base/hash.h"
#include "database/url.h"
#include "duckdb/quoting.h"

#include <dlfcn.h>

void database_close(struct database *db)
{
    if (db->handle)
        db->disconnect(db->handle);
    db->handle = NULL;
    for (size_t i = 0; i < db->owned.count; i++)
        free(db->owned.items[i]);
    free((void *)db->owned.items);
    *db = (struct database){db->params, .activity = db->activity};
}

const char *database_param(const struct database *db, const char *name)
{
    return params_get(db->params, name);
}

bool database_is_postgres(const struct database *db)
{
    return is_postgres_url(database_param(db, DATABASE_URL));
}

void database_note_activity(const struct database *db)
{
    if (db->activity)
        ++*db->activity;
}

/* ---- Text ---- */

void *database_own(struct database *db, void *memory)
{
    if (memory && ARRAY_PUSH(&db->owned, memory))
        return memory;
    free(memory);
    db->lacks_memory = true;
    return NULL;
}

const char *db_take(struct database *db, struct buffer *text)
{
    const char *owned = text->data ? database_own(db, text->data) : NULL;
    db->lacks_memory |= text->failed;
    *text = (struct buffer){0};
    return owned ? owned : "";
}

const char *db_text(struct database *db, const char *format, ...)
{
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    return db_take(db, &text);
}

const char *db_name(struct database *db, const char *name)
{
    struct buffer quoted = {0};
    append_sql_name(&quoted, name);
    return db_take(db, &quoted);
}

const char *db_literal(struct database *db, const char *text)
{
    struct buffer quoted = {0};
    append_sql_text(&quoted, text);
    return db_take(db, &quoted);
}

/* ---- Libraries ---- */

int library_load(struct library *library, struct error *error)
{
    if (library->is_loaded)
        return 0;
    const char *named = getenv(library->variable);
    void *handle = dlopen(named && *named ? named : library->file, RTLD_NOW | RTLD_LOCAL);
    library->is_loaded = handle && find_functions(handle, library->functions, library->count);
    return library->is_loaded
               ? 0
               : error_permanent(error,
                                 "%s, and if need be name its file in %s. It does not load: %s",
                                 library->need, library->variable, dlerror());
}

uint64_t hash_database_table(const struct params *params, const char *input)
{
    static const char *const names[] = {DATABASE_URL,
                                        DATABASE_TABLE,
                                        PARAM_PRIVATE "PGHOST",
                                        PARAM_PRIVATE "PGHOSTADDR",
                                        PARAM_PRIVATE "PGPORT",
                                        PARAM_PRIVATE "PGDATABASE",
                                        PARAM_PRIVATE "PGSERVICE",
                                        PARAM_PRIVATE "PGUSER"};
    uint64_t hash = hash_chain_text(0, input);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        hash =
            hash_chain_text(hash, params_get(params, names[i]) ? params_get(params, names[i]) : "");
    return hash;
}
