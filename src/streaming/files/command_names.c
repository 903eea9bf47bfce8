#include "streaming/files/command_names.h"

#include "streaming/config/properties.h"
#include "streaming/files/program.h"

#include <unistd.h>

static const struct {
    const char *role, *property;
} commands[] = {{"mapper", STREAM_MAPPER},
                {"combiner", STREAM_COMBINER},
                {"partitioner", STREAM_PARTITIONER},
                {"reducer", STREAM_REDUCER}};

/* ---- Names ---- */

bool looks_like_a_path(const char *word)
{
    return !word[strcspn(word, " \t\r\n=:@")];
}

bool looks_like_a_script(const char *word)
{
    static const char *const extensions[] = {".py", ".sh", ".pl", ".rb",
                                             ".R",  ".jl", ".js", ".awk"};
    const char *extension = strrchr(word, '.');
    for (size_t i = 0; extension && i < COUNT_OF(extensions); i++)
        if (!strcmp(extension, extensions[i]))
            return *word != '-' && looks_like_a_path(word);
    return false;
}

/* Appends the program and any script to one, and the other words to the other, a space apart. */
static void part_command(const char *command, struct buffer *name, struct buffer *arguments)
{
    struct word_list list = {0};
    split_command(command, &list);
    arguments->failed |= !word_list_finish(&list);
    for (size_t i = 0; !arguments->failed && list.words.items[i]; i++) {
        const char *word = list.words.items[i];
        bool is_name = !arguments->size && (i ? looks_like_a_script : looks_like_a_path)(word);
        struct buffer *to = is_name ? name : arguments;
        buffer_printf(to, "%s%s", to->size ? " " : "", word);
    }
    word_list_free(&list);
}

void append_command_name(struct buffer *to, const char *role, const char *command)
{
    struct buffer name = {0}, arguments = {0};
    part_command(command, &name, &arguments);
    buffer_printf(to, "the %s '%s%s%s'", role, buffer_text(&name),
                  name.size && arguments.size ? " " : "", arguments.size ? "..." : "");
    to->failed |= name.failed || arguments.failed;
    buffer_free(&name);
    buffer_free(&arguments);
}

static const char *command_of(const struct job_request *request, size_t index)
{
    return params_get(&request->params, commands[index].property);
}

void append_with_whole_commands(struct buffer *to, const char *message,
                                const struct job_request *request)
{
    struct buffer names[COUNT_OF(commands)] = {{0}};
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (command_of(request, i))
            append_command_name(&names[i], commands[i].role, command_of(request, i));
    while (*message) {
        size_t i = 0;
        while (i < COUNT_OF(commands) && !(names[i].size && starts_with(message, names[i].data)))
            i++;
        if (i == COUNT_OF(commands)) {
            buffer_append(to, message++, 1);
        } else {
            buffer_printf(to, "the %s '%s'", commands[i].role, command_of(request, i));
            message += names[i].size;
        }
    }
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        buffer_free(&names[i]);
}

/* ---- Secrets ---- */

static void add_command(struct secrets *secrets, const char *role, const char *command)
{
    struct buffer name = {0}, arguments = {0};
    part_command(command, &name, &arguments);
    secrets_add(secrets, buffer_bytes(&arguments), SHORT_PIECE);
    buffer_truncate(&name, 0);
    append_command_name(&name, role, command);
    word_list_add(&secrets->phrases, buffer_bytes(&name));
    secrets->failed |= name.failed || arguments.failed;
    buffer_free(&name);
    buffer_free(&arguments);
}

/* Commands get every property as a variable, but those that Faro acts on are no secret. */
static bool is_users_variable(const char *property)
{
    if (starts_with(property, "faro."))
        return starts_with(property, STREAM_ENVIRONMENT);
    return !property_is_streamings(property) && !starts_with(property, "table.");
}

/* The log holds paths in any case, and a traceback needs its own. No command gets Open MPI's
 * variables, which repeat Faro's command line. */
static bool is_harmless(const char *variable)
{
    static const char *const starts[] = {"PWD=", "OLDPWD=", "HOME=", "OMPI_"};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (starts_with(variable, starts[i]))
            return true;
    const char *path = strstr(variable, "PATH=/");
    return path && strchr(path, '=') == strchr(variable, '=');
}

/* The other parameters of a job in C name columns and files, which its errors need. */
static int gather_passwords(struct secrets *secrets, const struct params *params,
                            struct error *error)
{
    for (size_t i = 0; i < params->list.count; i++)
        if (is_name_of_password(params->list.items[i].name))
            secrets_add(secrets, faro_text(params->list.items[i].value), SHORT_PIECE);
    secrets->are_anywhere = true;
    return secrets_finish(secrets, error);
}

int gather_command_secrets(struct secrets *secrets, const struct job_request *request,
                           struct error *error)
{
    if (strcmp(request->job, STREAMING_JOB) != 0)
        return gather_passwords(secrets, &request->params, error);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (command_of(request, i))
            add_command(secrets, commands[i].role, command_of(request, i));
    for (size_t i = 0; i < request->params.list.count; i++)
        if (is_users_variable(request->params.list.items[i].name))
            secrets_add(secrets, faro_text(request->params.list.items[i].value), SHORT_PIECE);
    /* Inherited variables are many, and short pieces of them would match all kinds of text. */
    for (char **variable = environ; *variable; variable++) {
        const char *equals = strchr(*variable, '=');
        if (equals && !is_harmless(*variable))
            secrets_add(secrets, faro_text(equals + 1), LONG_PIECE);
    }
    return secrets_finish(secrets, error);
}
