// What to predict and from what: the target, its kind where that is open, and the features.

import { Problem } from "./api.js";
import { choiceCards, field, select, showFieldset } from "./controls.js";
import { fill, h } from "./dom.js";
import { listOf } from "./words.js";

const KINDS = [
  ["gaussian", "Classes", "The numbers are labels, such as a grade or a group."],
  ["polynomial", "Amounts", "The numbers measure something, such as a price or a count."],
];

/** The family that the column's type settles. Whole numbers settle none. */
const kindOf = (column) => (column.type !== "number" ? "gaussian" : column.whole ? undefined : "polynomial");

/** `value()` gives `{kind, data}`. `start` is an earlier value to begin from. */
export function questionFields(dataset, start) {
  const readable = dataset.columns.filter((column) => !column.fault && column.n_missing < dataset.n_rows);
  const targets = readable.filter((column) => column.type !== "date");
  const usable = readable.filter((column) => column.type !== "text");

  const targetOptions = [["", "Choose a column"], ...targets.map(({ name }) => [name, name])];
  const target = select(targetOptions, { required: true, onchange: onTarget });
  const kind = choiceCards("This column holds whole numbers. What are they?", KINDS);
  const plan = h("p.hint", { role: "status" });
  const boxes = usable.map((column) => h("input", { type: "checkbox", value: column.name }));
  const chips = boxes.map((box) => h("label.chip", box, box.value));
  const tally = h("span.hint");
  const offered = () => boxes.filter((box) => !box.disabled);
  const ticked = () => offered().filter((box) => box.checked);
  const showTally = () => fill(tally, `${ticked().length} of ${offered().length} chosen`);
  function tick(isChosen) {
    boxes.forEach((box, i) => (box.checked = isChosen(usable[i])));
    showTally();
  }
  const texts = readable.filter((column) => column.type === "text").map((column) => column.name);
  const unusable = h("p.hint");
  const features = h(
    "fieldset.stack.tight",
    h("legend", "Predict it from"),
    h("div.chips", { onchange: showTally }, chips),
    boxes.length > 3 &&
      h(
        "div.actions",
        h("button.quiet", { type: "button", onclick: () => tick(() => true) }, "Select all"),
        h("button.quiet", { type: "button", onclick: () => tick(() => false) }, "Select none"),
        tally,
      ),
    unusable,
  );
  const targetColumn = () => targets.find((column) => column.name === target.value);
  const chosenKind = () => targetColumn() && (kindOf(targetColumn()) ?? kind.value);

  function onTarget() {
    const column = targetColumn();
    const settled = column && kindOf(column);
    kind.value = undefined;
    showFieldset(kind.element, column && !settled);
    showFieldset(features, column);
    const what =
      settled === "gaussian"
        ? "labels, so the model will be a classifier"
        : "amounts, so the model will be a polynomial";
    fill(plan, settled && `This column holds ${what}.`);
    const suggested = suggestFeatures(
      usable.filter((other) => other !== column),
      dataset.n_rows,
    );
    boxes.forEach((box, i) => (chips[i].hidden = box.disabled = usable[i] === column));
    tick((other) => suggested.has(other));
    const others = texts.filter((name) => name !== target.value);
    fill(
      unusable,
      others.length > 0 &&
        `Text cannot be a feature, which rules out ${listOf(others.map((name) => `“${name}”`))}.`,
    );
  }

  function value() {
    const chosen = ticked().map((box) => box.value);
    if (!chosen.length) throw new Problem("Choose at least one column of numbers or dates to predict from.");
    return { kind: chosenKind(), data: { dataset: dataset.id, target: target.value, features: chosen } };
  }

  target.value = start?.data.target ?? "";
  onTarget();
  if (start) {
    kind.value = start.kind;
    tick((column) => start.data.features.includes(column.name));
  }
  const element = h(
    "div.stack",
    h("div.stack.tight", h("div.fields.wide", field("Column to predict", target)), plan),
    kind.element,
    features,
  );
  return { element, value, kind: chosenKind };
}

/** The numbers that neither identify the rows nor are mostly missing; failing those, a lone other column. */
function suggestFeatures(columns, nRows) {
  const filled = columns.filter((column) => 2 * column.n_missing <= nRows);
  const numbers = filled.filter((column) => column.type === "number" && !column.identifier);
  return new Set(numbers.length || filled.length > 1 ? numbers : filled);
}
