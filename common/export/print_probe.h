/* The output of --probe. */
#pragma once

#include "common/export/print.h"
#include "common/probe/capabilities.h"

void print_probe(FILE *out, const struct capabilities *capabilities, enum format format);
