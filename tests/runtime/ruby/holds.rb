# Keeps memory from methods, blocks, threads and fibers. With "traced", it prints the bytes of each
# line by Ruby's own count.
require 'objspace'
ObjectSpace.trace_object_allocations_start if ARGV[0] == 'traced'
KEPT = []

module Shop
  class Cart
    def add = KEPT << 'a' * 9000
    def self.restock = KEPT << Array.new(1500, 1)
  end

  module Priced
    def price = KEPT << 'p' * 7000
  end
  Cart.include Priced
end

def größe
  300.times { KEPT << 'g' * 8000 }
end

def evaluate = KEPT << eval("'e' * 20_000")

def descend(depth) = depth.zero? ? KEPT << 'd' * 900_000 : descend(depth - 1)

cart = Shop::Cart.new
400.times { cart.add && cart.price && Shop::Cart.restock }
größe
work = proc { 50.times { KEPT << 't' * 10_000 && Thread.pass } }
Array.new(4) { Thread.new(&work) }.each(&:join)
fiber = Fiber.new { loop { Fiber.yield(KEPT << 'f' * 11_000) } }
100.times { fiber.resume }
GC.compact unless ARGV[0] == 'traced' # Ruby's tracer loses objects that move.
descend(700)
evaluate

lines = KEPT[..-2].group_by { ObjectSpace.allocation_sourceline(_1) }
lines.each { |line, all| puts "#{line} #{all.sum { ObjectSpace.memsize_of(_1) }}" if line }
