/* Reports of other sorts of run. Each NAME.html is of the folder NAME. usage: runs.mjs SCENARIO */
import assert from "node:assert/strict";
import { copyFileSync } from "node:fs";
import { runScenario, summary } from "./reader.mjs";

await runScenario({
	async sorts(page) {
		await page.openByComponent("format1.html");
		await page.assertSummary("format1");
		const colours = await page.colours("tr[aria-level='1']");
		await page.select("#process", "worker.78");
		await page.assertSummary("--process", "78", "format1");
		await page.assertText("h1, #legend-heading", /^worker.78\nDump 1, the only one/);
		await page.select("#process", "server.77");
		assert.deepEqual(await page.colours("tr[aria-level='1']"), colours);

		await page.openByComponent("chromium.html");
		await page.assertSummary("-p", "classic.json", "--at", "first", "chromium");
		assert.deepEqual(await page.evaluate(() => document.getElementById("policy")?.innerText),
			"classic.json\nl1\nl2");
		await page.select("#moment", "#2 ");
		await page.assertSummary("-p", "classic.json", "--at", "2", "chromium");

		await page.openByComponent("snapshot.html");
		await page.assertSummary("snapshot");
		await page.assertText("#peak-owners-heading, #caveats", /^Largest mappings\nNo allocation was recorded/);
		assert.doesNotMatch((await page.texts("#findings")).join(), /function/);

		await page.open("core.html");
		await page.assertText("#peak-heading, th", /^memory in the core file\n.*\nIn the core\n/);

		// A server answers a reload with a newer report.
		await page.open("live.html");
		await page.assertText("#finding-list b", /largest/);
		await page.assertText("#finding-list li", /^unseendmprof\.\d+ was run and not recorded/m);
		assert.doesNotMatch((await page.texts("#findings b")).join(), /ended/);
		await page.select("#by", "Kind");
		assert.equal(await page.address(), "#by=kind");
		const total = await page.total();
		copyFileSync("later.html", "live.html");
		await page.reload();
		assert.ok(await page.total() > total + 19e6);
		copyFileSync("format1.html", "live.html");
		await page.reload();
		await page.assertText("h1, #misses", /^server\.77$/);
	},

	async graphless(page, run) {
		await page.openByComponent(`${run}.html`);
		await page.assertSummary(run);
		await page.assertText("#no-graph", /built without dygraphs/);
		await page.select("#moment", "#1 ");
		await page.assertSummary("--at", "1", run);
		await page.assertText("#legend-heading", /^Dump 1/);
	},

	async notice(page, file, text) {
		await page.openByComponent(file);
		await page.assertText("#caveats", new RegExp(text));
	},

	async ended(page) {
		await page.openByComponent("ended.html");
		for (const number of [1, 2]) {
			await page.select("#moment", `#${number} `);
			await page.assertText("#caveats", /server\.77 was killed.*only 62% of its highest RSS of 100\.0 MiB/s);
		}
		await page.assertText("#notes", /child\.79 could not be read: it has no dump.*\(<b>no room<\/b>\)/);
	},

	async caveats(page) {
		await page.openByComponent("sampled.html");
		await page.assertSummary("sampled");
		await page.assertText("#caveats", /numbers are estimates/);
		await page.assertText("tr[aria-level='2']", /^fill_cache~.*±/m);
		await page.select("#by", "Kind");
		const errors = new Map((await page.rows("tr[aria-level='1']")).map((row) => [row.name, row.numbers.error]));
		// The page keeps each stack's error in whole bytes.
		for (const { name, error = 0 } of summary("--by", "kind", "sampled").rows)
			assert.ok(Math.abs((errors.get(name) ?? NaN) - error) <= 2, name);
		assert.ok(errors.get("heap-other"));

		await page.openByComponent("troubled.html");
		await page.assertText("#caveats", /trouble in dump 2/);
		assert.equal((await page.texts(".mark.trouble")).length, 1);
		await page.select("#moment", "#2 ");
		await page.assertText("#caveats", /^The recording had trouble: the disk was full$/);
		await page.assertText("#notes", /worker.78 could not be read: .*worker.78.0001.heap:\d+: /);

		await page.openByComponent("foreign.html");
		await page.assertText("#caveats", /gperftools, and holds no residency/);
		await page.assertText("th", /\nAllocated\nShare\nBlocks$/);
		assert.doesNotMatch((await page.texts("#peak")).join(), /resident/i);
		assert.equal(await page.total(), summary("foreign").total);
	},

	async hostile(page) {
		await page.openByComponent("hostile.html");
		const start = '</script><img src=x onerror=alert(1)><!--"\';';
		const shown = `${start}\\x0a\uFFFDxxx`;
		await page.click("tr[aria-level='2']", start);
		await page.click("tr[aria-level='3']");
		for (const selector of ["#peak-groups .name", "#peak-owners .name", "#legend .name", "tr[aria-level='1']"])
			assert.ok((await page.texts(selector)).some((text) => text.startsWith(start)), selector);
		for (const selector of ["tr[aria-level='2']", ".frames .owning", ".frames p", "#command", "#notes"])
			assert.ok((await page.texts(selector)).join().includes(shown), selector);
		await page.assertText(".frames p", /thread <\/script>"\uFFFD · context <\/script>/);
		await page.press(..."/<img");
		await page.click("#flame .matched:not(.group)");
		assert.ok((await page.texts("#flame-status"))[0].includes(shown));
		const [largest] = summary("-p", "hostile.json", "--by", "component", "hostile").rows;
		assert.equal(await page.total(), largest.resident);
		assert.deepEqual(await page.evaluate(() =>
			[document.images.length, document.scripts.length, document.documentElement.scrollWidth]), [0, 4, 1366]);
	},

	async folded(page, run, component, ...numbers) {
		await page.openByComponent(`${run}.html`);
		await page.assertText("#notes", /smallest stacks and mappings are folded into \[others\]/);
		for (const number of numbers) {
			await page.select("#moment", `#${number} `);
			const expected = summary("--by", "component", "--at", number, run);
			assert.deepEqual((await page.rows("tr[aria-level='1']")).slice(0, 5).map((row) => row.numbers.resident),
				expected.rows.slice(0, 5).map(({ resident }) => resident));
			assert.equal(await page.total(), expected.total);
		}

		await page.search("[others]");
		const opened = "tr[aria-level='1'][aria-expanded='true']";
		if ((await page.rows(opened)).length > 0) await page.click(opened);
		await page.click("tr[aria-level='1']", component);
		const name = (await page.texts("tr[aria-level='2'][aria-expanded] .name"))[0];
		await page.click("tr[aria-level='2']", name);
		const [others, ...rest] = await page.rows("tr[aria-level='3']");
		assert.deepEqual([others.name, others.numbers.resident > 0, rest], ["[others]", true, []]);

		// With what was folded, the function's stacks still add up to all that it holds.
		await page.search(name);
		const stacks = await page.rows("tr[aria-level='3']");
		const expected = summary("--by", "component,function", "--at", numbers[numbers.length - 1], run).rows
			.find((row) => row.name === component)?.rows?.find((row) => row.name === name);
		assert.equal(stacks.reduce((sum, row) => sum + row.numbers.resident, 0), expected?.resident);
	},

	async crowd(page, count) {
		await page.openByComponent("crowd.html");
		assert.equal(await page.evaluate(() => document.querySelectorAll("#process option").length), Number(count));
		await page.select("#process", "worker.1150 ");
		await page.assertSummary("--process", "worker.1150", "crowd");
	},
});
