/* The table of commands, their flags and their help. */
#include "shell/call.h"

#define MANY SIZE_MAX

/* The command's help explains its flags. Those that are ignored are Hadoop's, and are not shown. */
/* clang-format off */
#define FLAGS(...) .flags = (const struct option[]){__VA_ARGS__, {0}}
#define NO_FLAGS FLAGS({0})
#define FLAG(name) {name, NULL, "", .type = OPTION_FLAG}
#define VALUED(name, value) {name, value, "", .type = OPTION_TEXT}
#define IGNORED(name) {name, .type = OPTION_FLAG}
#define IGNORED_VALUE(name) {name, .type = OPTION_TEXT}
/* clang-format on */

static command shell_help, shell_usage;

static const struct command_row {
    const char *name;
    command *run;
    const struct option *flags;
    size_t least, most; /* operands */
    const char *operands, *help;
    bool passes_unknown; /* flags, as operands */
} commands[] = {
    {"appendToFile", shell_append, FLAGS(IGNORED("-n")), 2, MANY, "<localsrc> ... <dst>",
     "Appends local files, or with - the standard input, to a file, which is made if missing."},
    {"cat", shell_cat, FLAGS(IGNORED("-ignoreCrc")), 1, MANY, "<src> ...",
     "Prints files as they are."},
    {"checksum", shell_checksum, FLAGS(FLAG("-v")), 1, MANY, "<src> ...",
     "Prints the CRC32C of files in the store. -v adds the block size."},
    {"chgrp", shell_chgrp, FLAGS(FLAG("-R")), 2, MANY, "GROUP PATH...",
     "Changes the group; with -R, of whole trees."},
    {"chmod", shell_chmod, FLAGS(FLAG("-R")), 2, MANY, "<MODE[,MODE]... | OCTALMODE> PATH...",
     "Changes permissions, as in 754, 1777 or u+x,go=rX; with -R, of whole trees.",
     .passes_unknown = true},
    {"chown", shell_chown, FLAGS(FLAG("-R")), 2, MANY, "[OWNER][:[GROUP]] PATH...",
     "Changes the owner and the group; with -R, of whole trees."},
    {"count", shell_count, FLAGS(FLAG("-q"), FLAG("-h"), FLAG("-v"), FLAG("-u"), IGNORED("-x")), 1,
     MANY, "<path> ...",
     "Counts directories, files and bytes. -h rounds the numbers, -v adds a header, -q adds\n"
     "columns for quotas, and -u prints only those."},
    {"cp", shell_cp,
     FLAGS(FLAG("-f"),
           {"-p", "top", "", .type = OPTION_TEXT, .joins_value = true, .value_is_optional = true},
           IGNORED("-d"), IGNORED_VALUE("-t"), IGNORED_VALUE("-q")),
     2, MANY, "<src> ... <dst>",
     "Copies files and trees. -f replaces files; -p keeps times, owners and permissions."},
    {"df", shell_df, FLAGS(FLAG("-h")), 0, MANY, "[<path> ...]",
     "Prints the file system's size, and its used and free space. -h rounds them."},
    {"du", shell_du, FLAGS(FLAG("-s"), FLAG("-h"), FLAG("-v"), IGNORED("-x")), 0, MANY,
     "<path> ...",
     "Prints the size of each entry, and its size with all replicas. -s sums up each operand, -h\n"
     "rounds the sizes, and -v adds a header."},
    {"expunge", shell_expunge, FLAGS(FLAG("-immediate"), VALUED("-fs", "<path>")), 0, 0, "",
     "Removes the trash's checkpoints that are older than fs.trash.interval minutes, and makes a\n"
     "new one. -immediate empties the trash."},
    {"find", shell_find, NO_FLAGS, 0, MANY, "<path> ... <expression> ...",
     "Prints the paths in trees for which all of these hold: -name PATTERN, -iname PATTERN,\n"
     "-print and -print0.",
     .passes_unknown = true},
    {"get", shell_get,
     FLAGS(FLAG("-f"), FLAG("-p"), IGNORED("-ignoreCrc"), IGNORED_VALUE("-t"), IGNORED_VALUE("-q")),
     1, MANY, "<src> ... <localdst>",
     "Copies files and trees to a local path. The flags are those of -cp."},
    {"getmerge", shell_getmerge, FLAGS(FLAG("-nl"), FLAG("-skip-empty-file")), 2, MANY,
     "<src> ... <localdst>",
     "Joins files, and the files of directories, into one local file. -nl adds a newline after\n"
     "each. The parts of a job's table keep only the first header."},
    {"head", shell_head, NO_FLAGS, 1, 1, "<file>", "Prints the first KiB of a file."},
    {"help", shell_help, NO_FLAGS, 0, MANY, "[cmd ...]", "Explains commands.",
     .passes_unknown = true},
    {"ls", shell_ls,
     FLAGS(FLAG("-C"), FLAG("-d"), FLAG("-h"), FLAG("-q"), FLAG("-R"), FLAG("-t"), FLAG("-S"),
           FLAG("-r"), FLAG("-u")),
     0, MANY, "[<path> ...]",
     "Lists paths: only their names with -C, directories themselves with -d, and whole trees with\n"
     "-R. -t sorts by time, -S by size, and -r in reverse. -u uses the time of access, -h rounds\n"
     "sizes, and -q prints control characters as ?."},
    {"mkdir", shell_mkdir, FLAGS(FLAG("-p")), 1, MANY, "<path> ...",
     "Makes directories. -p makes their parents too, and accepts those that exist."},
    {"moveFromLocal", shell_move_from_local,
     FLAGS(FLAG("-f"), FLAG("-p"), IGNORED("-l"), IGNORED("-d")), 1, MANY, "<localsrc> ... <dst>",
     "As -put, and then removes each source that was copied whole."},
    {"mv", shell_mv, NO_FLAGS, 2, MANY, "<src> ... <dst>",
     "Moves paths within one file system. It replaces nothing."},
    {"put", shell_put,
     FLAGS(FLAG("-f"), FLAG("-p"), FLAG("-l"), IGNORED("-d"), IGNORED_VALUE("-t"),
           IGNORED_VALUE("-q")),
     1, MANY, "<localsrc> ... <dst>",
     "Copies local files and trees, or with - the standard input. -l keeps one replica; the other\n"
     "flags are those of -cp."},
    {"rm", shell_rm, FLAGS(FLAG("-f"), FLAG("-r"), FLAG("-R"), FLAG("-skipTrash")), 1, MANY,
     "<src> ...",
     "Removes files and, with -r, trees. -f accepts missing ones. They go to the trash if\n"
     "fs.trash.interval is above 0, unless -skipTrash is given."},
    {"rmdir", shell_rmdir, FLAGS(FLAG("--ignore-fail-on-non-empty")), 1, MANY, "<dir> ...",
     "Removes empty directories."},
    {"setrep", shell_setrep, FLAGS(IGNORED("-R"), FLAG("-w")), 2, MANY, "<rep> <path> ...",
     "Sets the number of replicas of files, and of all the files in trees. -w waits for them."},
    {"stat", shell_stat, NO_FLAGS, 1, MANY, "[format] <path> ...",
     "Prints %n name, %b size, %F type, %r replicas, %o block size, %u owner, %g group, %a or %A\n"
     "permissions, %y or %Y time of change, and %x or %X time of access. The default is %y."},
    {"tail", shell_tail, FLAGS(FLAG("-f"), VALUED("-s", "<milliseconds>")), 1, 1, "<file>",
     "Prints the last KiB of a file. -f goes on to print what is appended."},
    {"test", shell_test, FLAGS(FLAG("-d"), FLAG("-e"), FLAG("-f"), FLAG("-s"), FLAG("-z")), 1, 1,
     "<path>",
     "Exits with 0 if the path exists (-e), is a directory (-d) or a file (-f), or is empty (-z)\n"
     "or not (-s)."},
    {"text", shell_text, FLAGS(IGNORED("-ignoreCrc")), 1, MANY, "<src> ...",
     "Prints files, decoding those that are compressed or are SequenceFiles."},
    {"touch", shell_touch,
     FLAGS(FLAG("-a"), FLAG("-m"), VALUED("-t", "yyyyMMdd:HHmmss"), FLAG("-c")), 1, MANY,
     "<path> ...",
     "Sets the time of access (-a), of change (-m), or both. Missing files are made, unless -c is\n"
     "given."},
    {"touchz", shell_touchz, NO_FLAGS, 1, MANY, "<path> ...", "Makes empty files."},
    {"truncate", shell_truncate, FLAGS(FLAG("-w")), 2, MANY, "<length> <path> ...",
     "Shortens files."},
    {"usage", shell_usage, NO_FLAGS, 0, MANY, "[cmd ...]", "Prints the arguments of commands.",
     .passes_unknown = true},
};

