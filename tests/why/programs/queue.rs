// Messages go into a channel that has no bound, and that nobody reads.
use std::{sync::mpsc, thread, time::Duration};

fn publish(queue: &mpsc::Sender<String>) {
    queue.send("x".repeat(16000)).unwrap();
}

fn main() {
    let (queue, _never_read) = mpsc::channel();
    eprintln!("ready");
    for _ in 0..15000 {
        publish(&queue);
        thread::sleep(Duration::from_millis(20));
    }
}
