/* All that is printed here is a form of forms.h, filled with numbers and with quoted names. */
#include "common/advice/shell.h"

#include "common/advice/forms.h"
#include "common/advice/instructions.h"
#include "common/util/text.h"

/* Frees the text. */
static const char *keep(struct arena *arena, char *text)
{
	const char *kept = arena_text(arena, text);

	free(text);
	return kept;
}

static const char *quoted(struct arena *arena, const char *text)
{
	return keep(arena, text_quote(text));
}

static const char *spell_ids(struct arena *arena, const struct idset *ids)
{
	return keep(arena, idset_format(ids));
}

static const char *spell_number(struct arena *arena, int number)
{
	return arena_printf(arena, "%d", number);
}

static const char *spell_tasks(struct arena *arena, const struct action *action,
			       const char *separator)
{
	struct membuf buffer;
	FILE *out = membuf_open(&buffer);

	for (size_t i = 0; i < action->task_count; i++)
		fprintf(out, "%s%d", i ? separator : "", action->tasks[i]);
	return keep(arena, membuf_close(&buffer));
}

static const char *spell_for_task(struct arena *arena, const struct action *action,
				  const char *task)
{
	if (action->kind == ACTION_MOVE_ALL_PAGES)
		return FORM(arena, FORM_MOVE_PAGES, task, spell_ids(arena, &action->nodes),
			    spell_number(arena, action->to));
	return FORM(arena,
		    action->kind == ACTION_PIN_PROCESSES ? FORM_PIN_PROCESS : FORM_PIN_THREAD,
		    spell_ids(arena, &action->cpus), task);
}

static const char *spell_for_each_task(struct arena *arena, const struct action *action)
{
	const char *tasks = spell_tasks(arena, action, " ");

	if (action->task_count == 1)
		return spell_for_task(arena, action, tasks);
	return FORM(arena, FORM_FOR_EACH, tasks,
		    spell_for_task(arena, action, FORM(arena, FORM_EACH_TASK, NULL)));
}

/* `folder` is a form for the unit's name, and `file` one for `stem`. */
struct drop_in {
	enum form folder, file;
	const char *unit, *stem, *lines;
};

static const char *spell_drop_in(struct arena *arena, struct drop_in drop_in)
{
	const char *folder = quoted(arena, FORM(arena, drop_in.folder, drop_in.unit));
	const enum form section = unit_is_slice(drop_in.unit) ? FORM_SLICE : FORM_SERVICE;

	return FORM(arena, FORM_DROP_IN, folder, FORM(arena, section, drop_in.lines), folder,
		    quoted(arena, FORM(arena, drop_in.file, drop_in.stem)));
}

static const char *spell_cpuset(struct arena *arena, const struct action *action)
{
	const char *nodes = spell_ids(arena, &action->nodes);

	if (!action->unit)
		return FORM(arena, FORM_WRITE, nodes,
			    quoted(arena, FORM(arena, FORM_CPUSET_FILE, action->folder)));
	if (!action->drop_in)
		return FORM(arena, FORM_SET_PROPERTY, quoted(arena, action->unit), nodes);
	if (action->lasting)
		return spell_drop_in(arena,
				     (struct drop_in){ FORM_DROP_IN_FOLDER, FORM_NODES_FILE,
						       action->unit, action->drop_in,
						       FORM(arena, FORM_UNIT_MORE_NODES, nodes) });
	return spell_drop_in(arena, (struct drop_in){ FORM_RUNTIME_FOLDER, FORM_RUNTIME_FILE,
						      action->unit, action->drop_in,
						      FORM(arena, FORM_UNIT_NODES, nodes) });
}

/* The paths of settings are our own, and need no quotes. */
static const char *spell_boot_setting(struct arena *arena, const struct action *action)
{
	const char *sysctls = FORM(arena, FORM_SYSCTLS, NULL);
	const char *path = action->setting, *name = strrchr(path, '/') + 1,
		   *value = spell_number(arena, action->value);

	return text_starts(path, sysctls)
		       ? FORM(arena, FORM_BOOT_SYSCTL, path + strlen(sysctls), value, name)
		       : FORM(arena, FORM_BOOT_SYSFS, path, value, name);
}

