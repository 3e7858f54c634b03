/* The report of a Go heap profile. usage: page.mjs go PAGE PROFILE */
import assert from "node:assert/strict";
import { runScenario, summary } from "../page/reader.mjs";

await runScenario({
	async go(page, path, profile) {
		await page.open(path);
		await page.assertText("#caveats", /from Go, and holds no residency/);
		assert.equal(await page.total(), summary(profile).total);
		await page.search("main.newEntry");
		assert.ok((await page.rows()).some((row) => row.name === "main.newEntry"));
	},
});
