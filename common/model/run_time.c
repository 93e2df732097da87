#include "common/model/run_time.h"

#include <math.h>

static struct run_time run_time_of(const struct task_usage *usage)
{
	const double ns = fmax((double)usage->run_ns, usage->sampled_ns);

	if (usage->timed && !usage->partial)
		return (struct run_time){ (double)usage->run_ns, false };
	return (struct run_time){ ns > 0 ? ns : NAN, true };
}

double run_time_before_exec(const struct process *process)
{
	double ns = 0;

	while (process->after_exec) {
		const struct task *earlier = process->task.previous;

		ns += fmax(earlier->usage.sampled_ns - (double)earlier->usage.run_ns, 0);
		process = (const struct process *)earlier;
	}
	return ns + process->task.usage.before_exec_ns;
}

struct run_time run_time_of_process(const struct process *process)
{
	const struct run_time time = run_time_of(&process->task.usage);
	const double earlier_ns = time.estimated ? 0 : run_time_before_exec(process);

	return earlier_ns > 0 ? (struct run_time){ fmax(time.ns - earlier_ns, 0), true } : time;
}

struct run_time run_time_of_thread(const struct thread *thread)
{
	const struct run_time time = run_time_of(&thread->task.usage),
			      most = run_time_of_process(thread->process);

	if (time.ns > most.ns && !thread->task.merged)
		return (struct run_time){ most.ns, time.estimated || most.estimated };
	return time;
}
