/* The stacked timeline, on which dumps are chosen. dygraphs draws it and zooms it. */
import { openGroup } from "./dimensions.js";
import { byId, onKeys } from "./dom.js";
import { formatSize, formatTime } from "./format.js";
import { showLegend } from "./legend.js";
import { marksOf, showMarks } from "./marks.js";
/** @import { Band } from "./bands.js" */
/** @import { View } from "./items.js" */
/** @import { Process } from "./process.js" */

/**
 * Undefined if dmprof was built without dygraphs. The legend then stands alone, as for a single dump.
 * @type {typeof import("dygraphs").default | undefined}
 */
const Graph = Reflect.get(window, "Dygraph");

/**
 * Where each dump lies on the x axis. Dumps that have no times of their own get their files', and
 * a copy may have put those in any order: then their numbers stand in.
 * @param {Process} process
 */
function axisOf({ dumps }) {
	const times = dumps.map(({ seconds }) => seconds);
	const isTime = times[times.length - 1] - times[0] >= 0.001 &&
		times.every((time, i) => i === 0 || time >= times[i - 1]);
	if (!isTime) return { isTime, positions: dumps.map(({ number }) => number) };
	for (let i = 1; i < times.length; i++) times[i] = Math.max(times[i], times[i - 1] + 1e-6);
	return { isTime, positions: times };
}

/**
 * Round multiples of the largest unit that fits twice.
 * @param {[number, string][]} units Each one's size and name, the smallest first.
 * @param {number} spacing The least pixels between two ticks.
 * @returns {(low: number, high: number, pixels: number) => {v: number, label: string}[]}
 */
function tickerFor(units, spacing) {
	return (low, high, pixels) => {
		const [size, name] = units.filter(([unit]) => unit * 2 <= high).pop() ?? units[0];
		const least = Math.max((((high - low) / size) * spacing) / Math.max(pixels, 1), name ? 1e-6 : 1);
		const power = 10 ** Math.floor(Math.log10(least));
		const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
		const ticks = [];
		for (let i = Math.ceil(low / size / step); i * step * size <= high; i++) {
			const amount = Number((i * step).toPrecision(12));
			ticks.push({ v: amount * size, label: amount ? `${amount} ${name}` : "0" });
		}
		return ticks;
	};
}

const sizeTicker = tickerFor(["B", "KiB", "MiB", "GiB", "TiB"].map((name, i) => [1024 ** i, name]), 26);
const timeTicker = tickerFor([[1, "s"], [60, "min"], [3600, "h"], [86400, "d"]], 64);
const numberTicker = tickerFor([[1, ""]], 64);

/** A limit that is further above the memory than this would flatten the graph. */
const LIMIT_REACH = 3;

/**
 * @param {CanvasRenderingContext2D} canvas
 * @param {{x: number, w: number}} area
 * @param {number} y
 * @param {number} limit
 */
function drawLimit(canvas, area, y, limit) {
	canvas.fillStyle = getComputedStyle(document.body).getPropertyValue("--gain");
	canvas.fillRect(area.x, y, area.w, 1);
	canvas.font = "600 11px system-ui, sans-serif";
	canvas.fillText(`the container's limit, ${formatSize(limit)}`, area.x + 6, y + 13);
}

export class Timeline {
	/** @type {import("dygraphs").default | null} */
	#graph = null;
	/** @type {number[]} */
	#positions = [];
	/** @type {Band[]} */
	#bands = [];
	/** @type {number | null} */
	#hovered = null;
	#isTime = true;
	/** Of two dumps that are compared, whether the one that was chosen last is the earlier. */
	#movesBase = false;
	#view;
	#change;
	#reveal;

