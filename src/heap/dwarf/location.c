#include "heap/dwarf/location.h"

#include <dwarf.h>

enum {
	STACK_LIMIT = 16
};

/* The work on one piece. */
typedef struct {
	const location_context *context;
	Dwarf_Attribute *attribute;
	uint64_t stack[STACK_LIMIT];
	size_t height;
	bool is_value, has_failed;
} machine;

static void push(machine *work, uint64_t value)
{
	work->has_failed |= work->height == STACK_LIMIT;
	if (work->height < STACK_LIMIT)
		work->stack[work->height++] = value;
}

static uint64_t pop(machine *work)
{
	work->has_failed |= !work->height;
	return work->height ? work->stack[--work->height] : 0;
}

static uint64_t known_address(machine *work, uint64_t address)
{
	work->has_failed |= !address;
	return address;
}

static uint64_t read_register(machine *work, uint64_t number)
{
	bool is_known = number < FRAME_REGISTERS && work->context->known_registers >> number & 1;
	work->has_failed |= !is_known;
	return is_known ? work->context->registers[number] : 0;
}

static bool is_address(const Dwarf_Op *operation)
{
	return operation->atom == DW_OP_addr || operation->atom == DW_OP_addrx ||
	       operation->atom == DW_OP_GNU_addr_index;
}

static bool is_thread_local(const Dwarf_Op *operation)
{
	return operation->atom == DW_OP_form_tls_address ||
	       operation->atom == DW_OP_GNU_push_tls_address;
}

/* Returns an operation's constant, which may be in the unit's table of addresses. */
static uint64_t read_constant(Dwarf_Attribute *attribute, const Dwarf_Op *operation)
{
	Dwarf_Attribute entry;
	uint64_t value = 0;
	if (operation->atom < DW_OP_addrx)
		return operation->number;
	if (attribute && dwarf_getlocation_attr(attribute, operation, &entry) == 0 &&
	    dwarf_formaddr(&entry, &value) != 0)
		dwarf_formudata(&entry, &value);
	return value;
}

static void execute(machine *work, const Dwarf_Op *operation)
{
	const location_context *context = work->context;
	uint8_t atom = operation->atom;
	uint64_t number = operation->number;
	if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31) {
		push(work, atom - DW_OP_lit0);
	} else if ((atom >= DW_OP_reg0 && atom <= DW_OP_reg31) || atom == DW_OP_regx) {
		push(work, read_register(work, atom == DW_OP_regx ? number
								  : atom - (unsigned)DW_OP_reg0));
		work->is_value = true;
	} else if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31) {
		push(work, read_register(work, atom - DW_OP_breg0) + number);
	} else if (atom == DW_OP_bregx) {
		push(work, read_register(work, number) + operation->number2);
	} else if (is_address(operation)) {
		push(work, context->module->bias + read_constant(work->attribute, operation));
	} else if ((atom >= DW_OP_const1u && atom <= DW_OP_consts) || atom == DW_OP_constx ||
		   atom == DW_OP_GNU_const_index) {
		push(work, read_constant(work->attribute, operation));
	} else if (is_thread_local(operation)) {
		push(work, pop(work) + known_address(work, context->thread_locals));
	} else if (atom == DW_OP_fbreg) {
		push(work, known_address(work, context->frame_base) + number);
	} else if (atom == DW_OP_call_frame_cfa) {
		push(work, known_address(work, context->call_frame));
	} else if (atom == DW_OP_plus_uconst || atom == DW_OP_plus || atom == DW_OP_minus) {
		uint64_t right = atom == DW_OP_plus_uconst ? number : pop(work);
		push(work, pop(work) + (atom == DW_OP_minus ? -right : right));
	} else if (atom == DW_OP_deref) {
		push(work, image_word(context->image, pop(work)));
	} else if (atom == DW_OP_stack_value) {
		work->is_value = true;
	} else {
		work->has_failed = true;
	}
}

/* Copies a finished piece into the value. Returns whether the piece was known. */
static bool store_piece(machine *work, location *found, uint64_t offset, uint64_t size_bytes)
{
	uint64_t top = pop(work);
	if (work->has_failed || offset >= VALUE_LIMIT_BYTES)
		return false;
	size_bytes = MIN(size_bytes, VALUE_LIMIT_BYTES - offset);
	if (work->is_value)
		memcpy(found->value + offset, &top, MIN(size_bytes, sizeof(top)));
	else
		image_read(work->context->image, top, found->value + offset, size_bytes);
	return true;
}

bool location_evaluate(const location_context *context, Dwarf_Attribute *attribute,
		       const Dwarf_Op *operations, size_t count, location *found)
{
	*found = (location){ 0 };
	machine work = { context, .attribute = attribute };
	uint64_t offset = 0;
	bool has_piece = false;
	for (size_t i = 0; i < count; i++) {
		if (operations[i].atom == DW_OP_bit_piece)
			return false;
		if (operations[i].atom != DW_OP_piece) {
			execute(&work, &operations[i]);
			continue;
		}
		has_piece |= store_piece(&work, found, offset, operations[i].number);
		offset += operations[i].number;
		work = (machine){ context, .attribute = attribute };
	}
	if (offset || work.is_value)
		return offset ? has_piece : store_piece(&work, found, 0, sizeof(uint64_t));
	found->address = pop(&work);
	return found->address && !work.has_failed;
}

bool location_of(const location_context *context, Dwarf_Die *die, unsigned name, location *found)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *operations;
	size_t count;
	return dwarf_attr(die, name, &attribute) &&
	       dwarf_getlocation_addr(&attribute, context->pc - context->module->bias, &operations,
				      &count, 1) == 1 &&
	       location_evaluate(context, &attribute, operations, count, found);
}

uint64_t location_number(const location *found)
{
	uint64_t word;
	memcpy(&word, found->value, sizeof(word));
	return found->address ?: word;
}

/* libdw keeps every expression that it has parsed, so most variables are refused by their bytes. */
bool location_is_static(Dwarf_Die *variable, uint64_t *address, bool *is_for_thread)
{
	Dwarf_Attribute attribute;
	Dwarf_Block bytes;
	if (dwarf_formblock(dwarf_attr(variable, DW_AT_location, &attribute), &bytes) != 0 ||
	    !bytes.length ||
	    !(is_address(&(Dwarf_Op){ .atom = bytes.data[0] }) ||
	      is_thread_local(&(Dwarf_Op){ .atom = bytes.data[bytes.length - 1] })))
		return false;
	Dwarf_Op *operations;
	size_t count;
	if (dwarf_getlocation(&attribute, &operations, &count) != 0 || !count ||
	    operations[count - 1].atom == DW_OP_stack_value)
		return false;
	*is_for_thread = is_thread_local(&operations[count - 1]);
	*address = read_constant(&attribute, operations);
	return *is_for_thread || (is_address(operations) && *address);
}
