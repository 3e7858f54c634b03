#include "report/text/paragraph.h"

#include "base/terminal.h"

#include <stdbool.h>

void paragraph_print(FILE *out, const char *text)
{
	g_autofree char *safe = terminal_text(text);
	g_auto(GStrv) words = g_strsplit(safe, " ", -1);
	size_t column = 0;
	for (char **word = words; *word; word++) {
		size_t width = terminal_width(*word);
		if (column > 0) {
			bool fits = column + 1 + width <= SCREEN_WIDTH;
			fputc(fits ? ' ' : '\n', out);
			column = fits ? column + 1 : 0;
		}
		fputs(*word, out);
		column += width;
	}
	fputc('\n', out);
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
		g_autofree char *text = finding_paragraph(found, false);
		fputs(separator, out);
		paragraph_print(out, text);
		for (size_t k = 0; k < found->next->len; k++) {
			g_autofree char *safe = terminal_text(found->next->pdata[k]);
			if (finding_is_command(safe))
				fprintf(out, "  next: %s\n", safe);
		}
	}
}
