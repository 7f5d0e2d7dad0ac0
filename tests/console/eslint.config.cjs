// `make lint` puts the checkers' folder on NODE_PATH.
const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML", "write"];

module.exports = [
  require("@eslint/js").configs.recommended,
  {
    rules: {
      "no-undef": "off", // tsc knows the browser's names.
      "no-eval": "error",
      "no-var": "error",
      "prefer-const": "error",
      eqeqeq: "error",
      "no-restricted-properties": ["error", ...markup.map((property) => ({ property }))],
    },
  },
];
