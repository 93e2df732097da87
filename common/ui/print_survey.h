/* The output of --probe. */
#pragma once

#include "common/os/survey.h"
#include "common/ui/print.h"

void print_survey(FILE *out, const struct survey *survey, enum format format);
