/* The flame graph, which hangs from its root. Levels are drawn as they scroll into sight. */
import { NEUTRAL, colourOf } from "./colours.js";
import { byId, make, onKeys, paint } from "./dom.js";
import { GREW, childrenOf, crowdOf, flameRoot, lineageOf, matchesUnder, nodeAt, pathOf } from "./flame_tree.js";
import { clip, dropScopes, formatChange, formatShare, formatSize } from "./format.js";
import { frameMatches, textMatches } from "./items.js";
import { locationOf } from "./table_rows.js";
/** @import { FlameNode, Step } from "./flame_tree.js" */
/** @import { Frame } from "./process.js" */
/** @import { Item, View } from "./items.js" */

/**
 * @typedef {object} Box
 * @property {FlameNode} node
 * @property {number} level
 * @property {number} left As a share of the graph's width, like width.
 * @property {number} width
 * @property {HTMLElement} element
 */

const LEVEL_PIXELS = 19;
const SPARE_LEVELS = 10;
const NARROWEST_PIXELS = 14;
const CHARACTER_PIXELS = 6.5;
const FEWEST_CHARACTERS = 5;
const SHOWN_ANCESTORS = 3;

/** @param {boolean} [isWanted] The default is the other size. */
function enlargeFlame(isWanted) {
	const isLarge = byId("flame-pane").classList.toggle("large", isWanted);
	byId("flame-size").textContent = isLarge ? "Shrink" : "Enlarge";
}

export class Flame {
	/** @type {Box[][]} */
	#levels = [];
	/** @type {Box | undefined} The box that Tab stops at. */
	#current;
	/** @type {FlameNode | undefined} */
	#zoomed;
	#pixels = 0;
	#shownMatches = 0;
	#view;
	#change;

