/* Reads the line number programs of DWARF 2 to 5 (section 6.2 of the standard). */
#include "symbols/line_table.h"

#include "symbols/ranges.h"

#include <dwarf.h>
#include <string.h>

typedef struct {
	uint64_t address;
	uint32_t file, line;
} line_row;

typedef struct {
	const char *name;
	uint64_t folder;
	const char *path; /* NULL until it is asked for. */
} line_file;

struct line_table {
	GStringChunk *strings;
	GArray *folders, *files; /* Of line_file. Folder 0 is the unit's. */
	GArray *rows;
	GArray *first_rows; /* Of each sequence, and then the count of rows. */
	GArray *sequences;  /* Ranges whose values index first_rows. */
};

typedef struct {
	const line_sections *sections;
	unsigned version, offset_bytes;
	unsigned instruction_bytes, line_range, opcode_base;
	int line_base;
	byte_span operand_counts;
} line_header;

/* Each read moves on, or is at the end and gives zeros: so every list and loop below ends. */
static uint64_t take_leb128(byte_span *span, bool is_signed)
{
	uint64_t value = 0, byte;
	unsigned shift = 0;
	do {
		byte = take_fixed(span, 1);
		value |= (byte & 0x7f) << shift;
		shift += 7;
	} while (byte & 0x80 && shift < 64);
	return is_signed && byte & 0x40 && shift < 64 ? value | UINT64_MAX << shift : value;
}

static bool take_field(byte_span *span, const line_header *header, byte_span *format,
		       line_file *entry)
{
	uint64_t content = take_leb128(format, false), form = take_leb128(format, false);
	uint64_t number = 0;
	const char *text = "";
	if (form == DW_FORM_string)
		text = take_string(span);
	else if (form == DW_FORM_line_strp || form == DW_FORM_strp)
		text = string_at(form == DW_FORM_strp ? header->sections->strings
						      : header->sections->line_strings,
				 take_fixed(span, header->offset_bytes));
	else if (form == DW_FORM_udata)
		number = take_leb128(span, false);
	else if (form == DW_FORM_data1 || form == DW_FORM_data2)
		number = take_fixed(span, form == DW_FORM_data1 ? 1 : 2);
	else if (form == DW_FORM_data4 || form == DW_FORM_data8 || form == DW_FORM_data16)
		take_bytes(span, form == DW_FORM_data4 ? 4 : form == DW_FORM_data8 ? 8 : 16);
	else if (form == DW_FORM_block)
		take_bytes(span, take_leb128(span, false));
	else
		return false;

	if (content == DW_LNCT_path)
		entry->name = text;
	else if (content == DW_LNCT_directory_index)
		entry->folder = number;
	return true;
}

static bool take_entries(byte_span *span, const line_header *header, GArray *entries)
{
	uint64_t field_count = take_fixed(span, 1);
	const byte_span format = *span;
	for (size_t i = 0; i < 2 * field_count; i++)
		take_leb128(span, false);
	uint64_t count = take_leb128(span, false);
	for (uint64_t i = 0; i < count && field_count > 0 && span->at < span->end; i++) {
		line_file entry = { .name = "" };
		byte_span fields = format;
		for (size_t field = 0; field < field_count; field++)
			if (!take_field(span, header, &fields, &entry))
				return false;
		g_array_append_val(entries, entry);
	}
	return true;
}

/* Before DWARF 5, both lists are numbered from 1. */
static void take_old_entries(byte_span *span, const char *folder, line_table *table)
{
	line_file entry = { .name = folder ? folder : "" };
	do
		g_array_append_val(table->folders, entry);
	while (*(entry.name = take_string(span)));

	g_array_append_val(table->files, entry);
	while (*(entry.name = take_string(span))) {
		entry.folder = take_leb128(span, false);
		take_leb128(span, false); /* Its time, */
		take_leb128(span, false); /* and its size. */
		g_array_append_val(table->files, entry);
	}
}

/* Narrows span to the program. */
static bool take_header(byte_span *span, line_header *header, const char *folder, line_table *table)
{
	uint64_t length = take_fixed(span, 4);
	header->offset_bytes = length == UINT32_MAX ? 8 : 4;
	*span = take_bytes(span, length == UINT32_MAX ? take_fixed(span, 8) : length);
	header->version = take_fixed(span, 2);
	take_bytes(span, header->version >= 5 ? 2 : 0); /* The sizes of addresses and segments. */

	byte_span rest = take_bytes(span, take_fixed(span, header->offset_bytes));
	header->instruction_bytes = take_fixed(&rest, 1);
	take_bytes(&rest, header->version >= 4 ? 2 : 1); /* For VLIW, and for breakpoints. */
	header->line_base = (int)(take_fixed(&rest, 1) ^ 0x80) - 0x80;
	header->line_range = take_fixed(&rest, 1);
	header->opcode_base = take_fixed(&rest, 1);
	if (header->version < 2 || header->version > 5 || !header->line_range ||
	    !header->opcode_base)
		return false;
	header->operand_counts = take_bytes(&rest, header->opcode_base - 1);

	if (header->version == 5)
		return take_entries(&rest, header, table->folders) &&
		       take_entries(&rest, header, table->files);
	take_old_entries(&rest, folder, table);
	return true;
}

