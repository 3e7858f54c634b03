#include "run/process/choice.h"

#include "base/error.h"
#include "run/process/listing.h"

enum {
	LISTED_PROCESS_LIMIT = 10,
};

static void clear_selection(choice *made)
{
	g_clear_pointer(&made->service, service_free);
	g_clear_pointer(&made->processes, g_ptr_array_unref);
	g_clear_pointer(&made->without_dumps, g_ptr_array_unref);
}

void choice_clear(choice *made)
{
	clear_selection(made);
	process_list_clear(&made->folder);
	g_clear_pointer(&made->pins, file_pins_free);
	g_clear_pointer(&made->followed_folder, g_free);
	g_clear_pointer(&made->followed_process, g_free);
}

static bool fail_no_match(const process_list *list, const char *folder, const char *wanted,
			  GError **error)
{
	const GPtrArray *all = list->processes;
	g_autoptr(GString) labels = g_string_new(NULL);
	for (size_t i = 0; i < MIN(all->len, LISTED_PROCESS_LIMIT); i++)
		g_string_append_printf(labels, "%s%s", i ? ", " : "",
				       ((const process *)all->pdata[i])->label);
	if (all->len > LISTED_PROCESS_LIMIT)
		g_string_append_printf(labels, " and %u more", all->len - LISTED_PROCESS_LIMIT);
	g_set_error(error, DMPROF_ERROR, ERROR_INPUT, "%s: no process \"%s\"; there is %s", folder,
		    wanted, labels->str);
	return false;
}

static bool fail_no_dump(const GPtrArray *without_dumps, const char *folder, GError **error)
{
	/* Of a chain of execs, the image that did not call exec is the one to explain. */
	const process *found = without_dumps->pdata[0];
	for (size_t i = 1; i < without_dumps->len && found->status.ending == ENDING_EXEC; i++)
		found = without_dumps->pdata[i];
	g_autofree char *ending = status_describe(&found->status);
	if (found->status_damage)
		g_propagate_error(error, g_error_copy(found->status_damage));
	else
		g_set_error(error, DMPROF_ERROR, ERROR_INPUT, "%s: %s has no dump to read; it %s",
			    folder, found->label, ending);
	return false;
}

/* Fills in the processes that fit the request, and fails unless one of them has a dump. */
static bool select_processes(choice *made, const char *folder, const char *wanted, GError **error)
{
	const GPtrArray *all = made->folder.processes;
	made->processes = g_ptr_array_new();
	made->without_dumps = g_ptr_array_new();
	for (size_t i = 0; i < all->len; i++) {
		process *found = all->pdata[i];
		if (!wanted || process_matches(found, all, wanted))
			g_ptr_array_add(found->dumps->len ? made->processes : made->without_dumps,
					found);
	}
	if (made->processes->len > 0)
		return true;
	for (size_t i = 0; i < made->folder.unreadable->len; i++)
		g_warning("%s; its processes are left out",
			  (char *)made->folder.unreadable->pdata[i]);
	return made->without_dumps->len ? fail_no_dump(made->without_dumps, folder, error)
					: fail_no_match(&made->folder, folder, wanted, error);
}

static const process_dump *first_scan(const process *found)
{
	for (size_t i = 0; i < found->dumps->len; i++)
		if (process_dump_at(found, i)->meta.is_scanned)
			return process_dump_at(found, i);
	return NULL;
}

const process_dump *choice_last_scan(const process *found)
{
	for (size_t i = found->dumps->len; i-- > 0;)
		if (process_dump_at(found, i)->meta.is_scanned)
			return process_dump_at(found, i);
	return NULL;
}

const char *choice_later_refusal(const process *found)
{
	for (size_t i = found->dumps->len; i-- > 0 && !process_dump_at(found, i)->meta.is_scanned;)
		if (process_dump_at(found, i)->meta.scan_refusal)
			return process_dump_at(found, i)->meta.scan_refusal;
	return NULL;
}

static const char *way_to_scan(const process *found)
{
	const dump_meta *meta = process_last_meta(found);
	if (meta->is_attached)
		return "record with --leaks from the program's start, since a scan must know every block, and after an attach the older ones are unknown";
	if (meta->sampled_since_seconds > 0)
		return "record with --leaks and --sample 1, since a scan must know every block, and dmprof began to sample them to bound its own memory";
	if (meta->coverage != COVERAGE_EXACT)
		return "record with --leaks from the program's start, without --sample or --paused, since a scan must know every block";
	if (meta->lacks_thread)
		return "record with --leaks, and let the program end";
	return found->status.ending == ENDING_EXIT
		       ? "record with --leaks, or use dmprof ctl PID scan while the program runs"
		       : "record with --leaks and let the program end, or use dmprof ctl PID scan while the program runs";
}

