/* perf's data_src word, from either vendor and any kernel version. */
#pragma once

#include "common/model/event.h"

/* Sets the op and level of a sample from its data_src, and adds to its flags. */
void datasrc_decode(struct sample *sample);
