/* The readers of the columns that describe data objects. */
#pragma once

#include "common/table/figures.h"

figure_reader object_label, object_size, object_touched_at, object_type;
/* The variant of the first is the offset of an int in the payload, and of the second, of a series.
 */
figure_reader object_line, object_nodes;
