#include "ledger/code_site.h"

#include "base/intern.h"

#include <glib.h>

static guint hash_site(const void *key)
{
	const code_site *site = key;
	return g_direct_hash(site->function) * 31 + g_direct_hash(site->source);
}

static gboolean sites_equal(const void *first, const void *second)
{
	const code_site *a = first, *b = second;
	return a->function == b->function && a->source == b->source;
}

const code_site *code_site_intern(const char *function, const char *source)
{
	static GHashTable *all;
	if (!all)
		all = g_hash_table_new(hash_site, sites_equal);
	code_site wanted = { function, source, .text = function };
	code_site *site = g_hash_table_lookup(all, &wanted);
	if (site)
		return site;
	site = g_memdup2(&wanted, sizeof(wanted));
	g_hash_table_add(all, site);
	site->whole = source ? code_site_intern(function, NULL) : site;
	if (source) {
		const char *slash = strrchr(source, '/');
		site->line = intern(slash ? slash + 1 : source);
		g_autofree char *text = g_strdup_printf("%s (%s)", function, site->line);
		site->text = intern(text);
	}
	return site;
}
