#include "shell/call.h"

#include <errno.h>

const char *flag_value(const struct call *call, const char *name)
{
    for (size_t i = call->arguments.given.count; i--;)
        if (!strcmp(call->arguments.given.items[i].option->name + 1, name))
            return call->arguments.given.items[i].value;
    return call->implied_flag && !strcmp(call->implied_flag + 1, name) ? "" : NULL;
}

bool has_flag(const struct call *call, const char *name)
{
    return flag_value(call, name);
}

const char *shift_operand(struct call *call)
{
    call->operand_count--;
    return *call->operands++;
}

static PRINTF_LIKE(3, 0) void complain(struct call *call, const char *dash, const char *format,
                                       va_list arguments)
{
    FILE *err = call->shell->err;
    /* Where both streams go to one place, the complaint follows what came before it. */
    fflush(call->out);
    fprintf(err, "%s%s: ", dash, call->name);
    vfprintf(err, format, arguments);
    fputc('\n', err);
    call->failures++;
}

int fail(struct call *call, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    complain(call, "", format, arguments);
    va_end(arguments);
    return -1;
}

int misuse(struct call *call, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    complain(call, "-", format, arguments);
    va_end(arguments);
    call->misused = true;
    return -1;
}

int fail_with(struct call *call, const struct error *error)
{
    return fail(call, "%s", error->message);
}

int fail_for_memory(struct call *call)
{
    return fail(call, "out of memory");
}

int fail_at(struct call *call, const char *shown, int cause)
{
    return fail(call, "`%s': %s", shown,
                cause == ENOTDIR     ? "Is not a directory"
                : cause == ENOTEMPTY ? "Directory is not empty"
                                     : strerror(cause));
}
