/*
 * Advice is a pure function of a snapshot, its inventory and the policies that were read for it. It
 * reads no file, clock or process. docs/advice.md has the reasoning.
 */
#pragma once

#include "common/advice/machine.h"
#include "common/util/intmap.h"

/* Which services are to be advised. */
struct advice_scope {
	const bool *wanted; /* For each of snapshot_any_process(); NULL for all. */
	int root;	    /* The service that has this pid as its root is wanted too; or 0. */
	size_t most_examined;
	bool ended_too; /* Nothing can be done for a service that has ended, but it has a cause. */
	bool ended_need_policies; /* But only those whose policies are known. */
	/*
	 * What the caller knows of services. Each is NULL, or has their keys as its keys. Nothing
	 * tells beforehand that a driver holds on to pages: only our own attempt to move them does.
	 */
	const struct intmap *move_failed, *threads_stay;
};

/* The services in scope, with the greatest loss first. */
struct survey {
	VEC(struct assessment) list;
};

enum verdict { VERDICT_UNKNOWN, VERDICT_HEALTHY, VERDICT_FINDINGS };

enum reason {
	REASON_LOCAL,
	REASON_CACHED,
	REASON_SPREAD,
	REASON_IDLE, /* But it is away from its memory. */
	/* From here on, each keeps the verdict from being healthy. */
	REASON_TOO_FEW_SAMPLES,
	REASON_UNPLACED,   /* More samples would not help, since too many are on no known node. */
	REASON_NO_SAMPLES, /* And placement does not tell. */
	REASON_NOT_EXAMINED,
	REASON_EXITED,
	REASON_REMOTE_TOGETHER,
	/* The rest are about the machine. To wait helps only with the last. */
	REASON_HIDDEN,
	REASON_HOST_UNSEEN,
	REASON_KILLED,
	REASON_MACHINE_UNREAD,
	REASON_MACHINE_TOO_BRIEF,
};

static inline bool reason_is_of_machine(enum reason reason)
{
	return reason >= REASON_HIDDEN;
}

/* Why a service has no finding. */
struct unadvised {
	const struct snap_task *process; /* NULL for the light services together, or the machine. */
	enum reason reason;
	double remote_share, seconds_needed;
	uint64_t bytes_away;
	enum basis basis;
	const struct finding *finding; /* With no cause; NULL unless it was examined. */
	const char *text;	       /* From a history, where it is in words already; or NULL. */
};

struct advice {
	const struct snapshot *snapshot;
	enum verdict verdict;
	bool provisional; /* A service is judged by less than samples, which may yet come. */
	/* Those that have a finding, in the order in which to obey them. */
	VEC(struct assessment) advised;
	VEC(struct machine_finding) machine; /* The costliest first. */
	VEC(struct unadvised) unadvised;
	/* A service that its fills show to be remote, and that has too few samples; or NULL. */
	const struct snap_task *suspect;
	double suspect_share;
	bool awaits_policies;
	enum basis
		stored_basis; /* From a history, which gives only that, the verdict and doubts. */

	struct workloads workloads;
	struct arena arena;
};

/* Judges each service, and looks for no cause. The caller frees the list and the workloads. */
struct survey advice_survey(struct workloads *workloads, const struct snapshot *snapshot,
			    const struct advice_scope *scope);
/* Lists the few services whose policies advise() needs, for the caller to read. */
void advice_list_needs(struct policy_inventory *policies, const struct snapshot *snapshot,
		       const struct advice_scope *scope);
/* The snapshot has to outlive the advice. The policies need not, and may be NULL. */
void advise(struct advice *advice, const struct snapshot *snapshot,
	    const struct policy_inventory *policies, const struct advice_scope *scope);
/* Accepts a zeroed one. */
void advice_free(struct advice *advice);
