#include "base/stop_signals.h"

#include <signal.h>
#include <stddef.h>
#include <stdint.h>

static volatile sig_atomic_t seen;

static void count_signal(int signal_number)
{
    (void)signal_number;
    seen += seen < SIG_ATOMIC_MAX;
}

void stop_signals_catch(void)
{
    struct sigaction action = {.sa_handler = count_signal, .sa_flags = SA_RESTART}, hangup;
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
