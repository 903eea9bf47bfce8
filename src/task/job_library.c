#include "task/job_library.h"

#include "base/descriptor.h"
#include "base/hash.h"
#include "task/job_kind.h"
#include "task/private_directory.h"
#include "task/registry.h"
#include "vfs/vfs.h"

#include <dlfcn.h>
#include <errno.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* The program carries faro.h, so a job compiles against this very version, installed or not. */
static const char api_header[] = {
#include "faro_h.inc"
};

typedef ARRAY(char *) word_list;

static bool ends_with(const char *text, const char *end)
{
    return strlen(text) > strlen(end) && !strcmp(text + strlen(text) - strlen(end), end);
}

bool is_job_file(const char *job)
{
    return ends_with(job, ".c") || ends_with(job, ".so");
}

static int write_header(const char *directory, struct error *error)
{
    struct buffer path = {0};
    buffer_printf(&path, "%s/faro.h", directory);
    struct vfs_file *file = vfs_open(buffer_text(&path), VFS_CREATE, error);
    int status = file ? vfs_write(file, api_header, sizeof api_header, error) : -1;
    buffer_free(&path);
    return vfs_close(file, status ? NULL : error) || status ? -1 : 0;
}

/* The command's words are kept one after another, each with its NUL. */
static void add_word(struct buffer *command, const char *word)
{
    buffer_append(command, word, strlen(word) + 1);
}

static void add_words(struct buffer *command, const char *words)
{
    faro_bytes rest = faro_text(words ? words : "");
    for (faro_bytes word; faro_next_word(&rest, &word);)
        buffer_printf(command, "%.*s%c", (int)word.size, word.data, '\0');
}

/* This process's environment, with its own TMPDIR replaced. */
static bool list_environment(word_list *entries, char *temporary)
{
    for (char **entry = environ; *entry; entry++)
        if (strncmp(*entry, "TMPDIR=", strlen("TMPDIR=")) != 0 && !ARRAY_PUSH(entries, *entry))
            return false;
    return ARRAY_PUSH(entries, temporary) && ARRAY_PUSH(entries, NULL);
}

static int run_compiler(const struct buffer *command, const char *source, const char *directory,
                        struct error *error)
{
    word_list words = {0}, environment = {0};
    struct buffer temporary = {0};
    buffer_printf(&temporary, "TMPDIR=%s", directory);
    bool listed =
        !command->failed && !temporary.failed && list_environment(&environment, temporary.data);
    for (size_t at = 0; listed && at < command->size; at += strlen(command->data + at) + 1)
        listed = ARRAY_PUSH(&words, command->data + at);
    int status = listed && ARRAY_PUSH(&words, NULL) ? 0 : error_no_memory(error);

    pid_t compiler;
    int ending;
    if (!status && (errno = posix_spawnp(&compiler, command->data, NULL, NULL, words.items,
                                         environment.items)))
        status = error_system(error, "cannot start %s to compile %s (set CC, or pass a .so)",
                              command->data, source);
    if (!status && (waitpid(compiler, &ending, 0) < 0 || ending != 0))
        status = error_permanent(error, "%s does not compile", source);
    ARRAY_FREE(&words);
    ARRAY_FREE(&environment);
    buffer_free(&temporary);
    return status;
}

static int compile_in(const char *directory, const char *source, struct buffer *library,
                      struct error *error)
{
    struct buffer command = {0}, product = {0};
    buffer_printf(&product, "%s/job.so", directory);
    add_words(&command, getenv("CC"));
    if (!command.size)
        add_word(&command, "cc");
    add_words(&command,
              "-O2 -Wall -Werror=implicit-function-declaration "
              "-Werror=incompatible-pointer-types -fmax-errors=10 -shared -fPIC -fno-plt -I");
    add_word(&command, directory);
    add_words(&command, getenv("CFLAGS"));
    buffer_printf(&command, "%s%s%c", *source == '-' ? "./" : "", source, '\0');
    add_word(&command, "-o");
    add_word(&command, buffer_text(&product));
    add_words(&command, getenv("LDLIBS"));
    add_word(&command, "-lm");

    bool failed = write_header(directory, error) ||
                  run_compiler(&command, source, directory, error) ||
                  vfs_read_file(buffer_text(&product), library, error);
    buffer_free(&command);
    buffer_free(&product);
    return failed ? -1 : 0;
}

int job_library_build(const char *path, struct buffer *library, struct error *error)
{
    if (access(path, R_OK))
        return error_system(error, "cannot read the job %s", path);
    if (ends_with(path, ".so")) {
        if (vfs_read_file(path, library, error))
            return -1;
        return library->size ? 0 : error_permanent(error, "the job %s is an empty file", path);
    }
    const char *temporary = getenv("TMPDIR");
    const char *directory =
        private_directory_get(temporary && *temporary ? temporary : "/tmp", error);
    if (!directory)
        return error_prefix(error, "cannot compile %s", path);
    int status = compile_in(directory, path, library, error);
    private_directory_discard();
    return status;
}

/* The descriptor stays open, because the loader knows a library by its path. */
static int load_from_memory(faro_bytes library, struct error *error)
{
    int fd = memfd_create("faro-job", MFD_CLOEXEC);
    if (fd < 0 || write_all(fd, library.data, library.size))
        return error_system(error, "cannot hold the job's library in memory");
    char path[32];
    int path_size = snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    if (dlopen(path, RTLD_NOW | RTLD_LOCAL))
        return 0;
    const char *cause = dlerror();
    close(fd);
    return error_permanent(error, "cannot load the job: %s",
                           strncmp(cause, path, (size_t)path_size) ? cause : cause + path_size + 2);
}

int job_library_load(faro_bytes library, const char *name, const struct params *params,
                     faro_job *job, struct error *error)
{
    /* The jobs from `first` on are those of the latest library, whose hash is `loaded`. */
    static size_t first;
    static uint64_t loaded;
    if (job_kind_find(name))
        return job_kind_find(name)->define(params, job, error);
    if (!library.size) {
        const faro_job *linked = registry_find(name, 0);
        return linked ? job_definition_adopt(job, linked, error)
                      : error_permanent(error, "this program has no job named %s", name);
    }
    uint64_t hash = XXH3_64bits(library.data, library.size);
    if (hash != loaded) {
        first = registry_count();
        if (load_from_memory(library, error))
            return -1;
        loaded = hash;
    }
    size_t count = registry_count() - first;
    const faro_job *found = count == 1 ? registry_job(first) : registry_find(name, first);
    if (found)
        return job_definition_adopt(job, found, error);
    if (!count)
        return error_permanent(error, "the file defines no job; it needs a FARO_JOB(...)");
    return error_permanent(error, "the file defines %zu jobs, and none is named %s, as the file is",
                           count, name);
}
