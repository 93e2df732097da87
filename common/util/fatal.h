/* The way out for a thread that cannot go on. */
#pragma once

#include <termios.h>

/* While the screen is up: the modes and the escape codes that give the terminal back. */
void fatal_guard_terminal(int fd, const struct termios *modes, const char *reset);
void fatal_release_terminal(void);
/* Before the screen is up: lets a process that is forked next restore the terminal in our place. */
void fatal_share_terminal(void);
/* Does nothing unless the screen is up. */
void fatal_restore_terminal(void);

/* Around each use of the terminal, so that none comes after another thread has restored it. */
void fatal_defer(void);
void fatal_allow(void);

/* Restores the terminal, writes the message and exits with 1. Allocates nothing. */
_Noreturn void fatal_exit(const char *message);
