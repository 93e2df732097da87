/* Tables as RFC 4180 records, under the keys that JSON has. */
#pragma once

#include "common/table/table.h"

void print_csv_header(FILE *out, const struct table *table);
void print_csv(FILE *out, const struct table *table);
