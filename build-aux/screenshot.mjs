#!/usr/bin/env node
/*
 * Records the python workload, and writes a picture of its report. The functions have names where
 * Python's debug symbols are installed (Debian's python3-dbg).
 * usage: screenshot.mjs DMPROF docs/report.png
 */
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { Browser } from "../tests/cli/page/browser.mjs";

const [dmprof, picture] = process.argv.slice(2).map((path) => resolve(path));
const folder = mkdtempSync(join(tmpdir(), "dmprof-screenshot-"));
const [run, page] = [join(folder, "run"), join(folder, "report.html")];
const browser = new Browser();
try {
	// The page shows the command line, so that is kept free of folders.
	execFileSync(dmprof, ["record", "-q", "--interval", "0.03", "-o", run, "--", "python3", "dicts.py"], {
		cwd: new URL("../tests/bench/workloads", import.meta.url),
		env: { PATH: "/usr/bin", PYTHONMALLOC: "malloc", PYTHONHASHSEED: "0" },
	});
	execFileSync(dmprof, ["report", "-p", "l2", "-o", page, "run"], { cwd: folder });
	await browser.open(page);
	await browser.screenshot(picture);
} finally {
	await browser.close();
	rmSync(folder, { recursive: true });
}
