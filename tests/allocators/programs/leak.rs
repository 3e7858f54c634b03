//! Keeps strings in a prefixed jemalloc, as the tikv-jemallocator crate has it. Prints how many
//! bytes are live by its own count.
use std::alloc::{GlobalAlloc, Layout};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

extern "C" {
    fn _rjem_malloc(size: usize) -> *mut u8;
    fn _rjem_realloc(block: *mut u8, size: usize) -> *mut u8;
    fn _rjem_sdallocx(block: *mut u8, size: usize, flags: i32);
}

struct Jemalloc;
static LIVE_BYTES: AtomicUsize = AtomicUsize::new(0);

unsafe impl GlobalAlloc for Jemalloc {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LIVE_BYTES.fetch_add(layout.size(), Relaxed);
        _rjem_malloc(layout.size())
    }
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        LIVE_BYTES.fetch_add(size.wrapping_sub(layout.size()), Relaxed);
        _rjem_realloc(block, size)
    }
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        LIVE_BYTES.fetch_sub(layout.size(), Relaxed);
        _rjem_sdallocx(block, layout.size(), 0)
    }
}

#[global_allocator]
static ALLOCATOR: Jemalloc = Jemalloc;

#[inline(never)]
fn remember_request(history: &mut Vec<String>, number: usize) {
    history.push(format!("request {number}").repeat(30));
}

fn main() {
    let mut history = Vec::new();
    for number in 0..60_000 {
        remember_request(&mut history, number);
    }
    println!("{}", LIVE_BYTES.load(Relaxed));
    std::mem::forget(history);
}
