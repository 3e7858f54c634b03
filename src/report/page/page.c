#include "config.h"

#include "report/page/page.h"

#include "report/json.h"
#include "report/page/tables.h"
#include "run/process/service.h"

#include <zlib.h>

#define DATA_MARK "<!-- data -->"

enum {
	/* For all processes together. Base64 adds a third, and the template 0.2 MB. */
	PACKED_LIMIT_BYTES = 3000 * 1000,
	/* These two bound the browser's work on one process, however well it packs. */
	UNPACKED_LIMIT_BYTES = 10 * 1000 * 1000,
	PLACE_LIMIT = 10000,
	LISTED_COMMAND_CHARACTERS = 100,
};

struct page {
	const page_options *options;
	json_t *processes;
	GString *blocks; /* An element for each process. */
	size_t packed_bytes, packed_count;
};

page *page_new(const page_options *options)
{
	page *report = g_new(page, 1);
	*report = (page){ options, json_array(), g_string_new(NULL), 0, 0 };
	return report;
}

void page_free(page *report)
{
	json_decref(report->processes);
	g_string_free(report->blocks, TRUE);
	g_free(report);
}

static int append_text(const char *text, size_t size_bytes, void *bytes)
{
	g_byte_array_append(bytes, (const uint8_t *)text, size_bytes);
	return 0;
}

/* One line of JSON. Frees document. */
static GByteArray *json_line(json_t *document)
{
	GByteArray *line = g_byte_array_new();
	json_dump_callback(document, append_text, line, JSON_COMPACT | JSON_REAL_PRECISION(15));
	json_decref(document);
	return g_byte_array_append(line, (const uint8_t *)"\n", 1);
}

static GByteArray *pack(const GByteArray *plain)
{
	uLongf size_bytes = compressBound(plain->len);
	GByteArray *packed = g_byte_array_set_size(g_byte_array_new(), size_bytes);
	if (compress(packed->data, &size_bytes, plain->data, plain->len) != Z_OK)
		g_error("zlib: out of memory");
	return g_byte_array_set_size(packed, size_bytes);
}

/* In base64, no name can be taken for markup. */
static void append_block(GString *html, const char *id, const GByteArray *packed)
{
	g_autofree char *text = g_base64_encode(packed->data, packed->len);
	g_string_append_printf(html, "<script type=\"text/plain\" id=\"%s\">%s</script>\n", id,
			       text);
}

/* With no place left, what remains is the sums of the classes, which are never folded. */
static GByteArray *pack_to_fit(const page_series *series, size_t room_bytes)
{
	for (size_t kept = MIN(series->places.all->len, PLACE_LIMIT);;) {
		g_autoptr(page_fold) fold = page_fold_new(series, kept);
		g_autoptr(GByteArray) plain = json_line(page_tables_to_json(series, fold));
		g_byte_array_append(plain, fold->changes->encoded->data,
				    fold->changes->encoded->len);

		double excess = (double)plain->len / UNPACKED_LIMIT_BYTES;
		if (excess <= 1 || kept == 0) {
			g_autoptr(GByteArray) packed = pack(plain);
			excess = (double)packed->len / (double)MAX(room_bytes, 1);
			if (excess <= 1 || kept == 0)
				return g_steal_pointer(&packed);
		}
		/*
		 * The weightiest places change most often, so size falls slower than their count.
		 */
		kept = (size_t)((double)kept / excess * 0.8);
	}
}

static size_t room_for_next(const page *report)
{
	size_t added = report->packed_count, count = report->options->process_count;
	size_t left_bytes = PACKED_LIMIT_BYTES - MIN(report->packed_bytes, PACKED_LIMIT_BYTES);
	return left_bytes / (added == 0 ? MIN(count, 2) : count - added);
}

static const char *label_ending(const process_status *status)
{
	if (status_is_unrecorded(status))
		return "not recorded";
	if (status->ending == ENDING_STOPPED && !status_has_failed(status))
		return "detached";
	return status->oom == OOM_CERTAIN ? "OOM" : ending_name(status->ending);
}

static json_t *list_process(page *report, const process *found, const char *problem)
{
	const process_dump *peak = found->dumps->len ? process_peak(found) : NULL;
	const char *title = process_title(found);
	bool is_service = g_str_equal(found->label, SERVICE_LABEL);
	g_autofree char *line = g_utf8_make_valid(title ? title : "", -1);
	if (g_utf8_strlen(line, -1) > LISTED_COMMAND_CHARACTERS)
		*g_utf8_offset_to_pointer(line, LISTED_COMMAND_CHARACTERS) = '\0';
	uint64_t private_bytes = 0;
	for (size_t i = 0; i < found->dumps->len; i++)
		private_bytes =
			MAX(private_bytes,
			    dump_meta_footprint(&process_dump_at(found, i)->meta, VALUE_PRIVATE));
	json_t *listed =
		json_pack("{so sf sf sf sf ss ss? so}", "label", json_text(found->label), "peak",
			  peak ? (double)process_dump_footprint(peak) : 0, "peakPrivate",
			  (double)private_bytes, "pid", is_service ? 0 : (double)found->pid,
			  "parent", (double)process_parent_pid(found), "command", line, "ending",
			  label_ending(&found->status), "problem", json_text(problem));
	json_array_append_new(report->processes, listed);
	return listed;
}

bool page_add_process(page *report, run_profile *profile, const GPtrArray *answer, GError **error)
{
	g_autoptr(page_series) series = page_series_read(profile, report->options, answer, error);
	if (!series)
		return false;
	g_autoptr(GByteArray) packed = pack_to_fit(series, room_for_next(report));
	g_autofree char *id = g_strdup_printf("process-%zu", json_array_size(report->processes));
	append_block(report->blocks, id, packed);
	report->packed_bytes += packed->len;
	list_process(report, profile_run(profile)->choice.process, NULL);
	report->packed_count++;
	return true;
}

void page_add_unreadable(page *report, const process *found, const char *reason)
{
	list_process(report, found, reason);
}

void page_add_member(page *report, const process *found)
{
	json_object_set_new(list_process(report, found, NULL), "isMember", json_true());
}

void page_write(const page *report, FILE *out)
{
	const GPtrArray *policies = report->options->policies;
	json_t *labels = json_array();
	for (size_t i = 0; i < policies->len; i++)
		json_array_append_new(labels, json_text(policy_label(policies->pdata[i])));
	g_autoptr(GByteArray) plain =
		json_line(json_pack("{ss so sO}", "version", PACKAGE_STRING, "policies", labels,
				    "processes", report->processes));
	g_autoptr(GByteArray) packed = pack(plain);
	g_autoptr(GString) contents = g_string_new(NULL);
	append_block(contents, "contents", packed);

	const char *template = (const char *)page_template, *mark = strstr(template, DATA_MARK);
	g_assert(mark);
	fwrite(template, 1, mark - template, out);
	fputs(contents->str, out);
	fputs(report->blocks->str, out);
	fputs(mark + strlen(DATA_MARK), out);
}