	/**
	 * @param {View} view
	 * @param {(changed: Partial<View>) => void} change
	 * @param {(name: string) => void} reveal Shows what a band holds.
	 */
	constructor(view, change, reveal) {
		this.#reveal = reveal;
		this.#view = view;
		this.#change = change;
		/** @type {(pick: (from: {moment: number, process: Process}) => number) => (event: KeyboardEvent) => void} */
		const go = (pick) => (event) => this.#choose(pick({ ...this.#view, moment: this.#ends()[1] }), event.shiftKey);
		// dygraphs cancels the event by which a click would focus the plot.
		byId("plot").addEventListener("mousedown", () => byId("plot").focus({ preventScroll: true }), true);
		onKeys(byId("plot"), {
			"ArrowLeft": go(({ moment }) => moment - 1),
			"ArrowRight": go(({ moment }) => moment + 1),
			"PageUp": go(({ moment }) => moment - 10),
			"PageDown": go(({ moment }) => moment + 10),
			"Home": go(() => 0),
			"End": go(() => Infinity),
			"p": go(({ process }) => process.peak),
			"P": go(({ process }) => process.peak),
			"Escape": () => change({ base: null }),
			"+": () => this.#zoom(0.5),
			"=": () => this.#zoom(0.5),
			"-": () => this.#zoom(2),
			"0": () => this.#graph?.resetZoom(),
		});
		byId("timeline-reset").addEventListener("click", () => {
			this.#graph?.resetZoom();
			byId("plot").focus();
		});
	}

