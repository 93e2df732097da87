/*
 * What would stay remote if each page were first touched by the node that uses it most, and what if
 * each node also had its own copy of the data that is only read. docs/objects.md has the method.
 */
#pragma once

#include "common/model/snapshot.h"

/* What is known of the cells, on the real nodes or on supposed ones. */
struct floor_input {
	const struct snapshot *snapshot;
	const enum locality *sides; /* Beside the cells BY_OBJECT. */
	/* The node of a cell's thread; negative if it is unknown. */
	int (*node_of)(const void *context, const struct cell *cell);
	const void *context;
	bool by_stalls;
};

/* Shares of a cell, from 0 to 1. They are NAN where the samples are too few to tell. */
struct use_floor {
	double placed, copied;
};

/* One for each cell BY_OBJECT. The caller frees them. */
struct use_floor *floors_find(const struct floor_input *input);