bool choice_fail_unscanned(const process *found, const process_dump *file, GError **error)
{
	const char *path = file ? file->path : found->prefix;
	const char *refusal = file && file->meta.scan_refusal ? file->meta.scan_refusal
							      : choice_later_refusal(found);
	if (choice_last_scan(found))
		g_set_error(
			error, DMPROF_ERROR, ERROR_INPUT,
			"%s: this dump has no scan, so it does not say what holds its blocks; the last that has one is number %" G_GUINT64_FORMAT,
			path, choice_last_scan(found)->number);
	else if (refusal)
		g_set_error(error, DMPROF_ERROR, ERROR_INPUT, "%s: no scan was made, because %s",
			    path, refusal);
	else
		g_set_error(error, DMPROF_ERROR, ERROR_INPUT,
			    "%s: no dump has a scan for lost blocks; %s", path, way_to_scan(found));
	return false;
}

/* A launcher such as env is scanned at its exec, but the program that it ran matters more. */
static bool has_telling_scan(const process *found)
{
	const process_dump *scan = choice_last_scan(found);
	return scan && (scan->meta.lost_bytes || g_strcmp0(scan->meta.reason, "exec") != 0);
}

static const process *choose_process(GPtrArray *all, bool prefers_scan)
{
	const process *best = all->pdata[0];
	for (size_t i = 0; i < all->len; i++) {
		process *found = all->pdata[i];
		process_read_heads(found);
		bool differs = prefers_scan && has_telling_scan(found) != has_telling_scan(best);
		if (differs ? has_telling_scan(found)
			    : found->highest_footprint_bytes > best->highest_footprint_bytes)
			best = found;
	}
	for (size_t i = 0; i < all->len; i++) {
		const process *other = all->pdata[i];
		for (size_t k = 0; other != best && k < other->dumps->len; k++)
			if (process_dump_at(other, k)->damage)
				g_warning("%s", process_dump_at(other, k)->damage->message);
	}
	if (all->len > 1 && !best->is_followed)
		g_message("reading %s, which has the highest peak of %s%u processes; see --process",
			  best->label,
			  prefers_scan && has_telling_scan(best) ? "the scanned among " : "",
			  all->len);
	return best;
}

static bool choose_all(choice *made, const char *folder, GError **error)
{
	for (size_t i = 0; i < made->processes->len; i++) {
		process *found = made->processes->pdata[i];
		process_read_heads(found);
		for (size_t k = 0; k < found->dumps->len; k++) {
			const process_dump *file = process_dump_at(found, k);
			if (file->damage && !process_skips(found, file)) {
				g_propagate_error(error, g_error_copy(file->damage));
				return false;
			}
			if (!file->damage && !file->meta.format) {
				g_set_error(error, DMPROF_ERROR, ERROR_INPUT,
					    "%s: --process " SERVICE_LABEL
					    " reads only dumps that dmprof wrote",
					    file->path);
				return false;
			}
		}
	}
	made->service = service_new(folder, made->processes);
	if (made->service)
		made->process = made->service->whole;
	else
		g_set_error(error, DMPROF_ERROR, ERROR_INPUT, "%s: every dump is empty or cut",
			    folder);
	return made->service != NULL;
}

static bool choose_numbered(choice *made, const char *at, GError **error)
{
	const process *found = made->process;
	uint64_t number;
	if (!slice_to_decimal((slice){ at, strlen(at) }, &number)) {
		g_set_error(error, DMPROF_ERROR, ERROR_USAGE,
			    "--at takes peak, first, last, scan or a dump's number, not \"%s\"",
			    at);
		return false;
	}
	for (made->dump_index = 0; made->dump_index < found->dumps->len; made->dump_index++)
		if (process_dump_at(found, made->dump_index)->number == number)
			return true;
	g_set_error(error, DMPROF_ERROR, ERROR_INPUT,
		    "%s: no dump %s; the first is %" G_GUINT64_FORMAT
		    " and the last %" G_GUINT64_FORMAT,
		    found->prefix, at, process_dump_at(found, 0)->number,
		    process_dump_at(found, found->dumps->len - 1)->number);
	return false;
}

/* A dump that cannot be read might be the peak, so it is chosen, and its damage is the answer. */
static size_t find_peak(const process *found, value_id value)
{
	for (size_t i = 0; i < found->dumps->len; i++)
		if (process_dump_at(found, i)->damage &&
		    !process_skips(found, process_dump_at(found, i)))
			return i;
	size_t peak = found->peak_index;
	/* Copying a shared page leaves RSS as it was, so these values have peaks of their own. */
	for (size_t i = 0; value_needs_sharing(value) && i < found->dumps->len; i++)
		if (dump_meta_footprint(&process_dump_at(found, i)->meta, value) >
		    dump_meta_footprint(&process_dump_at(found, peak)->meta, value))
			peak = i;
	return peak;
}

