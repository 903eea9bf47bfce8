/* A reducer that adds to the output of earlier jobs, as format/continuable.h tells. It may emit
 * only while a key is open, or in a trial. Errors fail the task.
 *
 * A key's records stay as they are until the key comes again. That is right only if they follow
 * from its own values alone, which a *trial* puts to the test: the reducer makes some keys' records
 * once more, in other company, and they must have the same digest. */
#ifndef FARO_API_OUTPUT_CONTINUING_H
#define FARO_API_OUTPUT_CONTINUING_H

#include "format/continuable.h"

/* Of one key's values. Each job that has the key writes them all again. */
#define LARGEST_KEY_STATE (16 * MIB)
/* A trial takes no more keys once it has so many bytes of states. */
#define TRIAL_BYTES (256 * KIB)

/* For the engine, once the part is open. */
int task_begin_continuing(faro_task *task);

int task_recall(faro_task *task, faro_bytes *key, struct key_state *state);
bool task_next_kept(faro_task *task, faro_bytes *key, struct key_state *state);
int task_open_key(faro_task *task, faro_bytes key, faro_bytes rows);
/* Also gives the digest of the key's records. */
int task_close_key(faro_task *task, faro_bytes values, uint32_t *digest);

/* What is emitted or counted between these goes nowhere. The second gives its digest, which for
 * several keys is the sum of theirs. */
void task_open_trial(faro_task *task);
uint32_t task_close_trial(faro_task *task);

/* For a job that may emit the same record in other bytes. It gives a lasting form of each. */
void task_leave_digests_to_job(faro_task *task);
void task_digest_record(faro_task *task, faro_bytes key, faro_bytes value);

/* For a message. It is of the type of the map's keys. */
struct quoted_key {
    char text[512];
};
struct quoted_key task_quote_key(const faro_task *task, faro_bytes key);
/* For a key whose values have passed LARGEST_KEY_STATE. Returns -1. */
int task_refuse_growth(faro_task *task, faro_bytes key);

#endif
