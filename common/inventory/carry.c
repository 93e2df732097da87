#include "common/inventory/carry.h"

#include "common/util/intmap.h"

#include <unistd.h>

/* Of an estimated footprint, so much may have changed. Its standard error is half of that. */
#define DRIFT_SHARE 0.01
/* Of an exact one. No cache is so small that this much could matter. */
#define DRIFT_BYTES (256 << 10)
/* Counted in scans. Not every change is announced, and not every page is counted. */
#define FOOTPRINT_LIFE 20
#define SLEEPER_LIFE 1000
/* After pages have moved, a sleeper of this size is read at once, and a smaller one later. */
#define PROMPT_SLEEPER_BYTES (UINT64_C(1) << 30)
/* Carried entries borrow from one inventory, and this often the latest takes its place. */
#define LENDER_LIFE 64

static uint64_t count_of(const char *vmstat, const char *line)
{
	const char *at = vmstat ? strstr(vmstat, line) : NULL;

	return at ? strtoull(at + strlen(line), NULL, 10) : 0;
}

void carry_begin(struct scan *scan)
{
	struct inventory *inventory = scan->inventory, *previous = scan->previous;
	struct scan_notes *notes = inventory->notes;
	AUTO_FREE char *vmstat = file_read("%s/proc/vmstat", scan->root);
	uint64_t pages = count_of(vmstat, "\npswpout ") + count_of(vmstat, "\nzswpout ");

	if (topology_sole_memory(&scan->topology) == NO_NODE)
		pages += count_of(vmstat, "\npgmigrate_success ") +
			 count_of(vmstat, "\nthp_collapse_alloc ") * pages_per_table();
	notes->moved_bytes = pages * topology_page_bytes(&scan->topology);
	notes->huge_bytes = count_of(vmstat, "\nthp_fault_alloc ") * huge_page_bytes();
	notes->device_events = file_number(-1, "%s/sys/kernel/uevent_seqnum", scan->root);
	if (!scan->has_previous)
		return;
	notes->number = previous->notes->number + 1;
	if (notes->number % LENDER_LIFE)
		inventory->lender = inventory_hold(previous->lender ?: previous);
}

/* NULL unless the last scan had this very process, running the same program. */
static const struct inventory_process *find_earlier(const struct scan *scan,
						    const struct inventory_process *process)
{
	const struct inventory_process *earlier =
		scan->has_previous ? inventory_find_process(scan->previous, process->pid) : NULL;
	const struct task_stat *now = scan_stat(scan, process),
			       *then = earlier ? &process_notes(scan->previous, earlier)->stat
					       : NULL;

	return then && then->started == now->started && then->stack == now->stack ? earlier : NULL;
}

static bool is_overdue(const struct scan_notes *now, const struct process_notes *notes)
{
	const unsigned long age = now->number - notes->read_in;
	const uint64_t resident = notes->measured.resident_bytes;

	return age >= SLEEPER_LIFE || (age * resident >= PROMPT_SLEEPER_BYTES &&
				       (double)(now->moved_bytes - notes->measured.moved_bytes) >
					       DRIFT_SHARE * (double)resident);
}

void carry_make_own(struct scan *scan, struct inventory_process *process)
{
	struct process_notes *notes = process_notes(scan->inventory, process);
	struct arena *text = &scan->inventory->text;

	inventory_process_unshare(process, text);
	notes->service.name = arena_text(text, notes->service.name);
	notes->container = arena_text(text, notes->container);
	notes->shared_files = arena_copy(text, notes->shared_files,
					 notes->shared_count * sizeof(*notes->shared_files));
}

bool carry_sleeper(struct scan *scan, const struct inventory_process *earlier)
{
	struct inventory *inventory = scan->inventory;
	const struct inventory *previous = scan->previous;
	const struct process_notes *notes = process_notes(previous, earlier);
	struct inventory_process *process;

	/* An orphan has a new parent. */
	if (notes->read_again || is_overdue(inventory->notes, notes) ||
	    numbers_have(&scan->doubted, earlier->pid) || numbers_have(&scan->gone, earlier->pid) ||
	    numbers_have(&scan->gone, earlier->parent))
		return false;
	vec_add(&inventory->processes, *earlier);
	process = vec_last(&inventory->processes);
	*process_notes(scan->inventory, process) = *notes;
	/* Its service is worked out anew, from what its cgroup said. */
	process->names.service = notes->service;
	process->names.container = notes->container;
	process->borrowed = true;
	if (!inventory->lender || (inventory->lender != previous && !earlier->borrowed))
		carry_make_own(scan, process);
	return true;
}

