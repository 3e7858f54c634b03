/* Reads what a report shows, and what the command line says that it should. */
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { Browser } from "./browser.mjs";

/**
 * @typedef {{name: string, resident: number, virtual: number, blocks: number, proportional?: number,
 *   error?: number, rows?: Row[]}} Row
 * @typedef {{total: number, seconds: number, dump: string, rows: Row[]}} Summary
 */

/**
 * What dmprof summary says, less the profiler's own row, which the page leaves out.
 * @param {string[]} words
 * @returns {Summary}
 */
export function summary(...words) {
	const found = JSON.parse(execFileSync("dmprof", ["summary", "--json", ...words],
		{ encoding: "utf8", stdio: "pipe", maxBuffer: Infinity }));
	const own = found.rows.findIndex((/** @type {Row} */ { name }) => /^(\[|mmap-)?profiler\]?$/.test(name));
	if (own >= 0) found.total -= found.rows.splice(own, 1)[0][found.value];
	return found;
}

/** @param {number} bytes */
export function mebibytes(bytes) {
	return `${(bytes / 2 ** 20).toFixed(1)} MiB`;
}

export class Reader extends Browser {
	/** @param {string} path */
	openByComponent(path, theme = "light") {
		return this.open(path, { address: "#by=component&first=owners", theme });
	}

	/**
	 * The table's rows on show, with the exact numbers that their cells have as titles.
	 * @returns {Promise<{name: string, level: number, numbers: Record<string, number>}[]>}
	 */
	rows(selector = "tr[aria-level]") {
		return this.evaluate((wanted) => [...document.querySelectorAll(wanted)].map((row) => ({
			name: row.firstElementChild?.textContent ?? "",
			level: Number(row.ariaLevel),
			numbers: Object.fromEntries([...row.querySelectorAll("td")].slice(1).map((cell) =>
				[cell.dataset.column, parseInt(cell.title.replaceAll(",", ""))])),
		})), selector);
	}

	async total() {
		return (await this.rows("tfoot tr"))[0].numbers.resident;
	}

	/** Lists every row of the open levels. */
	async listAll() {
		while ((await this.texts(".owner.quiet")).length > 0) await this.click(".owner.quiet");
	}

	/**
	 * The rows of a level have the same names and numbers as these, in any order.
	 * @param {Row[]} expected
	 */
	async assertRows(expected, level = 1) {
		await this.listAll();
		const found = (await this.rows()).filter((row) => row.level === level);
		assert.ok(expected.length > 0);
		assert.deepEqual(
			new Map(found.map(({ name, numbers }) => [name, [numbers.resident, numbers.virtual, numbers.blocks]])),
			new Map(expected.map(({ name, resident, virtual, blocks }) => [name, [resident, virtual, blocks]])));
	}

	/** @param {string[]} words For dmprof summary. */
	async assertSummary(...words) {
		const expected = summary("--by", "component", ...words);
		await this.assertRows(expected.rows);
		assert.equal(await this.total(), expected.total);
	}

	/**
	 * @param {string} selector
	 * @param {RegExp} pattern For the texts of the elements on show, one to a line.
	 */
	async assertText(selector, pattern) {
		assert.match((await this.texts(selector)).join("\n"), pattern);
	}

	/** @param {string} selector Of elements that hold a name, and a swatch of its colour. */
	async colours(selector) {
		return Object.fromEntries(await this.evaluate((wanted) => [...document.querySelectorAll(wanted)].map((row) => [
			row.querySelector(".name")?.textContent,
			getComputedStyle(row.querySelector(".swatch") ?? row).backgroundColor,
		]), selector));
	}

	/** Links are followed, and the address is brought up to date, a moment later. */
	async address() {
		await this.settle();
		return this.evaluate(async () => {
			await new Promise((resolve) => { setTimeout(resolve, 200); });
			return location.hash;
		});
	}

	/**
	 * The size that a finding gives is the total of the table that it links to.
	 * @param {RegExp} pattern For the finding's text. Its group is the size.
	 */
	async assertEvidence(pattern) {
		const text = (await this.texts("#findings a.text")).find((one) => pattern.test(one));
		assert.ok(text, `no finding matches ${pattern}`);
		await this.follow(() => this.click("#findings a.text", text));
		assert.equal(mebibytes(await this.total()), pattern.exec(text)?.[1]);
		await this.travel(-1);
	}

	/** @param {string} text Pasted over what the field holds. */
	async search(text) {
		await this.click("#search");
		await this.press("Escape");
		await this.send("Input.insertText", { text });
	}

	focused() {
		return this.evaluate(() => document.activeElement?.ariaLabel ?? document.activeElement?.textContent ?? "");
	}

	/**
	 * Presses Tab until the focus is in an element.
	 * @param {string} selector
	 */
	async tabTo(selector) {
		for (let presses = 0; presses < 30; presses++) {
			await this.press("Tab");
			if (await this.evaluate((wanted) => Boolean(document.activeElement?.closest(wanted)), selector)) return;
		}
		assert.fail(`Tab does not reach ${selector}`);
	}

	/**
	 * A point of the timeline under the mark with this label.
	 * @param {string} label
	 */
	async underMark(label) {
		const { y } = await this.locate("#graph");
		const x = await this.evaluate((wanted) => [...document.querySelectorAll(".mark")]
			.find((mark) => mark.textContent === wanted)?.getBoundingClientRect().x, label);
		assert.ok(x, `no mark ${label}`);
		return { x, y };
	}
}

/**
 * Runs the scenario that the command line names. The browser must have nothing to complain of.
 * @param {Record<string, (page: Reader, ...words: string[]) => Promise<void>>} scenarios
 */
export async function runScenario(scenarios) {
	const [name, ...words] = process.argv.slice(2);
	const page = new Reader();
	try {
		await scenarios[name](page, ...words);
		await page.settle();
		assert.deepEqual(await page.texts("#failure"), []);
		assert.deepEqual(page.complaints, []);
	} finally {
		await page.close();
	}
}
