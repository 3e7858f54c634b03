import js from "@eslint/js";
import globals from "globals";

// build-aux/lint runs ESLint from the top of the source tree, and the patterns below start there.
export default [
	js.configs.recommended,
	{
		rules: {
			"eqeqeq": "error",
			"max-len": ["error", { code: 120, tabWidth: 4 }],
			"no-eval": "error",
			"no-implied-eval": "error",
			"no-shadow": "error",
			"no-var": "error",
			"prefer-const": "error",
			"semi": "error",
		},
	},
	{
		files: ["src/**"],
		languageOptions: { globals: globals.browser },
		rules: {
			"no-restricted-properties": [
				"error",
				...["innerHTML", "outerHTML", "insertAdjacentHTML"]
					.map((property) => ({ property, message: "Names from a run must stay text." })),
			],
		},
	},
	// Tests run in node, and send functions to a browser.
	{ ignores: ["src/**"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
