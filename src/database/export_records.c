#include "database/export_records.h"

#include "format/files/output_names.h"
#include "vfs/vfs.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/random.h>

#define HEADING "faro-export-1 "
#define KEY_FILE "key"
#define COMMITTED_FILE "committed"
#define UNTAKEN_FILE "untaken"

static const char *path_of(struct database *db, const char *name)
{
    return db_text(db, "%s/%s", database_param(db, EXPORT_DIRECTORY), name);
}

/* 0 if there is no such file. */
static int read_number(struct database *db, const char *name, uint64_t *number, struct error *error)
{
    const char *path = path_of(db, name);
    struct buffer text = {0};
    if (db->lacks_memory)
        return error_no_memory(error);
    *number = 0;
    vfs_refresh(path);
    int status = vfs_read_file(path, &text, error);
    if (status)
        status = errno == ENOENT ? 0 : -1;
    else if (starts_with(buffer_text(&text), HEADING))
        *number = strtoull(text.data + strlen(HEADING), NULL, 16);
    else
        status = error_permanent(error, "%s is not a file that this Faro's export knows", path);
    buffer_free(&text);
    return status;
}

static int write_number(struct database *db, const char *name, uint64_t number, bool replaces,
                        struct error *error)
{
    const char *path = path_of(db, name), *text = db_text(db, HEADING "%016" PRIx64 "\n", number);
    if (db->lacks_memory)
        return error_no_memory(error);
    return vfs_write_file(path, faro_text(text), &(struct vfs_creation){.replaces = replaces},
                          error);
}

int export_read_key(struct database *db, bool makes_it, uint64_t *key, struct error *error)
{
    if (read_number(db, KEY_FILE, key, error))
        return -1;
    if (*key || !makes_it)
        return 0;
    if (getrandom(key, sizeof *key, 0) < 0)
        return error_system(error, "cannot get a random number");
    /* Another run may have been quicker. */
    return write_number(db, KEY_FILE, *key | 1, false, error) && errno != EEXIST
               ? -1
               : read_number(db, KEY_FILE, key, error);
}

uint64_t export_generation(struct database *db)
{
    const char *path = path_of(db, EXPORT_LOG "/" SUCCESS_MARK);
    struct vfs_status status;
    vfs_refresh(path);
    return vfs_stat(path, &status, &(struct error){0}) ? 0 : (uint64_t)status.modified_ns;
}

int export_is_on_record(struct database *db, uint64_t id, bool *is_there, struct error *error)
{
    uint64_t recorded = 0;
    int status = read_number(db, COMMITTED_FILE, &recorded, error);
    *is_there = recorded == id;
    return status;
}

int export_read_untaken(struct database *db, uint64_t *rows, struct error *error)
{
    return read_number(db, UNTAKEN_FILE, rows, error);
}

int export_note_untaken(struct database *db, uint64_t rows, struct error *error)
{
    uint64_t noted;
    return export_read_untaken(db, &noted, error) ||
                   (noted != rows && write_number(db, UNTAKEN_FILE, rows, true, error))
               ? -1
               : 0;
}

int export_put_on_record(struct database *db, uint64_t id, struct error *error)
{
    return write_number(db, COMMITTED_FILE, id, true, error);
}
