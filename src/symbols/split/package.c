/* The index is that of DWARF 5 (section 7.3.5), or GNU's version 2, which came before it. */
#include "symbols/split/package.h"

#include "base/files.h"
#include "symbols/elf/made_elf.h"

#include <errno.h>

/* How the index's columns name their sections. Version 2 has another use for COLUMN_RANGE_LISTS. */
enum {
	COLUMN_INFO = 1,
	COLUMN_ABBREVIATIONS = 3,
	COLUMN_STRING_OFFSETS = 6,
	COLUMN_RANGE_LISTS = 8,
};

struct unit_package {
	elf_file *file;
	uint64_t version, column_count, unit_count, slot_count;
	byte_span ids, rows;      /* A hash table from a unit's id to its row, counted from 1. */
	byte_span columns;        /* Which section each column is of. */
	byte_span offsets, sizes; /* For each row and column, a unit's part of a section. */
};

static uint64_t element_at(byte_span array, uint64_t index, size_t element_bytes)
{
	take_bytes(&array, index * element_bytes);
	return take_fixed(&array, element_bytes);
}

static bool read_index(unit_package *package)
{
	byte_span index = elf_file_section_bytes(package->file, ".debug_cu_index");
	package->version = take_fixed(&index, 4);
	package->column_count = take_fixed(&index, 4);
	package->unit_count = take_fixed(&index, 4);
	package->slot_count = take_fixed(&index, 4);
	if ((package->version != 2 && package->version != 5) || package->column_count > 8)
		return false;
	uint64_t table_bytes = package->unit_count * package->column_count * 4;
	package->ids = take_bytes(&index, package->slot_count * 8);
	package->rows = take_bytes(&index, package->slot_count * 4);
	package->columns = take_bytes(&index, package->column_count * 4);
	package->offsets = take_bytes(&index, table_bytes);
	package->sizes = take_bytes(&index, table_bytes);
	return table_bytes > 0 && span_size(package->sizes) == table_bytes;
}

unit_package *package_open(const char *named_by, const char *root, const char *path)
{
	elf_file *file = elf_file_open_named(named_by, root, path);
	if (!file && errno != ENOEXEC) {
		file_warn_if_special(root, path);
		return NULL;
	}
	unit_package *package = g_new0(unit_package, 1);
	package->file = file;
	if (file && read_index(package))
		return package;
	package_free(package);
	g_warning("%s%s: not used, as it has no readable index of units; for DWARF 5, make it with "
		  "llvm-dwp",
		  root ? root : "", path);
	return NULL;
}

void package_free(unit_package *package)
{
	if (!package)
		return;
	elf_file_free(package->file);
	g_free(package);
}

/* Returns 0 if the unit is not in the package. */
static uint64_t find_row(const unit_package *package, uint64_t unit_id)
{
	uint64_t mask = package->slot_count - 1, step = (unit_id >> 32 & mask) | 1;
	for (uint64_t i = 0; i < package->slot_count; i++) {
		uint64_t slot = (unit_id + i * step) & mask;
		uint64_t row = element_at(package->rows, slot, 4);
		if (row == 0 || element_at(package->ids, slot, 8) == unit_id)
			return row <= package->unit_count ? row : 0;
	}
	return 0;
}

static byte_span part_of(const unit_package *package, uint64_t row, unsigned kind, const char *name)
{
	for (uint64_t column = 0; column < package->column_count; column++) {
		if (element_at(package->columns, column, 4) != kind)
			continue;
		uint64_t cell = (row - 1) * package->column_count + column;
		byte_span section = elf_file_section_bytes(package->file, name);
		take_bytes(&section, element_at(package->offsets, cell, 4));
		return take_bytes(&section, element_at(package->sizes, cell, 4));
	}
	return span_over(NULL, 0);
}

/*
 * All units share one section of strings, which may be hundreds of megabytes. This copies only
 * those that a unit's table of offsets names, and makes a table for the copies. Returns false if
 * they would be larger than the shared section.
 */
static bool copy_strings(byte_span unit, byte_span offsets, byte_span strings,
			 GByteArray *own_offsets, GByteArray *own_strings)
{
	size_t offset_bytes = take_fixed(&unit, 4) == UINT32_MAX ? 8 : 4;
	take_bytes(&unit, offset_bytes == 8 ? 8 : 0);
	byte_span header = take_bytes(&offsets, take_fixed(&unit, 2) >= 5 ? 2 * offset_bytes : 0);
	g_byte_array_append(own_offsets, header.at, span_size(header));
	while (span_size(offsets) >= offset_bytes) {
		append_fixed(own_offsets, own_strings->len, offset_bytes);
		append_string(own_strings, string_at(strings, take_fixed(&offsets, offset_bytes)));
		if (own_strings->len > span_size(strings))
			return false;
	}
	return true;
}

elf_file *package_extract(const unit_package *package, uint64_t unit_id)
{
	uint64_t row = find_row(package, unit_id);
	g_autoptr(made_elf) made = row ? made_elf_new() : NULL;
	if (!made)
		return NULL;

	byte_span unit = part_of(package, row, COLUMN_INFO, ".debug_info.dwo");
	byte_span offsets = part_of(package, row, COLUMN_STRING_OFFSETS, ".debug_str_offsets.dwo");
	byte_span strings = elf_file_section_bytes(package->file, ".debug_str.dwo");
	g_autoptr(GByteArray) own_offsets = g_byte_array_new(), own_strings = g_byte_array_new();
	if (copy_strings(unit, offsets, strings, own_offsets, own_strings)) {
		offsets = span_over(own_offsets->data, own_offsets->len);
		strings = span_over(own_strings->data, own_strings->len);
	}
	made_elf_add(made, ".debug_info.dwo", unit);
	made_elf_add(made, ".debug_str_offsets.dwo", offsets);
	made_elf_add(made, ".debug_str.dwo", strings);
	made_elf_add(made, ".debug_abbrev.dwo",
		     part_of(package, row, COLUMN_ABBREVIATIONS, ".debug_abbrev.dwo"));
	if (package->version == 5)
		made_elf_add(made, ".debug_rnglists.dwo",
			     part_of(package, row, COLUMN_RANGE_LISTS, ".debug_rnglists.dwo"));
	return made_elf_write(made);
}
