/* All that advice says in words; shell.h has its commands. No text here is escaped. */
#pragma once

#include "common/advice/advise.h"

/* The names that programs read. */
const char *cause_name(enum cause cause);
const char *verdict_name(enum verdict verdict);
const char *reason_name(enum reason reason);
const char *basis_name(enum basis basis);

/* The weakest that the findings rest on; or if there are none, that the good news does. */
enum basis advice_basis(const struct advice *advice);

/* Whom it is about. */
int unadvised_pid(const struct unadvised *unadvised);
const char *unadvised_name(const struct unadvised *unadvised);

/* The caller frees each of these. */

char *wording_of_finding(const struct advice *advice, const struct assessment *advised);
char *wording_of_unadvised(const struct advice *advice, const struct unadvised *unadvised);
/* What the advice lacks; or NULL. */
char *wording_of_notice(const struct advice *advice);
