/* The output of --probe. */
#pragma once

#include "common/probe/capabilities.h"
#include "common/ui/print.h"

void print_probe(FILE *out, const struct capabilities *capabilities, enum format format);
