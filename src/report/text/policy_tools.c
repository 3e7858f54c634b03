#include "report/text/policy_tools.h"

#include "base/size.h"
#include "base/terminal.h"

enum {
	EXAMPLE_WIDTH = 60,
	VALUE_WIDTH = 160,
	LEFTOVER_LIMIT = 10,
	/* Frames this near to one that matters are shown too. */
	NEARBY_FRAMES = 2,
};

G_GNUC_PRINTF(2, 3) static void print_line(FILE *out, const char *format, ...)
{
	va_list values;
	va_start(values, format);
	g_autofree char *line = g_strdup_vprintf(format, values);
	va_end(values);
	g_autofree char *safe = terminal_text(line);
	fprintf(out, "%s\n", safe);
}

static const char *plural(size_t count)
{
	return count == 1 ? "" : "s";
}

static void print_suggested_rule(FILE *out, const suggested_rule *suggested, bool is_last)
{
	g_autofree char *example =
		terminal_fit(suggested->example ? suggested->example : "", EXAMPLE_WIDTH);
	fprintf(out, "    // %s%s%s\n", size_format((int64_t)suggested->resident_bytes).text,
		*example ? ", as in " : "", example);

	g_autofree char *text = json_dumps(suggested->rule, 0);
	g_autofree char *safe = terminal_text(text);
	g_autofree char *ascii = json_dumps(suggested->rule, JSON_ENSURE_ASCII);
	fprintf(out, "    %s%s\n", g_str_equal(text, safe) ? text : ascii, is_last ? "" : ",");
}

void policy_print_suggestion(FILE *out, const memory_ledger *ledger, const GArray *rules)
{
	g_autofree char *name = g_path_get_basename(ledger->dump->path);
	print_line(out, "// Suggested from %s; the sizes are of that dump.", name);
	fputs("// The first rule that matches wins. Give two rules one name to merge them, or delete one\n"
	      "// to leave its memory to those below. See dmprof-policy(5).\n"
	      "{\n  \"version\": \"" POLICY_OWN_VERSION "\",\n  \"rules\": [\n",
	      out);
	for (size_t i = 0; i < rules->len; i++) {
		const suggested_rule *suggested = &g_array_index(rules, suggested_rule, i);
		if (i == 0 || suggested->heading != suggested[-1].heading)
			fprintf(out, "%s    // --- %s\n", i ? "\n" : "", suggested->heading);
		print_suggested_rule(out, suggested, i + 1 == rules->len);
	}
	fputs("  ]\n}\n", out);
}

static void print_fit(FILE *out, const policy *rules, const policy_fit *fit)
{
	for (size_t i = 0; i < fit->idle_rules->len; i++) {
		const policy_rule *rule = fit->idle_rules->pdata[i];
		print_line(out, "%s:%zu: note: rule \"%s\" takes nothing in this run",
			   policy_path(rules), rule->line, rule->name);
	}
	if (fit->leftovers->amount == 0)
		return;

	g_autofree char *fate =
		fit->catch_all ? g_strdup_printf("no rule but \"%s\"", fit->catch_all->name)
			       : g_strdup("no rule");
	const policy_rule *last = fit->catch_all;
	if (!last && policy_rule_count(rules))
		last = policy_rule_at(rules, policy_rule_count(rules) - 1);
	print_line(out, "%s:%zu: note: %s, %.1f%% of what has a stack, matches %s; the largest:",
		   policy_path(rules), last ? last->line : 1,
		   size_format(fit->leftovers->amount).text,
		   100.0 * (double)fit->leftovers->amount / (double)fit->stack_bytes, fate);
	for (size_t i = 0; i < MIN(group_row_count(fit->leftovers), LEFTOVER_LIMIT); i++) {
		const group *left = group_row(fit->leftovers, i);
		g_autofree char *frames = terminal_cut(left->name, VALUE_WIDTH);
		fprintf(out, "%12s  %s\n", size_format(left->amount).text, frames);
	}
}

