/* Whether the page leads a new reader to the cause. usage: answers.mjs SCENARIO PAGE [ARGUMENT] */
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mebibytes, runScenario, summary } from "./reader.mjs";
/** @import { Reader } from "./reader.mjs" */

const [path, run] = process.argv.slice(3);

/** @param {Reader} page */
function choices(page) {
	return page.evaluate(() => Object.fromEntries([...document.querySelectorAll("select, #search")]
		.map((field) => [field.id, /** @type {HTMLInputElement} */ (field).value])));
}

/**
 * @param {Reader} page
 * @param {number} share How far along the timeline.
 */
function alongTimeline(page, share) {
	return page.evaluate((along) => {
		const box = document.querySelector("#graph")?.getBoundingClientRect() ?? new DOMRect();
		return { x: box.x + box.width * along, y: box.y + box.height * 0.1 };
	}, share);
}

/**
 * All that the reader can change.
 * @param {Reader} page
 */
async function stateOf(page) {
	return [await choices(page), await page.texts("#flame button, tr, th[aria-sort], #graph, #matches, #within")];
}

/**
 * A colour in CIELAB, where a distance of about 2 is just noticeable.
 * @param {string} colour As rgb().
 */
function toLab(colour) {
	const linear = (colour.match(/\d+/g) ?? []).map((channel) => ((Number(channel) / 255 + 0.055) / 1.055) ** 2.4);
	const [x, y, z] = [[0.434, 0.376, 0.19], [0.213, 0.715, 0.072], [0.018, 0.109, 0.873]]
		.map((weights) => Math.cbrt(weights.reduce((sum, weight, i) => sum + weight * linear[i], 0)));
	return [116 * y, 500 * (x - y), 200 * (y - z)];
}

/**
 * In every split, no two bands look alike, and the peak's parts have their bands' colours.
 * @param {Reader} page
 */
async function assertColours(page) {
	for (const by of ["Your function", "Your line", "Function", "Module", "Mapping", "Component", "Kind"]) {
		await page.select("#by", by);
		const bands = await page.colours("#legend li:not(.total)");
		const colours = Object.entries(bands).map(([name, colour]) => ({ name, lab: toLab(colour) }));
		for (const [index, one] of colours.entries())
			for (const other of colours.slice(0, index))
				assert.ok(Math.hypot(...one.lab.map((part, i) => part - other.lab[i])) > 14,
					`${one.name} and ${other.name}`);
		const [[largest, colour]] = Object.entries(await page.colours("#peak-groups li"));
		assert.equal(colour, bands[largest], by);
	}
}

/**
 * @param {Reader} page
 * @param {string} file
 */
async function assertFitsAPhone(page, file) {
	await page.open(file, { width: 390 });
	assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);
	assert.ok((await page.locate("#graph")).width > 300);
	assert.ok((await page.locate("tr[aria-level] td")).width > 200);
	assert.equal((await page.texts("th")).length, 2);
}

/** @param {Reader} page */
async function keepsRowsAndCrowds(page) {
	await page.open(path, { address: "#by=function" });
	await page.click("#sort-blocks");
	await page.click("tr[aria-level='1'][aria-expanded='false']");
	await page.click("tr[aria-level='2']");
	await page.click("tr[aria-level='1'] .quiet");
	await page.click("#flame .crowd");
	await page.assertText("#flame-status", /\[others\]/);
	const [state, address] = [await stateOf(page), await page.address()];
	await page.reload();
	assert.deepEqual(await stateOf(page), state);
	await page.follow(() => page.click("#finding-list a"));
	await page.travel(-1);
	assert.deepEqual(await stateOf(page), state);
	await page.open(path, { address });
	assert.deepEqual(await stateOf(page), state);
}

/**
 * Back undoes each of these in turn, and Forward does the first again.
 * @param {Reader} page
 * @param {(() => Promise<unknown>)[]} steps
 */
async function assertUndone(page, steps) {
	const states = [];
	for (const step of steps) {
		states.push(await stateOf(page));
		await step();
		await page.address();
	}
	for (const state of [...states].reverse()) {
		assert.notDeepEqual(await stateOf(page), state);
		await page.travel(-1);
		assert.deepEqual(await stateOf(page), state);
	}
	await page.travel(1);
	assert.deepEqual(await stateOf(page), states[1]);
}

