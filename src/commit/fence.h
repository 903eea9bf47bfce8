/* Who may publish into an output. A master publishes only by renaming out of its epoch's staging
 * directory, and a later master takes that directory apart.
 *
 * Moving it away would not do. An NFS client trusts a name for up to a minute, and asks the server
 * by a handle that follows the directory wherever it goes. Only removal ends a handle. */
#ifndef FARO_COMMIT_FENCE_H
#define FARO_COMMIT_FENCE_H

#include "base/error.h"

#include <stdint.h>

/* Of several masters that claim one epoch, all but one fail with errno EEXIST. */
int output_claim_epoch(const char *output, uint32_t epoch, struct error *error);
/* Shuts out all earlier epochs. Fails with errno EEXIST if a later one is claimed already. */
int output_fence(const char *output, uint32_t epoch, struct error *error);

/* Both go by no cache. The first fails if a later master has begun to fence this epoch off, or if
 * it cannot tell; the second is true only in the first case. */
int output_confirm_epoch(const char *output, uint32_t epoch, struct error *error);
bool output_is_fenced_off(const char *output, uint32_t epoch);

/* This only tidies up, so it does not fail. */
void output_clear_staging(const char *output, uint32_t epoch);

/* Removes a tree that lies outside the staging directory, except for whatever a later master has
 * put there. It stops without an error once it finds itself fenced off. */
int output_remove_unless_fenced(const char *output, uint32_t epoch, const char *tree,
                                struct error *error);

#endif
