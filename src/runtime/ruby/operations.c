/* CRuby's table of operations; see runtime/script/interpreter.h. */
#include "runtime/core/dynamic.h"
#include "runtime/ruby/interpreter.h"
#include "runtime/ruby/stack.h"

static const interpreter_table operations;

static void examine(const module *added)
{
	if (ruby_examine(added) && !interpreter_in_use())
		interpreter_use(&operations, ruby.evaluator.start);
}

static const char *trouble(void)
{
	return ruby.is_unsupported ? "this version or build of Ruby is not supported, so its "
				     "stacks have native frames only"
				   : NULL;
}

static uint64_t short_key(void *stack, thread_unwinder *native, const call_site *caller,
			  size_t size_bytes)
{
	(void)size_bytes;
	return ruby_stack_key(stack, native, caller);
}

/* It frees its VM under the native threads that serve M:N threads and Ractors. */
static bool strands_threads(void)
{
	return dynamic_is_defined_elsewhere("ruby_vm_destruct");
}

static const interpreter_table operations = {
	.examine = examine,
	.trouble = trouble,
	.frames = { ruby_stack_walk, short_key, ruby_stack_key, ruby_stack_node, ruby_stack_check },
	.strands_threads = strands_threads,
	/* It unmaps the pages of its objects, and leaves their contents in malloc's heap. */
	.abandons_blocks_of = ruby_owns,
};
INTERPRETER(operations);
