/* What advice says of the machine. The caller frees a text that is not const. None is escaped. */
#pragma once

#include "common/advice/advise.h"

char *machine_wording_of_finding(const struct machine_finding *finding);
/* For a reason that is about the machine. */
const char *machine_wording_of_doubt(const struct advice *advice, enum reason reason);
/* The limits of a verdict that has no findings of services; or NULL. */
const char *machine_wording_of_notice(const struct advice *advice);
/* Adds a sentence to a service's evidence, if page cache is what keeps its pages off its node. */
void machine_say_cache(FILE *out, const struct snapshot *snapshot, const struct finding *finding);