static const char *spell_action(struct arena *arena, const struct action *action,
				const char *program)
{
	static const enum form migrations[] = { [MIGRATE_PLAIN] = FORM_MIGRATE,
						[MIGRATE_INTERLEAVE] = FORM_MIGRATE_INTERLEAVE,
						[MIGRATE_FORCE] = FORM_MIGRATE_FORCE };
	const char *self = program ? quoted(arena, program) : FORM(arena, FORM_PROGRAM, NULL);

	switch (action->kind) {
	case ACTION_PIN_PROCESSES:
	case ACTION_PIN_THREADS:
	case ACTION_MOVE_ALL_PAGES:
		return spell_for_each_task(arena, action);
	case ACTION_SET_CPUSET_NODES:
		return spell_cpuset(arena, action);
	case ACTION_MIGRATE:
		return FORM(arena, migrations[action->mode], self, spell_tasks(arena, action, ","),
			    spell_number(arena, action->seconds));
	case ACTION_WRITE_SETTING:
		return FORM(arena, FORM_WRITE, spell_number(arena, action->value), action->setting);
	case ACTION_KEEP_SETTING:
		return spell_boot_setting(arena, action);
	case ACTION_APPLY:
	case ACTION_UNDO:
		return FORM(arena, action->kind == ACTION_APPLY ? FORM_APPLY : FORM_UNDO, self,
			    spell_tasks(arena, action, ","));
	case ACTION_SHOW:
		break;
	}
	return FORM(arena, FORM_SHOW, self, spell_tasks(arena, action, ","), action->views);
}

/* Tasks are independent of each other, but any other step needs the one before. */
char *shell_command(const struct action *actions, const char *program)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct membuf buffer;
	FILE *out;

	if (!actions)
		return NULL;
	out = membuf_open(&buffer);
	for (const struct action *action = actions; action; action = action->next) {
		fputs(spell_action(&arena, action, program), out);
		if (action->next)
			fputs(action->next->kind == action->kind && action->task_count ? "; "
										       : " && ",
			      out);
	}
	return membuf_close(&buffer);
}

static const struct {
	enum form of_numactl, of_unit;
} policy_forms[] = {
	[START_PREFERRED] = { FORM_NUMACTL_PREFERRED, FORM_UNIT_PREFERRED },
	[START_BOUND] = { FORM_NUMACTL_BOUND, FORM_UNIT_BOUND },
	[START_INTERLEAVED] = { FORM_NUMACTL_INTERLEAVED, FORM_UNIT_INTERLEAVED },
	[START_LOCAL] = { FORM_NUMACTL_LOCAL, FORM_UNIT_LOCAL },
};

/* An engine can only bind. Within its CPUs the default policy is local, and binds nothing. */
static const char *spell_engine_options(struct arena *arena, const struct start_settings *settings,
					const char *cpus)
{
	const char *nodes = spell_ids(arena, settings->policy == START_BOUND ? &settings->nodes
									     : &settings->allowed);

	return arena_printf(arena, "%s%s%s", *cpus ? FORM(arena, FORM_ENGINE_CPUS, cpus) : "",
			    *cpus && *nodes ? " " : "",
			    *nodes ? FORM(arena, FORM_ENGINE_NODES, nodes) : "");
}

static struct start_words spell_settings(struct arena *arena, const struct start_settings *settings)
{
	struct start_words words = { spell_ids(arena, &settings->nodes),
				     spell_ids(arena, &settings->cpus) };
	const char *options = FORM(arena, policy_forms[settings->policy].of_numactl, words.nodes);

	if (*words.cpus)
		options = FORM(arena, FORM_NUMACTL_CPUS, words.nodes, options);
	words.numactl = FORM(arena, FORM_NUMACTL, options);
	words.engine_options = spell_engine_options(arena, settings, words.cpus);
	return words;
}

static const char *spell_unit(struct arena *arena, const char *unit,
			      const struct start_settings *settings,
			      const struct start_words *words)
{
	const char *lines = FORM(arena, policy_forms[settings->policy].of_unit, words->nodes);
	const char *stem = settings->binders ? settings->binders->drop_in : NULL;

	if (*words->cpus)
		lines = FORM(arena, FORM_UNIT_CPUS, lines, words->cpus);
	return spell_drop_in(arena, (struct drop_in){ FORM_DROP_IN_FOLDER, FORM_START_FILE, unit,
						      stem ?: FIRST_DROP_IN, lines });
}

char *shell_lasting(const struct workload *workload, const struct start_settings *settings)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const enum keeper keeper = lasting_keeper(workload, settings);
	const char *widening = keep(&arena, shell_command(settings->widening, NULL)) ?: "";
	const char *start = "", *comment;
	struct start_words words = { 0 };

	if (settings->policy == START_UNCHANGED)
		return NULL;
	if (keeper != KEEPER_SOURCE)
		words = spell_settings(&arena, settings);
	/* Within a cpuset that is still too narrow, the service would not start. */
	if (keeper == KEEPER_COMMAND && !settings->cpuset_by_hand)
		start = words.numactl;
	else if (keeper == KEEPER_UNIT && !settings->cpuset_by_hand)
		start = spell_unit(&arena, workload->service.name, settings, &words);
	else if (keeper == KEEPER_PODMAN)
		start = FORM(&arena, FORM_PODMAN, words.engine_options);
	comment = keep(&arena, instructions_for(keeper, settings, &words));
	return xasprintf("%s%s%s%s%s%s", widening, *widening && *start ? " && " : "", start,
			 *comment && (*widening || *start) ? " " : "", *comment ? "#" : "",
			 comment);
}