/* Those with a flag are deprecated in Hadoop, which says so in these words. */
static const struct alias {
    const char *name, *command, *flag, *instead;
} aliases[] = {
    {"copyFromLocal", "put", NULL, NULL}, {"copyToLocal", "get", NULL, NULL},
    {"dus", "du", "-s", "du -s"},         {"lsr", "ls", "-R", "ls -R"},
    {"rmr", "rm", "-r", "-rm -r"},
};

static const struct alias *find_alias(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        if (!strcmp(name, aliases[i].name))
            return &aliases[i];
    return NULL;
}

static const struct command_row *find_command(const char *name)
{
    const struct alias *alias = find_alias(name);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (!strcmp(alias ? alias->command : name, commands[i].name))
            return &commands[i];
    return NULL;
}

static void describe(FILE *to, const char *before, const struct command_row *row, bool at_length)
{
    fprintf(to, "%s-%s", before, row->name);
    for (const struct option *flag = row->flags; flag->name; flag++)
        if (flag->help)
            fprintf(to,
                    flag->joins_value ? " [%s[%s]]"
                    : flag->value     ? " [%s %s]"
                                      : " [%s%s]",
                    flag->name, flag->value ? flag->value : "");
    fprintf(to, "%s%s\n", *row->operands ? " " : "", row->operands);
    for (const char *line = row->help; at_length && *line; line += *line == '\n') {
        int length = (int)strcspn(line, "\n");
        fprintf(to, "      %.*s\n", length, line);
        line += length;
    }
}

