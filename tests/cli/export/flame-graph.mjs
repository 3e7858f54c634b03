/* What a reader does with the file of export svg. usage: flame-graph.mjs SCENARIO FILE [FOLDED-FILE] */
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { Browser } from "../page/browser.mjs";

const [scenario, path, foldedPath] = process.argv.slice(2);
const page = new Browser();

async function open(theme = "light") {
	await page.open(path, { theme });
	await page.evaluate(async () => {
		while (document.querySelector("#search[hidden]")) await new Promise(requestAnimationFrame);
	});
}

/** @param {string[]} names Returns the percentage of the graph's width that each of these frames has. */
const widths = (...names) => page.evaluate((wanted) => {
	const titles = [...document.querySelectorAll("#frames title")];
	const pixels = ["all", ...wanted].map((name) => titles.find((title) => title.textContent?.startsWith(`${name}\n`))
		?.nextElementSibling?.getBoundingClientRect().width ?? NaN);
	return pixels.slice(1).map((width) => Math.round(100 * width / pixels[0]));
}, names);

/** @param {string} selector */
const namesOf = async (selector) => (await page.evaluate((wanted) =>
	[...document.querySelectorAll(`${wanted} > title`)].map((title) => title.textContent?.split("\n")[0]), selector));

/** @param {string} text */
async function searchFor(text) {
	await page.press("/");
	await page.evaluate(() => /** @type {HTMLInputElement} */ (document.activeElement).select());
	await page.press(...text);
	return (await page.texts("#matched"))[0];
}

/** The lowest contrast, as WCAG defines it, between a label and what is behind it. */
const lowestContrast = () => page.evaluate(() => {
	/** @type {(element: Element | null, behind: number[]) => number[]} */
	const paint = (element, behind) => {
		const { fill, fillOpacity } = getComputedStyle(/** @type {Element} */ (element));
		return behind.map((under, i) => under + (Number(fill.match(/\d+/g)?.[i]) - under) * Number(fillOpacity));
	};
	/** @param {number[]} colour */
	const brightness = (colour) => colour.reduce((sum, channel, i) =>
		sum + [0.2126, 0.7152, 0.0722][i] * ((channel / 255 + 0.055) / 1.055) ** 2.4, 0.05);
	const paper = paint(document.getElementById("paper"), [0, 0, 0]);
	return Math.min(...[...document.querySelectorAll("#frames text, #frames tspan")].map((label) => {
		const behind = paint(label.closest("svg")?.querySelector("rect") ?? null, paper);
		const ratio = brightness(behind) / brightness(paint(label, behind));
		return Math.max(ratio, 1 / ratio);
	}));
});

async function zoomsByMouse() {
	assert.deepEqual(await widths("Session::open"), [44]);
	await page.click("#frames svg", "Session::open");
	assert.deepEqual(await widths("Session::open", "main", "[binary]"), [100, 100, 0]);
	await page.press("Escape");
	assert.deepEqual(await widths("Session::open"), [44]);
}

async function zoomsByKeyboard() {
	await page.press("Tab");
	assert.deepEqual(await namesOf(":focus-visible"), ["all"]);
	await page.press("ArrowUp", "ArrowDown", "ArrowDown", "ArrowLeft", "ArrowRight");
	assert.deepEqual(await namesOf(":focus-visible"), ["Arena::extend"]);
	await page.press("Enter");
	assert.deepEqual(await widths("Arena::extend", "Session::open"), [100, 0]);
	await page.press("ArrowLeft", "ArrowUp", "ArrowDown");
	assert.deepEqual(await namesOf(":focus-visible"), ["Arena::extend"]);
	await page.press("ArrowUp", "Enter");
	assert.deepEqual(await widths("main", "Session::open"), [100, 70]);
	await page.press("Tab");
	assert.equal(await page.evaluate(() => document.activeElement?.id), "search");
}

async function keepsTheSearch() {
	assert.equal(await searchFor("OPE"), "43.8% matches");
	for (const keys of [["Escape"], ["/", "Enter", "Enter", "Escape"]]) {
		await page.press(...keys);
		assert.deepEqual(await widths("Session::open"), [44]);
		assert.deepEqual(await namesOf(".searching .match"), ["Session::open", "operator new"]);
		assert.equal(await page.evaluate(() => document.querySelector("input")?.value), "OPE");
	}
	assert.deepEqual(await namesOf(":focus"), ["Session::open"]);
	assert.equal(await searchFor("absent"), "No matches");
	assert.match(await searchFor("server"), /^68\.8% matches/);
}

/** @type {Record<string, () => Promise<void>>} */
const scenarios = {
	async use() {
		for (const step of [zoomsByMouse, zoomsByKeyboard, keepsTheSearch]) {
			await open();
			await step();
		}
		for (const theme of ["light", "dark"]) {
			await open(theme);
			await page.click("#frames svg", "operator new");
			assert.ok((await namesOf(".caller")).includes("main"));
			assert.ok(await lowestContrast() >= 4.5, `zoomed, ${theme}`);
			await searchFor("open");
			assert.ok(await lowestContrast() >= 4.5, `searching, ${theme}`);
		}
	},

	async hostile() {
		await open();
		assert.equal(await searchFor("ope"), "43.8% matches");
		assert.equal(await searchFor("<script>x()"), "1.6% matches");
		assert.equal(await page.evaluate(() => document.querySelectorAll("script").length), 1);
	},

	async large() {
		await open();
		const lines = readFileSync(foldedPath, "utf8").trim().split("\n");
		/** @param {string} text */
		const sum = (text) => lines.filter((line) => line.replace(/ \d+$/, "").includes(text))
			.reduce((total, line) => total + Number(line.split(" ").at(-1)), 0);
		for (const text of ["main", "digit_7", "_2", "digit", "hold_block"]) {
			const shown = await searchFor(text);
			assert.ok(shown.startsWith(`${(100 * sum(text) / sum("")).toFixed(1)}% matches`), `${text}: ${shown}`);
			assert.equal(await page.evaluate(() => document.getElementById("matched")?.dataset.value), `${sum(text)}`);
		}
		assert.deepEqual(await namesOf(".match"), []);
		assert.match((await page.texts("#matched"))[0], /; 100.0% is too narrow to draw/);
		await page.press("Enter");
		assert.deepEqual(await namesOf(".holds-match:focus"), ["descend"]);
		for (const file of ["many-stacks.c", "bench/many-stacks.c"]) {
			await searchFor(file);
			const matched = await page.evaluate(() => document.getElementById("matched")?.dataset.value);
			assert.equal(matched, `${sum("main")}`);
		}
	},
};

try {
	await scenarios[scenario]();
	assert.deepEqual(page.complaints, []);
} finally {
	await page.close();
}
