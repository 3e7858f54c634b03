#include "query/query.h"

value_id query_usual_value(const char *wanted)
{
	return g_strcmp0(wanted, SERVICE_LABEL) == 0 ? VALUE_PROPORTIONAL : VALUE_RESIDENT;
}

static bool takes(const query *asked, const memory_ledger *ledger, const ledger_entry *entry)
{
	if (!((asked->kinds ? asked->kinds : KINDS_PROGRAM) & KINDS(entry->kind)))
		return false;
	for (size_t i = 0; i < asked->where.count; i++)
		if (dimension_lasting_label(asked->where.all[i].by, ledger, entry) !=
		    asked->where.all[i].name)
			return false;
	return true;
}

bool query_name_entry(const query *asked, const memory_ledger *ledger, const ledger_entry *entry,
		      const char **names)
{
	if (!takes(asked, ledger, entry))
		return false;
	for (size_t level = 0; level < asked->by.count; level++) {
		dimension by = asked->by.by[level];
		names[level] = asked->label ? asked->label(asked->data, by, ledger, entry)
			       : asked->has_lasting_names
				       ? dimension_lasting_label(by, ledger, entry)
				       : dimension_label(by, ledger, entry);
		if (!names[level])
			return false;
	}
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
