#include "common/model/binders.h"

#include "common/util/text.h"

bool unit_is_slice(const char *name)
{
	return strcmp(strrchr(name, '.') ?: "", ".slice") == 0;
}

bool wrapper_keeps_to(const struct binder *wrapper, const struct topology *topology,
		      const struct idset *cpus)
{
	const char *options = strchrnul(wrapper->setting, ' ');
	const char *value = options + strcspn(options, "0123456789!+$");
	const bool is_taskset = text_starts(wrapper->setting, "taskset");
	AUTO_FREE struct idset named = { 0 };

	if (is_taskset && !strchr(options, '-')
		    ? idset_parse_mask(&named, value + (text_starts(value, "0x") ? 2 : 0))
		    : idset_parse_list(&named, value))
		return false;
	if (is_taskset || text_starts(options, " -C") || text_starts(options, " --ph"))
		return idset_count(&named) && idset_is_within(&named, cpus);
	return idset_count(&named) &&
	       !vec_find(node, &topology->nodes,
			 idset_has(&named, node->id) && !idset_is_within(&node->cpus, cpus));
}

const struct binders *binders_copy(const struct binders *binders, struct arena *arena)
{
	struct binders *copy = arena_copy(arena, binders, sizeof(*binders));

	for (struct binder *binder = copy->of; binder < copy->of + BOUND_THINGS; binder++) {
		binder->setting = arena_text(arena, binder->setting);
		binder->place = arena_text(arena, binder->place);
	}
	copy->drop_in = arena_text(arena, copy->drop_in);
	return copy;
}

static bool is_repeated(const struct binders *binders, const struct binder *binder)
{
	for (const struct binder *earlier = binders->of; earlier < binder; earlier++)
		if (earlier->setting && strcmp(earlier->setting, binder->setting) == 0)
			return true;
	return false;
}

char *binders_describe(const struct binders *binders)
{
	char *list = NULL;

	for (int thing = 0; binders && thing < BOUND_THINGS; thing++) {
		const struct binder *binder = &binders->of[thing];
		char *longer;

		if (!binder->setting || is_repeated(binders, binder))
			continue;
		longer = xasprintf("%s%s%s%s%s", list ?: "", list ? "; " : "", binder->setting,
				   binder->place ? " in " : "", binder->place ?: "");
		free(list);
		list = longer;
	}
	return list;
}

void binders_free(struct binders *binders)
{
	for (int thing = 0; thing < BOUND_THINGS; thing++) {
		free(binders->of[thing].setting);
		free(binders->of[thing].place);
	}
	free(binders->drop_in);
}

void cpuset_limit_free(struct cpuset_limit *limit)
{
	free(limit->folder);
	idset_free(&limit->mems);
	free(limit->unit);
	free(limit->drop_in);
	idset_free(&limit->harmful);
	free(limit->harm);
}
