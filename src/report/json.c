#include "report/json.h"

#include "analysis/cgroup.h"

json_t *json_text(const char *text)
{
	if (!text)
		return json_null();
	g_autofree char *valid = g_utf8_make_valid(text, -1);
	return json_string(valid);
}

void json_print(FILE *out, json_t *document, size_t flags)
{
	json_dumpf(document, out,
		   flags | JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
	fputc('\n', out);
	json_decref(document);
}

static json_t *optional_text(const char *text)
{
	return text ? json_text(text) : NULL;
}

json_t *json_findings(const GPtrArray *findings)
{
	json_t *list = json_array();
	for (size_t i = 0; i < findings->len; i++) {
		const finding *found = findings->pdata[i];
		/* clang-format off */
		json_array_append_new(list, json_pack("{ss so sI so* so* so* so* so* so* so* so}",
			"topic", finding_topic_name(found->topic),
			"text", json_text(found->text->str),
			"bytes", (json_int_t)found->bytes,
			"covered", found->covered_bytes ? json_integer(found->covered_bytes) : NULL,
			"process", optional_text(found->process),
			"function", optional_text(found->function),
			"source", optional_text(found->source),
			"type", optional_text(found->type),
			"holder", optional_text(found->holder),
			"path", optional_text(found->path),
			"next", json_paragraphs(g_ptr_array_ref(found->next))));
		/* clang-format on */
	}
	return list;
}

static void set_integer(json_t *object, const char *key, uint64_t value)
{
	json_object_set_new(object, key, json_integer((json_int_t)MIN(value, INT64_MAX)));
}

json_t *json_paragraphs(GPtrArray *paragraphs)
{
	json_t *list = json_array();
	for (size_t i = 0; i < paragraphs->len; i++)
		json_array_append_new(list, json_text(paragraphs->pdata[i]));
	g_ptr_array_unref(paragraphs);
	return list;
}

void json_set_ending(json_t *object, const process_status *status)
{
	json_object_set_new(object, "ending", json_text(ending_name(status->ending)));
	if (status->ending == ENDING_SIGNAL || (status->has_wait_status && status->signal_number))
		set_integer(object, "signal", status->signal_number);
	else if (status->has_wait_status)
		set_integer(object, "exit_status", status->exit_status);
	if (status->oom != OOM_NO)
		json_object_set_new(
			object, "oom",
			json_string(status->oom == OOM_CERTAIN ? "certain" : "probable"));
	if (status->ending == ENDING_STOPPED)
		json_object_set_new(object, "cause", json_text(status->cause));
	json_object_set_new(object, "highest_rss",
			    status->highest_rss_bytes
				    ? json_integer((json_int_t)status->highest_rss_bytes)
				    : json_null());
}

/* Dumps that do not know which pages are shared have none of these. */
static void set_kernel_details(json_t *kernel, const dump_meta *meta)
{
	const struct {
		const char *key;
		uint64_t size_bytes;
	} details[] = {
		{ "pss", meta->pss_bytes },
		{ "huge", meta->pages.huge_bytes },
		{ "lazy_free", meta->pages.lazy_free_bytes },
		{ "locked", meta->pages.locked_bytes },
		{ "mapped_again", meta->mapped_again_bytes },
		{ "page_tables", meta->page_table_bytes },
		{ "socket_buffers", meta->socket_bytes },
		{ "unmapped_shared", meta->unmapped_shared_bytes },
	};
	for (size_t i = 0; meta->has_sharing && i < G_N_ELEMENTS(details); i++)
		set_integer(kernel, details[i].key, details[i].size_bytes);
}

static json_t *cgroup_to_json(const cgroup_account *account)
{
	cgroup_row rows[CGROUP_ROW_LIMIT];
	size_t count = cgroup_make_rows(account, rows);
	json_t *list = json_array();
	for (size_t i = 0; i < count; i++)
		json_array_append_new(list, json_pack("{ss sI}", "name", rows[i].name, "bytes",
						      (json_int_t)rows[i].size_bytes));
	json_t *object = json_pack(
		"{sI so sI so}", "current", (json_int_t)account->current_bytes, "limit",
		account->limit_bytes ? json_integer((json_int_t)account->limit_bytes) : json_null(),
		"working_set", (json_int_t)account->working_set_bytes, "rows", list);
	if (account->high_bytes)
		set_integer(object, "high", account->high_bytes);
	return object;
}

/* Other keys tell of the coverage of live memory. */
static json_t *list_warnings(const memory_ledger *ledger, const GPtrArray *findings)
{
	unsigned sorts = value_is_history(ledger->value) ? FINDINGS_CAVEATS
							 : FINDINGS_OF_RUN | FINDINGS_OF_OWNERS;
	GPtrArray *paragraphs = g_ptr_array_new_with_free_func(g_free);
	for (size_t i = 0; i < findings->len; i++)
		if (((const finding *)findings->pdata[i])->sort & sorts)
			g_ptr_array_add(paragraphs, finding_paragraph(findings->pdata[i], true));
	return json_paragraphs(paragraphs);
}

json_t *json_ledger_head(const memory_ledger *ledger, const GPtrArray *findings)
{
	const run *files = profile_run(ledger->profile);
	const dump_meta *meta = &ledger->dump->meta;
	json_t *head = json_object(), *kernel = json_object();
	json_object_set_new(head, "dump", json_text(ledger->dump->path));
	set_integer(head, "pid", files->code.pid);
	json_object_set_new(head, "seconds", json_real(run_age_seconds(files, meta)));
	json_object_set_new(head, "reason", json_text(dump_meta_caption(meta)));
	set_integer(head, "total", query_selected_amount(ledger, KINDS_ALL));
	if (profile_selection(ledger->profile))
		json_object_set_new(head, "selection",
				    json_text(profile_selection(ledger->profile)->words));
	json_object_set_new(head, "value", json_string(value_name(ledger->value)));
	/* Chromium kept no sums but its own, which it too read from the kernel. */
	set_integer(kernel, "rss", meta->format ? meta->rss_bytes : meta->total_bytes);
	set_integer(kernel, "swap", meta->swap_bytes);
	if (!dump_has_residency(meta)) {
		json_object_set_new(kernel, "rss", json_null());
		json_object_set_new(kernel, "swap", json_null());
		json_object_set_new(head, "profiler", json_string(meta->other_profiler));
	}
	set_kernel_details(kernel, meta);
	json_object_set_new(head, "kernel", kernel);
	if (meta->cgroup.current_bytes > 0)
		json_object_set_new(head, "cgroup", cgroup_to_json(&meta->cgroup));
	json_object_set_new(head, "residency", json_boolean(dump_has_residency(meta)));

	json_object_set_new(head, "process", json_text(files->choice.process->label));
	json_object_set_new(head, "command", json_text(meta->command_line));
	json_object_set_new(head, "allocator", json_text(meta->allocator));
	int64_t unseen_bytes = findings_unseen_bytes(ledger);
	dump_coverage coverage = meta->coverage == COVERAGE_EXACT && unseen_bytes ? COVERAGE_PARTIAL
										  : meta->coverage;
	json_object_set_new(head, "coverage", json_string(dump_coverage_name(coverage)));
	if (unseen_bytes)
		set_integer(head, "unseen", (uint64_t)unseen_bytes);
	if (meta->coverage == COVERAGE_SAMPLED)
		set_integer(head, "sample", meta->sample_bytes);
	if (ledger->unrecognized_heap_bytes)
		json_object_set_new(head, "unrecognized_heap",
				    json_integer((json_int_t)ledger->unrecognized_heap_bytes));
	if (ledger->heap_scale < 1)
		json_object_set_new(head, "scale", json_real(ledger->heap_scale));
	if (meta->is_scanned && meta->graph <= GRAPH_WHOLE)
		set_integer(head, "lost", meta->lost_bytes);
	if (meta->trouble)
		json_object_set_new(head, "trouble", json_text(meta->trouble));
	json_set_ending(head, &files->choice.process->status);
	g_autoptr(GPtrArray) caveats =
		findings ? NULL : findings_collect(ledger, NULL, FINDINGS_CAVEATS);
	json_object_set_new(head, "warnings", list_warnings(ledger, findings ? findings : caveats));
	if (findings)
		json_object_set_new(head, "findings", json_findings(findings));
	return head;
}
