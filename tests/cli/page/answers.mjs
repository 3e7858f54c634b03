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
 * Links are followed, and the address is brought up to date, a moment later.
 * @param {Reader} page
 */
async function addressOf(page) {
	await page.settle();
	return page.evaluate(async () => {
		await new Promise((resolve) => { setTimeout(resolve, 200); });
		return location.hash;
	});
}

await runScenario({
	async leak(page) {
		await page.open(path);
		await page.assertText("#finding-list li:first-child", /^grows.*answer.*server\.c:41/);
		await page.assertText("#finding-source mark", /body = fill\(malloc/);
		await page.assertText("#legend .name", /^answer$/m);
		await page.assertText("#legend .name", /^cache_page$/m);
		await page.click("#finding-list a");
		await addressOf(page);
		await page.assertText("tr[aria-level='1']", /^[^\n]*server\.c:41.*\+/);

		await page.open(path);
		await page.click("#legend .name", "answer");
		await page.assertText("#within", /answer/);
		assert.doesNotMatch((await page.texts("#legend .name, #table .name")).join(), /cache_page/);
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
		const address = await addressOf(page);
		await page.open(path);
		assert.notDeepEqual(await state(), before);
		await page.open(path, { address });
		assert.deepEqual(await state(), before);
		assert.equal((await page.texts("#timeline-reset, #flame-reset")).length, 2);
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
	},

	async service(page) {
		await page.open(path);
		const whole = summary("--process", "all", "--by", "kind", run);
		assert.deepEqual(await page.texts("#peak-size"), [mebibytes(whole.total)]);
		const names = await page.texts("#process-tree a");
		assert.equal(new Set(names).size, 5);
		assert.match(names[0], /the whole service, 4 processes/);
		await page.click("#process-tree a", names[4]);
		const address = await addressOf(page);
		const { process } = await choices(page);
		await page.open(path, { address });
		assert.equal((await choices(page)).process, process);
		assert.notEqual(process, "all");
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
	},

	async paths(page) {
		await page.open(path);
		assert.equal((await choices(page)).by, "holder");
		for (const name of [/^room\b/m, /^\.members\[\*\]/m, /^\.unread/m, /^std::vector<Message>/m])
			await page.assertText("#flame button", name);
		await page.assertText("#findings", /could be saved.*room\.members\[\*\]\.unread/);
	},

	async cut(page) {
		await page.open(path, { isWhole: false });
		await page.assertText("body", /the file was cut short/);
		await page.open(run);
		assert.deepEqual(await page.texts("#loading"), []);
	},
});
