/* The name that a dump gives to the mappings that hold Ruby's objects. */
#pragma once

#define RUBY_HEAP_NAME "Ruby heap"
