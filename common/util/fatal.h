/* The way out for a thread that cannot go on. */
#pragma once

#include <termios.h>

/* While the screen is up: the modes and the escape codes that give the terminal back. */
void fatal_guard_terminal(int fd, const struct termios *modes, const char *reset);
void fatal_release_terminal(void);

/* Restores the terminal, writes the message and exits with 1. Allocates nothing. */
_Noreturn void fatal_exit(const char *message);
