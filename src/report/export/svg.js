// Zoom and search for the flame graph that svg.c draws.
"use strict";

(() => {
	const LABELLED_PIXELS = 26;
	const PADDING_PIXELS = 7;
	const GAP_PIXELS = 8;

	/**
	 * @typedef {object} Frame
	 * @property {SVGElement} element
	 * @property {Node} label
	 * @property {Element} size
	 * @property {string} name
	 * @property {number} node Its place among all frames, drawn or not, in depth-first order.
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
			element: /** @type {SVGElement} */ (element),
			label,
			size,
			name: label.nodeValue ?? "",
			node: Number(element.getAttribute("data-node")),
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
	let selected = root;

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

	/** Unpacks all stacks, as svg_stacks.h describes them. Element 0 of each array is the root's. */
	async function readStacks() {
		const bytes = Uint8Array.from(atob(byId("stacks").textContent ?? ""), (byte) => byte.charCodeAt(0));
		const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
		const lines = (await new Response(stream).text()).split("\n");
		/** @type {number[][]} */
		const [climbs, indexes, values] = lines.slice(0, 3).map((line) => JSON.parse(`[0,${line}]`));
		const parents = new Uint32Array(climbs.length);
		for (let node = 1; node < climbs.length; node++) {
			parents[node] = node - 1;
			for (let climbed = 0; climbed < climbs[node]; climbed++) {
				parents[node] = parents[parents[node]];
			}
		}
		// A frame that is too narrow to draw is shown by its nearest caller that is drawn.
		const shownBy = new Uint32Array(climbs.length);
		for (const { node } of frames) {
			shownBy[node] = node;
		}
		for (let node = 1; node < climbs.length; node++) {
			shownBy[node] ||= shownBy[parents[node]];
		}
		const names = [];
		for (let line = 3; line < lines.length; line += 3) {
			names.push(lines.slice(line, line + 3).map((name) => name.toLowerCase()));
		}
		return { names, indexes, values, parents, shownBy };
	}

	/** @param {number} value */
	function share(value) {
		const percent = (100 * value / root.end).toFixed(1);
		return percent === "0.0" ? "under 0.1%" : `${percent}%`;
	}

	/** @param {Awaited<ReturnType<typeof readStacks>>} stacks */
	function highlight({ names, indexes, values, parents, shownBy }) {
		const wanted = search.value.toLowerCase();
		// Nearly all files share some folders, so those count only in a search that has a slash.
		/** @param {string} path */
		const searched = (path) => (wanted.includes("/") ? path : path.slice(path.lastIndexOf("/") + 1));
		const fits = names.map(([name, ...files]) =>
			wanted !== "" && [name, ...files.map(searched)].some((text) => text.includes(wanted)));
		// For each node, the outermost match among it and its callers, or 0. So a stack counts once.
		const outermost = new Uint32Array(parents.length);
		const holders = new Set();
		let covered = 0;
		let undrawn = 0;
		for (let node = 1; node < parents.length; node++) {
			const match = outermost[node] = outermost[parents[node]] || (fits[indexes[node]] ? node : 0);
			covered += match && values[node];
			if (shownBy[match] !== match) {
				undrawn += values[node];
				holders.add(shownBy[match]);
			}
		}
		for (const { element, node } of frames) {
			element.classList.toggle("match", node > 0 && fits[indexes[node]]);
			element.classList.toggle("holds-match", holders.has(node));
		}
		graph.classList.toggle("searching", wanted !== "");
		const note = undrawn ? `; ${share(undrawn)} is too narrow to draw, below the pale frames` : "";
		byId("matched").textContent = wanted && (covered ? `${share(covered)} matches${note}` : "No matches");
		byId("matched").setAttribute("data-value", String(covered));
	}

	/**
	 * Only the selected frame is a stop for Tab, so that Tab leaves the graph at once.
	 * @param {Frame | undefined} frame
	 */
	function select(frame) {
		selected.element.tabIndex = -1;
		selected = frame ?? selected;
		selected.element.tabIndex = 0;
		selected.element.focus();
	}

	/** @type {(a: Frame, b: Frame) => boolean} */
	const overlap = (a, b) => a.start < b.end && b.start < a.end;

	/**
	 * Returns the frame that an arrow key leads to. Frames are in order of row, and the widest callee comes first.
	 * @param {string} key
	 */
	function neighbour(key) {
		const shown = frames.filter((frame) => overlap(frame, zoomed));
		const row = shown.filter(({ top }) => top === selected.top);
		const column = shown.filter((frame) => overlap(frame, selected));
		const line = key === "ArrowLeft" || key === "ArrowRight" ? row : column;
		return line[line.indexOf(selected) + (key === "ArrowLeft" || key === "ArrowUp" ? -1 : 1)];
	}

	/** Selects the widest match, or failing that the widest frame that stands for one. */
	function showMatch() {
		const widestFirst = [...frames].sort((a, b) => (b.end - b.start) - (a.end - a.start));
		const [match] = ["match", "holds-match"].flatMap((name) =>
			widestFirst.filter(({ element }) => element.classList.contains(name)));
		if (match) {
			zoom(overlap(match, zoomed) ? zoomed : root);
			select(match);
		}
	}

	/**
	 * Returns whether the key has a meaning here.
	 * @param {KeyboardEvent} event
	 */
	function act({ key, target }) {
		if (key === "Escape") {
			zoom(root);
			select(selected);
		} else if (target === search && key === "Enter") {
			showMatch();
		} else if (key === "Enter") {
			zoom(selected);
		} else if (target !== search && key === "/") {
			search.focus();
		} else if (target !== search && key.startsWith("Arrow")) {
			select(neighbour(key));
		} else {
			return false;
		}
		return true;
	}

	for (const frame of frames) {
		frame.element.setAttribute("role", "button");
		frame.element.addEventListener("click", () => {
			zoom(frame);
			select(frame);
		});
	}
	document.addEventListener("keydown", (event) => {
		if (!event.altKey && !event.ctrlKey && !event.metaKey && !event.isComposing && act(event)) {
			event.preventDefault();
		}
	});
	window.addEventListener("resize", () => zoom(zoomed));
	zoom(root);
	root.element.tabIndex = 0;
	byId("hint").textContent = "Click, or use the arrow keys and Enter, to zoom; Esc zooms out.";
	readStacks().then((stacks) => {
		search.addEventListener("input", () => highlight(stacks));
		search.hidden = false;
	});
})();
