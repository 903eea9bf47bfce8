/* Text that belongs on the user's console alone, such as a command's arguments. A job's log is read
 * by others, so it gets *** wherever a piece of one shows: commands repeat their arguments in part,
 * or quote them anew, and what they print is cut short. */
#ifndef FARO_HISTORY_SECRETS_H
#define FARO_HISTORY_SECRETS_H

#include "base/system/word_list.h"

/* The least and the most bytes of a piece. A shorter secret could not be told from other text. */
#define SHORT_PIECE 4
#define LONG_PIECE 8

/* In a failure's cause, this stands before what the attempt printed. */
#define PRINTED_LABEL "\nit printed:\n"

struct secret_piece {
    char bytes[LONG_PIECE];
    uint8_t size;
};

/* A zeroed one hides nothing. Its holder frees it. */
struct secrets {
    ARRAY(struct secret_piece) pieces;
    uint8_t starts[2048];     /* a bit for each hash of a piece's first bytes */
    struct word_list phrases; /* Faro's own, though they hold quotes */
    bool are_anywhere;        /* in a cause, since the job's own code words it */
    bool failed;
};

/* Of a parameter, a variable or an option. */
bool is_name_of_password(const char *name);

/* Every stretch of `piece_size` bytes is hidden, or the whole of a shorter secret. */
void secrets_add(struct secrets *secrets, faro_bytes secret, size_t piece_size);
/* Once all are added. */
int secrets_finish(struct secrets *secrets, struct error *error);
void secrets_free(struct secrets *secrets);

/* Both append the text as others may see it. In a cause of Faro's, only what it quotes and what the
 * attempt printed is searched, so that its own words stay whole. */
void secrets_hide(const struct secrets *secrets, faro_bytes text, struct buffer *to);
void secrets_hide_in_cause(const struct secrets *secrets, const char *cause, struct buffer *to);

#endif
