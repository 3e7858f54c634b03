/* What a reader does with the report of "story plain". usage: use.mjs SCENARIO PAGE RUN */
import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { mebibytes, runScenario, summary } from "./reader.mjs";
/** @import { Reader, Row } from "./reader.mjs" */

const [path, run] = process.argv.slice(3);

/** @param {string} reason */
function numberOf(reason) {
	const file = readdirSync(run).find((name) =>
		name.endsWith(".heap") && readFileSync(`${run}/${name}`, "utf8").includes(`\nReason: ${reason}\n`));
	return String(Number(file?.split(".")[2]));
}

/** @type {(rows: Row[] | undefined, name: string) => Row | undefined} */
const named = (rows, name) => rows?.find((row) => row.name === name);

/** @param {Reader} page */
async function showsThePeak(page) {
	const peak = summary("--by", "component,function", run);
	assert.deepEqual(await page.texts("#peak-size"), [mebibytes(peak.total)]);
	await page.assertText("#peak-when", /plus [0-9.]+ [KM]iB for the profiler$/);
	await page.assertText("#peak-groups li", new RegExp(`^story${mebibytes(peak.rows[0].resident)}`));
	await page.assertText("#peak-owners .name", /^fill_cache\nload_index$/m);
	await page.assertText(".mark.peak", /^peak$/);
	await page.assertSummary(run);
	await page.assertRows(peak.rows[0].rows ?? [], 2);
}

/** @param {Reader} page */
async function choosesAMoment(page) {
	const loaded = summary("--by", "component", "--at", numberOf("loaded"), run);
	const point = await page.underMark("loaded");
	await page.mouse("mouseMoved", point);
	await page.assertText("#legend li", new RegExp(`\nstory${mebibytes(loaded.rows[0].resident)}\n`));
	assert.equal(await page.total(), summary(run).total);
	await page.clickAt(point);
	await page.assertSummary("--at", numberOf("loaded"), run);
}

/** @param {Reader} page */
async function opensAndSorts(page) {
	await page.click("tr[aria-level='1']", "story");
	assert.deepEqual(await page.rows("tr[aria-level='2']"), []);
	await page.click("tr[aria-level='1']", "story");
	await page.click("tr[aria-level='2']", "load_index");
	await page.click("tr[aria-level='3']");
	const source = readFileSync(new URL("story.c", import.meta.url), "utf8").split("\n");
	const line = source.findIndex((text) => text.includes("malloc(8 * MIB)")) + 1;
	await page.assertText(".frames li",
		new RegExp(`^load_index page/story.c:${line}\ntell_plain page/story.c:\\d+\nmain `));

	await page.click("#sort-name");
	const names = await page.texts("tr[aria-level='1'] .name");
	assert.deepEqual(names, [...names].sort());
	await page.click("#sort-virtual");
	await page.click("#sort-virtual");
	const sizes = (await page.rows("tr[aria-level='1']")).map(({ numbers }) => numbers.virtual);
	assert.deepEqual(sizes, [...sizes].sort((a, b) => a - b));
	await page.click("#sort-resident");
}

/** @param {Reader} page */
async function compares(page) {
	await page.select("#moment", `#${numberOf("mapped")} `);
	const [from, to] = [await page.underMark("loaded"), await page.locate(".mark.chosen")];
	await page.clickAt(from);
	await page.clickAt(to, { shift: true });
	const [before, after] = [numberOf("loaded"), (await page.texts("#sort-after"))[0].slice("In #".length)]
		.map((at) => summary("--by", "component,function", "--at", at, run));
	assert.equal(await page.total(), after.total - before.total);

	const changes = await page.rows("tr[aria-level='2']");
	assert.deepEqual(changes.slice(0, 3).map(({ name }) => name), ["fill_cache", "load_index", "map_arena"]);
	for (const { name, numbers } of changes) {
		const [old, now] = [before, after].map(({ rows }) => named(named(rows, "story")?.rows, name)?.resident ?? 0);
		assert.deepEqual([numbers.before, numbers.after, numbers.resident], [old, now, now - old]);
	}
	await page.click("#flame button", "shrank");
	await page.click("#flame button", "load_index");
	await page.assertText("#flame-status", /^-8.0 MiB .* load_index/);
	await page.click("#flame-reset");
	await page.select("#base", "nothing");
	assert.equal(await page.total(), after.total);
}