static void describe_all(const struct shell *shell, FILE *to, bool at_length)
{
    struct buffer introduction = {0};
    if (shell->syntax)
        syntax_describe(shell->syntax, &introduction);
    fputs(buffer_text(&introduction), to);
    buffer_free(&introduction);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        describe(to, "  ", &commands[i], at_length);
    fputc('\n', to);
    for (const struct alias *alias = aliases; alias < aliases + COUNT_OF(aliases); alias++)
        fprintf(to, "  -%s is -%s%s%s\n", alias->name, alias->command, alias->flag ? " " : "",
                alias->flag ? alias->flag : "");
}

static void describe_operands(struct call *call, bool at_length)
{
    if (!call->operand_count)
        describe_all(call->shell, call->out, at_length);
    for (char *const *name = call->operands; *name; name++) {
        const struct command_row *row = find_command(*name + (**name == '-'));
        if (row)
            describe(call->out, "Usage: faro fs ", row, at_length);
        else
            misuse(call, "`%s': Unknown command", *name);
    }
}

static void shell_help(struct call *call)
{
    describe_operands(call, true);
}

static void shell_usage(struct call *call)
{
    describe_operands(call, false);
}

/* Flags end at the first operand, or at "--". */
static int parse_arguments(struct call *call, const struct command_row *row,
                           const struct syntax *syntax)
{
    struct error error;
    if (arguments_scan(&call->arguments, syntax, call->operands, &error))
        return misuse(call, "Option %s", error.message);
    const char *first = *(call->operands = call->arguments.operands.items);
    if (first && !strcmp(first, "--"))
        call->operands++;
    else if (first && *first == '-' && first[1] && !row->passes_unknown)
        return misuse(call, "Illegal option %s", first);
    while (call->operands[call->operand_count])
        call->operand_count++;
    bool too_few = call->operand_count < row->least;
    if (too_few || call->operand_count > row->most)
        return misuse(call, "%s arguments: expected %zu but got %zu",
                      too_few ? "Not enough" : "Too many", too_few ? row->least : row->most,
                      call->operand_count);
    return 0;
}

