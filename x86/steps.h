/* What each instruction does to the registers, for telling which field it reaches. */
#pragma once

#include "common/symbols/step.h"

extern const struct step_reader steps_reader;
