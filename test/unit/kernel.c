#include "test/unit/kernel.h"

#include "test/unit/machines.h"

#include <dlfcn.h>
#include <errno.h>
#include <sched.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define BIT(position) (UINT64_C(1) << (position))
#define MOST_FILES 1024
#define LARGEST_RING (1 << 20)

#define AUX_EVENT 0x8203
#define IBS_LEAST_OP_PERIOD 144

struct opened_event {
	bool open;
	struct perf_event_attr attr;
	int cpu, output;
};

static struct kernel_model kernel;
static struct opened_event events[MOST_FILES];

void kernel_start(struct kernel_model model)
{
	kernel = model;
}

static struct opened_event *find_event(int fd)
{
	return fd >= 0 && fd < MOST_FILES && events[fd].open ? &events[fd] : NULL;
}

int kernel_output_of(int fd)
{
	return find_event(fd) ? events[fd].output : -1;
}

static bool is_ibs(const struct perf_event_attr *attr)
{
	return kernel.has_ibs && (attr->type == TYPE_OP || attr->type == TYPE_FETCH);
}

static const struct core_model *core_of(int cpu)
{
	return cpu >= FIRST_SMALL_CPU ? kernel.small_core : kernel.core;
}

static bool core_takes_period(const struct opened_event *event, uint64_t period)
{
	const struct core_model *core = core_of(event->cpu);

	return period >= core->least_period &&
	       (event->attr.precise_ip < 3 || period >= core->least_level3_period);
}

static int check_loads(const struct opened_event *event, const struct opened_event *leader)
{
	const struct core_model *core = core_of(event->cpu);

	if (event->attr.config1 > 0xffff)
		return EINVAL;
	if (core->needs_aux && event->attr.sample_type & PERF_SAMPLE_DATA_SRC &&
	    !(leader && leader->attr.config == AUX_EVENT))
		return ENODATA;
	if (event->attr.precise_ip == 3 && core->level3_counters &&
	    !(core->level3_counters & core->load_counters))
		return EINVAL;
	return 0;
}

static int check_core(const struct opened_event *event, const struct opened_event *leader)
{
	const struct perf_event_attr *attr = &event->attr;
	const struct core_model *core = core_of(event->cpu);
	uint64_t type = attr->type;

	/* A generic event goes to the PMU that its upper half names, or else to the first. */
	if (type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE)
		type = attr->config >> 32 ? attr->config >> 32 : TYPE_CPU;
	if (!core || type != (event->cpu >= FIRST_SMALL_CPU ? TYPE_ATOM : TYPE_CPU))
		return ENOENT;
	if (attr->precise_ip > core->most_precise)
		return EOPNOTSUPP;
	if (attr->sample_period ? !core_takes_period(event, attr->sample_period) : attr->precise_ip)
		return EINVAL;
	return attr->type == type && attr->config == core->loads ? check_loads(event, leader) : 0;
}

static bool ibs_takes_exclusions(const struct perf_event_attr *attr)
{
	if (attr->exclude_host || attr->exclude_guest || attr->exclude_idle)
		return false;
	if (attr->exclude_kernel || attr->exclude_user || attr->exclude_hv)
		return kernel.version >= 614 && attr->config2 & 1;
	return true;
}

/* From Linux 6.15 opening rounds a period down, and has a floor for ops. */
static bool ibs_takes_period(const struct perf_event_attr *attr, uint64_t period)
{
	if (kernel.version >= 615)
		return period >= (attr->type == TYPE_OP ? IBS_LEAST_OP_PERIOD : 16);
	return period && period % 16 == 0;
}

static int check_ibs(const struct opened_event *event, const struct opened_event *leader)
{
	const struct perf_event_attr *attr = &event->attr;
	const bool op = attr->type == TYPE_OP;
	const uint64_t known = BIT(op ? 19 : 57) | (kernel.has_l3missonly ? BIT(op ? 16 : 59) : 0);
	const uint64_t ldlat = op && kernel.has_ldlat ? attr->config1 & 0xfff : 0;

	if (attr->config & ~known || leader || (event->cpu < 0 && kernel.version < 602))
		return EINVAL;
	if (ldlat && (ldlat < 128 || ldlat > 2048))
		return EINVAL;
	return ibs_takes_exclusions(attr) && ibs_takes_period(attr, attr->sample_period) ? 0
											 : EINVAL;
}

