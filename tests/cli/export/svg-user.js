// Runs inside a flame graph: zooms, searches and resets, and notes what it saw on the root element.
"use strict";

(() => {
	/** @param {string} name */
	function frame(name) {
		const titles = Array.from(document.querySelectorAll("#frames title"));
		const title = titles.find((each) => each.textContent?.startsWith(`${name}\n`));
		return /** @type {SVGSVGElement} */ (title?.parentNode);
	}

	/** @param {SVGSVGElement} box */
	const pixels = (box) => box.querySelector("rect")?.getBoundingClientRect().width ?? NaN;
	/** @param {string} name */
	const percent = (name) => Math.round(100 * pixels(frame(name)) / pixels(frame("all")));

	const seen = [`drawn ${percent("Session::open")}`];
	frame("Session::open").dispatchEvent(new MouseEvent("click"));
	seen.push(`zoomed ${percent("Session::open")} ${percent("main")} ${percent("[binary]")}`);
	document.dispatchEvent(new KeyboardEvent("keydown", { key: "Escape" }));
	seen.push(`reset ${percent("Session::open")}`);

	const search = /** @type {HTMLInputElement} */ (document.getElementById("search"));
	search.value = "OPE";
	search.dispatchEvent(new Event("input"));
	seen.push(`${document.querySelectorAll(".match").length} found`);
	seen.push(document.getElementById("matched")?.textContent ?? "");
	seen.push(`${document.querySelectorAll("script").length} scripts`);
	document.documentElement.setAttribute("data-seen", seen.join(", "));
})();
