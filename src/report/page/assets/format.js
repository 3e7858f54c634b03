/* Numbers and names as people read them. Sizes agree with src/ledger/size.c. */
import { make } from "./dom.js";

export const OTHERS = "[others]";
const UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
const SHOWN_CHARACTERS = 1000;

/** @param {number} bytes */
export function formatSize(bytes) {
	let amount = bytes;
	let unit = 0;
	for (; Math.abs(amount) >= 1023.95; unit++) amount /= 1024;
	return `${amount.toFixed(unit > 0 ? 1 : 0)} ${UNITS[unit]}`;
}

/** @param {number} count */
export function formatCount(count) {
	return count.toLocaleString("en-US");
}

/**
 * @param {number} change
 * @param {(amount: number) => string} format
 */
export function formatChange(change, format = formatSize) {
	return (change > 0 ? "+" : "") + format(change);
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function formatShare(part, whole, decimals = 1) {
	return `${(whole ? (100 * part) / whole : 0).toFixed(decimals)}%`;
}

/** @param {number} seconds */
export function formatTime(seconds) {
	if (seconds < 120) return `${seconds.toFixed(2)} s`;
	if (seconds < 7200) return `${Math.floor(seconds / 60)} min ${Math.floor(seconds % 60)} s`;
	return `${Math.floor(seconds / 3600)} h ${Math.floor((seconds / 60) % 60)} min`;
}

/**
 * One line of a length that a browser lays out quickly, with control codes written out.
 * @param {string} text
 */
export function clip(text, limit = SHOWN_CHARACTERS) {
	const kept = text.length > limit ? `${text.slice(0, limit)}…` : text;
	return kept.replace(/[\p{Cc}\p{Bidi_Control}]/gu, (code) => {
		const number = code.charCodeAt(0);
		return `\\${number > 0xff ? "u" : "x"}${number.toString(16).padStart(2, "0")}`;
	});
}

/**
 * A name that is cut to fit, its namespaces or folders first, and shown whole under the pointer.
 * @param {string} name
 */
export function nameElement(name) {
	const text = clip(name);
	const scope = /^[^←·]*(::|\/)/.exec(text)?.[0] ?? "";
	const rest = text.slice(scope.length);
	const element = make("span", "name", make("span", "scope", make("bdi", "", scope)), make("span", "", rest));
	element.title = text;
	return element;
}

/**
 * A name without as many of its outer namespaces or folders as do not fit.
 * @param {string} name
 * @param {number} characters
 */
export function dropScopes(name, characters) {
	const parts = name.split(/(?<=::|\/)/);
	while (parts.length > 1 && parts.join("").length > characters) parts.shift();
	return parts.join("");
}
