// Sending a file: the drop zone, and the reading options that a refusal or a note may name.

import { Problem } from "./api.js";
import { activity, dropZone, field, select } from "./controls.js";
import { fill, h } from "./dom.js";
import { wholeInput } from "./numbers.js";

const detected = (options) => select([["", "Detect"], ...options]);
const textInput = (placeholder) => h("input", { placeholder, autocapitalize: "off" });
const nameList = () => h("textarea", { rows: 2, placeholder: "One a line" });

export const SEPARATORS = {
  ",": "Commas",
  ";": "Semicolons",
  "\t": "Tabs",
  "|": "Vertical bars",
  " ": "Spaces",
};

const OPTIONS = {
  separator: ["Separator", () => detected(Object.entries(SEPARATORS))],
  decimal: [
    "Decimal mark",
    () =>
      detected([
        [".", "Point (1.5)"],
        [",", "Comma (1,5)"],
      ]),
  ],
  date_order: [
    "Date order",
    () =>
      detected([
        ["dmy", "Day first (dmy)"],
        ["mdy", "Month first (mdy)"],
      ]),
  ],
  header_row: ["Header row", () => wholeInput({ placeholder: "Detect" }), "0 if there is none"],
  first_row: ["First row of data", () => wholeInput({ placeholder: "Detect" })],
  below_limit: [
    "Values like <0.05",
    () =>
      select([
        ["", "Refuse them"],
        ["half", "Half the limit"],
        ["limit", "The limit"],
        ["zero", "Zero"],
        ["missing", "Missing"],
      ]),
  ],
  sheet: ["Sheet", () => textInput("Detect")],
  encoding: ["Encoding", () => textInput("Detect"), "Such as utf-8 or cp1250"],
  text_columns: ["Text columns", nameList],
  number_columns: ["Number columns", nameList],
  date_columns: ["Date columns", nameList],
  missing_values: ["Missing values", nameList, "Such as -999, or glucose=0"],
};
const OPTION_NAME = new RegExp(`\`(${Object.keys(OPTIONS).join("|")})\``, "g");

/** A message from the service, with reading options called what the form calls them. */
const withLabels = (message) => message.replace(OPTION_NAME, (_, name) => `“${OPTIONS[name][0]}”`);
export const notesWithLabels = (notes) => notes.map((note) => ({ message: withLabels(note.message) }));

/**
 * `sendFile(file, form, task)` sends the multipart fields `form`, and resolves to what to show.
 * `onStart` is called whenever what was shown no longer holds.
 */
export function uploader({ title, hint, doing, sendFile, onStart = () => {} }) {
  const controls = Object.entries(OPTIONS).map(([name, [label, make, help]]) => {
    const control = Object.assign(make(), { name });
    return { name, control, element: field(label, control, help) };
  });
  const form = h(
    "form.stack",
    h(
      "div.fields",
      controls.map(({ element }) => element),
    ),
    h("div.actions", h("button", "Read the file again")),
  );
  const options = h("details", { hidden: true }, h("summary", "Reading options"), form);
  const outcome = h("div.stack");
  const status = activity();
  let file;

  function chosenOptions() {
    const valuesOf = (control) =>
      control.matches("textarea") ? control.value.trim().split(/\s*\n\s*/) : [control.value];
    return controls.flatMap(({ name, control }) =>
      valuesOf(control)
        .filter(Boolean)
        .map((value) => [name, value]),
    );
  }

  function pointAtOptions(message) {
    const names = Array.from(message.matchAll(OPTION_NAME), (match) => match[1]);
    const named = controls.filter(({ name }) => names.includes(name));
    for (const { control } of named) control.ariaInvalid = "true";
    options.open ||= named.length > 0;
    named[0]?.control.focus();
  }

  function send() {
    onStart();
    fill(outcome);
    options.hidden = false;
    for (const { control } of controls) control.ariaInvalid = null;
    status.run(`${doing} ${file.name}`, async (task) => {
      try {
        const content = await sendFile(file, [...chosenOptions(), ["file", file]], task);
        task.signal.throwIfAborted();
        fill(outcome, content);
        options.open = false;
      } catch (error) {
        if (!(error instanceof Problem)) throw error;
        pointAtOptions(error.message);
        throw new Problem(`${file.name}: ${withLabels(error.message)}`);
      }
    });
  }

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    send();
  });
  const zone = dropZone(title, hint, (chosen) => {
    // Even a file of the same name may be written in another way.
    form.reset();
    file = chosen;
    send();
  });
  return {
    element: h("div.stack.uploader", zone, status.element, outcome, options),
    /** Shows `content` in place of a file's outcome, and stops any upload. */
    showInstead(content) {
      status.clear();
      options.hidden = true;
      fill(outcome, content);
    },
  };
}
