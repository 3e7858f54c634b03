// usage: keeps.js buffers|objects. It keeps one more of these for every request.
const makers = {
	buffers: () => Buffer.alloc(40000, 1),
	objects: () => new Array(20000).fill(1.5),
};
const kept = [];
setInterval(() => kept.push(makers[process.argv[2]]()), 20);
setTimeout(process.exit, 300000);
console.error("ready");
