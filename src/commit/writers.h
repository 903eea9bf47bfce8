/* Executors that write into the output itself, where a fence cannot stop them. Each leaves a sign
 * in its epoch's directory before it looks at the fence, and takes it away when it is done. So a
 * successor that has fenced them off, and then finds no sign, has seen all that they will write.
 * A file lock would not do: many clusters' file systems have none, or one for each host. */
#ifndef FARO_COMMIT_WRITERS_H
#define FARO_COMMIT_WRITERS_H

#include "base/buffer.h"

/* Starts zeroed. Its holder withdraws it. */
struct writer_sign {
    struct buffer path; /* empty while none is up */
};

/* Both do nothing if that is so already. */
int writer_announce(struct writer_sign *sign, const char *output, uint32_t epoch,
                    struct error *error);
void writer_withdraw(struct writer_sign *sign);

/* Waits for the writers of the epochs from `first_epoch` to before `own_epoch`, but only for some
 * seconds: one may be frozen, or have died on another host. */
int output_await_writers(const char *output, uint32_t first_epoch, uint32_t own_epoch,
                         struct error *error);
/* Removes the signs of all epochs up to this one. It only tidies up, so it does not fail. */
void output_clear_writers(const char *output, uint32_t epoch);

#endif
