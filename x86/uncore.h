/* The memory controllers' counters: amd_umc, else amd_df, or uncore_imc and uncore_hbm. */
#pragma once

#include "common/platform.h"

void uncore_plan(const char *root, struct traffic_plan *plan);