static int read_params(struct call *call)
{
    struct error error;
    const char *uri = params_get(call->shell->params, PARAM_DEFAULT_FS);
    if (creation_from_params(call->shell->params, &call->creation, &error))
        return misuse(call, "%s", error.message);
    if (asprintf(&call->store_home, VFS_STORE_PREFIX "/user/%s", call->shell->user) < 0) {
        call->store_home = NULL;
        return fail_for_memory(call);
    }
    if (!uri)
        return 0;
    char *root = !strcmp(uri, "local") ? strdup("/") : vfs_absolute(uri, &error);
    call->bare_is_local = root && !strcmp(root, "/");
    bool is_valid = call->bare_is_local || (root && !strcmp(root, VFS_STORE_PREFIX "/"));
    free(root);
    return is_valid
               ? 0
               : misuse(call, "-fs and " PARAM_DEFAULT_FS " take file:/// or faro:///, not '%s'",
                        uri);
}

static void run_call(struct call *call, const struct command_row *row)
{
    const struct alias *alias = find_alias(call->name);
    struct syntax syntax = {
        .tables = OPTION_TABLES(row->flags), .options_lead = true, .passes_unknown = true};
    if (alias && alias->flag) {
        fprintf(call->shell->err, "%s: DEPRECATED: Please use '%s' instead.\n", alias->name,
                alias->instead);
        call->implied_flag = alias->flag;
    }
    if (!parse_arguments(call, row, &syntax) && !read_params(call))
        row->run(call);
    if (call->misused)
        describe(call->shell->err, "Usage: faro fs ", row, false);
    if ((fflush(call->out) || ferror(call->out)) && !call->failures)
        fail(call, "Unable to write to output stream");
    arguments_free(&call->arguments);
}

bool shell_may_make_store(char *const *arguments, const struct params *params)
{
    static command *const makers[] = {shell_append, shell_mkdir, shell_move_from_local,
                                      shell_put,    shell_touch, shell_touchz};
    const struct command_row *row =
        *arguments && **arguments == '-' ? find_command(*arguments + 1) : NULL;
    for (size_t i = 0; row && i < COUNT_OF(makers); i++)
        if (row->run == makers[i])
            return true;
    if (!row || row->run != shell_cp || !arguments[1])
        return false;
    while (arguments[2])
        arguments++;
    const char *source =
        vfs_prefix_length(*arguments) ? *arguments : params_get(params, PARAM_DEFAULT_FS);
    return source && vfs_scheme_of(source) != VFS_STORE;
}

int shell_run(const struct shell *shell, char *const *arguments)
{
    const char *name = *arguments;
    if (!name) {
        describe_all(shell, shell->err, false);
        return SHELL_USAGE;
    }
    name = !strcmp(name, "--help") || !strcmp(name, "-h") ? "-help" : name;
    const struct command_row *row = find_command(name + (*name == '-'));
    if (!row || *name != '-') {
        fprintf(shell->err, "%s: Unknown command\n", name);
        struct spelling spelling = {.typed = name};
        for (size_t i = 0; i < COUNT_OF(commands); i++)
            spelling_consider(&spelling, commands[i].name);
        if (row)
            fprintf(shell->err, "Did you mean -%s?  This command begins with a dash.\n", name);
        else if (spelling.nearest)
            fprintf(shell->err, "Did you mean -%s?\n", spelling.nearest);
        else
            fprintf(shell->err, "Try 'faro fs -help'.\n");
        return SHELL_USAGE;
    }
    struct call call = {
        .shell = shell, .out = shell->out, .name = name + 1, .operands = arguments + 1};
    run_call(&call, row);
    free(call.store_home);
    return call.misused ? SHELL_USAGE : call.failures ? SHELL_FAILED : 0;
}
