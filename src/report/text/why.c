#include "report/text/why.h"

#include "base/duration.h"
#include "base/size.h"
#include "report/json.h"
#include "report/text/paragraph.h"

enum {
	/* This many fit on a screen. What dmprof could not see is shown in any case. */
	MOST_CAUSES = 5,
};

static void print_title(FILE *out, const answer *whole)
{
	g_autoptr(GString) title = g_string_new(whole->label);
	if (whole->process_count > 1)
		g_string_append_printf(title, " and %u other process%s", whole->process_count - 1,
				       whole->process_count > 2 ? "es" : "");
	g_string_append_printf(title, " held %s%s", whole->seconds > 0 ? "up to " : "",
			       size_format(whole->highest_bytes).text);
	if (whole->seconds > 0)
		g_string_append_printf(title, " in the %s that dmprof saw",
				       duration_format(whole->seconds).text);
	g_string_append(title, whole->process_count > 1 ? "; shared pages count once." : ".");
	paragraph_print(out, title->str);
}

/* Several leaks share their advice, which is printed with the first. */
static void print_finding(FILE *out, finding shown, const char *number, GHashTable *given)
{
	g_autoptr(GPtrArray) next = g_ptr_array_new();
	for (size_t i = 0; i < shown.next->len; i++)
		if (g_hash_table_add(given, shown.next->pdata[i]))
			g_ptr_array_add(next, shown.next->pdata[i]);
	shown.next = next;
	fputc('\n', out);
	paragraph_print_finding(out, &shown, number);
}

void why_print_text(FILE *out, const answer *whole, const char *path)
{
	print_title(out, whole);
	g_autoptr(GHashTable) given = g_hash_table_new(g_str_hash, g_str_equal);
	unsigned count = 0;
	for (size_t i = 0; i < whole->findings->len; i++) {
		const finding *found = whole->findings->pdata[i];
		bool is_note = found->sort & (FINDINGS_OF_RUN | FINDINGS_OF_COVERAGE) &&
			       (found->topic == TOPIC_UNSEEN || found->topic == TOPIC_HELD);
		if (!is_note && ++count > MOST_CAUSES)
			continue;
		g_autofree char *number = is_note ? NULL : g_strdup_printf("%u. ", count);
		print_finding(out, *found, number, given);
	}
	fputc('\n', out);
	if (count > MOST_CAUSES)
		paragraph_print_line(out, "--json has %u more.", count - MOST_CAUSES);
	paragraph_print_line(out, "The run is in %s", path);
}

void why_print_json(FILE *out, const answer *whole, const char *path)
{
	json_print(out,
		   json_pack("{so so}", "run", json_text(path), "findings",
			     json_findings(whole->findings)),
		   0);
}