static bool can_share(const struct opened_event *a, const struct opened_event *b)
{
	return a->cpu == b->cpu && a->attr.use_clockid == b->attr.use_clockid &&
	       a->attr.clockid == b->attr.clockid;
}

static int check_open(const struct opened_event *event, const struct opened_event *leader)
{
	const uint64_t weights = event->attr.sample_type & PERF_SAMPLE_WEIGHT_TYPE;

	if (weights == PERF_SAMPLE_WEIGHT_TYPE ||
	    (weights == PERF_SAMPLE_WEIGHT_STRUCT && kernel.version < 512))
		return EINVAL;
	if (leader && !can_share(event, leader))
		return EINVAL;
	if (event->attr.type == PERF_TYPE_SOFTWARE)
		return 0;
	return is_ibs(&event->attr) ? check_ibs(event, leader) : check_core(event, leader);
}

static int fail_with(int code)
{
	errno = code;
	return code ? -1 : 0;
}

/* The descriptor is of a file, so that a ring can be mapped from it. */
static int open_event(const struct perf_event_attr *attr, int cpu, int leader)
{
	const struct opened_event event = { true, *attr, cpu, -1 };
	const int code = check_open(&event, find_event(leader));
	int fd;

	if (code)
		return fail_with(code);
	fd = memfd_create("event", MFD_CLOEXEC);
	ck_assert(fd >= 0 && fd < MOST_FILES && ftruncate(fd, LARGEST_RING) == 0);
	events[fd] = event;
	return fd;
}

static bool takes_new_period(const struct opened_event *event, uint64_t period)
{
	if (!period || !event->attr.sample_period)
		return false;
	if (is_ibs(&event->attr))
		return kernel.version < 615 ||
		       (period % 16 == 0 && ibs_takes_period(&event->attr, period));
	return event->attr.type == PERF_TYPE_SOFTWARE || core_takes_period(event, period);
}

static int control_event(int fd, unsigned long request, void *argument)
{
	const int output = (int)(intptr_t)argument;

	switch (request) {
	case PERF_EVENT_IOC_ID:
		*(uint64_t *)argument = (uint64_t)fd;
		return 0;
	case PERF_EVENT_IOC_PERIOD:
		return takes_new_period(&events[fd], *(uint64_t *)argument) ? 0 : EINVAL;
	case PERF_EVENT_IOC_SET_OUTPUT:
		if (!find_event(output) || !can_share(&events[fd], &events[output]))
			return EINVAL;
		events[fd].output = output;
		return 0;
	default:
		return 0;
	}
}

/* These three take the place of the C library's in the test program. */

/* Like the real one, it reads six arguments however many were passed. */
__attribute__((no_sanitize("address"))) long syscall(long sysno, ...)
{
	long (*const real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
	va_list list;
	long words[6];

	va_start(list, sysno);
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		words[i] = va_arg(list, long);
	va_end(list);
	if (kernel.version && sysno == SYS_perf_event_open)
		return open_event((const void *)words[0], (int)words[2], (int)words[3]);
	return real(sysno, words[0], words[1], words[2], words[3], words[4], words[5]);
}

int ioctl(int fd, unsigned long request, ...)
{
	va_list list;
	void *argument;

	va_start(list, request);
	argument = va_arg(list, void *);
	va_end(list);
	if (find_event(fd))
		return fail_with(control_event(fd, request, argument));
	return (int)syscall(SYS_ioctl, fd, request, argument);
}

int sched_getcpu(void)
{
	unsigned int cpu;

	if (kernel.version)
		return kernel.current_cpu;
	return getcpu(&cpu, NULL) ? -1 : (int)cpu;
}
