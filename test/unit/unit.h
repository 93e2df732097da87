/*
 * A test registers itself, in a suite named after its file; CK_RUN_SUITE=record runs one suite.
 * Each test has a process of its own, so fixtures may keep their state in statics.
 */
#pragma once

#include "common/util/alloc.h"

#include <check.h>
#include <math.h>

void unit_register(const TTest *test, size_t runs);
/* Returns the exit status. */
int unit_run(void);

#define TEST_TIMES(name, runs)                                         \
	static const TTest *name;                                      \
	__attribute__((constructor)) static void register_##name(void) \
	{                                                              \
		unit_register(name, runs);                             \
	}                                                              \
	START_TEST(name)

#define TEST(name) TEST_TIMES(name, 1)
/* Runs once for each item of an array, with its index in _i. */
#define TEST_EACH(name, array) TEST_TIMES(name, ARRAY_SIZE(array))

/* Equal but for rounding. */
#define assert_near(got, wanted) \
	ck_assert_double_eq_tol(got, wanted, 1e-6 * fabs((double)(wanted)) + 1e-9)
#define assert_has(text, part) \
	ck_assert_msg(strstr(text, part), "'%s' is not in '%.1000s'", part, text)
