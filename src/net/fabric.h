/* What is known of a fast network before MPI starts: this host's hardware, and Open MPI's
 * settings. */
#ifndef FARO_NET_FABRIC_H
#define FARO_NET_FABRIC_H

#include "net/world.h"

/* Names a device of InfiniBand, RoCE, Omni-Path, EFA or Slingshot whose link is up, such as
 * "mlx5_0". False, with an empty name, if there is none. */
bool fabric_find_device(char name[DEVICE_NAME_SIZE]);

enum fabric_setting { FABRIC_RULED_OUT, FABRIC_ALLOWED, FABRIC_ASKED_FOR };

/* By the components that Open MPI has, and by the environment and the user's and the site's files
 * as it reads them. It takes some milliseconds, and is for a process that does not start MPI. */
enum fabric_setting fabric_setting(void);

/* A list is as Open MPI's settings have it: "a,b" names those, and "^a,b" names none. */
bool component_list_names(const char *list, const char *name);

#endif
