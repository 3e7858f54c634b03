#include "symbols/symbol_table.h"

#include "symbols/elf/mini_debug.h"
#include "symbols/ranges.h"

#include <string.h>

typedef struct {
	const char *name;
	bool local;
} function_symbol;

struct symbol_table {
	GArray *functions;
	GArray *ranges;  /* Their values index functions. */
	Elf *mini_debug; /* Or NULL. */
};

/* Constants are left out, since some lie among code. */
static bool is_variable(Elf *elf, const GElf_Sym *entry)
{
	GElf_Shdr header;
	return GELF_ST_TYPE(entry->st_info) == STT_OBJECT &&
	       gelf_getshdr(elf_getscn(elf, entry->st_shndx), &header) &&
	       header.sh_flags & SHF_WRITE;
}

static void add_section(symbol_table *table, Elf *elf, Elf_Scn *section, size_t names)
{
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Sym entry;
	for (int i = 0; gelf_getsym(data, i, &entry); i++) {
		int type = GELF_ST_TYPE(entry.st_info);
		/* Hand-written assembly often gives a size and no type. IFUNC names a resolver. */
		if ((type != STT_FUNC && type != STT_NOTYPE && !is_variable(elf, &entry)) ||
		    entry.st_size == 0 || entry.st_shndx == SHN_UNDEF || entry.st_shndx == SHN_ABS)
			continue;
		function_symbol function = {
			.name = elf_strptr(elf, names, entry.st_name),
			.local = GELF_ST_BIND(entry.st_info) == STB_LOCAL,
		};
		if (!function.name || !function.name[0])
			continue;
		ranges_add(table->ranges, entry.st_value, entry.st_value + entry.st_size,
			   table->functions->len);
		g_array_append_val(table->functions, function);
	}
}

/* Returns whether elf, which may be NULL, has more than the table of its exported symbols. */
static bool add_file(symbol_table *table, Elf *elf)
{
	bool has_full_table = false;
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header))
			continue;
		if (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM)
			add_section(table, elf, section, header.sh_link);
		has_full_table |= header.sh_type == SHT_SYMTAB;
	}
	return has_full_table;
}

symbol_table *symbol_table_new(const elf_file *binary, const elf_file *debug)
{
	symbol_table *table = g_new(symbol_table, 1);
	table->functions = g_array_new(FALSE, FALSE, sizeof(function_symbol));
	table->ranges = ranges_new();
	bool has_full_table = add_file(table, binary ? binary->elf : NULL);
	has_full_table |= add_file(table, debug ? debug->elf : NULL);
	table->mini_debug = binary && !has_full_table ? mini_debug_open(binary) : NULL;
	add_file(table, table->mini_debug);
	ranges_sort(table->ranges);
	return table;
}

void symbol_table_free(symbol_table *table)
{
	if (!table)
		return;
	g_array_unref(table->functions);
	g_array_unref(table->ranges);
	elf_end(table->mini_debug);
	g_free(table);
}

/* strdup rather than __strdup or __GI___strdup; free rather than cfree. */
static bool is_more_public(const function_symbol *a, const function_symbol *b)
{
	if (a->local != b->local)
		return b->local;
	size_t a_underscores = strspn(a->name, "_"), b_underscores = strspn(b->name, "_");
	if (a_underscores != b_underscores)
		return a_underscores < b_underscores;
	size_t a_length = strcspn(a->name, "@"), b_length = strcspn(b->name, "@");
	return a_length != b_length ? a_length < b_length : strcmp(a->name, b->name) < 0;
}

const char *symbol_table_find(const symbol_table *table, uint64_t address)
{
	const indexed_range *innermost = ranges_find(table->ranges, address);
	const function_symbol *best = NULL;
	for (const indexed_range *range = innermost; range && range->start == innermost->start;
	     range = ranges_find_next(table->ranges, range, address)) {
		const function_symbol *alias =
			&g_array_index(table->functions, function_symbol, range->value);
		if (!best || is_more_public(alias, best))
			best = alias;
	}
	return best ? best->name : NULL;
}
