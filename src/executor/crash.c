/* The crash may be inside malloc or stdio, so all that the handler uses is static or on its own
 * stack, and it takes no lock of theirs. */
#include "executor/crash.h"

#include "api/registry.h"
#include "base/system/descriptor.h"
#include "base/units.h"
#include "executor/symbols.h"

#include <limits.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <unwind.h>

/* Of a deeper stack, the middle is left out. */
#define INNER_FRAMES 24
#define OUTER_FRAMES 24
/* A damaged stack can lead in a circle. */
#define MOST_FRAMES_WALKED 4000000
/* A function may claim a large array at once, and touch any end of it first. */
#define BELOW_STACK (64 * KIB)

/* ---- The machine ---- */

#if defined(__x86_64__)
#define PROGRAM_COUNTER(context) ((context)->uc_mcontext.gregs[REG_RIP])
#define STACK_POINTER(context) ((context)->uc_mcontext.gregs[REG_RSP])
#elif defined(__aarch64__)
#define PROGRAM_COUNTER(context) ((context)->uc_mcontext.pc)
#define STACK_POINTER(context) ((context)->uc_mcontext.sp)
#endif

/* No unwinder finds its way out of a call through a bad pointer, so that call is taken back. */
static bool undo_bad_call(const siginfo_t *info, ucontext_t *context)
{
#ifdef PROGRAM_COUNTER
    if (info->si_signo != SIGSEGV || info->si_code <= 0 ||
        (uintptr_t)info->si_addr != (uintptr_t)PROGRAM_COUNTER(context))
        return false;
#ifdef __x86_64__
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    PROGRAM_COUNTER(context) = *(const greg_t *)STACK_POINTER(context) - 1;
    STACK_POINTER(context) += sizeof(greg_t);
#else
    PROGRAM_COUNTER(context) = context->uc_mcontext.regs[30] - 4;
#endif
    return true;
#else
    (void)info, (void)context;
    return false;
#endif
}

static uintptr_t stack_top; /* of the thread that runs the tasks */

static bool is_stack_overflow(const siginfo_t *info, const ucontext_t *context)
{
#ifdef STACK_POINTER
    uintptr_t address = (uintptr_t)info->si_addr;
    return info->si_signo == SIGSEGV && info->si_code > 0 && address < stack_top &&
           address + BELOW_STACK >= (uintptr_t)STACK_POINTER(context) &&
           address != (uintptr_t)PROGRAM_COUNTER(context);
#else
    (void)info, (void)context;
    return false;
#endif
}

/* ---- Walking the stack ---- */

struct call {
    uintptr_t address;
    size_t times; /* in a row, as in a recursion */
};

static struct {
    struct call inner[INNER_FRAMES], outer[OUTER_FRAMES]; /* the second is a ring */
    size_t count, walked;
    uintptr_t ends_at; /* on the stack, where the executor began; or 0 */
    bool is_past_handler;
    sigjmp_buf escape;
} walk;

static struct call *call_at(size_t index)
{
    return index < INNER_FRAMES ? &walk.inner[index]
                                : &walk.outer[(index - INNER_FRAMES) % OUTER_FRAMES];
}

static _Unwind_Reason_Code note_frame(struct _Unwind_Context *frame, void *unused)
{
    (void)unused;
    int was_interrupted = 0;
    uintptr_t address = _Unwind_GetIPInfo(frame, &was_interrupted);
    walk.is_past_handler |= was_interrupted;
    if (!walk.is_past_handler || !address)
        return _URC_NO_REASON;
    if (walk.ends_at && _Unwind_GetCFA(frame) > walk.ends_at)
        return _URC_END_OF_STACK;
    /* A return address may be of the line after the call. */
    address -= !was_interrupted;
    if (walk.count && call_at(walk.count - 1)->address == address)
        call_at(walk.count - 1)->times++;
    else
        *call_at(walk.count++) = (struct call){address, 1};
    return ++walk.walked < MOST_FRAMES_WALKED ? _URC_NO_REASON : _URC_END_OF_STACK;
}

/* ---- Printing ---- */

PRINTF_LIKE(1, 2) static void say(const char *format, ...)
{
    char line[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line - 1, format, arguments);
    va_end(arguments);
    size_t size = strlen(line);
    line[size] = '\n';
    write_all(STDERR_FILENO, line, size + 1);
}

/* The built-in jobs lie in the same file as the engine, which is then no job's. */
static bool is_of_job(const struct frame *frame)
{
    const void *engine = symbols_module_of((uintptr_t)&walk);
    for (size_t i = 0; frame->module && frame->module != engine && i < registry_count(); i++)
        if (frame->module == symbols_module_of((uintptr_t)registry_job(i)))
            return true;
    return false;
}

