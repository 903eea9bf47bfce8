/* The records that ranks send to their launcher through mpirun's stdout.
 *
 * The master is not the only writer: one that was paused speaks again before it learns that it has
 * been replaced. mpirun merges the ranks' output in pieces, so a record may arrive inside another.
 * That is why records have marks at both ends, and cannot be the counted frames
 * of net/channel.h. */
#ifndef FARO_LAUNCH_RELAY_RECORD_H
#define FARO_LAUNCH_RELAY_RECORD_H

#include "base/buffer.h"

#include <stdio.h>

enum relay_record {
    RELAY_ALIVE = 'a', /* about once a second: how much of the job is finished */
    RELAY_STDOUT = 'o',
    RELAY_RESULT = 'r', /* for stdout too, but only once the status has come */
    RELAY_BYTES = 'b',  /* any bytes for stdout, two letters each */
    RELAY_STDERR = 'e',
    RELAY_STATUS = 's',     /* the exit status, a space, and 1 if ranks were lost or else 0 */
    RELAY_RESTART = 'R',    /* the cause, or nothing */
    RELAY_OTHER_MODE = 'm', /* the ranks have left at once, to be started in that */
    RELAY_ENTRY = 'E',      /* of a server's ledger, spelt as bytes are */
    RELAY_NEWS = 'n',       /* a line of the live pages' bulletin */
};

void relay_record_write(FILE *to, enum relay_record type, const char *text);
/* Moves the first finished record out of what has been `received`, and replaces `record` by its
 * type and text. False if there is none yet. The caller owns both buffers. */
bool relay_record_take(struct buffer *received, struct buffer *record);

#endif
