/* The block store, as one rank takes part in it. It lives in the rank's loop, never blocks, and
 * touches no disk until a client asks for something.
 *
 * Every rank serves volumes and clients. The lowest rank that is not lost is also the namenode. */
#ifndef FARO_STORE_STORE_H
#define FARO_STORE_STORE_H

#include "store/rpc/setup.h"

struct store;

struct store *store_start(const struct store_setup *setup, struct error *error);
/* Ends every connection, and waits for the threads. The store is left as after a crash unless a
 * client has asked for STORE_CLOSE. NULL is fine. */
void store_stop(struct store *store);
/* Only once the links are gone. NULL is fine. */
void store_free(struct store *store);

/* Readable when there is something to advance. */
int store_fd(const struct store *store);
/* 1 if anything happened, 0 if not, or -1 if this rank cannot go on. */
int store_advance(struct store *store, struct error *error);
/* A reply is awaited, so the links should be polled often. */
bool store_is_busy(const struct store *store);
void store_peer_lost(struct store *store, int peer);

/* Returns a socket for a client that works for this rank, or -1. The caller closes it. */
int store_connect(struct store *store, struct error *error);
/* The same for a command, whose blocks should start on no one rank. */
int store_connect_external(struct store *store, struct error *error);
/* Takes a socket that is connected to any other client on this host, also if it fails. */
int store_attach_external(struct store *store, int fd, struct error *error);

#endif