/** @param {Reader} page */
async function tellsOfMisses(page) {
	await page.open(path, { address: "#process=<b>gone.1&at=1" });
	await page.assertText("#misses", /the process <b>gone\.1, which this report does not have\. This is server\./);
	await page.assertText("#moment option:checked, .mark.chosen", /peak/);
	await page.open(path, { address: "#at=99999" });
	await page.assertText("#misses", /the dump 99999, which/);
	await page.select("#moment", "#1 ");
	assert.deepEqual(await page.texts("#misses"), []);
}

/** @param {Reader} page */
async function showsTheKilledWorker(page) {
	await page.open("killed.html");
	const { findings: [first] } = JSON.parse(execFileSync("dmprof", ["why", "--json", "killed"], { encoding: "utf8" }));
	assert.match(first.text, /^python3\.\d+ was killed.* upload at workers\.py:\d+, .*(keeps growing|gained)/);
	assert.equal((await page.texts("#finding-list li"))[0], `ended${[first.text, ...first.next].join(" ")}`);
	await page.assertEvidence(/was killed.* gained ([\d.]+ MiB)/);
	await assertFitsAPhone(page, "killed.html");

	await page.open("killed.html");
	await assertUndone(page,
		[() => page.select("#process", `${first.process} `), () => page.select("#value", "private")]);
	const resident = summary("--process", first.process, "--by", "kind", "killed");
	const own = summary("--process", first.process, "--by", "kind", "--value", "private", "killed");
	assert.notEqual(own.dump, resident.dump);
	assert.deepEqual(await page.texts("#peak-size"), [mebibytes(resident.total)]);
	await page.select("#value", "private");
	assert.deepEqual(await page.texts("#peak-size"), [mebibytes(own.total)]);
	assert.equal(await page.total(), own.total);
}

