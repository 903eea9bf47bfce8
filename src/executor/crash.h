/* Makes a process that crashes print a backtrace on stderr before it dies of its signal. Nothing is
 * read or looked up until then. */
#ifndef FARO_EXECUTOR_CRASH_H
#define FARO_EXECUTOR_CRASH_H

/* For good, in a process that runs jobs' code. A sanitizer keeps the signals that it handles. */
void crash_print_backtraces(void);

#endif