static bool has_drifted(const struct inventory_process *earlier, const struct memory_mark *then,
			const struct memory_mark *now)
{
	const uint64_t faulted = now->faulted_bytes - then->faulted_bytes;
	/* The kernel does not say whose faults brought in huge pages. */
	const double bytes =
		(double)faulted +
		(double)MIN(now->huge_bytes - then->huge_bytes, faulted * pages_per_table()) +
		(double)(now->moved_bytes - then->moved_bytes) +
		(double)llabs((long long)(now->resident_bytes - then->resident_bytes));
	const double most = earlier->footprint.estimated
				    ? DRIFT_SHARE * (double)then->resident_bytes
				    : DRIFT_BYTES;

	/* Each scan makes faults of our own, and we get no advice. */
	return now->scan - then->scan >= FOOTPRINT_LIFE ||
	       (bytes > most && earlier->pid != getpid());
}

bool carry_memory(struct scan *scan, struct inventory_process *process, int tid,
		  const struct task_status *status)
{
	const struct scan_notes *machine = scan->inventory->notes;
	const struct inventory_process *earlier = find_earlier(scan, process);
	struct process_notes *notes = process_notes(scan->inventory, process);
	struct arena *text = &scan->inventory->text;
	struct task_stat whole = notes->stat;

	if (whole.threads > 1)
		task_stat_read_process(&whole, scan->root, tid);
	notes->measured = (struct memory_mark){ machine->number,
						status->resident_bytes + status->hugetlb_bytes,
						whole.faults * topology_page_bytes(&scan->topology),
						machine->moved_bytes, machine->huge_bytes };
	if (!earlier || !earlier->footprint.known || scan->merging ||
	    !idset_equal(&earlier->mems_allowed, &process->mems_allowed) ||
	    has_drifted(earlier, &process_notes(scan->previous, earlier)->measured,
			&notes->measured))
		return false;
	notes->measured = process_notes(scan->previous, earlier)->measured;
	footprint_copy(&process->footprint, &earlier->footprint);
	process->policy = arena_text(text, earlier->policy);
	process->names.command_line = arena_text(text, earlier->names.command_line);
	vec_each(thread, &process->threads) {
		const struct inventory_thread *then = inventory_find_thread(earlier, thread->tid);

		thread->policy = then ? arena_text(text, then->policy) : NULL;
	}
	return true;
}

bool carry_shared_files(struct scan *scan, const struct inventory_process *process)
{
	struct process_notes *notes = process_notes(scan->inventory, process);
	const struct inventory_process *earlier = find_earlier(scan, process);
	const struct process_notes *then = earlier ? process_notes(scan->previous, earlier) : NULL;

	if (!then || !then->has_shared_files || then->stat.mapped_bytes != notes->stat.mapped_bytes)
		return false;
	notes->shared_count = then->shared_count;
	notes->shared_files = arena_copy(&scan->inventory->text, then->shared_files,
					 then->shared_count * sizeof(*then->shared_files));
	return true;
}

bool carry_devices(struct scan *scan)
{
	struct inventory *inventory = scan->inventory;
	const struct scan_notes *notes = inventory->notes;

	if (!scan->has_previous || scan->previous->device_problem || notes->device_events < 0 ||
	    notes->device_events != scan->previous->notes->device_events ||
	    notes->number % SLEEPER_LIFE == 0)
		return false;
	vec_each(earlier, &scan->previous->devices) {
		struct device device = { earlier->kind,
					 .pci = arena_text(&inventory->text, earlier->pci),
					 arena_text(&inventory->text, earlier->driver),
					 earlier->node, .users_known = earlier->users_known };

		device.name = earlier->name == earlier->pci
				      ? device.pci
				      : arena_text(&inventory->text, earlier->name);
		idset_merge(&device.irq_nodes, &earlier->irq_nodes);
		vec_each(pid, &earlier->users) {
			const struct inventory_process *user =
				inventory_find_process(inventory, *pid);

			if (user && scan_is_unchanged(scan, user))
				vec_add(&device.users, *pid);
		}
		vec_add(&inventory->devices, device);
	}
	return true;
}

static bool was_moved(const struct inventory_process *then, const struct inventory_process *now)
{
	return strcmp(then->cgroup ?: "", now->cgroup ?: "") != 0 ||
	       (then->threads.count && now->threads.count &&
		(!idset_equal(&then->cpus_allowed, &now->cpus_allowed) ||
		 !idset_equal(&then->mems_allowed, &now->mems_allowed)));
}

bool carry_doubt_services(struct scan *scan)
{
	AUTO_FREE struct intmap moved = { 0 };

	if (!scan->has_previous)
		return false;
	vec_each(pid, &scan->scope.list) {
		const struct inventory_process *now =
			inventory_find_process(scan->inventory, (int)*pid);
		const struct inventory_process *then = now ? find_earlier(scan, now) : NULL;

		if (then && !now->in_kernel && was_moved(then, now))
			intmap_add(&moved, then->names.service.key);
	}
	if (!moved.count)
		return false;
	vec_each(then, &scan->previous->processes)
		if (intmap_get(&moved, then->names.service.key) &&
		    !numbers_have(&scan->scope, then->pid))
			vec_add(&scan->doubted.list, then->pid);
	return scan->doubted.list.count;
}