static const char *from_here(const char *path)
{
    static char here[PATH_MAX];
    size_t size = getcwd(here, sizeof here) ? strlen(here) : 0;
    return size && starts_with(path, here) && path[size] == '/' ? path + size + 1 : path;
}

/* Returns whether it has a line. Of others' code, only the function that was called is named, and
 * none that were inlined into it. */
static bool say_frame(const struct frame *frame, size_t times)
{
    bool is_own = is_of_job(frame);
    const char *module = is_own ? "the job" : basename(frame->module_path);
    char repeats[48] = "";
    if (times > 1)
        snprintf(repeats, sizeof repeats, ", %s times", format_count((int64_t)times).text);
    bool has_line = false;
    for (size_t i = is_own ? 0 : frame->place_count - 1; i < frame->place_count; i++) {
        const struct source_place *place = &frame->places[i];
        const char *times_said = i + 1 == frame->place_count ? repeats : "";
        has_line |= *place->line;
        if (is_own && *place->line)
            say("  %.200s at %s%s", place->function, from_here(place->line), times_said);
        else if (is_own || !strcmp(place->function, UNKNOWN_FUNCTION))
            say("  %.200s in %s, at offset %#zx%s", place->function, module, frame->offset,
                times_said);
        else
            say("  %.200s in %s%s", place->function, module, times_said);
    }
    return has_line;
}

static void say_backtrace(void)
{
    static struct frame frames[INNER_FRAMES + OUTER_FRAMES];
    size_t count = MIN(walk.count, COUNT_OF(frames)), left_out = walk.count - count, shown = 0;
    for (size_t i = 0; i < count; i++) {
        symbols_place(&frames[i], call_at(i < INNER_FRAMES ? i : i + left_out)->address);
        shown = is_of_job(&frames[i]) ? i + 1 : shown;
    }
    /* How Faro came to call the job is of no use to the job's author. */
    shown = shown ? shown : count;
    bool has_tool = symbols_name(frames, shown), lacks_lines = false;
    for (size_t i = 0; i < shown; i++) {
        if (i == INNER_FRAMES && left_out)
            say("  ... %s more ...", format_count((int64_t)left_out).text);
        size_t times = call_at(i < INNER_FRAMES ? i : i + left_out)->times;
        lacks_lines |= !say_frame(&frames[i], times) && is_of_job(&frames[i]);
    }
    if (!has_tool)
        say("for names and lines, this host needs addr2line, which is part of binutils");
    else if (lacks_lines)
        say("for files and lines, compile the job with -g and do not strip it");
}

/* ---- The signal ---- */

static void die_of(int number)
{
    signal(number, SIG_DFL);
    raise(number);
}

static void on_crash(int number, siginfo_t *info, void *interrupted)
{
    /* The first to crash has its say, and ends the process. */
    static _Atomic pid_t crashed_thread;
    static volatile sig_atomic_t is_walking, first_number;
    pid_t thread = (pid_t)syscall(SYS_gettid), earlier = 0;
    if (!atomic_compare_exchange_strong(&crashed_thread, &earlier, thread)) {
        while (earlier != thread)
            pause();
        if (is_walking)
            siglongjmp(walk.escape, 1);
        die_of(first_number);
    }
    first_number = number;
    ucontext_t *context = interrupted;
    static mcontext_t registers;
    registers = context->uc_mcontext;
    const char *volatile detail = is_stack_overflow(info, context) ? "stack overflow; " : "";
    walk.ends_at = thread == getpid() ? stack_top : 0;
    is_walking = true;
    if (!sigsetjmp(walk.escape, true)) {
        if (undo_bad_call(info, context))
            detail = "a jump to where there is no code; ";
        _Unwind_Backtrace(note_frame, NULL);
    }
    is_walking = false;
    context->uc_mcontext = registers;
    say("%sbacktrace, innermost call first:", detail);
    say_backtrace();
    die_of(number);
}

/* Any other handler is that of a library of MPI's, which knows nothing of the job. */
extern void __sanitizer_print_stack_trace(void) /* NOLINT(bugprone-reserved-identifier) */
    __attribute__((weak, visibility("default")));

void crash_print_backtraces(void)
{
    static const int signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP};
    static char stack[256 * KIB];
    stack_top = (uintptr_t)__builtin_frame_address(0);
    if (!__sanitizer_print_stack_trace)
        sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        struct sigaction earlier,
            action = {.sa_sigaction = on_crash, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER};
        sigaction(signals[i], NULL, &earlier);
        if (!__sanitizer_print_stack_trace || earlier.sa_handler == SIG_DFL)
            sigaction(signals[i], &action, NULL);
    }
}