	/**
	 * @param {View} view
	 * @param {(changed: Partial<View>) => void} change
	 */
	constructor(view, change) {
		this.#change = change;
		this.#view = view;
		onKeys(byId("flame"), {
			ArrowLeft: () => this.#moveAlong(-1),
			ArrowRight: () => this.#moveAlong(1),
			ArrowUp: () => this.#moveAcross(-1),
			ArrowDown: () => this.#moveAcross(1),
			Escape: () => this.#zoom(this.#levels[0][0].node),
		});
		byId("flame-reset").addEventListener("click", () => this.#zoom(this.#levels[0][0].node));
		byId("flame").addEventListener("mouseleave", () => this.#describe(this.#current));
		byId("flame-scroll").addEventListener("scroll", () => this.#extend());
		byId("flame-size").addEventListener("click", () => enlargeFlame());
		// This comes before the zoom's own Esc, and hears it wherever the focus is.
		document.addEventListener("keydown", (event) => {
			if (event.key !== "Escape" || !byId("flame-pane").classList.contains("large")) return;
			event.stopPropagation();
			enlargeFlame(false);
			byId("flame-size").focus();
		}, true);
		new ResizeObserver(() => {
			if (byId("flame").clientWidth === this.#pixels) this.#extend();
			else this.#render();
		}).observe(byId("flame-scroll"));
	}

	/**
	 * The zoom stays, as far as the new graph has its frames.
	 * @param {View} view
	 * @param {Item[]} items
	 */
	show(view, items) {
		this.#zoomed = nodeAt(flameRoot(view, items), view.path);
		this.#view = view;
		this.#shownMatches = 0;
		this.#render();
	}

	/** Returns an item of the match that it went to. */
	zoomToNextMatch() {
		const root = this.#levels[0][0].node;
		const matches = this.#view.query ? matchesUnder(root, (step) => this.#isMatch(step)) : [];
		const match = matches[this.#shownMatches++ % matches.length];
		if (match) this.#zoom(nodeAt(root, match.path), false);
		return match?.strand.item;
	}

	/** @param {Step | Frame | undefined} step */
	#isMatch(step) {
		const { query } = this.#view;
		return step !== undefined && ("module" in step ? frameMatches(step, query) : textMatches(step.name, query));
	}

	#render() {
		if (!this.#zoomed) return;
		this.#pixels = byId("flame").clientWidth;
		byId("flame").replaceChildren();
		byId("flame-reset").hidden = this.#zoomed.depth === 0;
		const [root, ...rest] = lineageOf(this.#zoomed);
		this.#levels = [root, ...rest.slice(-SHOWN_ANCESTORS)]
			.map((node, level) => [this.#addBox(node, level, 0, 1)]);
		this.#setCurrent(this.#levels[this.#levels.length - 1][0]);
		this.#extend();
	}

	#extend() {
		const { scrollTop, clientHeight } = byId("flame-scroll");
		const wanted = (scrollTop + clientHeight) / LEVEL_PIXELS + SPARE_LEVELS;
		while (this.#levels.length > 0 && this.#levels.length < wanted) {
			const level = this.#levels[this.#levels.length - 1].flatMap((box) => this.#addChildren(box));
			if (level.length === 0) break;
			this.#levels.push(level);
		}
		byId("flame").style.height = `${this.#levels.length * LEVEL_PIXELS}px`;
	}

	/**
	 * Children too narrow to see share one box, which zooms to them.
	 * @param {Box} box
	 */
	#addChildren({ node, level, left, width }) {
		const isZoomed = node === this.#zoomed;
		if (node.isCrowd && !isZoomed) return [];
		const scale = width / node.bytes;
		const isWide = (/** @type {number} */ bytes) => bytes * scale * this.#pixels >= NARROWEST_PIXELS;
		const all = childrenOf(node);
		// The widest child of the zoomed box is always drawn, so that zooming on gets somewhere.
		const shown = all.filter(({ bytes }, index) => isWide(bytes) || (isZoomed && index === 0));
		const crowd = crowdOf(node, shown.length);
		if (isWide(crowd.bytes)) shown.push(crowd);
		let next = left;
		return shown.map((child) => {
			const box = this.#addBox(child, level + 1, next, child.bytes * scale);
			next += box.width;
			return box;
		});
	}

	/**
	 * @param {FlameNode} node
	 * @param {number} level
	 * @param {number} left
	 * @param {number} width
	 * @returns {Box}
	 */
	#addBox(node, level, left, width) {
		const { base, by, query } = this.#view;
		const groupDepth = base === null ? 1 : 2;
		const room = (width * this.#pixels) / CHARACTER_PIXELS;
		const name = dropScopes(clip(node.name, 200).replace(/^.+(?=\+0x[0-9a-f]+$)/, ""), room);
		const sized = `${name} ${this.#size(node)}`;
		const label = node.depth <= groupDepth && sized.length * 1.15 <= room ? sized : name;
		const element = make("button", "", room >= FEWEST_CHARACTERS ? label : "");
		element.style.cssText = `top: ${level * LEVEL_PIXELS}px; left: ${100 * left}%; width: ${100 * width}%`;
		element.tabIndex = -1;
		element.ariaLabel = `${clip(node.name, 200)}, ${this.#size(node)}`;
		element.classList.toggle("group", node.depth === groupDepth && !node.isCrowd);
		element.classList.toggle("narrow", room < 2 * FEWEST_CHARACTERS);
		element.classList.toggle("crowd", Boolean(node.isCrowd));
		if (query) {
			const isMatch = node.depth >= groupDepth && !node.isCrowd &&
				node.strands.some((strand) => strand.isMatch && this.#isMatch(strand.stepAt(node.depth - 1)));
			element.classList.toggle("matched", isMatch);
			element.classList.toggle("unmatched", !node.strands.some((strand) => strand.isMatch));
		}
		paint(element, node.depth < groupDepth ? NEUTRAL : colourOf(node.strands[0].group, by));

		const box = { node, level, left, width, element };
		element.addEventListener("click", () => this.#zoom(node));
		element.addEventListener("mouseenter", () => this.#describe(box));
		byId("flame").append(element);
		return box;
	}

	/** @param {FlameNode} node */
	#size(node) {
		if (this.#view.base === null) return formatSize(node.bytes);
		const half = node.depth > 0 ? node.strands[0].stepAt(0)?.name : undefined;
		if (!half) return formatSize(node.bytes);
		return formatChange(half === GREW ? node.bytes : -node.bytes);
	}

	/** @param {Box | undefined} box */
	#describe(box) {
		if (!box) return;
		const { node } = box;
		const share = formatShare(node.bytes, this.#levels[0][0].node.bytes);
		const where = node.frame ? locationOf({ ...node.frame, line: 0 }, 1) : "";
		byId("flame-status").textContent = node.depth === 0 && !node.isCrowd
			? "Click a box to zoom in"
			: [`${this.#size(node)} (${share})`, clip(node.name), clip(where)].filter(Boolean).join(" · ");
	}

	/** @param {Box} box */
	#setCurrent(box) {
		if (this.#current) this.#current.element.tabIndex = -1;
		this.#current = box;
		box.element.tabIndex = 0;
		this.#describe(box);
	}

	/** @param {Box | undefined} box */
	#focus(box) {
		if (!box) return;
		this.#setCurrent(box);
		box.element.focus();
		this.#extend();
	}

	/** @param {number} step */
	#moveAlong(step) {
		if (!this.#current) return;
		const level = this.#levels[this.#current.level];
		this.#focus(level[level.indexOf(this.#current) + step]);
	}

	/** @param {number} step */
	#moveAcross(step) {
		if (!this.#current) return;
		const inside = this.#current.left + this.#current.width / 1000;
		this.#focus(this.#levels[this.#current.level + step]
			?.find(({ left, width }) => left <= inside && inside < left + width));
	}

	/** @param {FlameNode} node */
	#zoom(node, takesFocus = true) {
		this.#change({ path: pathOf(node) });
		this.#zoomed = node;
		byId("flame-scroll").scrollTop = 0;
		this.#render();
		if (takesFocus) this.#focus(this.#current);
	}
}
