/* What each use of an object weighs under --what-if. docs/objects.md has the reasons. */
#pragma once

#include "common/model/snapshot.h"

struct use_weight {
	double exposed;	  /* What is remote if the page is. */
	double sheltered; /* Hits on small data, which stays in its user's cache on any machine. */
	double square;	  /* Of both. */
	double stalled;	  /* The part of `exposed` that is stalls. */
	double size;	  /* Of its data: 0 if that is small, and at most 1. */
};

/* One for each cell BY_OBJECT. The caller frees them. */
struct use_weight *weighing_find(const struct snapshot *snapshot);
