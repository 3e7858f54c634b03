# Allocates wherever Ruby's frames are being built, moved or torn down. Its output never varies.
# With LINGER=1, it waits until ended threads have left Ruby's cache of native threads.
require './native'
require 'zlib'
$VERBOSE = nil

def work(size) = Array.new(8) { |i| i.to_s * size }.sum(&:size)
def capture(&block) = block
def escape(size) = [1, 2].map { |i| [3].map { capture { work(size + i) }.binding } }.flatten.size
def overflow(depth) = overflow(depth + 1) + 1
def garbage_with_finalizer = ObjectSpace.define_finalizer(Object.new, capture_finalizer)
def capture_finalizer = proc { work(900) }

handled = Queue.new
trap('USR1') { handled << work(800) }
at_exit { puts work(700) }

sums = Array.new(6) do |round|
  threads = Array.new(4) do |i|
    Thread.new do
      watch_thread_end
      call_without_gvl
      abandoned = Fiber.new { loop { Fiber.yield work(700) } }
      numbers = Enumerator.new { |out| 3.times { out << work(800 + i) } }
      packed = Zlib::Deflate.deflate('z' * 50_000)
      Thread.pass
      abandoned.resume + numbers.next + Fiber.new { escape(900) }.resume + Zlib::Inflate.inflate(packed).size
    end
  end
  killed = Thread.new { loop { work(700) && Thread.pass } }
  Thread.new { Thread.current.report_on_exception = false; raise 'x' * 2000 }
  fleeting = Class.new { class_eval "def call = work(#{700 + round})" }
  garbage_with_finalizer
  Process.kill('USR1', $$)
  GC.compact if round == 2
  GC.start(full_mark: false, immediate_sweep: false)
  killed.kill.join
  threads.sum(&:value) + fleeting.new.call + handled.pop
end
p sums

begin
  overflow(0)
rescue SystemStackError
  puts work(700)
end

$stdout.flush
Process.wait(fork { Thread.new { work(700) }.join && exit!(0) })
p $?.success?

if ENV['WITH_RACTORS']
  ractors = Array.new(2) { Ractor.new { Array.new(200) { 'r' * 5000 }.sum(&:size) } }
  abort 'a Ractor went wrong' unless ractors.all? { work(700) && _1.value == 1_000_000 }
end
sleep 3.2 if ENV['LINGER'] == '1'

# These are still at work when Ruby shuts down.
3.times { Thread.new { loop { Fiber.new { work(700) }.resume && Thread.pass } } }
Thread.new { loop { Zlib::Deflate.deflate('z' * 50_000) } }
Thread.pass
