#pragma once

#include "common/platform.h"

extern const struct platform x86_platform;
