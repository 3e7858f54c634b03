// Zoom and search for the flame graph that export_svg.c draws.
"use strict";

(() => {
	const LABELLED_PERCENT = 2;

	/**
	 * @typedef {object} Frame
	 * @property {Element} element
	 * @property {string} name In lower case.
	 * @property {number} top
	 * @property {number} start
	 * @property {number} end
	 */

	/** @param {string} id */
	const byId = (id) => /** @type {Element} */ (document.getElementById(id));
	const graph = byId("frames");
	const search = /** @type {HTMLInputElement} */ (byId("search"));

	/** @type {Frame[]} */
	const frames = Array.from(graph.children, (element) => {
		const start = Number(element.getAttribute("data-start"));
		return {
			element,
			name: (element.querySelector("text")?.firstChild?.nodeValue ?? "").toLowerCase(),
			top: Number(element.getAttribute("y")),
			start,
			end: start + Number(element.getAttribute("data-value")),
		};
	});
	const root = frames[0];
	if (root.end === 0) {
		return;
	}

	/** @param {Frame} focus */
	function zoom(focus) {
		const scale = 100 / (focus.end - focus.start);
		for (const { element, top, start, end } of frames) {
			const left = Math.max(start, focus.start);
			const width = (Math.min(end, focus.end) - left) * scale;
			element.classList.toggle("outside", width <= 0);
			element.classList.toggle("narrow", width < LABELLED_PERCENT);
			element.classList.toggle("caller", top < focus.top);
			element.setAttribute("x", `${(left - focus.start) * scale}%`);
			element.setAttribute("width", `${Math.max(width, 0)}%`);
		}
	}

	function highlight() {
		const wanted = search.value.toLowerCase();
		const matches = frames.filter((frame) =>
			frame.element.classList.toggle("match", wanted !== "" && frame.name.includes(wanted)));
		// A match below another is counted once.
		let covered = 0;
		let reached = 0;
		for (const { start, end } of matches.sort((a, b) => a.start - b.start)) {
			covered += Math.max(0, end - Math.max(start, reached));
			reached = Math.max(reached, end);
		}
		graph.classList.toggle("searching", wanted !== "");
		byId("matched").textContent = wanted && `${(100 * covered / root.end).toFixed(1)}% matches`;
	}

	for (const frame of frames) {
		frame.element.addEventListener("click", () => zoom(frame));
	}
	search.addEventListener("input", highlight);
	document.addEventListener("keydown", (event) => {
		if (event.key === "Escape") {
			search.value = "";
			highlight();
			zoom(root);
		} else if (event.key === "/" && event.target !== search) {
			event.preventDefault();
			search.focus();
		}
	});
	search.hidden = false;
	byId("hint").textContent = " Click to zoom; Esc resets.";
})();
