#include "heap/dwarf/threads.h"

enum {
	FRAME_LIMIT = 1024,
	TABLE_ENTRY_BYTES = 16,
	/* The relocation that the loader fills with a module's number. */
	MODULE_RELOCATION = ELF_MACHINE == EM_X86_64 ? R_X86_64_DTPMOD64 : R_AARCH64_TLS_DTPMOD,
};

struct unwinder {
	heap_image *image;
	GHashTable *tables; /* Of Dwarf_CFI or NULL, by image_module. */
};

static void table_free(void *table)
{
	dwarf_cfi_end(table);
}

unwinder *unwinder_new(heap_image *image)
{
	unwinder *tables = g_new(unwinder, 1);
	*tables = (unwinder){ image, g_hash_table_new_full(NULL, NULL, NULL, table_free) };
	return tables;
}

void unwinder_free(unwinder *tables)
{
	g_hash_table_unref(tables->tables);
	g_free(tables);
}

/* Returns the unwind rules at a frame's pc, or NULL. The caller frees them. */
static Dwarf_Frame *find_rules(unwinder *tables, const location_context *frame)
{
	const elf_file *file = frame->module ? image_module_file(frame->module) : NULL;
	if (!file)
		return NULL;
	if (!g_hash_table_contains(tables->tables, frame->module))
		g_hash_table_insert(tables->tables, (void *)frame->module,
				    dwarf_getcfi_elf(file->elf));
	Dwarf_Frame *rules;
	return dwarf_cfi_addrframe(g_hash_table_lookup(tables->tables, frame->module),
				   frame->pc - frame->module->bias, &rules) == 0
		       ? rules
		       : NULL;
}

static void set_register(location_context *frame, unsigned number, uint64_t value)
{
	frame->registers[number] = value;
	frame->known_registers |= UINT64_C(1) << number;
}

/* A register with no rule keeps its value if calls preserve it, whatever libdw assumes. */
static void restore_register(const location_context *frame, Dwarf_Frame *rules, unsigned number,
			     location_context *caller)
{
	Dwarf_Op room[3], *operations;
	size_t count;
	location saved;
	if (dwarf_frame_register(rules, (int)number, room, &operations, &count) != 0)
		return;
	bool is_kept = number == DWARF_RETURN_ADDRESS
			       ? !operations
			       : (uint64_t)DWARF_KEPT_REGISTERS >> number & 1;
	if (count && location_evaluate(frame, NULL, operations, count, &saved))
		set_register(caller, number,
			     saved.address ? image_word(frame->image, saved.address)
					   : location_number(&saved));
	else if (!count && is_kept && frame->known_registers >> number & 1)
		set_register(caller, number, frame->registers[number]);
}

/* Completes a frame with its call frame address, and returns its caller's, whose pc may be 0. */
static location_context step_outwards(unwinder *tables, location_context *frame)
{
	location_context caller = { .image = frame->image };
	g_autofree Dwarf_Frame *rules = find_rules(tables, frame);
	Dwarf_Op *operations;
	size_t count;
	location found;
	if (!rules || dwarf_frame_cfa(rules, &operations, &count) != 0 ||
	    !location_evaluate(frame, NULL, operations, count, &found))
		return caller;
	frame->call_frame = location_number(&found);
	for (unsigned number = 0; number < FRAME_REGISTERS; number++)
		restore_register(frame, rules, number, &caller);
	set_register(&caller, DWARF_STACK_POINTER, frame->call_frame);
	bool was_interrupted;
	dwarf_frame_info(rules, NULL, NULL, &was_interrupted);
	/* A return address may be signed in its top bits. */
	caller.pc = caller.registers[DWARF_RETURN_ADDRESS] & ((UINT64_C(1) << ADDRESS_BITS) - 1);
	caller.pc -= caller.pc && !was_interrupted;
	return caller;
}

GArray *unwinder_list_frames(unwinder *tables, const image_thread *thread)
{
	GArray *frames = g_array_new(FALSE, FALSE, sizeof(location_context));
	location_context frame = { tables->image, .pc = thread->pc };
	for (unsigned number = 0; frame.pc && number < FRAME_REGISTERS; number++)
		set_register(&frame, number, thread->registers[TRACED_WORD_OF_REGISTER(number)]);
	while (frame.pc && frames->len < FRAME_LIMIT) {
		frame.module = image_module_at(tables->image, frame.pc);
		location_context caller = step_outwards(tables, &frame);
		g_array_append_val(frames, frame);
		frame = caller;
	}
	return frames;
}

static bool is_executable(const elf_file *file)
{
	GElf_Ehdr header;
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++)
		if (segment.p_type == PT_INTERP)
			return true;
	return gelf_getehdr(file->elf, &header) && header.e_type == ET_EXEC;
}

/* A library learns its number from a relocation that names no symbol, or one of its own. */
uint64_t thread_locals_number(heap_image *image, const image_module *module)
{
	const elf_file *file = image_module_file(module);
	if (!file || is_executable(file) || image->modules->len == 1)
		return file != NULL;
	Elf_Data *relocations = elf_getdata(elf_file_section(file, ".rela.dyn"), NULL);
	Elf_Data *names = elf_getdata(elf_file_section(file, ".dynsym"), NULL);
	GElf_Rela entry;
	GElf_Sym named;
	uint64_t number = 0;
	for (int i = 0; gelf_getrela(relocations, i, &entry); i++) {
		if (GELF_R_TYPE(entry.r_info) != MODULE_RELOCATION)
			continue;
		if (!GELF_R_SYM(entry.r_info))
			return image_word(image, module->bias + entry.r_offset);
		if (gelf_getsym(names, (int)GELF_R_SYM(entry.r_info), &named) &&
		    named.st_shndx != SHN_UNDEF && GELF_ST_BIND(named.st_info) == STB_GLOBAL)
			number = image_word(image, module->bias + entry.r_offset);
	}
	return number;
}

/* The entry before a thread's table has the table's length. */
uint64_t thread_locals_address(heap_image *image, const image_thread *thread, uint64_t number)
{
	uint64_t table = image_word(image, thread->thread_pointer +
						   THREAD_POINTER_TABLE_WORD * sizeof(uint64_t));
	if (!thread->thread_pointer || !number ||
	    number > image_word(image, table - TABLE_ENTRY_BYTES))
		return 0;
	uint64_t address = image_word(image, table + number * TABLE_ENTRY_BYTES);
	return address == UINT64_MAX ? 0 : address;
}
