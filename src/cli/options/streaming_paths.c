#include "cli/options/streaming_paths.h"

#include "cli/options/file_options.h"
#include "format/files/glob.h"
#include "shell/shell.h"
#include "vfs/vfs.h"

#include <unistd.h>

static int names_the_store(const char *uri, bool *is_store, struct error *error)
{
    char *root = !strcmp(uri, "local") ? strdup("/") : vfs_absolute(uri, error);
    *is_store = root && !strcmp(root, VFS_STORE_PREFIX "/");
    bool is_valid = *is_store || (root && !strcmp(root, "/"));
    free(root);
    return is_valid ? 0
                    : error_set(error,
                                "Faro reaches no Hadoop cluster: -fs and " PARAM_DEFAULT_FS
                                " take file:/// or, for its own store, hdfs:///, not '%s'",
                                uri);
}

static void append_list_in_store(struct buffer *to, const char *list)
{
    for (size_t size;; list += size + 1) {
        size = glob_span(list, ",");
        append_in_store(to, list, size);
        if (!list[size])
            return;
        buffer_append(to, ",", 1);
    }
}

int resolve_bare_paths(const char *default_fs, struct job_request *request, const char **output,
                       struct word_list *kept, struct error *error)
{
    bool is_store = false;
    if (default_fs && names_the_store(default_fs, &is_store, error))
        return -1;
    if (!is_store)
        return 0;
    struct buffer path = {0};
    size_t inputs = request->inputs.count;
    for (size_t i = 0; i <= inputs; i++) {
        buffer_truncate(&path, 0);
        if (i < inputs && !strcmp(request->inputs.items[i], "-"))
            buffer_printf(&path, "-");
        else if (i < inputs)
            append_list_in_store(&path, request->inputs.items[i]);
        else
            append_in_store(&path, *output, strlen(*output));
        word_list_add(kept, buffer_bytes(&path));
    }
    bool failed = path.failed || !word_list_finish(kept);
    buffer_free(&path);
    if (failed)
        return error_no_memory(error);
    for (size_t i = 0; i < inputs; i++)
        request->inputs.items[i] = kept->words.items[i];
    *output = kept->words.items[inputs];
    return 0;
}
