#include "test/unit/scene.h"
#include "test/unit/unit.h"

#include <locale.h>

static SRunner *runner;

/* The tests of one file register one after another. */
void unit_register(const TTest *test, size_t runs)
{
	static const char *file = "";
	static VEC(char *) names;
	static TCase *tests;

	if (strcmp(file, test->file) != 0) {
		const char *base = basename(test->file);
		Suite *suite;

		file = test->file;
		vec_add(&names, xasprintf("%.*s", (int)strcspn(base, "."), base));
		suite = suite_create(*vec_last(&names));
		tests = tcase_create("all");
		tcase_set_timeout(tests, 60);
		tcase_add_checked_fixture(tests, NULL, scene_end);
		suite_add_tcase(suite, tests);
		if (!runner)
			runner = srunner_create(NULL);
		srunner_add_suite(runner, suite);
	}
	tcase_add_loop_test(tests, test, 0, (int)runs);
}

int unit_run(void)
{
	bool passed;

	if (!setlocale(LC_CTYPE, "C.UTF-8")) {
		fputs("The tests need the C.UTF-8 locale.\n", stderr);
		return 1;
	}
	srunner_run_all(runner, CK_ENV);
	passed = srunner_ntests_run(runner) && !srunner_ntests_failed(runner);
	srunner_free(runner);
	return !passed;
}
