#!/usr/bin/env node
/*
 * Measures the reports of the clang workload and of a run of 1,000 dumps: their sizes, the time to
 * write them, and the time from navigation to the painted page in a new Chromium.
 * usage: report.mjs DMPROF
 */
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Browser } from "../cli/page/browser.mjs";

const OPENINGS = 5;
const [dmprof] = process.argv.slice(2);
const source = fileURLToPath(new URL("../..", import.meta.url));
const folder = mkdtempSync(join(tmpdir(), "dmprof-bench-"));

/**
 * @param {string} name
 * @param {string[]} recording The arguments of dmprof record.
 */
async function measure(name, recording) {
	const [run, page] = [join(folder, name), join(folder, `${name}.html`)];
	execFileSync(dmprof, ["record", "-q", "-o", run, ...recording]);
	const start = performance.now();
	execFileSync(dmprof, ["report", "-o", page, run]);
	const written = performance.now() - start;

	const times = [];
	for (let i = 0; i < OPENINGS; i++) {
		const browser = new Browser();
		times.push(await browser.open(page).finally(() => browser.close()));
	}
	times.sort((a, b) => a - b);
	const [writing, best, median] = [written, times[0], times[OPENINGS >> 1]].map((time) => (time / 1000).toFixed(2));
	const size = (statSync(page).size / 1e6).toFixed(2);
	console.log(`${name}: ${size} MB, written in ${writing} s, opens in ${best} s (median ${median} s)`);
}

try {
	const story = join(folder, "story");
	execFileSync("gcc", ["-g", "-D_GNU_SOURCE", `-I${source}/src`, "-o", story, `${source}/tests/cli/page/story.c`]);
	await measure("clang", ["--", "clang++", "-std=c++17", "-fintegrated-cc1", "-fsyntax-only",
		`${source}/tests/bench/workloads/headers.cpp`]);
	await measure("1000-dumps", ["--interval", "0", "--", story, "long"]);
} finally {
	rmSync(folder, { recursive: true });
}
