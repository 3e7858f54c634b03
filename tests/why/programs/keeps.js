// usage: keeps.js buffers|objects. It keeps one more of these for every request.
const make = process.argv[2] === "buffers" ? () => Buffer.alloc(40000, 1) : () => new Array(20000).fill(1.5);
/** @type {unknown[]} */
const kept = [];
setInterval(() => kept.push(make()), 20);
setTimeout(process.exit, 300000);
console.error("ready");