void policy_print_lint(FILE *out, const policy *rules, const GPtrArray *findings,
		       const policy_fit *fit)
{
	for (size_t i = 0; i < findings->len; i++)
		print_line(out, "%s", (const char *)findings->pdata[i]);
	if (fit)
		print_fit(out, rules, fit);
	if (findings->len)
		fprintf(out, "%u problem%s\n", findings->len, plural(findings->len));
	else
		fputs("no problems\n", out);
}

static bool is_near_what_matters(const GArray *frames, size_t index)
{
	bool has_asked = false;
	for (size_t i = 0; i < MIN(frames->len, index + NEARBY_FRAMES + 1); i++) {
		const explained_frame *step = &g_array_index(frames, explained_frame, i);
		bool matters =
			step->is_owner || step->matched_keys || (step->is_asked && !has_asked);
		if (matters && i + NEARBY_FRAMES >= index)
			return true;
		has_asked |= step->is_asked;
	}
	return false;
}

static void print_frame(FILE *out, const explained_frame *step)
{
	g_autoptr(GString) line = g_string_new(step->frame->function);
	if (step->frame->source)
		g_string_append_printf(line, "  %s:%u", step->frame->source, step->frame->line);
	else if (step->address->module && step->address->named)
		g_string_append_printf(line, "  %s", step->address->module);
	if (step->is_owner)
		g_string_append(line, "  (owner)");
	const char *separator = "  <- ";
	for (rule_key key = 0; key < KEY_COUNT; key++) {
		if (step->matched_keys & 1U << key) {
			g_string_append_printf(line, "%s%s", separator, rule_key_names[key]);
			separator = ", ";
		}
	}
	print_line(out, "    %c %s", step->is_asked ? '*' : ' ', line->str);
}

static void print_frames(FILE *out, const GArray *frames)
{
	for (size_t i = 0; i < frames->len;) {
		size_t first = i;
		while (i < frames->len && !is_near_what_matters(frames, i))
			i++;
		if (i > first + 1) {
			fprintf(out, "      ... %zu frames\n", i - first);
		} else {
			print_frame(out, &g_array_index(frames, explained_frame, first));
			i = first + 1;
		}
	}
}

static void print_reasons(FILE *out, const explanation *taken)
{
	if (taken->rule->condition_count == 0)
		fputs("  The rule has no patterns.\n", out);
	for (uint32_t i = 0; i < taken->rule->condition_count; i++) {
		const rule_condition *condition = &taken->rule->conditions[i];
		const char *text = taken->values->pdata[i];
		g_autofree char *value = terminal_fit(text ? text : "", VALUE_WIDTH);
		print_line(out, "  %s %s", rule_key_names[condition->key],
			   pattern_text(condition->compiled));
		fprintf(out, "    matches %s\n", value);
	}
}

static void print_later_rules(FILE *out, const GPtrArray *later_rules)
{
	g_autoptr(GString) list = g_string_new(NULL);
	for (size_t i = 0; i < later_rules->len; i++) {
		const policy_rule *later = later_rules->pdata[i];
		g_string_append_printf(list, "%s%s (line %zu)", i ? ", " : "", later->name,
				       later->line);
	}
	if (list->len)
		print_line(out, "  Later rules that match it too: %s", list->str);
}

void policy_print_explanations(FILE *out, const policy *rules, const GPtrArray *explanations)
{
	for (size_t i = 0; i < explanations->len; i++) {
		const explanation *taken = explanations->pdata[i];
		g_autofree char *cause =
			taken->rule ? g_strdup_printf("by the rule at %s:%zu", policy_path(rules),
						      taken->rule->line)
				    : g_strdup("as no rule matches");
		fputs(i ? "\n" : "", out);
		print_line(out, "%s in %zu stack%s is %s, %s",
			   size_format((int64_t)taken->resident_bytes).text, taken->stack_count,
			   plural(taken->stack_count), taken->component, cause);
		if (taken->rule)
			print_reasons(out, taken);
		fprintf(out, "  The largest is %s of %s:\n",
			size_format((int64_t)taken->largest->resident_bytes).text,
			kind_name(taken->largest->kind));
		print_frames(out, taken->frames);
		print_later_rules(out, taken->later_rules);
	}
}