static bool choose_dump(choice *made, const char *at, value_id value, GError **error)
{
	const process *found = made->process;
	size_t last = found->dumps->len - 1, *index = &made->dump_index;
	made->is_peak = g_str_equal(at, "peak");
	if (g_str_equal(at, "scan") ||
	    (made->has_only_scans && (g_str_equal(at, "first") || g_str_equal(at, "last")))) {
		const process_dump *file =
			(g_str_equal(at, "first") ? first_scan : choice_last_scan)(found);
		*index = file ? file - process_dump_at(found, 0) : 0;
		return file || choice_fail_unscanned(found, NULL, error);
	}
	if (made->is_peak)
		*index = made->service ? found->peak_index : find_peak(found, value);
	else if (g_str_equal(at, "first"))
		for (*index = 0;
		     *index < last && process_skips(found, process_dump_at(found, *index));)
			++*index;
	else if (g_str_equal(at, "last"))
		for (*index = last;
		     *index > 0 && process_skips(found, process_dump_at(found, *index));)
			--*index;
	else
		return choose_numbered(made, at, error);
	return true;
}

static bool list_folder(choice *made, const char *folder, bool follows, GError **error)
{
	bool has_changed;
	if (follows) {
		made->followed_folder = g_strdup(folder);
		return listing_follow(&made->folder, folder, &has_changed, error);
	}
	if (!process_list_folder(&made->folder, folder, error))
		return false;
	made->pins = pinned_take(&made->folder, folder);
	return true;
}

static bool list_for_dump(choice *made, const char *path, GError **error)
{
	if (!process_list_for_dump(&made->folder, path, &made->dump_index, error))
		return false;
	const process *found = made->folder.processes->pdata[0];
	uint64_t number = process_dump_at(found, made->dump_index)->number;
	if (!(made->pins = pinned_take(&made->folder, path)))
		return true;
	for (made->dump_index = 0; made->dump_index < found->dumps->len; made->dump_index++)
		if (process_dump_at(found, made->dump_index)->number == number)
			return true;
	g_set_error(error, DMPROF_ERROR, ERROR_INPUT, "%s: --max-disk has just removed it", path);
	return false;
}

bool choice_make(choice *made, const char *path, const choice_request *request, GError **error)
{
	bool is_folder = g_file_test(path, G_FILE_TEST_IS_DIR);
	g_autofree char *stored = file_or_gzipped(path);
	bool is_listed = is_folder ? list_folder(made, path, request->follows, error)
				   : list_for_dump(made, stored, error);
	bool is_all =
		is_folder && request->takes_all && g_strcmp0(request->process, SERVICE_LABEL) == 0;
	if (!is_listed ||
	    !select_processes(made, path, is_folder && !is_all ? request->process : NULL, error))
		return false;
	scan_need need = g_strcmp0(request->at, "scan") == 0 ? MAX(request->scan, SCAN_PREFERRED)
							     : request->scan;
	if (is_all && need == SCAN_NEEDED) {
		g_set_error(
			error, DMPROF_ERROR, ERROR_USAGE,
			"a scan is of one process, so holders do not go with --process " SERVICE_LABEL);
		return false;
	}
	if (made->followed_folder && !is_all)
		made->followed_process = g_strdup(request->process);
	if (!is_all)
		made->process = choose_process(made->processes, need != SCAN_IGNORED);
	else if (!choose_all(made, path, error))
		return false;
	const char *default_at = request->is_first_dump             ? "first"
				 : value_is_history(request->value) ? "last"
								    : "peak";
	if (need != SCAN_IGNORED && !request->is_first_dump && choice_last_scan(made->process))
		default_at = "scan";
	made->has_only_scans = need == SCAN_NEEDED;
	if (is_folder &&
	    !choose_dump(made, request->at ? request->at : default_at, request->value, error))
		return false;

	const process *found = made->process;
	const process_dump *chosen = process_dump_at(found, made->dump_index);
	/* A series that starts at an empty dump starts at the next. */
	while (request->starts_series && made->dump_index + 1 < found->dumps->len &&
	       process_skips(found, chosen))
		chosen = process_dump_at(found, ++made->dump_index);
	const GError *damage = chosen->damage ? chosen->damage : found->status_damage;
	if (damage) {
		g_propagate_error(error, g_error_copy(damage));
		return false;
	}
	return !made->has_only_scans || chosen->meta.is_scanned ||
	       choice_fail_unscanned(found, is_folder && !choice_last_scan(found) ? NULL : chosen,
				     error);
}

bool choice_update(choice *made, bool *has_changed, GError **error)
{
	const char *folder = made->followed_folder;
	bool is_all = made->service != NULL;
	clear_selection(made);
	if (!listing_follow(&made->folder, folder, has_changed, error) ||
	    !select_processes(made, folder, made->followed_process, error) ||
	    (is_all && !choose_all(made, folder, error)))
		return false;
	if (!is_all && !g_ptr_array_find(made->processes, made->process, NULL)) {
		g_set_error(error, DMPROF_ERROR, ERROR_INPUT, "%s: the dumps of %s are gone",
			    folder, made->process->label);
		return false;
	}
	return choose_dump(made, "last", VALUE_RESIDENT, error);
}
