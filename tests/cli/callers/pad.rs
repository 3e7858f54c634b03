// Holds 10 MB through a method of slices, and 20 MB through one of str, in a closure.
#[inline(never)]
fn pad(count: usize) -> Vec<String> {
    let mut all = Vec::new();
    for i in 0..count {
        all.push("x".repeat(1000 + i % 2));
    }
    all
}

#[inline(never)]
fn shout(words: &[String]) -> Vec<String> {
    words.iter().map(|word| word.replace("x", "yy")).collect()
}

fn main() {
    let words = pad(unsafe { std::ptr::read_volatile(&10000) });
    std::mem::forget(shout(&words));
    std::mem::forget(words);
}
