#include "plan/job_library.h"

#include "api/job_kind.h"
#include "api/registry.h"
#include "base/hash.h"
#include "base/system/descriptor.h"
#include "base/system/word_list.h"
#include "vfs/private_directory.h"
#include "vfs/vfs.h"

#include <assert.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* The program carries faro.h, so a job compiles against this very version, installed or not. */
static const char api_header[] = {
#include "faro_h.inc"
};

static const struct language {
    const char *endings[4];
    const char *compiler_variable, *compiler, *flags_variable, *flags;
} languages[] = {
    {{".c"},
     "CC",
     "cc",
     "CFLAGS",
     "-Werror=implicit-function-declaration -Werror=incompatible-pointer-types"},
    /* Unless they are hidden, the loader gives all the jobs in an executor the same inline
     * variables and statics of templates, wherever their names agree. */
    {{".cpp", ".cc", ".cxx"},
     "CXX",
     "c++",
     "CXXFLAGS",
     "-std=gnu++20 -Werror=return-type -fvisibility=hidden"},
};

/* NULL unless this process serves a replay. */
static const char *debugging_directory;

void job_library_suit_debuggers(const char *directory)
{
    debugging_directory = directory;
}

static const struct language *language_of(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(languages); i++)
        for (const char *const *ending = languages[i].endings; *ending; ending++)
            if (ends_with(path, *ending))
                return &languages[i];
    return NULL;
}

bool is_job_file(const char *job)
{
    return language_of(job) || ends_with(job, ".so");
}

static int write_header(const char *directory, enum job_fields fields, struct error *error)
{
    static const char last_of_first[] = "(*drive)(faro_task *driver);", end[] = "} faro_job;";
    const char *rest = memmem(api_header, sizeof api_header, end, strlen(end));
    const char *cut = memmem(api_header, sizeof api_header, last_of_first, strlen(last_of_first));
    assert(rest && cut);
    cut = fields == FIRST_FIELDS ? cut + strlen(last_of_first) : rest;

    struct buffer path = {0};
    buffer_printf(&path, "%s/faro.h", directory);
    struct vfs_file *file = vfs_open(buffer_text(&path), VFS_CREATE, error);
    /* The directory's name differs each time, and must not get into the library's bytes. */
    static const char name[] = "#line 1 \"faro.h\"\n";
    int status = !file || vfs_write(file, name, strlen(name), error) ||
                 vfs_write(file, api_header, (size_t)(cut - api_header), error) ||
                 vfs_write(file, rest, sizeof api_header - (size_t)(rest - api_header), error);
    buffer_free(&path);
    return vfs_close(file, status ? NULL : error) || status ? -1 : 0;
}

static void add_words(struct word_list *command, const char *words)
{
    faro_bytes rest = faro_text(words ? words : "");
    for (faro_bytes word; faro_next_word(&rest, &word);)
        word_list_add(command, word);
}

static int run_compiler(struct word_list *command, const char *source, const char *directory,
                        bool is_quiet, struct error *error)
{
    struct word_list environment = {0};
    for (char **entry = environ; *entry; entry++)
        if (!starts_with(*entry, "TMPDIR=") && !starts_with(*entry, "LSAN_OPTIONS="))
            word_list_add(&environment, faro_text(*entry));
    word_list_printf(&environment, "TMPDIR=%s", directory);
    /* ASan may be preloaded for the job, and would fail the compiler for its leaks. */
    word_list_add(&environment, faro_text("LSAN_OPTIONS=detect_leaks=0"));
    int status =
        word_list_finish(command) && word_list_finish(&environment) ? 0 : error_no_memory(error);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (is_quiet)
        posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    pid_t compiler;
    int ending;
    if (!status && (errno = posix_spawnp(&compiler, command->text.data, &actions, NULL,
                                         command->words.items, environment.words.items)))
        status = error_system(error, "cannot start %s to compile %s (set %s, or pass a .so)",
                              command->text.data, source, language_of(source)->compiler_variable);
    if (!status && (waitpid(compiler, &ending, 0) < 0 || ending != 0))
        status = error_permanent(error, "%s does not compile", source);
    posix_spawn_file_actions_destroy(&actions);
    word_list_free(&environment);
    return status;
}

static int compile_in(const char *directory, const char *source, enum job_fields fields,
                      struct buffer *library, struct error *error)
{
    const struct language *language = language_of(source);
    struct word_list command = {0};
    struct buffer product = {0};
    buffer_printf(&product, "%s/job.so", directory);
    add_words(&command, getenv(language->compiler_variable));
    if (!command.text.size)
        add_words(&command, language->compiler);
    add_words(&command, "-O2 -Wall");
    add_words(&command, language->flags);
    add_words(&command, "-fmax-errors=10 -shared -fPIC -fno-plt -I");
    word_list_add(&command, faro_text(directory));
    /* So that a job gives the same answer on Arm as on x86. */
    add_words(&command, "-ffp-contract=off -fsigned-char");
    /* For backtraces: lines, and a frame even for a function that ends in a call. In DWARF 5,
     * binutils 2.40 takes lines of a header for the source's own. */
    if (fields == ALL_FIELDS)
        add_words(&command, "-gdwarf-4 -g1 -fno-optimize-sibling-calls");
    add_words(&command, debugging_directory ? "-g" : "");
    add_words(&command, getenv(language->flags_variable));
    word_list_printf(&command, "%s%s", *source == '-' ? "./" : "", source);
    add_words(&command, "-o");
    word_list_add(&command, buffer_bytes(&product));
    add_words(&command, getenv("LDLIBS"));
    add_words(&command, "-lm");

