// Leaves one block allocated, under an inlined function, a generic method and a trait.
use std::collections::BTreeMap;

struct Shelf<T>(Vec<T>);

trait Fill {
    fn fill(&mut self, count: usize);
}

impl<T: Default> Shelf<T> {
    #[inline(never)]
    fn stock(&mut self, count: usize) {
        self.0.resize_with(count, T::default);
        self.0.push(T::default());
    }
}

impl<T: Default> Fill for Shelf<T> {
    #[inline(never)]
    fn fill(&mut self, count: usize) {
        self.stock(count);
        self.0.pop();
    }
}

fn main() {
    let words: BTreeMap<String, usize> = std::env::args().zip(1_000_000..).collect();
    let mut shelf = Shelf::<u64>(Vec::new());
    shelf.fill(words.values().sum());
    println!("{}", shelf.0.len());
    std::mem::forget(shelf);
}
