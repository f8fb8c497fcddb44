// One row typed into a form, and read as a file's row would be.

import { Problem, withStoredFile } from "./api.js";
import { field, select } from "./controls.js";
import { h } from "./dom.js";
import { dateOf, digitsFor, number } from "./words.js";

const PLAIN_NUMBER = /^-?\d{1,15}(\.\d+)?$/;
const PLAIN_DATE = /^\d{4}-\d\d-\d\d$/;
const REMEDIES = {
  ambiguous_number: "Write it with a point for decimals, and no mark for thousands.",
  ambiguous_date: "Write the year first, as in 2024-01-31.",
};

const textInput = (example) =>
  h("input", { placeholder: example && `e.g. ${example}`, autocomplete: "off", autocapitalize: "off" });
const choice = (values) => select(["", ...values].map((value) => [value, String(value)]));

// For each type of feature: its control and hint, and the value of a text that leaves no doubt.
const TYPES = {
  number: {
    make({ low, high, mean }) {
      if (!Number.isFinite(low)) return [textInput()];
      const digits = digitsFor(Math.max(-low, high), high - low);
      // Without commas, so that it can be typed as it is shown.
      const shown = (value) => number(value, digits, false).replaceAll(",", "");
      return [textInput(shown(mean)), `Seen: ${shown(low)} to ${shown(high)}`];
    },
    plain: (text) => (PLAIN_NUMBER.test(text) ? Number(text) : undefined),
  },
  date: {
    make: ({ low, high, mean }) =>
      Number.isFinite(low)
        ? [textInput(dateOf(mean)), `Seen: ${dateOf(low)} to ${dateOf(high)}`]
        : [textInput("2024-01-31 14:30")],
    plain: (text) => (PLAIN_DATE.test(text) ? text : undefined),
  },
  boolean: { make: () => [choice([true, false])], plain: JSON.parse },
  category: { make: ({ levels }) => [choice(levels)], plain: String },
};

/** `read(task)` gives the `record`, and `readings`: `[text, value]` for each text that had to be interpreted. */
export function rowFields(model, takesGap) {
  const inputs = model.columns.map((column) => {
    const [control, hint] = TYPES[column.type].make(column);
    control.required = !takesGap(column);
    return { ...column, control, element: field(column.name, control, hint) };
  });

  async function read(task) {
    const cells = inputs.map(({ name, type, control }) => {
      const text = control.options ? control.value : control.value.trim();
      return { name, type, text, value: text ? TYPES[type].plain(text) : null };
    });
    const doubtful = cells.filter((cell) => cell.value === undefined);
    if (doubtful.length) await interpret(doubtful, task);
    return {
      record: Object.fromEntries(cells.map(({ name, value }) => [name, value])),
      readings: doubtful.map(({ text, value }) => [text, value]),
    };
  }

  const elements = inputs.map((input) => input.element);
  return { element: h("div.fields", elements), read };
}

/** Sets each cell's value. The service reads them as a file, so that its rules are the only ones. */
async function interpret(cells, task) {
  const record = Object.fromEntries(cells.map(({ name, text }) => [name, text]));
  const form = [
    ...cells.map(({ name, type }) => [`${type}_columns`, name]),
    ["file", new File([JSON.stringify([record])], "row.json")],
  ];
  const dataset = await withStoredFile(form, task, (stored) => stored).catch((error) => {
    if (!Object.hasOwn(REMEDIES, error.code)) throw error;
    throw new Problem(error.message.replace(/Set `.*/, REMEDIES[error.code]));
  });
  for (const cell of cells) {
    const j = dataset.columns.findIndex(({ name }) => name === cell.name);
    if (dataset.columns[j]?.type !== cell.type || dataset.columns[j].fault)
      throw new Problem(`“${cell.text}” cannot be read as a ${cell.type}, which “${cell.name}” needs.`);
    cell.value = dataset.first_rows[0]?.[j] ?? null;
  }
}
