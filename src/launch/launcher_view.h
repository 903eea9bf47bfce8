/* A command that runs on another host than its launcher must not take that host's files for the
 * user's. So the launcher passes on a stamp of each directory that an argument could lead into. */
#ifndef FARO_LAUNCH_LAUNCHER_VIEW_H
#define FARO_LAUNCH_LAUNCHER_VIEW_H

#include "base/error.h"
#include "base/system/word_list.h"

/* An option that only the launcher gives. */
#define LAUNCHER_VIEW_OPTION "--launcher-sees"

typedef ARRAY(uint64_t) launcher_view;

/* In the launcher: fills the list with the command, and after the words of its name that option for
 * each stamp. */
int launcher_view_describe(char *const *command, size_t name_words, struct word_list *described,
                           struct error *error);
/* Takes one value of the option. */
int launcher_view_add(launcher_view *view, const char *value, struct error *error);

/* From now on, paths are checked against the view, which is borrowed. */
void launcher_view_enforce(const launcher_view *view);
/* Fails for a local path or pattern that does not lead where it does for the launcher. */
int launcher_view_check(const char *path, struct error *error);

#endif
