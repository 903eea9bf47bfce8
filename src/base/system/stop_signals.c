#include "base/system/stop_signals.h"

#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <unistd.h>

static volatile sig_atomic_t seen, came_from_parent, began_with_interrupt, has_seen_other;

static void count_signal(int signal_number, siginfo_t *details, void *context)
{
    (void)context;
    came_from_parent |= !seen && signal_number == SIGTERM && details->si_pid == getppid();
    began_with_interrupt |= !seen && signal_number == SIGINT;
    has_seen_other |= signal_number != SIGINT;
    seen += seen < SIG_ATOMIC_MAX;
}

void stop_signals_catch(void)
{
    struct sigaction action = {.sa_sigaction = count_signal, .sa_flags = SA_RESTART | SA_SIGINFO};
    struct sigaction hangup;
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGUSR1, &action, NULL);
    if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN)
        sigaction(SIGHUP, &action, NULL);
    signal(SIGPIPE, SIG_IGN);
}

int stop_signals_seen(void)
{
    return seen;
}

bool stop_signals_end_came_from_parent(void)
{
    return came_from_parent;
}

bool stop_signals_began_with_interrupt(void)
{
    return began_with_interrupt;
}

bool stop_signals_forget_interrupts(void)
{
    if (!has_seen_other)
        seen = began_with_interrupt = 0;
    return !has_seen_other;
}
