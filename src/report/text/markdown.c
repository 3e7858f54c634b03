#include "report/text/markdown.h"

#include <glib.h>

static bool is_on;

void markdown_turn_on(void)
{
	is_on = true;
}

bool markdown_is_on(void)
{
	return is_on;
}

char *markdown_code(const char *safe)
{
	size_t longest = 0;
	for (const char *at = safe; *at; at++)
		longest = MAX(longest, strspn(at, "`"));
	g_autofree char *fence = g_strnfill(longest + 1, '`');
	const char *padding = longest ? " " : "";
	return g_strconcat(fence, padding, safe, padding, fence, NULL);
}

/* A word that begins a line could also begin a list or a rule. */
static bool could_be_markup(const char *word, bool is_first)
{
	return g_regex_match_simple("[][\\\\`*_<>|&~#!$@^{}=]|:.|www\\.", word,
				    G_REGEX_RAW | G_REGEX_CASELESS, 0) ||
	       (is_first && g_regex_match_simple("^([-+]+|[0-9]+[.)])$", word, G_REGEX_RAW, 0));
}

char *markdown_text(const char *safe)
{
	g_auto(GStrv) words = g_strsplit(safe + strspn(safe, " "), " ", -1);
	for (char **word = words; *word; word++) {
		if (!could_be_markup(*word, word == words))
			continue;
		size_t length = strlen(*word);
		length -= length > 1 && strchr(".,;:", (*word)[length - 1]);
		g_autofree char *whole = *word, *core = g_strndup(whole, length);
		g_autofree char *code = markdown_code(core);
		*word = g_strconcat(code, whole + length, NULL);
	}
	return g_strjoinv(" ", words);
}

void markdown_print_row(FILE *out, const char *const *cells, size_t count, const char *alignments)
{
	fputs(alignments ? "\n|" : "|", out);
	for (size_t i = 0; i < count; i++) {
		g_autofree char *text = markdown_text(cells[i]);
		g_autoptr(GString) cell = g_string_new(text);
		g_string_replace(cell, "|", "\\|", 0);
		/* Nested rows are indented by two spaces a level. */
		for (size_t level = strspn(cells[i], " ") / 2; level > 0; level--)
			g_string_prepend(cell, "&emsp;");
		fprintf(out, " %s |", cell->str);
	}
	fputs(alignments ? "\n|" : "", out);
	for (size_t i = 0; alignments && i < count; i++)
		fputs(alignments[i] == 'r' ? "--:|" : ":--|", out);
	fputc('\n', out);
}
