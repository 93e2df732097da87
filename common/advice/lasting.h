/* Fits the way in which a service should start to what binds it now, and to what starts it. */
#pragma once

#include "common/advice/analysis.h"

/* What has to be given the settings. */
enum keeper {
	KEEPER_COMMAND,
	KEEPER_UNIT,
	KEEPER_PODMAN,
	/* For the rest there is no command, and instructions.h says what to do. */
	KEEPER_SOURCE,
	KEEPER_WRAPPER,
	KEEPER_MPI,
	KEEPER_SLURM,
	KEEPER_KUBELET,
	KEEPER_DOCKER,
	KEEPER_ROOTLESS,
	KEEPER_CONTAINER,
	KEEPER_LIBVIRT,
};

/*
 * Given the policy, the nodes, the CPUs and any further nodes to be `allowed`, fills in the rest,
 * and drops CPUs that would be too few. The constraints have to be known. The sets stay the
 * caller's to keep.
 */
void lasting_fit(const struct analysis *analysis, struct start_settings *settings);
enum keeper lasting_keeper(const struct workload *workload, const struct start_settings *settings);
