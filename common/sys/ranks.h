/* A process's rank, from the variables that Open MPI, MPICH and Slurm put into its environment. */
#pragma once

#include "common/model/event.h"

/* Of a list of "NAME=VALUE" that ends with NULL. */
struct mpi_rank ranks_parse(char *const *environment);
/* It waits for the process's mmap lock. Nothing else of the environment is kept. */
struct mpi_rank ranks_read(const char *root, int pid);
