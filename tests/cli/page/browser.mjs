/* Drives a page in headless Chromium through the DevTools protocol, as a user would. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

const FLAGS = [
	"--headless", "--remote-debugging-pipe", "--disable-gpu", "--disable-quic", "--no-first-run",
	"--disable-background-networking", "--disable-component-update", "--disable-sync",
	"--disable-extensions", "--disable-lcd-text", "--hide-scrollbars",
];
const SHIFT = 8;
/** @type {Record<string, number>} */
const KEY_CODES = {
	Tab: 9, Enter: 13, Escape: 27, End: 35, Home: 36, ArrowLeft: 37, ArrowUp: 38, ArrowRight: 39, ArrowDown: 40,
};

export class Browser {
	/** @type {string[]} Console messages, exceptions, dialogs and requests: there should be none. */
	complaints = [];
	/** @type {Map<number, (reply: any) => void>} */
	#waiting = new Map();
	/** @type {string | undefined} */
	#session;
	#url = "";
	#lastId = 0;
	#folder = mkdtempSync(join(tmpdir(), "dmprof-browser-"));
	#child;
	#loaded = () => {};

	constructor() {
		const flags = [...FLAGS, `--user-data-dir=${this.#folder}`];
		// Chromium refuses to run as root with its sandbox.
		if (process.getuid?.() === 0) flags.push("--no-sandbox");
		this.#child = spawn(process.env.CHROMIUM ?? "chromium", [...flags, "about:blank"],
			{ stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"] });
		this.#child.on("exit", () => {
			for (const settle of this.#waiting.values()) settle({ error: { message: "Chromium ended" } });
		});
		let pending = "";
		/** @type {import("node:stream").Readable} */ (this.#child.stdio[4]).setEncoding("utf8").on("data", (text) => {
			const messages = (pending + text).split("\0");
			pending = messages.pop() ?? "";
			for (const message of messages) this.#receive(JSON.parse(message));
		});
	}

	/** @param {any} message */
	#receive({ id, method, params, ...reply }) {
		this.#waiting.get(id)?.(reply);
		this.#waiting.delete(id);
		if (method === "Page.loadEventFired") this.#loaded();
		if (method === "Page.javascriptDialogOpening") this.send("Page.handleJavaScriptDialog", { accept: false });
		const isRequest = method === "Network.requestWillBeSent" &&
			params.request.url !== this.#url && !params.request.url.startsWith("data:");
		if (isRequest || /consoleAPICalled|exceptionThrown|entryAdded|DialogOpening/.test(method))
			this.complaints.push(`${method}: ${JSON.stringify(params).slice(0, 1000)}`);
	}

	/**
	 * @param {string} method
	 * @returns {Promise<any>}
	 */
	send(method, params = {}) {
		const id = ++this.#lastId;
		/** @type {import("node:stream").Writable} */ (this.#child.stdio[3])
			.write(`${JSON.stringify({ id, method, params, sessionId: this.#session })}\0`);
		return new Promise((resolve, reject) => {
			this.#waiting.set(id, ({ result, error }) =>
				(error ? reject(new Error(`${method}: ${error.message}`)) : resolve(result)));
		});
	}

	async #attach() {
		const { targetId } = await this.send("Target.createTarget", { url: "about:blank" });
		this.#session = (await this.send("Target.attachToTarget", { targetId, flatten: true })).sessionId;
		for (const domain of ["Page", "Runtime", "Log", "Network"]) await this.send(`${domain}.enable`);
		await this.send("Emulation.setFocusEmulationEnabled", { enabled: true });
	}

	/**
	 * Returns the milliseconds from the start of the navigation until the report was painted.
	 * @param {string} path
	 */
	async open(path, { address = "", theme = "light", width = 1366, height = 768, isWhole = true } = {}) {
		if (!this.#session) await this.#attach();
		await this.send("Emulation.setDeviceMetricsOverride",
			{ width, height, deviceScaleFactor: 1, mobile: false });
		await this.send("Emulation.setEmulatedMedia", { features: [{ name: "prefers-color-scheme", value: theme }] });
		this.#url = pathToFileURL(path).href;
		// An address that differs only after the # would not load the page again.
		for (const url of ["about:blank", this.#url + address]) await this.#load("Page.navigate", { url });
		return isWhole ? this.settle() : NaN;
	}

	/** @param {string} method One that loads a document. */
	async #load(method, params = {}) {
		const loaded = new Promise((resolve) => {
			this.#loaded = () => resolve(null);
		});
		await this.send(method, params);
		await loaded;
	}

	async reload() {
		await this.#load("Page.reload");
		await this.settle();
	}

	/**
	 * Does something that leads to another address within the page, and waits until that is shown.
	 * @param {() => Promise<unknown>} act
	 */
	async follow(act) {
		await this.evaluate(() => {
			Reflect.set(window, "followed", new Promise((resolve) => { addEventListener("hashchange", resolve); }));
		});
		await act();
		await this.evaluate(async () => { await Reflect.get(window, "followed"); });
		await this.settle();
	}

	/** @param {number} steps Through the history: -1 is Back. */
	travel(steps) {
		return this.follow(() => this.evaluate((count) => history.go(count), steps));
	}

	/** Waits until the page is not busy and has been painted. */
	settle() {
		return this.evaluate(async () => {
			const frame = () => new Promise(requestAnimationFrame);
			while (document.querySelector("body[aria-busy='true'] #failure[hidden]")) await frame();
			await frame();
			await new Promise((resolve) => { setTimeout(resolve); });
			return performance.now();
		});
	}

	/**
	 * Calls a function in the page. It sees nothing of this program but its arguments.
	 * @template {unknown[]} Arguments
	 * @template Result
	 * @param {(...values: Arguments) => Result} inPage
	 * @param {Arguments} values
	 * @returns {Promise<Awaited<Result>>}
	 */
	async evaluate(inPage, ...values) {
		const expression = `(${inPage})(...${JSON.stringify(values)})`;
		const { result, exceptionDetails } =
			await this.send("Runtime.evaluate", { expression, awaitPromise: true, returnByValue: true });
		if (exceptionDetails) throw new Error(exceptionDetails.exception.description);
		return result.value;
	}

	/**
	 * The text of each element that is on show.
	 * @param {string} selector
	 */
	texts(selector) {
		return this.evaluate((wanted) => [...document.querySelectorAll(wanted)]
			.filter((element) => element.getClientRects().length > 0)
			.map((element) => element.textContent ?? ""), selector);
	}

	/**
	 * The middle of the first element whose text starts so, scrolled into sight.
	 * @param {string} selector
	 */
	locate(selector, text = "") {
		return this.evaluate((wanted, start) => {
			const element = [...document.querySelectorAll(wanted)]
				.find((found) => found.textContent?.startsWith(start));
			if (!element) throw new Error(`no ${wanted} starts with "${start}"`);
			element.scrollIntoView({ block: "nearest" });
			// The middle of a link that is wrapped may lie between two of its lines.
			const { x, y, width, height } = element.getClientRects()[0] ?? element.getBoundingClientRect();
			return { x: x + width / 2, y: y + height / 2, width };
		}, selector, text);
	}

	/**
	 * @param {"mouseMoved" | "mousePressed" | "mouseReleased"} type
	 * @param {{x: number, y: number}} point
	 */
	mouse(type, { x, y }, { shift = false, isDown = type !== "mouseMoved" } = {}) {
		return this.send("Input.dispatchMouseEvent",
			{ type, x, y, button: isDown ? "left" : "none", clickCount: 1, modifiers: shift ? SHIFT : 0 });
	}

	/** @param {{x: number, y: number}} point */
	async clickAt(point, { shift = false } = {}) {
		await this.mouse("mouseMoved", point, { shift });
		await this.mouse("mousePressed", point, { shift });
		await this.mouse("mouseReleased", point, { shift });
	}

	/** @param {string} selector */
	async click(selector, text = "") {
		await this.clickAt(await this.locate(selector, text));
	}

	/**
	 * @param {{x: number, y: number}} from
	 * @param {{x: number, y: number}} to
	 */
	async drag(from, to) {
		await this.mouse("mouseMoved", from);
		await this.mouse("mousePressed", from);
		await this.mouse("mouseMoved", to, { isDown: true });
		await this.mouse("mouseReleased", to);
	}

	/** @param {string[]} keys As KeyboardEvent names them, or after "Shift+". */
	async press(...keys) {
		for (const name of keys) {
			const key = name.replace(/^Shift\+/, "");
			const event = { key, windowsVirtualKeyCode: KEY_CODES[key], modifiers: key === name ? 0 : SHIFT };
			const text = key.length === 1 ? key : { Enter: "\r" }[key];
			await this.send("Input.dispatchKeyEvent", { ...event, type: "keyDown", text });
			await this.send("Input.dispatchKeyEvent", { ...event, type: "keyUp" });
		}
	}

	/**
	 * Picks the option whose text starts so. A select's menu is outside the page, beyond the mouse.
	 * @param {string} selector
	 * @param {string} text
	 */
	async select(selector, text) {
		await this.evaluate((wanted, start) => {
			const field = /** @type {HTMLSelectElement} */ (document.querySelector(wanted));
			field.selectedIndex = [...field.options].findIndex((option) => option.text.startsWith(start));
			if (field.selectedIndex < 0) throw new Error(`${wanted} has no "${start}"`);
			field.dispatchEvent(new Event("change", { bubbles: true }));
		}, selector, text);
		await this.settle();
	}

	/** @param {string} path */
	async screenshot(path) {
		writeFileSync(path, (await this.send("Page.captureScreenshot")).data, "base64");
	}

	async close() {
		if (this.#child.exitCode === null && this.#child.signalCode === null) {
			this.#session = undefined;
			await Promise.all([once(this.#child, "exit"), this.send("Browser.close").catch(() => {})]);
		}
		rmSync(this.#folder, { recursive: true, force: true, maxRetries: 10 });
	}
}