static void end_sequence(line_table *table, uint64_t end, uint64_t code_start)
{
	size_t sequence = table->first_rows->len - 1;
	unsigned first = g_array_index(table->first_rows, unsigned, sequence);
	if (first == table->rows->len)
		return;
	uint64_t start = g_array_index(table->rows, line_row, first).address;
	if (start < code_start) {
		g_array_set_size(table->rows, first);
		return;
	}
	ranges_add(table->sequences, start, end, sequence);
	g_array_append_val(table->first_rows, table->rows->len);
}

static void run_program(byte_span program, const line_header *header, line_table *table)
{
	const line_row initial = { .file = 1, .line = 1 };
	line_row row = initial;
	while (program.at < program.end) {
		unsigned opcode = *program.at++;
		if (opcode >= header->opcode_base) {
			unsigned special = opcode - header->opcode_base;
			row.address += special / header->line_range * header->instruction_bytes;
			row.line += header->line_base + special % header->line_range;
			g_array_append_val(table->rows, row);
			continue;
		}
		switch (opcode) {
		case 0: {
			byte_span operands = take_bytes(&program, take_leb128(&program, false));
			uint64_t extended = take_fixed(&operands, 1);
			if (extended == DW_LNE_set_address) {
				row.address = take_fixed(&operands, 8);
			} else if (extended == DW_LNE_end_sequence) {
				end_sequence(table, row.address, header->sections->code_start);
				row = initial;
			}
			break;
		}
		case DW_LNS_copy:
			g_array_append_val(table->rows, row);
			break;
		case DW_LNS_advance_pc:
			row.address += take_leb128(&program, false) * header->instruction_bytes;
			break;
		case DW_LNS_advance_line:
			row.line += take_leb128(&program, true);
			break;
		case DW_LNS_set_file:
			row.file = take_leb128(&program, false);
			break;
		case DW_LNS_const_add_pc:
			row.address += (255 - header->opcode_base) / header->line_range *
				       header->instruction_bytes;
			break;
		case DW_LNS_fixed_advance_pc:
			row.address += take_fixed(&program, 2);
			break;
		default: {
			byte_span counts = header->operand_counts;
			take_bytes(&counts, opcode - 1);
			for (uint64_t left = take_fixed(&counts, 1); left > 0; left--)
				take_leb128(&program, false);
		}
		}
	}
}

line_table *line_table_new(const line_sections *sections, uint64_t offset, const char *folder,
			   GStringChunk *strings)
{
	line_table *table = g_new(line_table, 1);
	*table = (line_table){
		.strings = strings,
		.folders = g_array_new(FALSE, FALSE, sizeof(line_file)),
		.files = g_array_new(FALSE, FALSE, sizeof(line_file)),
		.rows = g_array_new(FALSE, FALSE, sizeof(line_row)),
		.first_rows = g_array_new(FALSE, TRUE, sizeof(unsigned)),
		.sequences = ranges_new(),
	};
	g_array_set_size(table->first_rows, 1);

	byte_span span = sections->lines;
	take_bytes(&span, offset);
	line_header header = { .sections = sections };
	if (take_header(&span, &header, folder, table))
		run_program(span, &header, table);
	ranges_sort(table->sequences);
	return table;
}

void line_table_free(line_table *table)
{
	if (!table)
		return;
	g_array_unref(table->folders);
	g_array_unref(table->files);
	g_array_unref(table->rows);
	g_array_unref(table->first_rows);
	g_array_unref(table->sequences);
	g_free(table);
}

bool line_table_find(const line_table *table, uint64_t address, uint64_t *file, uint32_t *line)
{
	const indexed_range *sequence = ranges_find(table->sequences, address);
	if (!sequence)
		return false;
	const line_row *rows = (const line_row *)table->rows->data;
	const unsigned *bounds = &g_array_index(table->first_rows, unsigned, sequence->value);
	size_t low = bounds[0], high = bounds[1];
	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;
		if (rows[middle].address <= address)
			low = middle;
		else
			high = middle;
	}
	*file = rows[low].file;
	*line = rows[low].line;
	return true;
}

/* Units spell one header in several ways, and reports should count it once. */
static char *tidy_path(const char *path)
{
	g_auto(GStrv) parts = g_strsplit(path, "/", -1);
	g_autoptr(GPtrArray) kept = g_ptr_array_new();
	for (char **part = parts; *part; part++)
		if (g_str_equal(*part, "..") && kept->len > 0 &&
		    !g_str_equal(kept->pdata[kept->len - 1], ".."))
			g_ptr_array_remove_index(kept, kept->len - 1);
		else if (**part && !g_str_equal(*part, "."))
			g_ptr_array_add(kept, *part);
	if (path[0] == '/')
		g_ptr_array_insert(kept, 0, "");
	g_ptr_array_add(kept, NULL);
	return g_strjoinv("/", (char **)kept->pdata);
}

const char *line_table_path(line_table *table, uint64_t file)
{
	line_file *entry =
		file < table->files->len ? &g_array_index(table->files, line_file, file) : NULL;
	if (!entry || !entry->name[0])
		return NULL;
	if (entry->path)
		return entry->path;

	const char *outer = "", *inner = "";
	if (entry->name[0] != '/' && entry->folder < table->folders->len) {
		inner = g_array_index(table->folders, line_file, entry->folder).name;
		if (inner[0] != '/' && entry->folder > 0)
			outer = g_array_index(table->folders, line_file, 0).name;
	}
	g_autofree char *joined = g_build_filename(outer, inner, entry->name, NULL);
	g_autofree char *path = tidy_path(joined);
	entry->path = g_string_chunk_insert_const(table->strings, path);
	return entry->path;
}
