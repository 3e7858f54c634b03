/*
 * The linkage name says it all, but GCC gives none to functions with internal linkage, and
 * libiberty cannot read all that newer compilers write. Such names come from the enclosing entries,
 * and since an entry does not know its parent, from an index of those.
 */
#include "symbols/die_names.h"

#include "symbols/names.h"

#define REFERENCE_LIMIT 16

typedef struct {
	GArray *dies;
	GArray *ranges; /* The offsets of each one's children. Values index dies. */
} scope_index;

struct die_names {
	GStringChunk *strings;
	GHashTable *by_die;
	GHashTable *scopes_by_unit;
};

static void scope_index_free(void *pointer)
{
	scope_index *scopes = pointer;
	g_array_unref(scopes->dies);
	g_array_unref(scopes->ranges);
	g_free(scopes);
}

die_names *die_names_new(GStringChunk *strings)
{
	die_names *names = g_new(die_names, 1);
	names->strings = strings;
	names->by_die = g_hash_table_new(NULL, NULL);
	names->scopes_by_unit = g_hash_table_new_full(NULL, NULL, NULL, scope_index_free);
	return names;
}

void die_names_free(die_names *names)
{
	g_hash_table_unref(names->by_die);
	g_hash_table_unref(names->scopes_by_unit);
	g_free(names);
}

static void add_scopes(scope_index *scopes, Dwarf_Die *parent, uint64_t parent_end, int depth)
{
	Dwarf_Die die, next;
	bool more = depth < DIE_DEPTH_LIMIT && dwarf_child(parent, &next) == 0;
	while (more) {
		die = next;
		more = dwarf_siblingof(&die, &next) == 0;
		int tag = dwarf_tag(&die);
		bool has_name = tag == DW_TAG_namespace || tag == DW_TAG_class_type ||
				tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
				tag == DW_TAG_subprogram;
		if ((!has_name && tag != DW_TAG_lexical_block) || dwarf_haschildren(&die) <= 0)
			continue;
		uint64_t end = more ? dwarf_dieoffset(&next) : parent_end;
		if (has_name) {
			ranges_add(scopes->ranges, dwarf_dieoffset(&die) + 1, end,
				   scopes->dies->len);
			g_array_append_val(scopes->dies, die);
		}
		add_scopes(scopes, &die, end, depth + 1);
	}
}

Dwarf_Die *die_names_scope(die_names *names, Dwarf_Die *die)
{
	scope_index *scopes = g_hash_table_lookup(names->scopes_by_unit, die->cu);
	if (!scopes) {
		scopes = g_new(scope_index, 1);
		scopes->dies = g_array_new(FALSE, FALSE, sizeof(Dwarf_Die));
		scopes->ranges = ranges_new();
		Dwarf_Die unit;
		if (dwarf_diecu(die, &unit, NULL, NULL) && !die_unit_is_c(&unit))
			add_scopes(scopes, &unit, UINT64_MAX, 0);
		ranges_sort(scopes->ranges);
		g_hash_table_insert(names->scopes_by_unit, die->cu, scopes);
	}
	const indexed_range *range = ranges_find(scopes->ranges, dwarf_dieoffset(die));
	return range ? &g_array_index(scopes->dies, Dwarf_Die, range->value) : NULL;
}

Dwarf_Die die_declaration(Dwarf_Die die, const char **linkage_name)
{
	for (int i = 0; i < REFERENCE_LIMIT; i++) {
		if (!*linkage_name)
			*linkage_name = die_string(&die, DW_AT_linkage_name);
		if (!*linkage_name)
			*linkage_name = die_string(&die, DW_AT_MIPS_linkage_name);
		Dwarf_Attribute attribute;
		Dwarf_Die target;
		if (!(dwarf_attr(&die, DW_AT_abstract_origin, &attribute) ||
		      dwarf_attr(&die, DW_AT_specification, &attribute) ||
		      dwarf_attr(&die, DW_AT_signature, &attribute)) ||
		    !dwarf_formref_die(&attribute, &target))
			break;
		die = target;
	}
	return die;
}

static bool is_lambda(Dwarf_Die *type)
{
	Dwarf_Die member;
	for (bool more = die_first_child(type, &member); more; more = die_next(&member)) {
		const char *name = die_string(&member, DW_AT_name);
		if (name && (g_str_has_prefix(name, "operator()") || strstr(name, "<lambda>")))
			return true;
	}
	return false;
}

static char *unqualified_name(Dwarf_Die *die)
{
	const char *name = dwarf_diename(die);
	int tag = dwarf_tag(die);
	if (name && strstr(name, "<lambda") && name[name[0] == '~'] == '<')
		return g_strdup(name[0] == '~' ? "~{lambda}" : "{lambda}");
	if (name && name[0] != '.')
		return name_from_source(name);
	if (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine)
		return NULL;
	return g_strdup(tag == DW_TAG_namespace ? "(anonymous namespace)"
			: is_lambda(die)        ? "{lambda}"
						: "{unnamed type}");
}

static const char *qualified_name(die_names *names, Dwarf_Die *die, int depth)
{
	void *known;
	if (g_hash_table_lookup_extended(names->by_die, die->addr, NULL, &known))
		return known;

	const char *linkage_name = NULL;
	Dwarf_Die declaration = die_declaration(*die, &linkage_name);
	/* In C, a linkage name is an internal alias such as __GI_strdup. */
	bool is_mangled = linkage_name && name_is_mangled(linkage_name) &&
			  dwarf_tag(&declaration) == DW_TAG_subprogram;
	g_autofree char *own = is_mangled ? name_from_linkage(linkage_name) : NULL;
	bool is_qualified = own && (!name_is_mangled(own) || !dwarf_diename(&declaration));
	if (!is_qualified) {
		g_free(own);
		own = unqualified_name(&declaration);
	}
	Dwarf_Die *scope = own && !is_qualified && depth < DIE_DEPTH_LIMIT
				   ? die_names_scope(names, &declaration)
				   : NULL;
	const char *outer = scope ? qualified_name(names, scope, depth + 1) : NULL;
	g_autofree char *whole =
		outer ? g_strconcat(outer, "::", own, NULL) : g_steal_pointer(&own);

	const char *name = whole ? name_intern(names->strings, whole) : NULL;
	g_hash_table_insert(names->by_die, die->addr, (char *)name);
	return name;
}

const char *die_names_get(die_names *names, Dwarf_Die *function)
{
	/* All the inlined copies of a function share one origin, and so one piece of work. */
	Dwarf_Attribute attribute;
	Dwarf_Die origin;
	bool is_copy =
		dwarf_tag(function) == DW_TAG_inlined_subroutine &&
		dwarf_formref_die(dwarf_attr(function, DW_AT_abstract_origin, &attribute), &origin);
	return qualified_name(names, is_copy ? &origin : function, 0);
}
