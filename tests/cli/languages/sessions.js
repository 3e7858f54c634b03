// Keeps about 35 MiB of objects, until it exits.
const sessions = new Map();

/** @param {number} id */
function loadProfile(id) {
	const orders = [];
	for (let i = 0; i < 200; i++) orders.push({ id: i, note: `order ${id}/${i}` });
	return orders;
}

for (let id = 0; id < 2000; id++) sessions.set(id, loadProfile(id));
process.on("exit", () => loadProfile(sessions.size));
if (process.argv[2] === "serve") {
	process.stdin.resume();
	console.log("serving");
}
