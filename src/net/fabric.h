/* This host's hardware for a fast network. */
#ifndef FARO_NET_FABRIC_H
#define FARO_NET_FABRIC_H

#include "net/world.h"

/* Names a device of InfiniBand, RoCE, Omni-Path, EFA or Slingshot whose link is up, such as
 * "mlx5_0". False, with an empty name, if there is none. */
bool fabric_find_device(char name[DEVICE_NAME_SIZE]);

#endif
