/* SIGTERM and SIGINT as a request to finish, which reaches every thread, even a sleeping one. */
#ifndef MGEN_STOP_H
#define MGEN_STOP_H

#include <stdbool.h>
#include <stdint.h>

void stop_install(void);
bool stop_requested(void);

/* Sleeps until @deadline on CLOCK_MONOTONIC, or until a stop is requested. */
void stop_sleep_until(int64_t deadline);

#endif
