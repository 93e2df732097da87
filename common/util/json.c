#include "common/util/json.h"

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

	snprintf(digits, sizeof(digits), "%.*f", decimals, number);
	attach(parent, key,
	       isfinite(number) ? xcheck(json_object_new_double_s(number, digits)) : NULL);
}

void json_add_integer(json_object *parent, const char *key, int64_t number)
{
	attach(parent, key, xcheck(json_object_new_int64(number)));
}

void json_add_flag(json_object *parent, const char *key, bool flag)
{
	attach(parent, key, xcheck(json_object_new_boolean(flag)));
}

void json_add_hex(json_object *parent, const char *key, uint64_t number)
{
	AUTO_FREE char *text = xasprintf("0x%llx", (unsigned long long)number);

	json_add_text(parent, key, text);
}

json_object *json_start(void)
{
	json_object *root = xcheck(json_object_new_object());

	json_add_number(root, "schema", JSON_SCHEMA, 0);
	return root;
}

const char *json_serialise(json_object *object)
{
	return xcheck(
		(char *)json_object_to_json_string_ext(object, JSON_C_TO_STRING_NOSLASHESCAPE));
}

void json_put_item(FILE *out, json_object *item, bool first)
{
	fputs(first ? "" : ",", out);
	text_put_json(out, json_serialise(item));
	json_object_put(item);
}

void json_finish(FILE *out, json_object *root)
{
	json_put_item(out, root, true);
	fputc('\n', out);
}

void json_open_list(FILE *out, json_object *root, const char *key)
{
	AUTO_FREE char *text = NULL;

	json_add_array(root, key);
	text = xstrdup(json_serialise(root));
	text[strlen(text) - strlen("]}")] = 0;
	text_put_json(out, text);
	json_object_put(root);
}

void json_close_list(FILE *out)
{
	fputs("]}\n", out);
}
