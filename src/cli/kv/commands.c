#include "cli/kv/commands.h"

#include "cli/store_access.h"
#include "net/world.h"
#include "report/summary.h"
#include "vfs/vfs.h"

struct table_call {
    const struct arguments *arguments;
    table_command *command;
};

static int call(void *context)
{
    const struct table_call *table_call = context;
    struct error error = {0};
    int status = table_call->command(table_call->arguments, &error);
    if (status >= 0 && (fflush(stdout) || ferror(stdout)))
        status = error_system(&error, "cannot write to the standard output");
    if (status >= 0)
        return status;
    fflush(stdout);
    print_to_user(error.message);
    return STATUS_FAILED;
}

int run_on_table(const struct invocation *invocation, const struct arguments *arguments,
                 table_command *command, bool may_make_table)
{
    struct table_call table_call = {arguments, command};
    struct file_request request = {.may_make_store = may_make_table};
    struct error error;
    if (invocation->submission) {
        error_set(&error, "only 'kv load' and 'kv compact' are jobs that can be submitted");
        return refuse_usage(&error);
    }
    if (vfs_scheme_of(*arguments->operands.items) != VFS_STORE)
        return world_is_first_rank() ? call(&table_call) : STATUS_SUCCEEDED;
    int status = file_request_read(&request, arguments, &error)
                     ? refuse_usage(&error)
                     : run_with_store(invocation, &request, call, &table_call);
    file_request_free(&request);
    return status;
}