await runScenario({
	async leak(page) {
		await page.open(path);
		await page.assertText("#finding-list li:first-child", /^grows.*answer.*server\.c:41/);
		await page.assertText("#finding-source mark", /body = fill\(malloc/);
		await page.assertText("#legend .name", /^answer$/m);
		await page.assertText("#legend .name", /^cache_page$/m);
		await page.click("#finding-list a");
		await page.address();
		await page.assertText("tr[aria-level='1']", /^[^\n]*server\.c:41.*\+/);

		await page.open(path);
		await page.click("#legend .name", "answer");
		await page.assertText("#within", /answer/);
		assert.doesNotMatch((await page.texts("#legend .name, #table .name")).join(), /cache_page/);

		await page.open(path);
		await page.assertEvidence(/^answer.* gained ([\d.]+ MiB)/);
		await page.assertEvidence(/ holds ([\d.]+ MiB)/);
		await page.tabTo("#legend");
		await page.press("Enter");
		await page.assertText("#within", /✕/);
		assert.ok(await page.evaluate(() => document.activeElement?.closest("#legend")?.id));
		await page.open(path);
		await assertColours(page);
		await assertFitsAPhone(page, path);
	},

	async compare(page) {
		await page.open(path);
		await page.clickAt(await alongTimeline(page, 0.4), { shift: true });
		const first = await choices(page);
		assert.ok(Number(first.base) < Number(first.moment), "the base is the earlier dump");
		await page.assertText("tr[aria-level='1']", /^answer.*\+/m);
		await page.clickAt(await alongTimeline(page, 0.8));
		const second = await choices(page);
		assert.equal(second.base, first.base);
		await page.press("ArrowRight");
		assert.equal(Number((await choices(page)).moment), Number(second.moment) + 1);
	},

	async link(page) {
		await page.open(path);
		await page.clickAt(await alongTimeline(page, 0.4), { shift: true });
		await page.drag(await alongTimeline(page, 0.3), await alongTimeline(page, 0.8));
		await page.click("#flame button", "answer");
		await page.search("main");
		const state = async () => [await choices(page),
			await page.texts("#flame button, tr[aria-level='1'], #graph, #matches")];
		const before = await state();
		const address = await page.address();
		await page.open(path);
		assert.notDeepEqual(await state(), before);
		await page.open(path, { address });
		assert.deepEqual(await state(), before);
		assert.equal((await page.texts("#timeline-reset, #flame-reset")).length, 2);

		await page.open(path);
		await assertUndone(page, [
			() => page.select("#by", "Function"),
			async () => page.drag(await alongTimeline(page, 0.3), await alongTimeline(page, 0.8)),
			() => page.click("#sort-blocks"),
			() => page.click("#flame .group"),
			() => page.click("#legend button:enabled"),
		]);
		await tellsOfMisses(page);
	},

	async search(page) {
		await page.open(path, { height: 600 });
		await page.search("server.c:41");
		await page.assertText("#matches", /MiB/);
		await page.press("Enter");
		await page.assertText("tr.revealed", /^answer/);
		await page.assertText("tr[aria-level='3']", /^server\.c:41/);
		assert.ok(await page.evaluate(() => [...document.querySelectorAll("tr[aria-level='3'] *")]
			.every((part) => getComputedStyle(part).userSelect !== "none")));
		await page.assertText("#terms dt", /heap-slack/);
		await page.assertText("#terms dd", /Another can be a few percent higher/);
		const width = () => page.evaluate(() => document.querySelector("#flame-pane")?.clientWidth ?? 0);
		const small = await width();
		await page.click("#flame-size");
		assert.ok(await width() > 1.5 * small);
		await page.press("Escape");
		assert.equal(await width(), small);
	},

	async service(page) {
		await page.open(path);
		const whole = summary("--process", "all", "--by", "kind", run);
		assert.deepEqual(await page.texts("#peak-size"), [mebibytes(whole.total)]);
		const names = await page.texts("#process-tree a");
		assert.equal(new Set(names).size, 5);
		assert.match(names[0], /the whole service, 4 processes/);
		await page.click("#process-tree a", names[4]);
		const address = await page.address();
		const { process } = await choices(page);
		await page.open(path, { address });
		assert.equal((await choices(page)).process, process);
		assert.notEqual(process, "all");
		await page.open(path, { address: `#process=${process.split(".").at(-1)}` });
		assert.equal((await choices(page)).process, process);
		await showsTheKilledWorker(page);
	},

	async churn(page) {
		await page.open(path);
		const [most] = JSON.parse(execFileSync("dmprof", ["churn", "--json", "--by", "caller-source", run],
			{ encoding: "utf8" })).rows;
		const counts = `${most.name.replace(/.*\//, "")}): ${most.allocations.toLocaleString("en-US")} allocations`;
		const share = `; ${Math.round(100 * most.temporary / most.allocations)}% are temporary.`;
		assert.ok((await page.texts("#notes p")).some((text) => text.includes(counts) && text.endsWith(share)));
	},

	async clang(page) {
		await page.open(path, { address: "#by=function" });
		const largest = "clang::ASTContext::CreateTypeSourceInfo";
		for (const level of [1, 2]) await page.click(`tr[aria-level="${level}"]`, largest);
		const rows = (await page.rows()).filter(({ level, name }) => level === 3 && !/more…|others/.test(name));
		assert.ok(rows.length > 1);
		for (const { name } of rows) assert.doesNotMatch(name, /\+0x/);
		await page.open(path);
		await page.assertText("#flame button", /(clang|llvm)::/);
		await page.assertText("#findings", /library functions, most of all clang::/);
		await page.assertText("#findings", /code and data of binaries, most of all lib(LLVM|clang)/);
		await assertColours(page);
		await keepsRowsAndCrowds(page);
	},

	async paths(page) {
		await page.open(path);
		assert.equal((await choices(page)).by, "holder");
		for (const name of [/^room\b/m, /^\.members\[\*\]/m, /^\.unread/m, /^std::vector<Message>/m])
			await page.assertText("#flame button", name);
		await page.assertText("#findings", /could be saved.*room\.members\[\*\]\.unread/);
		await page.assertText("tr[aria-level='2']", /^\.members\[\*\]\.unread/m);
		await page.assertText("#peak-owners .name", /^std::vector<Message>/m);
		await page.assertEvidence(/^([\d.]+ MiB) \(\d+%\) of .* held by room/);
		assert.ok((await page.texts("#findings a.text")).every((text) => !text.includes("could be saved")));
		await page.follow(() => page.click("#findings a.related"));
		await page.assertText("#within", /^std::/);
	},

	async cut(page) {
		await page.open(path, { isWhole: false });
		await page.assertText("body", /the file was cut short/);
		await page.open(run);
		assert.deepEqual(await page.texts("#loading"), []);
	},
});
