#include "query/query.h"

#include "base/intern.h"

value_id query_usual_value(const char *wanted)
{
	return g_strcmp0(wanted, SERVICE_LABEL) == 0 ? VALUE_PROPORTIONAL : VALUE_RESIDENT;
}

static const row_selection *selection_for(const query *asked, const memory_ledger *ledger)
{
	return asked->is_selective ? profile_selection(ledger->profile) : NULL;
}

bool query_is_filtered(const query *asked, const memory_ledger *ledger)
{
	return asked->where.count > 0 || selection_for(asked, ledger);
}

static bool takes(const query *asked, const memory_ledger *ledger, const ledger_entry *entry)
{
	if (!((asked->kinds ? asked->kinds : KINDS_PROGRAM) & KINDS(entry->kind)))
		return false;
	for (size_t i = 0; i < asked->where.count; i++)
		if (dimension_lasting_label(asked->where.all[i].by, ledger, entry) !=
		    asked->where.all[i].name)
			return false;
	const row_selection *chosen = selection_for(asked, ledger);
	return !chosen || selection_takes(chosen, ledger, entry);
}

static void name_callers(const memory_ledger *ledger, const ledger_entry *entry, const char **names,
			 size_t count)
{
	const bucket_facts *facts = profile_facts(ledger->profile, entry->bucket);
	owner_frame at = facts->heap ? (owner_frame){ 0 } : facts->owner;
	for (size_t i = 0; i < count; i++) {
		/* A closed heap stands in for the function, so its waiter's line comes next. */
		if (at.address && (i > 0 || !entry->details->heap))
			at = profile_outer_frame(ledger->profile, entry->bucket, at);
		names[i] = at.address ? intern(at.frame->function) : NULL;
	}
}

bool query_name_entry(const query *asked, const memory_ledger *ledger, const ledger_entry *entry,
		      const char **names)
{
	if (!takes(asked, ledger, entry))
		return false;
	size_t count = asked->by.count;
	for (size_t level = 0; level < count; level++) {
		dimension by = asked->by.unfolds_stack && level + 1 == count ? DIMENSION_FUNCTION
									     : asked->by.by[level];
		names[level] = asked->label ? asked->label(asked->data, by, ledger, entry)
			       : asked->has_lasting_names
				       ? dimension_lasting_label(by, ledger, entry)
				       : dimension_label(by, ledger, entry);
		if (!names[level])
			return false;
	}
	if (asked->by.unfolds_stack)
		name_callers(ledger, entry, names + count, NESTING_MOST_LEVELS - count);
	return true;
}

const code_site *query_caller(const query *asked, const memory_ledger *ledger,
			      const ledger_entry *entry)
{
	uint32_t calling = ledger_entry_calling_bucket(entry);
	if (asked->callers == CALLERS_NONE ||
	    !profile_facts(ledger->profile, calling)->has_own_caller)
		return NULL;
	const code_site *site = profile_caller_site(ledger->profile, calling);
	if (asked->callers == CALLERS_BY_LINE)
		return site;
	return asked->label
		       ? code_site_intern(
				 asked->label(asked->data, DIMENSION_CALLER, ledger, entry), NULL)
		       : site->whole;
}
