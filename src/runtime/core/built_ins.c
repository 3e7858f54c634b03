#include "runtime/core/built_ins.h"

#include "format/format.h"
#include "runtime/core/loaded_file.h"
#include "runtime/core/this_thread.h"

built_in_table built_ins;

const char *built_in_name(const built_in *one)
{
	return one->family < FAMILY_COUNT ? allocator_families[one->family].name : "malloc";
}

bool built_in_is_loaded(const built_in *one)
{
	loaded_file file;
	return LOAD(one->state) && loaded_file_find(one->module.start, &file) &&
	       file.map == one->link_map;
}

const built_in *built_in_calling(uintptr_t caller_pc)
{
	FOR_EACH_BUILT_IN (each) {
		if (!LOAD(each->state) || !range_holds(each->module, caller_pc))
			continue;
		if (this_thread.built_in == each->number)
			return each;
		for (size_t i = 0; !this_thread.built_in && i < MAPPER_LIMIT; i++)
			if (range_holds(each->mappers[i], caller_pc))
				return each;
	}
	return NULL;
}

bool built_in_is_known_whole(const built_in *one)
{
	/* An allocator whose entries are not called may be unused, or inlined. */
	return built_in_is_hooked(one) && (one->is_trusted || LOAD(one->state) == BUILT_IN_CALLED);
}

built_in *built_in_malloc(void)
{
	FOR_EACH_BUILT_IN (each)
		if (LOAD(each->state) && each->is_malloc)
			return each;
	return NULL;
}

bool built_ins_have_withdrawn(void)
{
	FOR_EACH_BUILT_IN (each)
		if (LOAD(each->state) == BUILT_IN_WITHDRAWN)
			return true;
	return false;
}

bool built_ins_are_usable(void)
{
	FOR_EACH_BUILT_IN (each)
		if (LOAD(each->state) == BUILT_IN_FOUND || built_in_is_hooked(each))
			return true;
	return false;
}

void built_ins_write_meta(output *out)
{
	char text[1024];
	output causes = OUTPUT_OVER(text);
	FOR_EACH_BUILT_IN (each)
		if (LOAD(each->state) >= BUILT_IN_REFUSED)
			output_format(&causes, "%s%s" FORMAT_BUILT_INTO "%s: %s",
				      causes.length ? "; " : "", built_in_name(each),
				      each->module_name, each->cause);
	if (causes.length)
		output_text_line(out, "Unhooked: ", output_string(&causes));
}
