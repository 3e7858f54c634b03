// Keeps at least 8 MiB in each of three functions, all of it through Rust's own wrappers.
use std::collections::HashMap;

const KEPT_BYTES: usize = 8 << 20;

#[inline(never)]
fn fill_prices() -> Vec<u64> {
    (0..KEPT_BYTES as u64 / 4).filter(|n| n % 2 == 0).collect()
}

#[inline(never)]
fn fill_items() -> HashMap<usize, Box<[u8; 1024]>> {
    let mut items = HashMap::new();
    for i in 0..KEPT_BYTES / 1024 {
        items.insert(i, Box::new([1; 1024]));
    }
    items
}

#[inline(never)]
fn fill_names() -> Vec<String> {
    let mut names = Vec::new();
    for i in 0..KEPT_BYTES / 1024 {
        names.push(format!("{:1024}", i).to_string());
    }
    names
}

fn main() {
    let kept = (fill_prices(), fill_items(), fill_names());
    println!("{} {} {}", kept.0.len(), kept.1.len(), kept.2.len());
    std::process::exit(0);
}
