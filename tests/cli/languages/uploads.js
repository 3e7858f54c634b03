// Keeps 30 MiB of buffers, in a small function that a hot loop calls, and then starts a Worker.
const { Worker } = require("node:worker_threads");

/** @type {Uint8Array[]} */
const kept = [];

function keepUpload() {
	kept.push(new Uint8Array(2048).fill(1));
}

function hotLoop() {
	for (let i = 0; i < 15360000; i++) if (i % 1000 === 0) keepUpload();
}

hotLoop();
new Worker("", { eval: true, execArgv: [...process.execArgv, "--no-warnings"] }).on("exit", (code) =>
	console.log(`${kept.length} uploads, and the worker ended with ${code}`),
);
