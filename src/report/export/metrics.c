/* Prometheus's text format, version 0.0.4. */
#include "base/intern.h"
#include "findings/findings.h"
#include "query/group.h"
#include "report/export/export.h"

/* Each value of a label is a series that Prometheus keeps. The smaller ones share GROUP_OTHERS. */
enum {
	PROCESS_LIMIT = 100,
	COMPONENT_LIMIT = 30,
	CALLER_LIMIT = 30,
	FINDING_LIMIT = 20,
	LABEL_BYTES = 120,
};

/* Returns a name as the value of a label, from intern(). */
static const char *quote(const char *name)
{
	g_autofree char *valid =
		g_utf8_make_valid(name ? name : "", (gssize)strnlen(name ? name : "", LABEL_BYTES));
	g_autoptr(GString) text = g_string_new(valid);
	g_string_replace(text, "\\", "\\\\", 0);
	g_string_replace(text, "\"", "\\\"", 0);
	g_string_replace(text, "\n", "\\n", 0);
	return intern(text->str);
}

/* From the names that are kept to their values as labels. All are from intern(). */
static void keep_largest(GHashTable *labels, const memory_ledger *ledger, dimension by,
			 size_t limit)
{
	g_autoptr(group) sums =
		query_group(ledger, &(query){ ledger->value, NESTING(by), .kinds = KINDS_ALL });
	for (size_t i = 0; i < MIN(group_row_count(sums), limit); i++) {
		const char *name = group_row(sums, i)->name;
		g_hash_table_insert(labels, (char *)name, (char *)quote(name));
	}
}

static const char *label_for(GHashTable *labels, const char *name)
{
	const char *label = g_hash_table_lookup(labels, intern(name));
	return label ? label : intern(GROUP_OTHERS);
}

static const char *label_entry(void *labels, dimension by, const memory_ledger *ledger,
			       const ledger_entry *entry)
{
	const char *name = dimension_label(by, ledger, entry);
	return by == DIMENSION_KIND ? name : label_for(labels, name);
}

static void write_head(FILE *out, const char *name, const char *help)
{
	fprintf(out, "# HELP dmprof_%s %s\n# TYPE dmprof_%s gauge\n", name, help, name);
}

static void write_sizes(FILE *out, const char *name, const char *help, const memory_ledger *ledger,
			value_id value, GHashTable *labels)
{
	static const nesting levels = { { DIMENSION_PROCESS, DIMENSION_KIND, DIMENSION_COMPONENT },
					.count = 3 };

	g_autoptr(group) sums = query_group(
		ledger, &(query){ value, levels, KINDS_ALL, .label = label_entry, .data = labels });
	write_head(out, name, help);
	for (size_t i = 0; i < group_row_count(sums); i++) {
		const group *owner = group_row(sums, i);
		for (size_t k = 0; k < group_row_count(owner); k++) {
			const group *kind = group_row(owner, k);
			for (size_t c = 0; c < group_row_count(kind); c++)
				fprintf(out,
					"dmprof_%s{process=\"%s\",kind=\"%s\",component=\"%s\"} %" G_GINT64_FORMAT
					"\n",
					name, owner->name, kind->name, group_row(kind, c)->name,
					group_row(kind, c)->amount);
		}
	}
}

static void write_callers(FILE *out, const memory_ledger *ledger)
{
	g_autoptr(GHashTable) labels = g_hash_table_new(NULL, NULL);
	keep_largest(labels, ledger, DIMENSION_CALLER, CALLER_LIMIT);
	g_autoptr(group) sums =
		query_group(ledger, &(query){ ledger->value, NESTING(DIMENSION_CALLER), KINDS_ALL,
					      .label = label_entry, .data = labels });
	write_head(out, "caller_bytes", "Memory by the innermost function of your own code.");
	for (size_t i = 0; i < group_row_count(sums); i++)
		fprintf(out, "dmprof_caller_bytes{caller=\"%s\"} %" G_GINT64_FORMAT "\n",
			group_row(sums, i)->name, group_row(sums, i)->amount);
}

/* Of findings with the same labels the first stands, since a series may be given only once. */
static void write_findings(FILE *out, const GPtrArray *findings)
{
	g_autoptr(GHashTable) written =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	write_head(out, "finding_bytes",
		   "The size that a finding is about, or 0 if it is not known.");
	for (size_t i = 0; i < MIN(findings->len, FINDING_LIMIT); i++) {
		const finding *found = findings->pdata[i];
		/* A finding that nothing is wrong has no place among these. */
		if (found->topic == TOPIC_HELD && found->covered_bytes)
			continue;
		char *labels = g_strdup_printf(
			"topic=\"%s\",process=\"%s\",function=\"%s\",source=\"%s\",holder=\"%s\"",
			finding_topic_name(found->topic), quote(found->process),
			quote(found->function), quote(found->source), quote(found->holder));
		if (g_hash_table_add(written, labels))
			fprintf(out, "dmprof_finding_bytes{%s} %" G_GINT64_FORMAT "\n", labels,
				found->bytes);
	}
}

static void write_state(FILE *out, const memory_ledger *ledger)
{
	const choice *made = &profile_run(ledger->profile)->choice;
	unsigned running = 0;
	for (size_t i = 0; i < made->processes->len; i++)
		running += ((const process *)made->processes->pdata[i])->status.ending ==
			   ENDING_RUNNING;
	const dump_meta *meta = &ledger->dump->meta;
	write_head(out, "recorded_processes", "Processes that still run and are being recorded.");
	fprintf(out, "dmprof_recorded_processes %u\n", running);
	write_head(out, "dump_timestamp_seconds",
		   "When the dump that the sizes are from was taken.");
	fprintf(out, "dmprof_dump_timestamp_seconds %.3f\n", meta->time_seconds);
	write_head(out, "estimated", "1 if the heap's sizes are estimates from samples.");
	fprintf(out, "dmprof_estimated %d\n", meta->coverage == COVERAGE_SAMPLED);
	write_head(out, "troubled",
		   "1 if the recording had trouble, so that blocks may be missing.");
	fprintf(out, "dmprof_troubled %d\n", meta->trouble != NULL);
}

void export_metrics(FILE *out, const memory_ledger *ledger, const GPtrArray *findings)
{

	g_autoptr(GHashTable) labels = g_hash_table_new(NULL, NULL);
	keep_largest(labels, ledger, DIMENSION_PROCESS, PROCESS_LIMIT);
	keep_largest(labels, ledger, DIMENSION_COMPONENT, COMPONENT_LIMIT);
	write_sizes(out, "resident_bytes",
		    "Memory in RAM or swap. A shared page counts in each process.", ledger,
		    VALUE_RESIDENT, labels);
	if (ledger->dump->meta.has_sharing)
		write_sizes(out, "proportional_bytes",
			    "The same, with each shared page divided among its users.", ledger,
			    VALUE_PROPORTIONAL, labels);
	write_callers(out, ledger);
	write_findings(out, findings);
	write_state(out, ledger);
}
