/* One command of the shell as it runs: its flags, its operands and its complaints. Private to this
 * folder. */
#ifndef FARO_SHELL_CALL_H
#define FARO_SHELL_CALL_H

#include "shell/shell.h"

struct call {
    const struct shell *shell;
    FILE *out;
    const char *name; /* without its dash */
    struct arguments arguments;
    const char *implied_flag; /* by an alias, or NULL */
    char *const *operands;
    size_t operand_count;
    struct vfs_creation creation; /* for new files */
    bool bare_is_local;
    char *store_home;
    size_t failures;
    bool misused;
    void *state; /* the command's own */
};

/* A name is without its first dash. */
bool has_flag(const struct call *call, const char *name);
/* NULL if the flag was not given. */
const char *flag_value(const struct call *call, const char *name);
const char *shift_operand(struct call *call);

/* A path that an operand led to. */
struct item {
    char *shown; /* as the user would write it */
    char *path;  /* as vfs_absolute gives it */
    bool exists;
    struct vfs_status status;
    const struct item *parent; /* that was listed to find it, or NULL */
};

/* These print a line of complaint, which decides the exit status, and return -1. */
int fail(struct call *call, const char *format, ...) PRINTF_LIKE(2, 3);
int fail_with(struct call *call, const struct error *error);
/* In Hadoop's words for an errno value. */
int fail_at(struct call *call, const char *shown, int cause);
int fail_for_memory(struct call *call);
int misuse(struct call *call, const char *format, ...) PRINTF_LIKE(2, 3);

/* The commands. shell.c says what each does. */
typedef void command(struct call *call);
command shell_append, shell_cat, shell_checksum, shell_chgrp, shell_chmod, shell_chown, shell_count,
    shell_cp, shell_df, shell_du, shell_expunge, shell_find, shell_get, shell_getmerge, shell_head,
    shell_ls, shell_mkdir, shell_move_from_local, shell_mv, shell_put, shell_rm, shell_rmdir,
    shell_setrep, shell_stat, shell_tail, shell_test, shell_text, shell_touch, shell_touchz,
    shell_truncate;

#endif