    bool failed = write_header(directory, fields, error) ||
                  run_compiler(&command, source, directory, fields == FIRST_FIELDS, error) ||
                  vfs_read_file(buffer_text(&product), library, error);
    word_list_free(&command);
    buffer_free(&product);
    return failed ? -1 : 0;
}

int job_library_build(const char *path, enum job_fields fields, struct buffer *library,
                      struct error *error)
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
    int status = compile_in(directory, path, fields, library, error);
    private_directory_discard();
    return status;
}

uint64_t job_library_hash_code(faro_bytes library)
{
    ElfW(Ehdr) header = {0};
    memcpy(&header, library.data, MIN(library.size, sizeof header));
    if (!header.e_shnum || header.e_shoff + header.e_shnum * sizeof(ElfW(Shdr)) > library.size)
        return hash_bytes(library);
    uint64_t hash = 1;
    for (size_t i = 0; i < header.e_shnum; i++) {
        ElfW(Shdr) section;
        memcpy(&section, library.data + header.e_shoff + i * sizeof section, sizeof section);
        /* The note of the build's id is a hash of all the rest. */
        if (!(section.sh_flags & SHF_ALLOC) || section.sh_type == SHT_NOTE)
            continue;
        hash = hash_chain(hash, section.sh_size);
        if (section.sh_type != SHT_NOBITS && section.sh_offset + section.sh_size <= library.size)
            hash = hash_chain(
                hash, hash_bytes(bytes_of(library.data + section.sh_offset, section.sh_size)));
    }
    return hash;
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

/* Neither gdb nor valgrind can read the symbols of a library in memory. */
static int load_from_file(faro_bytes library, struct error *error)
{
    static unsigned copies;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/job-%d-%u.so", debugging_directory, getpid(), copies++);
    struct vfs_file *file = vfs_open(path, VFS_CREATE, error);
    int status = !file || vfs_write(file, library.data, library.size, error);
    if (vfs_close(file, status ? NULL : error) || status)
        return -1;
    if (dlopen(path, RTLD_NOW | RTLD_LOCAL))
        return 0;
    return error_permanent(error, "cannot load the job: %s%s", dlerror(),
                           vfs_is_noexec(path) ? "; give a --scratch in which programs may run"
                                               : "");
}

/* Finds a job among those linked in, if the library is empty, or else in the library, where the
 * only job, or the only driver, will do whatever its name. Libraries stay loaded. */
static int job_library_load(faro_bytes library, const char *name, const struct params *params,
                            faro_job *job, struct error *error)
{
    /* The jobs from `first` on are those of the latest library, whose hash is `loaded`. A library
     * is loaded into the process, and registers its jobs there. */
    static size_t first;
    static uint64_t loaded;
    const struct job_kind *kind = job_kind_find(name, params);
    if (kind)
        return kind->define(params, job, error);
    if (!library.size) {
        const faro_job *linked = registry_find(name, 0);
        return linked ? job_definition_adopt(job, linked, error)
                      : error_permanent(error, "this program has no job named %s", name);
    }
    uint64_t hash = XXH3_64bits(library.data, library.size);
    if (hash != loaded) {
        first = registry_count();
        if ((debugging_directory ? load_from_file : load_from_memory)(library, error))
            return -1;
        loaded = hash;
    }
    size_t count = registry_count() - first;
    const faro_job *found = registry_find(name, first);
    found = found ? found : registry_main_job(first);
    if (found)
        return job_definition_adopt(job, found, error);
    if (!count)
        return error_permanent(error, "the file defines no job; it needs a FARO_JOB(...)");
    return error_permanent(error, "the file defines %zu jobs, and none is named %s, as the file is",
                           count, name);
}

int job_library_open(const char *as_named, const struct params *params, struct buffer *library,
                     faro_job *job, struct error *error)
{
    if (!is_job_file(as_named))
        return job_library_load(FARO_EMPTY, as_named, params, job, error);
    const char *base = basename(as_named);
    char name[NAME_MAX + 1];
    snprintf(name, sizeof name, "%.*s", (int)(strrchr(base, '.') - base), base);
    if (!library->size && job_library_build(as_named, ALL_FIELDS, library, error))
        return -1;
    return job_library_load(buffer_bytes(library), name, params, job, error)
               ? error_prefix(error, "%s", as_named)
               : 0;
}

int job_of_spec(const struct job_spec *spec, faro_job *job, struct error *error)
{
    faro_job copying = {FARO_ABI_VERSION,
                        sizeof copying,
                        COPYING_JOB,
                        .reducers = FARO_MAP_ONLY,
                        .key_type = spec->inputs.items[0].key_type,
                        .value_type = spec->inputs.items[0].value_type};
    if (!strcmp(spec->name, COPYING_JOB))
        return job_definition_adopt(job, &copying, error);
    return job_library_load(spec->library, spec->name, &spec->params, job, error);
}
