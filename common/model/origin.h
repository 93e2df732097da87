/* Where the figures come from, and so which of them exist. */
#pragma once

#include "common/model/event.h"

enum ability {
	/* The bits below MEASURE_COUNT say that the event of that measure ran. */
	CAN_SAMPLE = 1 << MEASURE_MEMORY,
	CAN_COUNT_RMA = 1 << MEASURE_RMA,
	CAN_COUNT_LMA = 1 << MEASURE_LMA,
	CAN_COUNT_CYCLES = 1 << MEASURE_CYCLES,
	CAN_COUNT_INSTRUCTIONS = 1 << MEASURE_INSTRUCTIONS,
	CAN_ADD_TICKS = 1 << MEASURE_TICKS,
	CAN_COUNT_ANY = (1 << MEASURE_COUNT) - 1 - CAN_SAMPLE - CAN_ADD_TICKS,
	CAN_TELL_LEVEL = 1 << 20, /* Samples say what served them, and how soon. */
	CAN_TELL_TIME = 1 << 21,  /* Samples are ticks, and a period is nanoseconds. */
	CAN_SCALE = 1 << 22,	  /* Samples times period estimates a number of accesses. */
	CAN_FILTER = 1 << 23, /* The hardware leaves out cache hits, unless a view wants them. */
	CAN_WATCH_CACHES = 1 << 24, /* There are cache events, for when a view wants them. */
	CAN_METER_TRAFFIC = 1 << 25,
	CAN_TELL_MODE = 1 << 26, /* Accesses are sampled in both user and kernel mode. */
	/* The model adds these to all but perf's own recordings. */
	CAN_TELL_MACHINE = 1 << 27, /* Run times, and the probe. */
	CAN_TELL_NS = 1 << 28,	    /* Levels, and a core clock to go with them. */
};

/* For `bias`. */
#define CYCLES_BIAS "IBS counts cycles, which favours slow loads: shares and latencies are skewed."
#define LDLAT_BIAS "--ldlat drops fast loads, local ones first: shares and latencies read high."

struct origin {
	char source[16];   /* As in --source. */
	char measures[64]; /* What a share is a share of. */
	char fills[16];	   /* What RMA and LMA count: "any-fill", "demand", "load", or "". */
	char caveat[160];  /* Why this source and not a better one, or "". */
	char filter[48];   /* The only samples that the hardware keeps, or "". */
	char retuned[96];  /* How a view or a missing privilege changes the samples, or "". */
	char bias[112];	   /* How a setting skews the shares and latencies, or "". */
	unsigned int abilities;
	int own_pid;	    /* Of the numatop that took the samples; 0 if unknown. */
	bool unprivileged;  /* Only the user mode of one user's processes was watched. */
	bool no_ptrace;	    /* Other users' code and mappings could not be read. */
	bool misses_guests; /* There are virtual machines, and the source is off while they run. */
	/* Without the first, it is not known what hides the machine, or what the kernel counted. */
	bool surroundings_known;
	bool in_guest;	   /* It is a virtual machine. */
	bool contained;	   /* A PID or user namespace hides the machine's other processes. */
	bool recorded;	   /* It comes from a file, and its processes are not this machine's. */
	bool from_history; /* That file is a history, which holds only sums. */
	bool foreign;	   /* perf wrote that file. */
};

/* Whether it is a run with --source none. A capture has no source at all. */
static inline bool origin_is_none(const struct origin *origin)
{
	return *origin->source && !(origin->abilities & CAN_SAMPLE);
}
