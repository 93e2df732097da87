#include "common/advice/instructions.h"

#include "common/util/text.h"

static void say_launcher(FILE *out, const struct start_settings *settings,
			 const struct start_words *words, bool slurm)
{
	if (settings->binders && settings->binders->of[BOUND_AFFINITY].kind == BINDER_LAUNCHER)
		fputs(" Keep the launcher's binding of the ranks", out);
	else
		fprintf(out, " Have the launcher bind each rank, with %s",
			slurm ? "srun --cpu-bind=cores" : "--bind-to numa");
	if (!slurm || settings->policy != START_LOCAL)
		fprintf(out, ", and have it start each as: %s", words->numactl);
	else
		fputs(", and give srun --mem-bind=local. That takes the plugin task/affinity, and "
		      "a "
		      "rank then has only the memory of its own node.",
		      out);
}

static void say_alteration(FILE *out, const struct start_settings *settings)
{
	static const char *const sentences[] = {
		[ALTER_FIRST_TOUCH] =
			" In the source, initialise the data in parallel, each part by the thread "
			"that will use it, and keep the threads in place (OpenMP: the same "
			"schedule(static), and OMP_PROC_BIND=spread).",
		[ALTER_TRANSPARENT_PAGES] =
			" Set /sys/kernel/mm/transparent_hugepage/enabled to madvise, which holds "
			"for the whole machine, and restart it. If the program asks for huge pages "
			"itself, turn that off.",
		[ALTER_POOL] = " Have it use ordinary pages, or give each thread whole huge pages.",
	};
	static const char *const arenas[] = {
		[ALLOCATOR_JEMALLOC] =
			" Start it with percpu_arena:percpu in MALLOC_CONF, and without narenas.",
		[ALLOCATOR_TCMALLOC] =
			" Its threads share one heap in tcmalloc. Start it with another allocator, "
			"such as jemalloc with MALLOC_CONF=percpu_arena:percpu.",
		[ALLOCATOR_GLIBC] = " Start it without MALLOC_ARENA_MAX or glibc.malloc.arena_max.",
	};

	fputs(settings->alteration == ALTER_ARENAS ? arenas[settings->allocator]
						   : sentences[settings->alteration],
	      out);
}

static void say_kubelet(FILE *out)
{
	fputs(" Give the pod whole CPUs, with requests equal to limits, on a node whose kubelet "
	      "has "
	      "topologyManagerPolicy single-numa-node, cpuManagerPolicy static and "
	      "memoryManagerPolicy Static. The pod then has to fit on one NUMA node. The kubelet "
	      "does not start with those policies unless it has a reserved CPU, and reservedMemory "
	      "that adds up to kubeReserved, systemReserved and the hard eviction threshold. Drain "
	      "the node first, and remove cpu_manager_state and memory_manager_state while the "
	      "kubelet is stopped.",
	      out);
}

static void say_libvirt(FILE *out, const struct start_settings *settings,
			const struct start_words *words)
{
	fputs(" In the domain's XML, ", out);
	if (settings->policy == START_LOCAL)
		fputs("remove <numatune>", out);
	else
		fprintf(out, "give <numatune> the element <memory mode='%s' nodeset='%s'/>",
			settings->policy == START_INTERLEAVED ? "interleave"
			: settings->policy == START_BOUND     ? "strict"
							      : "preferred",
			words->nodes);
	if (*words->cpus)
		fprintf(out,
			", and <vcpu> the attribute cpuset='%s'. Any pin in <cputune>, or "
			"<memnode>, overrides those, and has to agree",
			words->cpus);
	fputs(". It takes effect once the guest has been shut down and started.", out);
}

static void say_container(FILE *out, const struct start_words *words)
{
	if (*words->engine_options)
		fprintf(out, " Give the container, in its manager's settings, the cpuset of %s.",
			words->engine_options);
	else
		fprintf(out,
			" If the image has numactl, and the container may call set_mempolicy(), "
			"which under Docker takes the capability SYS_NICE, start its program as: "
			"%s",
			words->numactl);
}

/* A binding that is made after the keeper's would override it. */
static void say_removal(FILE *out, const struct binder *binder, enum keeper keeper)
{
	const bool is_replaced = keeper == KEEPER_COMMAND || keeper == KEEPER_WRAPPER;

	if (binder->kind == BINDER_WRAPPER && (binder->place || !is_replaced))
		fprintf(out, " Take \"%s\" out of %s.", binder->setting,
			binder->place ?: "its command");
	else if (binder->kind == BINDER_PROGRAM)
		fprintf(out, " The program calls %s itself: change that in its own settings.",
			binder->setting);
	else if (binder->kind == BINDER_UNTRACED && !binder->place && !is_replaced)
		fprintf(out, " Its own call of %s, if it makes one, has to go.", binder->setting);
}

static void say_removals(FILE *out, enum keeper keeper, const struct start_settings *settings)
{
	const struct binder *of = settings->binders ? settings->binders->of : NULL;

	/* The new numactl line replaces both halves of the old one. */
	if (of && (settings->policy_opposes ||
		   (keeper == KEEPER_WRAPPER && of[BOUND_POLICY].kind == BINDER_WRAPPER)))
		say_removal(out, &of[BOUND_POLICY], keeper);
	if (of && settings->affinity_opposes)
		say_removal(out, &of[BOUND_AFFINITY], keeper);
}

static void say_keeper(FILE *out, enum keeper keeper, const struct start_settings *settings,
		       const struct start_words *words)
{
	switch (keeper) {
	case KEEPER_COMMAND:
	case KEEPER_UNIT:
		break;
	case KEEPER_PODMAN:
		fputs(" Under Quadlet, these options go in PodmanArgs=.", out);
		break;
	case KEEPER_SOURCE:
		say_alteration(out, settings);
		break;
	case KEEPER_WRAPPER:
		fprintf(out, " There, start the program as: %s", words->numactl);
		break;
	case KEEPER_MPI:
	case KEEPER_SLURM:
		say_launcher(out, settings, words, keeper == KEEPER_SLURM);
		break;
	case KEEPER_KUBELET:
		say_kubelet(out);
		break;
	case KEEPER_DOCKER:
		fprintf(out,
			" Give the container %s, where it is created: Compose would undo a docker "
			"update when it next creates it.",
			words->engine_options);
		break;
	case KEEPER_ROOTLESS:
		fprintf(out,
			" If systemd delegates the controller cpuset to its user, create the "
			"container with %s. Otherwise it would not start with that.",
			words->engine_options);
		break;
	case KEEPER_CONTAINER:
		say_container(out, words);
		break;
	case KEEPER_LIBVIRT:
		say_libvirt(out, settings, words);
		break;
	}
}

char *instructions_for(enum keeper keeper, const struct start_settings *settings,
		       const struct start_words *words)
{
	AUTO_FREE char *allowed = idset_format(&settings->allowed), *text = NULL;
	struct membuf buffer;
	FILE *out = membuf_open(&buffer);

	if (settings->cpuset_by_hand)
		fprintf(out, " First have whatever makes its cpuset allow the memory of nodes %s.",
			allowed);
	if (settings->harm)
		fprintf(out, " Stop what runs in that cpuset before, or the kernel would %s.",
			settings->harm);
	say_removals(out, keeper, settings);
	if (settings->cpuset_by_hand && keeper <= KEEPER_UNIT)
		fprintf(out, " Then start it as: %s", words->numactl);
	say_keeper(out, keeper, settings, words);
	text = membuf_close(&buffer);
	return text_escape(text);
}