	/**
	 * Draws other bands, or the same in another theme.
	 * @param {View} view
	 * @param {Band[]} bands
	 */
	draw(view, bands) {
		this.#graph?.destroy();
		this.#graph = null;
		this.#hovered = null;
		this.#view = view;
		this.#bands = bands;
		const { isTime, positions } = axisOf(view.process);
		this.#positions = positions;
		this.#isTime = isTime;
		const isSingle = positions.length < 2 || bands.length === 0;
		byId("timeline").classList.toggle("single", isSingle || !Graph);
		byId("no-graph").hidden = isSingle || Boolean(Graph);
		if (isSingle || !Graph) return;

		const line = getComputedStyle(document.body).getPropertyValue("--line");
		const data = positions.map((x, dump) => [x, ...bands.map(({ resident }) => resident[dump])]);
		// A checkpoint may come before the first dump or after the last.
		const times = isTime ? view.process.checkpoints.map(({ seconds }) => seconds) : [];
		const gap = (/** @type {number} */ x) => [x, ...bands.map(() => NaN)];
		if (Math.min(...times) < positions[0]) data.unshift(gap(Math.min(...times)));
		if (Math.max(...times) > data[data.length - 1][0]) data.push(gap(Math.max(...times)));

		const { limit, totals } = view.process;
		const highest = totals.reduce((a, b) => Math.max(a, b));
		const showsLimit = limit > 0 && limit < highest * LIMIT_REACH && view.within.length === 0;

		this.#graph = new Graph(byId("graph"), data, {
			// dygraphs puts labels in markup, so it is given no name from the run.
			labels: ["x", ...bands.map((_, index) => `band ${index}`)],
			colors: bands.map(({ colour }) => colour),
			legend: "never",
			stackedGraph: true,
			fillAlpha: 1,
			strokeWidth: 0,
			highlightCircleSize: 0,
			rightGap: 12,
			includeZero: true,
			dateWindow: view.span ?? undefined,
			valueRange: showsLimit ? [0, Math.max(limit, highest) * 1.08] : undefined,
			underlayCallback: (canvas, area, graph) =>
				showsLimit && drawLimit(canvas, area, graph.toDomYCoord(limit) ?? 0, limit),
			gridLineColor: line,
			gridLineWidth: 1,
			axisLineColor: line,
			axes: {
				x: { drawGrid: false, axisLabelWidth: 70, ticker: isTime ? timeTicker : numberTicker },
				y: { axisLabelWidth: 58, ticker: sizeTicker },
			},
			clickCallback: (event, x) => this.#click(event, this.#nearest(x)),
			highlightCallback: (_, x) => this.#hover(this.#nearest(x)),
			unhighlightCallback: () => this.#hover(null),
			drawCallback: (graph) => {
				this.#graph = graph;
				byId("timeline-reset").hidden = !graph.isZoomed("x");
				const span = graph.isZoomed("x") ? graph.xAxisRange() : null;
				if (String(span) !== String(this.#view.span)) {
					this.#view = { ...this.#view, span };
					this.#change({ span });
				}
				this.#annotate();
			},
		});
	}

	/** @param {View} view With the process and dimension that were last drawn. */
	show(view) {
		const hasMoved = view.moment !== this.#view.moment;
		this.#view = view;
		this.#hovered = null;
		const { dumps, totals } = view.process;
		const { number, seconds } = dumps[view.moment];
		Object.assign(byId("plot"), {
			ariaValueMin: dumps[0].number,
			ariaValueMax: dumps[dumps.length - 1].number,
			ariaValueNow: number,
			ariaValueText: `dump ${number}, ${formatTime(seconds)}, ${formatSize(totals[view.moment])}`,
		});
		const [low, high] = this.#graph?.xAxisRange() ?? [-Infinity, Infinity];
		const x = this.#positions[view.moment];
		if (hasMoved && (x < low || x > high)) this.#zoom(1);
		this.#annotate();
	}

	#annotate() {
		showLegend(this.#view.process, this.#bands, this.#hovered ?? this.#view.moment,
			(name) => this.#change(openGroup(this.#view, name)));
		const graph = this.#graph;
		if (!graph) return;
		const marks = marksOf(this.#view, this.#positions).filter(({ kind }) => this.#isTime || kind !== "checkpoint");
		if (this.#hovered !== null) marks.push({ x: this.#positions[this.#hovered], kind: "hover" });
		showMarks(marks, (x) => graph.toDomXCoord(x) ?? 0, graph.getArea());
	}

	/** @param {number} x */
	#nearest(x) {
		const after = this.#positions.findIndex((position) => position >= x);
		return after < 0 ? this.#positions.length - 1 : after;
	}

	/** @param {number | null} dump */
	#hover(dump) {
		this.#hovered = dump;
		this.#annotate();
	}

	/**
	 * @param {MouseEvent} event
	 * @param {number} dump
	 */
	#click(event, dump) {
		let height = this.#graph?.toDataYCoord(this.#graph.eventToDomCoords(event)[1]) ?? Infinity;
		const band = [...this.#bands].reverse().find(({ resident }) => (height -= resident[dump]) < 0);
		if (!event.shiftKey) this.#movesBase = false;
		this.#choose(dump, event.shiftKey);
		if (band && !event.shiftKey) this.#reveal(band.name);
	}

	/** The dump that stays when another is chosen to compare with, and the one that moves. */
	#ends() {
		const { moment, base } = this.#view;
		return base !== null && this.#movesBase ? [moment, base] : [base ?? moment, moment];
	}

	/**
	 * A comparison always runs forwards in time, and goes on until it is ended.
	 * @param {number} wanted
	 * @param {boolean} startsComparing
	 */
	#choose(wanted, startsComparing) {
		const dump = Math.min(Math.max(wanted, 0), this.#positions.length - 1);
		const fixed = startsComparing || this.#view.base !== null ? this.#ends()[0] : dump;
		this.#movesBase = dump < fixed;
		this.#change({ moment: Math.max(dump, fixed), base: Math.min(dump, fixed) });
	}

	/** @param {number} factor By which the span grows, around the chosen dump. */
	#zoom(factor) {
		if (!this.#graph) return;
		const [first, last] = this.#graph.xAxisExtremes();
		const [low, high] = this.#graph.xAxisRange();
		const span = Math.max((high - low) * factor, 0.001);
		if (span >= last - first) {
			this.#graph.resetZoom();
			return;
		}
		const centred = this.#positions[this.#view.moment] - span / 2;
		const start = Math.min(Math.max(centred, first), last - span);
		this.#graph.updateOptions({ dateWindow: [start, start + span] });
	}
}
