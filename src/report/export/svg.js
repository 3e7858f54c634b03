// Zoom and search for the flame graph that export_svg.c draws.
"use strict";

(() => {
	const LABELLED_PIXELS = 26;
	const PADDING_PIXELS = 7;
	const GAP_PIXELS = 8;

	/**
	 * @typedef {object} Frame
	 * @property {Element} element
	 * @property {Node} label
	 * @property {Element} size
	 * @property {string} name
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
		const size = /** @type {Element} */ (element.querySelector("tspan"));
		const label = /** @type {Node} */ (size.previousSibling);
		return {
			element,
			label,
			size,
			name: label.nodeValue ?? "",
			top: Number(element.getAttribute("y")),
			start,
			end: start + Number(element.getAttribute("data-value")),
		};
	});
	const root = frames[0];
	if (root.end === 0) {
		return;
	}
	let zoomed = root;

	const canvas = /** @type {HTMLCanvasElement} */ (
		document.createElementNS("http://www.w3.org/1999/xhtml", "canvas"));
	const ruler = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
	ruler.font = getComputedStyle(graph).font;

	/**
	 * What does not fit loses its size first, then its namespaces, and then its end.
	 * @param {Frame} frame
	 * @param {number} room In pixels.
	 */
	function fitLabel({ label, size, name }, room) {
		/** @param {string} text */
		const fits = (text) => ruler.measureText(text).width <= room;
		const hasSize = ruler.measureText(name + size.textContent).width + GAP_PIXELS <= room;
		size.classList.toggle("shown", hasSize);
		let text = name;
		while (!fits(text) && text.indexOf("::") > 0) {
			text = text.slice(text.indexOf("::") + 2);
		}
		if (!fits(text)) {
			const letters = Array.from(text).slice(0, room / 3);
			while (letters.length > 1 && !fits(`${letters.join("")}…`)) {
				letters.pop();
			}
			text = `${letters.join("")}…`;
		}
		label.nodeValue = text;
	}

	/** @param {Frame} focus */
	function zoom(focus) {
		zoomed = focus;
		const scale = 100 / (focus.end - focus.start);
		const percentPixels = /** @type {SVGSVGElement} */ (graph).width.baseVal.value / 100;
		for (const frame of frames) {
			const { element, top, start, end } = frame;
			const left = Math.max(start, focus.start);
			const width = (Math.min(end, focus.end) - left) * scale;
			element.classList.toggle("outside", width <= 0);
			if (!element.classList.toggle("narrow", width * percentPixels < LABELLED_PIXELS)) {
				fitLabel(frame, width * percentPixels - PADDING_PIXELS);
			}
			element.classList.toggle("caller", top < focus.top);
			element.setAttribute("x", `${(left - focus.start) * scale}%`);
			element.setAttribute("width", `${Math.max(width, 0)}%`);
		}
	}

	function highlight() {
		const wanted = search.value.toLowerCase();
		const matches = frames.slice(1).filter(({ element, name }) =>
			element.classList.toggle("match", wanted !== "" && name.toLowerCase().includes(wanted)));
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
	window.addEventListener("resize", () => zoom(zoomed));
	zoom(root);
	search.hidden = false;
	byId("hint").textContent = " Click to zoom; Esc resets.";
})();
