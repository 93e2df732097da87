#include "common/sys/ranks.h"

#include "common/util/file.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#define MOST_ENVIRONMENT_BYTES ((size_t)1 << 20)

/* Slurm is last: an MPI launcher inside a job step passes on the variables of that step. */
static const struct launcher {
	const char *rank, *size, *local, *local_size;
	const char *host; /* If `local_size` is a list for all hosts, the position in that. */
} launchers[] = {
	{ "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK",
	  "OMPI_COMM_WORLD_LOCAL_SIZE" },
	{ "PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS" },
	{ "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID", "SLURM_STEP_TASKS_PER_NODE",
	  "SLURM_NODEID" },
};

static const char *value_of(char *const *environment, const char *name)
{
	const size_t length = strlen(name);

	for (; *environment; environment++)
		if (strncmp(*environment, name, length) == 0 && (*environment)[length] == '=')
			return *environment + length + 1;
	return "";
}

/* Moves past the number. Returns -1 if there is none. */
static int take_number(const char **text)
{
	char *end;
	long number;

	if (!isdigit((unsigned char)**text))
		return -1;
	number = strtol(*text, &end, 10);
	*text = end;
	return number <= INT_MAX ? (int)number : -1;
}

static int number_of(char *const *environment, const char *name)
{
	const char *text = value_of(environment, name);
	const int number = take_number(&text);

	return *text ? -1 : number;
}

/* "4(x2),3" stands for 4, 4 and 3. */
static int count_on_host(const char *list, int host)
{
	while (host >= 0) {
		const int count = take_number(&list);
		int hosts = 1;

		if (strncmp(list, "(x", 2) == 0) {
			list += 2;
			hosts = take_number(&list);
			list += *list == ')';
		}
		if (host < hosts)
			return count;
		if (hosts < 1 || *list++ != ',')
			break;
		host -= hosts;
	}
	return -1;
}

struct mpi_rank ranks_parse(char *const *environment)
{
	for (const struct launcher *by = launchers; by < launchers + ARRAY_SIZE(launchers); by++) {
		const struct mpi_rank rank = {
			number_of(environment, by->rank), number_of(environment, by->size),
			number_of(environment, by->local),
			by->host ? count_on_host(value_of(environment, by->local_size),
						 number_of(environment, by->host))
				 : number_of(environment, by->local_size)
		};

		if (mpi_rank_is_valid(&rank))
			return rank;
	}
	return (struct mpi_rank){ 0 };
}

struct mpi_rank ranks_read(const char *root, int pid)
{
	AUTO_CLOSE const int fd = file_open("%s/proc/%d/environ", root, pid);
	AUTO_FREE VEC(char) text = { 0 };
	AUTO_FREE VEC(char *) entries = { 0 };

	for (ssize_t got = fd >= 0; got > 0 && text.count < MOST_ENVIRONMENT_BYTES;) {
		vec_reserve(&text, text.count + BUFSIZ);
		got = read(fd, text.items + text.count, BUFSIZ);
		text.count += (size_t)MAX(got, 0);
	}
	vec_add(&text, '\0');
	for (size_t at = 0; at < text.count; at += strlen(text.items + at) + 1)
		vec_add(&entries, text.items + at);
	vec_add(&entries, NULL);
	return ranks_parse(entries.items);
}
