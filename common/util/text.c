#include "common/util/text.h"

#include "common/util/clock.h"

#include "common/util/alloc.h"
#include <inttypes.h>

#include <wchar.h>

bool text_starts(const char *text, const char *start)
{
	return strncmp(text, start, strlen(start)) == 0;
}

bool text_starts_any(const char *text, const char *const *starts)
{
	while (text && *starts && !text_starts(text, *starts))
		starts++;
	return text && *starts;
}

struct glyph {
	size_t bytes;
	wchar_t code;
	int width; /* Negative if it must not reach a terminal. */
};

/* These are invisible, and some reorder the text around them. */
static bool is_format_control(wchar_t code)
{
	return (code >= 0x200b && code <= 0x200f) || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2060 && code <= 0x206f) || code == 0x061c || code == 0xfeff;
}

static struct glyph next_glyph(const char *text)
{
	struct glyph glyph = { 1, (unsigned char)*text, 1 };
	mbstate_t state = { 0 };

	if (*text >= ' ' && *text <= '~')
		return glyph;
	glyph.bytes = mbrtowc(&glyph.code, text, strnlen(text, 4), &state);
	if (glyph.bytes > 4 || glyph.code > 0x10ffff)
		return (struct glyph){ 1, 0xfffd, -1 };
	glyph.width = is_format_control(glyph.code) ? -1 : wcwidth(glyph.code);
	return glyph;
}

char *text_escape(const char *text)
{
	char *copy = xreallocarray(NULL, strlen(text) + 1, 4), *out = copy;

	while (*text) {
		const struct glyph glyph = next_glyph(text);

		for (size_t i = 0; i < glyph.bytes; i++, text++) {
			if (glyph.width >= 0)
				*out++ = *text;
			else if (*text == '\n' || *text == '\t')
				out = stpcpy(out, *text == '\n' ? "\\n" : "\\t");
			else
				out += sprintf(out, "\\x%02x", (unsigned char)*text);
		}
	}
	*out = 0;
	return copy;
}

void text_put_json(FILE *out, const char *json)
{
	const char *plain = json;

	while (*json) {
		const struct glyph glyph = next_glyph(json);

		if (glyph.width < 0 && glyph.code <= 0xffff) {
			fwrite(plain, 1, (size_t)(json - plain), out);
			fprintf(out, "\\u%04x", (unsigned int)glyph.code);
			plain = json + glyph.bytes;
		}
		json += glyph.bytes;
	}
	fputs(plain, out);
}

int text_width(const char *text)
{
	int width = 0;

	while (*text) {
		const struct glyph glyph = next_glyph(text);

		width += abs(glyph.width);
		text += glyph.bytes;
	}
	return width;
}

size_t text_fit(const char *text, int columns)
{
	size_t at = 0;

	while (text[at]) {
		const struct glyph glyph = next_glyph(text + at);

		columns -= abs(glyph.width);
		if (columns < 0)
			break;
		at += glyph.bytes;
	}
	return at;
}

const char *text_tail(const char *text, int columns)
{
	for (int width = text_width(text); *text && width > columns;) {
		const struct glyph glyph = next_glyph(text);

		width -= abs(glyph.width);
		text += glyph.bytes;
	}
	return text;
}

/* Any other byte might be escaped or replaced on its way out. A shell would drop a spelt newline.
 */
static bool is_plain(unsigned char byte)
{
	return (byte >= ' ' && byte <= '~') || byte == '\n';
}

char *text_quote(const char *text)
{
	struct membuf buffer;
	FILE *out = membuf_open(&buffer);

	fputc('\'', out);
	for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
		if (*at == '\'') {
			fputs("'\\''", out);
		} else if (is_plain(*at)) {
			fputc(*at, out);
		} else {
			fputs("'\"$(printf '", out);
			for (; *at && !is_plain(*at); at++)
				fprintf(out, "\\%03o", *at);
			fputs("')\"'", out);
			at--;
		}
	}
	fputc('\'', out);
	return membuf_close(&buffer);
}

size_t text_wrap(const char *text, int columns)
{
	const size_t length = text_fit(text, columns);
	const char *space = text[length] ? memrchr(text, ' ', length + 1) : NULL;

	return space ? (size_t)(space - text) : length;
}

char *format_time(uint64_t wall_ns)
{
	const time_t seconds = (time_t)(wall_ns / NS_PER_S);
	struct tm calendar;
	char text[32];

	if (!wall_ns)
		return NULL;
	strftime(text, sizeof(text), "%FT%T", gmtime_r(&seconds, &calendar));
	return xasprintf("%s.%03" PRIu64 "Z", text, wall_ns % NS_PER_S / NS_PER_MS);
}
