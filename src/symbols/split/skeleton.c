#include "symbols/split/skeleton.h"

#include "symbols/elf/made_elf.h"

struct skeleton_copy {
	GByteArray *abbreviations, *info;
	made_elf *file;
};

/* The attributes that say where the unit's part of each shared section starts. */
static const unsigned bases[] = {
	DW_AT_addr_base,
	DW_AT_rnglists_base,
	DW_AT_GNU_addr_base,
	DW_AT_GNU_ranges_base,
};

uint64_t skeleton_unit_id(Dwarf_Die *unit)
{
	uint64_t id = 0;
	dwarf_cu_info(unit->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL);
	return id;
}

static void append_leb128(GByteArray *bytes, unsigned value)
{
	for (; value >= 0x80; value >>= 7)
		append_fixed(bytes, value | 0x80, 1);
	append_fixed(bytes, value, 1);
}

static void declare_attribute(skeleton_copy *copy, unsigned name, unsigned form)
{
	append_leb128(copy->abbreviations, name);
	append_leb128(copy->abbreviations, form);
}

static void add_number(skeleton_copy *copy, unsigned name, unsigned form, uint64_t value,
		       size_t size_bytes)
{
	declare_attribute(copy, name, form);
	append_fixed(copy->info, value, size_bytes);
}

/*
 * The unit is in the 64-bit format, which can hold the offsets of either. Its length comes later.
 */
static void write_header(GByteArray *info, unsigned version, unsigned address_bytes, uint64_t id)
{
	append_fixed(info, UINT32_MAX, 4);
	append_fixed(info, 0, 8);
	append_fixed(info, version, 2);
	if (version >= 5) {
		append_fixed(info, DW_UT_skeleton, 1);
		append_fixed(info, address_bytes, 1);
		append_fixed(info, 0, 8);
		append_fixed(info, id, 8);
	} else {
		append_fixed(info, 0, 8);
		append_fixed(info, address_bytes, 1);
	}
}

static void write_unit(skeleton_copy *copy, Dwarf_Die *skeleton, const char *dwo_path)
{
	Dwarf_Half version = 0;
	uint8_t address_bytes = 0;
	uint64_t id = 0;
	dwarf_cu_info(skeleton->cu, &version, NULL, NULL, NULL, &id, &address_bytes, NULL);
	address_bytes = address_bytes == 4 ? 4 : 8;
	write_header(copy->info, version, address_bytes, id);

	const unsigned only_code = 1;
	append_leb128(copy->info, only_code);
	append_leb128(copy->abbreviations, only_code);
	append_leb128(copy->abbreviations,
		      version >= 5 ? DW_TAG_skeleton_unit : DW_TAG_compile_unit);
	append_fixed(copy->abbreviations, DW_CHILDREN_no, 1);

	declare_attribute(copy, version >= 5 ? DW_AT_dwo_name : DW_AT_GNU_dwo_name, DW_FORM_string);
	append_string(copy->info, dwo_path);
	if (version < 5)
		add_number(copy, DW_AT_GNU_dwo_id, DW_FORM_data8, id, 8);
	Dwarf_Addr start;
	if (dwarf_lowpc(skeleton, &start) == 0)
		add_number(copy, DW_AT_low_pc, DW_FORM_addr, start, address_bytes);
	for (size_t i = 0; i < G_N_ELEMENTS(bases); i++)
		if (dwarf_hasattr(skeleton, bases[i]))
			add_number(copy, bases[i], DW_FORM_sec_offset,
				   die_number(skeleton, bases[i], 0), 8);
	declare_attribute(copy, 0, 0);
	append_leb128(copy->abbreviations, 0);

	uint64_t length = GUINT64_TO_LE(copy->info->len - 12);
	memcpy(copy->info->data + 4, &length, sizeof(length));
}

static Dwarf *open_copy(skeleton_copy *copy, const elf_file *owner)
{
	static const char *const shared[] = { ".debug_addr", ".debug_ranges", ".debug_rnglists" };
	copy->file = made_elf_new();
	if (!copy->file)
		return NULL;
	made_elf_add(copy->file, ".debug_info", span_over(copy->info->data, copy->info->len));
	made_elf_add(copy->file, ".debug_abbrev",
		     span_over(copy->abbreviations->data, copy->abbreviations->len));
	for (size_t i = 0; i < G_N_ELEMENTS(shared); i++)
		made_elf_add(copy->file, shared[i], elf_file_section_bytes(owner, shared[i]));
	return made_elf_open_dwarf(copy->file);
}

skeleton_copy *skeleton_tie(const elf_file *owner, Dwarf_Die *skeleton, const elf_file *dwo,
			    Dwarf_Die *unit)
{
	skeleton_copy *copy = g_new(skeleton_copy, 1);
	*copy = (skeleton_copy){ g_byte_array_new(), g_byte_array_new(), NULL };
	g_autofree char *dwo_path = descriptor_path(dwo->fd);
	write_unit(copy, skeleton, dwo_path);

	Dwarf_CU *only;
	*unit = (Dwarf_Die){ 0 };
	if (dwarf_get_units(open_copy(copy, owner), NULL, &only, NULL, NULL, NULL, unit) == 0 &&
	    unit->cu)
		return copy;
	skeleton_copy_free(copy);
	return NULL;
}

void skeleton_copy_free(skeleton_copy *copy)
{
	if (!copy)
		return;
	made_elf_free(copy->file);
	g_byte_array_unref(copy->abbreviations);
	g_byte_array_unref(copy->info);
	g_free(copy);
}
