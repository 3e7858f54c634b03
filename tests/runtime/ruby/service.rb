# Prints its pid, and then answers each line of its input with one line.
require 'json'
AUDIT_LOG = []
POINTS = []

def handle(id)
  AUDIT_LOG << JSON.parse(JSON.generate(Array.new(40) { |i| "order #{id}/#{i} " * 200 }))
end

def plot
  POINTS << [Object.new, Object.new, Object.new]
end

$stdout.sync = true
puts $$
while (request = $stdin.gets&.chomp)
  300.times { handle(_1) } if request == 'text'
  Integer(ARGV[0]).times { plot } if request == 'objects'
  GC.start
  puts GC.stat(:heap_allocated_pages) * GC::INTERNAL_CONSTANTS[:HEAP_PAGE_SIZE]
end
