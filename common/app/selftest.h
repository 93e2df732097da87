/* For --probe: samples this process while it makes loads whose nodes are known. */
#pragma once

#include "common/os/survey.h"

void selftest_run(struct survey *survey, const struct platform *platform);
