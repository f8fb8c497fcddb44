// Fields for the numbers among settings. They take text, since `type="number"` drops a comma unannounced.

import { h } from "./dom.js";

// In 2,500 the comma may mark thousands, decimals or the next number, so it is refused.
const NOT_THOUSANDS = "(?!.*\\b[1-9]\\d{0,2},\\d{3}\\b)";

const input = (pattern, title) => (attributes) =>
  h("input", { pattern: `${NOT_THOUSANDS}\\s*${pattern}\\s*`, title, autocomplete: "off", ...attributes });

export const wholeInput = input("\\d+", "A whole number, with no comma, such as 2500.");
export const numberInput = input(
  "-?(\\d+[.,]?\\d*|[.,]\\d+)([eE]-?\\d+)?",
  "A number, with no mark for thousands, such as 2500 or 2.5.",
);
export const listInput = input(
  "\\d+(\\s*,\\s*\\d+)*,?",
  "Whole numbers, with a comma and a space between them and no comma inside, such as 10, 2500.",
);

/** These are undefined for an empty field. */
export const numberIn = ({ value }) => (value ? Number(value.replace(",", ".")) : undefined);
export const numbersIn = ({ value }) => value.match(/\d+/g)?.map(Number);
