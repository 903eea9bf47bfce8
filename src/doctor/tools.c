#include "doctor/tools.h"

#include "base/json_text.h"
#include "base/system/descriptor.h"
#include "codec/codec.h"
#include "config.h"
#include "duckdb/library.h"
#include "hdf5/library.h"
#include "net/forwarding.h"
#include "plan/job_library.h"
#include "vfs/private_directory.h"
#include "web/http.h"

#include <fcntl.h>
#include <unistd.h>

#ifndef HAVE_LIBARCHIVE
#define HAVE_LIBARCHIVE 0
#endif
#ifndef HAVE_EXPAT
#define HAVE_EXPAT 0
#endif
#ifndef HAVE_MICROHTTPD
#define HAVE_MICROHTTPD 0
#endif

static const char job_source[] =
    "#include <faro.h>\n"
    "static int map(faro_task *task, faro_bytes key, faro_bytes value)\n"
    "{\n"
    "    faro_emit(task, key, value);\n"
    "    return 0;\n"
    "}\n"
    "FARO_JOB(sample, .map = map);\n";

/* `load` is NULL for one that is linked, without which this program would not have started. */
static void add_library(json_t *list, const char *name, const char *use, bool is_built,
                        int (*load)(struct error *error))
{
    struct error error;
    bool failed = is_built && load && load(&error);
    json_array_append_new(list,
                          json_pack("{ss ss sb so*}", "name", name, "use", use, "built", is_built,
                                    "error", failed ? json_text(error.message) : NULL));
}

static json_t *try_libraries(void)
{
    static const enum codec_id optional[] = {CODEC_SNAPPY, CODEC_LZ4, CODEC_ZSTD, CODEC_LZO};
    json_t *list = json_array();
    add_library(list, "HDF5", "HDF5 and NetCDF files", true, hdf5_load);
    add_library(list, "DuckDB", "SQL and Parquet", true, duck_load_library);
    for (size_t i = 0; i < COUNT_OF(optional); i++) {
        const struct codec *codec = codec_by_id(optional[i]);
        char use[32];
        snprintf(use, sizeof use, "%s files", codec->extension);
        add_library(list, codec->library, use, codec->method, NULL);
    }
    add_library(list, "libarchive", "Streaming's -archives", HAVE_LIBARCHIVE, NULL);
    add_library(list, "libexpat", "Streaming's -conf", HAVE_EXPAT, NULL);
    add_library(list, "libmicrohttpd", "--web", HAVE_MICROHTTPD, http_load);
    return list;
}

/* The source lies in the directory in which it is compiled, and goes with it. */
static int build_and_load(const char *name, struct error *error)
{
    const char *temporary = getenv("TMPDIR");
    const char *directory =
        private_directory_get(temporary && *temporary ? temporary : "/tmp", error);
    char *path = directory ? vfs_join(directory, name, error) : NULL;
    struct buffer library = {0};
    faro_job job;
    bool failed = !path ||
                  vfs_write_file(path, faro_text(job_source),
                                 &(struct vfs_creation){.skips_sync = true}, error) ||
                  job_library_open(path, &(struct params){0}, &library, &job, error);
    private_directory_discard();
    free(path);
    buffer_free(&library);
    return failed ? -1 : 0;
}

static json_t *try_compiler(const char *language, const char *variable, const char *source)
{
    struct error error;
    struct buffer said = {0};
    off_t start = lseek(STDERR_FILENO, 0, SEEK_CUR);
    json_t *compiler = json_pack("{ss ss}", "name", language, "variable", variable);
    if (build_and_load(source, &error)) {
        buffer_printf(&said, "%s\n", error.message);
        lseek(STDERR_FILENO, start, SEEK_SET);
        read_to_end(STDERR_FILENO, &said);
        json_object_set_new(compiler, "error", json_text(buffer_text(&said)));
    }
    buffer_free(&said);
    return compiler;
}

static int try_all(void *unused)
{
    (void)unused;
    forwarding_restore_for_jobs();
    json_t *libraries = try_libraries();
    json_t *compilers = json_array();
    json_array_append_new(compilers, try_compiler("C", "CC", "sample.c"));
    json_array_append_new(compilers, try_compiler("C++", "CXX", "sample.cpp"));
    json_t *tools = json_pack("{so so}", "libraries", libraries, "compilers", compilers);
    /* A compiler may have printed there. */
    bool failed = ftruncate(STDOUT_FILENO, 0) || lseek(STDOUT_FILENO, 0, SEEK_SET) ||
                  json_dumpfd(tools, STDOUT_FILENO, 0);
    json_decref(tools);
    return failed;
}

int tools_prepare(struct child *child, struct error *error)
{
    if (!private_directories_init(1))
        return error_no_memory(error);
    return child_prepare(child, try_all, NULL, error);
}

void tools_examine(struct child *child, int64_t patience, json_t *host)
{
    child_run(child, patience);
    private_directory_remove(0);
    json_t *tools = json_loads(buffer_text(&child->output), 0, NULL);
    if (tools)
        json_object_update(host, tools);
    else
        json_object_set_new(host, "tools_error",
                            json_string(child->timed_out ? "did not end in time" : "crashed"));
    json_decref(tools);
}
