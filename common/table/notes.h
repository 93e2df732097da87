/* What a reader has to know before trusting a snapshot's figures, in sentences. */
#pragma once

#include "common/model/snapshot.h"

struct notes {
	VEC(char *) lines; /* The most pressing first. */
	size_t pressing;   /* How many of them are about figures that are incomplete. */
	size_t current; /* Those, and how the view changes the samples. The rest is background. */
};

void notes_collect(struct notes *notes, const struct snapshot *snapshot);
void notes_free(struct notes *notes);

/* "1200 samples: 900 memory, 12 unresolved, 0 lost". The caller frees it. */
char *notes_sample_counts(const struct snapshot *snapshot);
int notes_sampled_cpus(const struct snapshot *snapshot);
