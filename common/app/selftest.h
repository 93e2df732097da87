/* For --probe: samples this process while it makes loads whose nodes are known. */
#pragma once

#include "common/probe/capabilities.h"

void selftest_run(struct capabilities *capabilities, const struct platform *platform);
