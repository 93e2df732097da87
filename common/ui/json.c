#include "common/ui/json.h"

#include "common/util/alloc.h"
#include "common/util/text.h"

#include <math.h>

static json_object *attach(json_object *parent, const char *key, json_object *child)
{
	const int failed = key ? json_object_object_add(parent, key, child)
			       : json_object_array_add(parent, child);

	xcheck(failed ? NULL : parent);
	return child;
}

json_object *json_add_object(json_object *parent, const char *key)
{
	return attach(parent, key, xcheck(json_object_new_object()));
}

json_object *json_add_array(json_object *parent, const char *key)
{
	return attach(parent, key, xcheck(json_object_new_array()));
}

void json_add_text(json_object *parent, const char *key, const char *text)
{
	attach(parent, key, text ? xcheck(json_object_new_string(text)) : NULL);
}

void json_add_number(json_object *parent, const char *key, double number, int decimals)
{
	char digits[400];

	if (!isfinite(number)) {
		attach(parent, key, NULL);
		return;
	}
	snprintf(digits, sizeof(digits), "%.*f", decimals, number);
	attach(parent, key, xcheck(json_object_new_double_s(number, digits)));
}

void json_add_flag(json_object *parent, const char *key, bool flag)
{
	attach(parent, key, xcheck(json_object_new_boolean(flag)));
}

json_object *json_start(void)
{
	json_object *root = xcheck(json_object_new_object());

	json_add_number(root, "schema", JSON_SCHEMA, 0);
	return root;
}

void json_finish(FILE *out, json_object *root)
{
	const char *line = json_object_to_json_string_ext(root, JSON_C_TO_STRING_NOSLASHESCAPE);

	text_put_json(out, xcheck((char *)line));
	fputc('\n', out);
	json_object_put(root);
}