/** @param {Reader} page */
async function zooms(page) {
	const [loaded, started] = [await page.underMark("loaded"), await page.underMark("started")];
	assert.deepEqual(await page.texts("#timeline-reset"), []);
	await page.drag({ ...loaded, x: loaded.x - 40 }, { ...loaded, x: loaded.x + 40 });
	assert.deepEqual(await page.texts(".mark span"), ["loaded"]);
	await page.click("#timeline-reset");
	assert.deepEqual(await page.underMark("started"), started);

	const whole = await page.locate("#flame button", "total");
	assert.ok((await page.locate("#flame button", "map_arena")).width < whole.width / 4);
	await page.click("#flame button", "map_arena");
	assert.equal((await page.locate("#flame button", "map_arena")).width, whole.width);
	await page.assertText("#flame button", /^total .*\nstory .*\nmap_arena\ntell_plain\nmain\n/);
	await page.click("#direction label", "Callers");
	await page.assertText("#flame button", /\nmain\ntell_plain\nfill_cache\nmap_arena/);
	await page.click("#flame-reset");
}

/** @param {Reader} page */
async function searches(page) {
	const functions = summary("--by", "function", "--at", numberOf("mapped"), run).rows;
	await page.select("#moment", `#${numberOf("mapped")} `);
	await page.press(..."/FILL_c");
	assert.deepEqual(await page.texts("#flame .matched"), ["fill_cache"]);
	assert.deepEqual(await page.texts("tr[aria-level] .name"), ["story", "fill_cache"]);
	assert.equal(await page.total(), named(functions, "fill_cache")?.resident);
	await page.assertText("#matches", /^12.5 MiB \(.*%\) matches;/);
	await page.press("(");
	await page.assertText("#matches", /^Nothing matches$/);
	await page.press("Escape");
}

/** @param {Reader} page */
async function switches(page) {
	const colours = await page.colours("tr[aria-level='1']");
	assert.equal((await page.colours("#legend li")).story, colours.story);
	assert.notEqual(colours.libc, colours.story);
	assert.deepEqual(await page.evaluate(() => document.getElementById("policy")?.innerText), "l1\nl2");
	await page.select("#policy", "l2");
	await page.assertSummary("-p", "l2", "--at", numberOf("mapped"), run);
	await page.select("#by", "Kind");
	await page.assertRows(summary("--by", "kind", "--at", numberOf("mapped"), run).rows);
	await page.assertText("#legend .name", /\nheap\ntotal$/);

	await page.select("#by", "Component");
	await page.select("#policy", "l1");
	await page.select("#moment", `#${numberOf("started")} `);
	const later = await page.colours("tr[aria-level='1']");
	assert.deepEqual([later.story, later.libc], [colours.story, colours.libc]);
}

await runScenario({
	async mouse(page) {
		await page.openByComponent(path);
		for (const step of [showsThePeak, choosesAMoment, opensAndSorts, compares, zooms, searches, switches])
			await step(page);
	},

	async keyboard(page) {
		await page.openByComponent(path, "dark");
		const scheme = () => page.evaluate(() => getComputedStyle(document.body).colorScheme);
		assert.equal(await scheme(), "dark");
		await page.tabTo("#theme");
		await page.press("Enter");
		assert.equal(await scheme(), "light");

		await page.tabTo("#plot");
		await page.press("Home", "ArrowRight");
		assert.equal(await page.total(), summary("--at", "2", run).total);
		await page.press("Shift+End");
		assert.equal(await page.total(), summary("--at", "last", run).total - summary("--at", "2", run).total);
		await page.press("Escape", "p", "+");
		assert.equal(await page.total(), summary(run).total);
		await page.assertText("#timeline-reset", /Reset/);
		await page.press("0");
		assert.deepEqual(await page.texts("#timeline-reset"), []);

		await page.tabTo("#table-body");
		await page.press("ArrowDown", "ArrowRight", "ArrowRight", "Enter");
		await page.assertText(".frames .owning", /^fill_cache /);
		await page.press("ArrowLeft", "ArrowLeft", "ArrowLeft", "ArrowLeft");
		assert.match(await page.focused(), /^story/);
		assert.deepEqual(await page.rows("tr[aria-level='3']"), []);

		await page.tabTo("#flame");
		await page.press("ArrowDown", "ArrowDown", "ArrowRight", "Enter");
		assert.equal(await page.focused(), "load_index, 8.0 MiB");
		await page.assertText("#flame button", /^total .*\nstory .*\nload_index\ntell_plain\n/);
		await page.press("Escape");
		await page.assertText("#flame button", /\nfill_cache\nload_index\n/);
	},
});
