/* How long a task ran, by its clock or else by its samples. */
#pragma once

#include "common/model/tasks.h"

struct run_time {
	double ns; /* NAN if not measured. */
	bool estimated;
};

struct run_time run_time_of_process(const struct process *process);
struct run_time run_time_of_thread(const struct thread *thread);
/* The part of a process's clock that belongs to the rows of the programs that it ran before. */
double run_time_before_exec(const struct process *process);
