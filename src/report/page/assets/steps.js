/* Writes the page's address to the browser's history, so that Back undoes the last step. */

/** Browsers limit how often the address may change. */
const ADDRESS_MILLISECONDS = 150;

export class Steps {
	/** @type {{from: string, to: string} | null} */
	#pending = null;
	#timer = 0;
	/** @type {string | undefined} */
	#lastKind;

	/** @param {(address: string) => void} go Shows the address that Back or a link has led to. */
	constructor(go) {
		addEventListener("hashchange", () => {
			this.#pending = null;
			this.#lastKind = undefined;
			go(location.hash);
		});
		// A link leaves the present address behind.
		addEventListener("click", () => this.#flush(), true);
	}

	/**
	 * Dumps that are chosen one after another make one step, and so does one movement of the zoom.
	 * @param {string} address
	 * @param {string} [kind] What has changed, if Back is to undo it. Otherwise the last step is amended.
	 */
	keep(address, kind) {
		const goesOn = kind === this.#lastKind && (kind === "moment" || (kind === "span" && this.#timer > 0));
		if (kind && !goesOn) {
			this.#flush();
			if (address === (location.hash || "#")) return;
			history.pushState(null, "", address);
			this.#lastKind = kind;
		} else {
			this.#pending = { from: location.hash, to: address };
			if (this.#timer > 0) return;
			this.#flush();
		}
		this.#pause();
	}

	#pause() {
		clearTimeout(this.#timer);
		this.#timer = window.setTimeout(() => {
			this.#timer = 0;
			if (this.#pending) this.#pause();
			this.#flush();
		}, ADDRESS_MILLISECONDS);
	}

	#flush() {
		// Back may have been pressed since, and its event be still to come.
		if (this.#pending?.from === location.hash) history.replaceState(null, "", this.#pending.to);
		this.#pending = null;
	}
}
