// Opens a file in Valgrind's DHAT viewer, and prints the page under each metric that it offers.
// usage: node dhat-page.js dh_view.js FILE
"use strict";

const fs = require("node:fs");
const vm = require("node:vm");

/** As much of an element as the viewer uses. */
class Part {
	/** @type {Part[]} */
	childNodes = [];
	/** @type {Part | undefined} */
	parentNode;
	textContent = "";
	selectedIndex = 0;
	disabled = false;
	/** @type {{name: string}[]} */
	files = [];
	onchange = () => {};

	/** @param {Part} child */
	appendChild(child) {
		child.parentNode = this;
		this.childNodes.push(child);
	}

	/**
	 * @param {Part} fresh
	 * @param {Part} old
	 */
	replaceChild(fresh, old) {
		fresh.parentNode = this;
		this.childNodes[this.childNodes.indexOf(old)] = fresh;
	}

	cloneNode() {
		return new Part();
	}

	/** @returns {string} */
	text() {
		return this.textContent + this.childNodes.map((child) => child.text()).join("");
	}
}

class Reader {
	/** @type {(event: object) => void} */
	onload = () => {};

	/** @param {{name: string}} file */
	readAsText(file) {
		const strict = new TextDecoder("utf-8", { fatal: true });
		this.onload({ target: { result: strict.decode(fs.readFileSync(file.name)) } });
	}
}

const [viewer, path] = process.argv.slice(2);
/** @type {Record<string, Part>} */
const newest = {};
const document = {
	body: new Part(),
	location: { search: "" },
	createElement: (/** @type {string} */ tag) => (newest[tag] = new Part()),
	createTextNode: (/** @type {string} */ textContent) => Object.assign(new Part(), { textContent }),
};
vm.runInNewContext(`${fs.readFileSync(viewer, "utf8")}\nonLoad();`,
	{ document, performance, URLSearchParams, FileReader: Reader });

newest.input.files = [{ name: path }];
newest.input.onchange();
newest.select.childNodes.forEach((option, index) => {
	if (!option.disabled) {
		newest.select.selectedIndex = index;
		newest.select.onchange();
		console.log(newest.pre.text());
	}
});
