#include "report/text/paragraph.h"

#include "base/terminal.h"
#include "report/text/markdown.h"

#include <stdbool.h>

/* The first line begins with lead, and the others with as many spaces. */
static void print_wrapped(FILE *out, const char *lead, const char *text, size_t room)
{
	g_autofree char *safe = terminal_text(text);
	if (markdown_is_on()) {
		g_autofree char *marked = markdown_text(safe);
		fprintf(out, "%s%s\n\n", lead, marked);
		return;
	}
	g_auto(GStrv) words = g_strsplit(safe, " ", -1);
	size_t indent = strlen(lead), column = indent;
	fputs(lead, out);
	for (char **word = words; *word; word++) {
		size_t width = terminal_width(*word);
		if (word > words) {
			bool fits = column + 1 + width <= room;
			fprintf(out, "%s%*s", fits ? " " : "\n", fits ? 0 : (int)indent, "");
			column = fits ? column + 1 : indent;
		}
		fputs(*word, out);
		column += width;
	}
	fputc('\n', out);
}

void paragraph_print(FILE *out, const char *text)
{
	print_wrapped(out, "", text, SCREEN_WIDTH);
}

void paragraph_print_line(FILE *out, const char *format, ...)
{
	va_list values;
	va_start(values, format);
	g_autofree char *text = g_strdup_vprintf(format, values);
	va_end(values);
	print_wrapped(out, "", text, SIZE_MAX);
}

void paragraph_print_finding(FILE *out, const finding *found, const char *number)
{
	g_autofree char *text = finding_paragraph(found, false);
	print_wrapped(out, number ?: "", text, SCREEN_WIDTH);
	int indent = number ? (int)strlen(number) : 2;
	for (size_t i = 0; i < found->next->len; i++) {
		g_autofree char *safe = terminal_text(found->next->pdata[i]);
		g_autofree char *code = markdown_is_on() ? markdown_code(safe) : NULL;
		if (finding_is_command(safe))
			fprintf(out, "%*snext: %s\n%s", indent, "", code ?: safe, code ? "\n" : "");
	}
}

void paragraph_print_all(FILE *out, GPtrArray *paragraphs, const char *separator)
{
	for (size_t i = 0; i < paragraphs->len; i++) {
		fputs(separator, out);
		paragraph_print(out, paragraphs->pdata[i]);
	}
	g_ptr_array_unref(paragraphs);
}

void paragraph_print_findings(FILE *out, const GPtrArray *findings, unsigned sorts,
			      const char *separator)
{
	for (size_t i = 0; i < findings->len; i++) {
		const finding *found = findings->pdata[i];
		if (!(found->sort & sorts))
			continue;
		fputs(separator, out);
		paragraph_print_finding(out, found, NULL);
	}
}
