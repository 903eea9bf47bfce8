/* Hadoop's path patterns: * ? [a-c] [^a] [!a] {x,y} and backslash. */
#ifndef FARO_FORMAT_FILES_GLOB_H
#define FARO_FORMAT_FILES_GLOB_H

#include "vfs/vfs.h"

/* Fills a zeroed list with the paths that match, in byte order and once each. They are relative if
 * the pattern is. The caller frees the list, also after an error. */
int glob_expand(const char *pattern, struct vfs_names *matches, struct error *error);
/* The same, for the pattern put straight after `directory`, in which no byte is special. */
int glob_expand_below(const char *directory, const char *pattern, struct vfs_names *matches,
                      struct error *error);
/* As glob_expand, but a component ** stands for any number of directories, other than hidden ones
 * and links, and at the end for all files in those. A pattern with one matches no directories. */
int glob_expand_deep(const char *pattern, struct vfs_names *matches, struct error *error);
/* Adds the patterns without braces that together match the same, as fnmatch takes them. */
int glob_choices(const char *pattern, struct vfs_names *choices, struct error *error);

/* The length of the text up to the first of `stops` that is neither escaped nor inside braces. */
size_t glob_span(const char *text, const char *stops);

#endif
