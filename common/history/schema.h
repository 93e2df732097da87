/* The tables of a history, and the views that people query. docs/history.md describes them. */
#pragma once

#define SCHEMA_VERSION 1
/* "NUMA" */
#define SCHEMA_APPLICATION 0x4e554d41

extern const char schema_tables[], schema_views[];
