// Keeps 48 MiB of Buffers, from a function that gets hot, and 30 MiB or so of plain objects.
const kept = [];
/** @param {number} size */
function keepUpload(size) {
  kept.push(Buffer.alloc(size, 1));
}

function keepObjects() {
  for (let i = 0; i < 500000; i++) kept.push({ id: i, tags: [i] });
}

for (let i = 0; i < 12288; i++) keepUpload(4096);
keepObjects();
console.log(kept.length);
process.exit(0);
