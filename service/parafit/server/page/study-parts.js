// What the studies' forms and tables share.

import { h } from "./dom.js";
import { number } from "./words.js";

export const group = (kinds, ...fields) => ({ kinds, element: h("fieldset.group", fields) });
export const numberColumn = (title, name, classes = "") => [
  title,
  (row) => number(row[name], 3),
  `number ${classes}`,
];
export const required = (value) => ({ value, required: true });
