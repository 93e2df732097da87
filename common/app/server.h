/*
 * Serves /metrics from a thread of its own, which shares nothing with the sampling but the finished
 * text. Whatever clients do, they hold few connections and little memory.
 */
#pragma once

#include "common/util/error.h"

struct server;

/* Takes the port, as --listen gives it. Clients wait until the server is started. */
int server_open(struct server **result, const char *address, struct error *error);
/* Copies both texts. `stale` is served in place of `fresh` from then on, by CLOCK_BOOTTIME. */
void server_publish(struct server *server, const char *fresh, const char *stale,
		    uint64_t stale_at_ns);
/* Once something has been published, and the signals are blocked. */
int server_start(struct server *server, struct error *error);
/* Accepts NULL. */
void server_close(struct server *server);
