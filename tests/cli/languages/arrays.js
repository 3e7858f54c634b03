// Keeps Buffers and a WebAssembly memory until its input ends, and prints their KiB.
const buffers = Array.from({ length: 300 }, () => Buffer.alloc(100000, 1));
const buffersBytes = process.memoryUsage().arrayBuffers;
const memory = new WebAssembly.Memory({ initial: 400 });
new Uint8Array(memory.buffer).fill(1);

console.log(String(Math.floor((buffersBytes + memory.buffer.byteLength) / 1024)));
process.stdin.resume().on("end", () => process.exit(buffers.length && memory.buffer ? 0 : 1));
