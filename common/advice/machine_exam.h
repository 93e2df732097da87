/* What the examiners of the machine share. Nodes are indexes here, unless they are in a set. */
#pragma once

#include "common/advice/advise.h"
#include "common/advice/remedy.h"
#include "common/advice/thresholds.h"

struct machine_exam {
	const struct snapshot *snapshot;
	const struct assessment *services;
	size_t count;
	struct advice *advice;
	const struct policy_inventory *policies;
	struct policy_inventory *needs; /* Or NULL. With it, the advice is thrown away. */
	bool unread, too_brief;		/* Why a cause could not be ruled out. */
};

/* In machine_memory.c, machine_settings.c and machine_queues.c. */
void machine_examine_memory(struct machine_exam *exam);
void machine_examine_balancing(struct machine_exam *exam);
void machine_examine_ksm(struct machine_exam *exam);
void machine_examine_queues(struct machine_exam *exam);

/* Takes over its sets. */
void machine_conclude(struct machine_exam *exam, struct machine_finding finding);
/* Whether a count over these seconds surely exceeds a rate. The exam notes if it cannot tell. */
bool machine_rate_exceeds(struct machine_exam *exam, double count, double seconds, double limit);
/* Gives the finding the commands that change a setting, keep it so, and change it back. */
void machine_turn_off(struct machine_exam *exam, struct machine_finding *finding, const char *path,
		      int value_now);

/* Of the last seconds, or of the whole snapshot if that is longer. A node may be NO_NODE. */
const struct vm_counts *machine_counts(const struct snapshot *snapshot, int node);
/* The node that has all of these CPUs, or NO_NODE. */
int machine_node_of_cpus(const struct topology *topology, const struct idset *cpus);

/* A service with its policies, for remedy.h. It starts zeroed. */
struct service_analysis {
	struct workload workload;
	struct analysis analysis;
};

/* Returns false if its policies are unknown. Otherwise the caller frees the analysis. */
bool machine_analyse(struct machine_exam *exam, const struct assessment *service,
		     struct service_analysis *result);
/* What numatop itself uses counts as idle, where that is known. */
double machine_idle_cores(const struct snapshot *snapshot, int node);
/* Gives the finding the remedy's actions and their undoing, and takes over the settings' sets. */
void machine_take_remedy(struct machine_finding *finding, const struct analysis *analysis,
			 struct remedy remedy, struct start_settings lasting);
