// What to predict and from what: the target, its kind where that is open, the groups and the features.

import { Problem } from "./api.js";
import { choiceCards, field, select, showFieldset } from "./controls.js";
import { fill, h } from "./dom.js";
import { listOf } from "./words.js";

const KINDS = [
  ["gaussian", "Classes", "The numbers are labels, such as a grade or a group."],
  ["polynomial", "Amounts", "The numbers measure something, such as a price or a count."],
];
const PLANS = {
  gaussian: "This column holds labels, so the model will be a classifier.",
  polynomial: "This column holds amounts, so the model will be a polynomial.",
};

/** The family that the column's type settles. Whole numbers settle none. */
const kindOf = (column) => (column.type !== "number" ? "gaussian" : column.whole ? undefined : "polynomial");
const optionsOf = (columns) => columns.map(({ name }) => [name, name]);

/** `value()` gives `{kind, data}`. */
export function questionFields(dataset) {
  const readable = dataset.columns.filter((column) => !column.fault && column.n_missing < dataset.n_rows);
  const targets = readable.filter((column) => column.type !== "date");
  const target = select([["", ""], ...optionsOf(targets)], { onchange: onTarget });
  const kind = choiceCards("This column holds whole numbers. What are they?", KINDS);
  const plan = h("span", { role: "status" });
  const group = select(
    [
      ["", "None: the rows are independent"],
      ...optionsOf(readable.filter((c) => kindOf(c) !== "polynomial")),
    ],
    { onchange: offerFeatures },
  );
  const features = featureChips(readable, dataset.n_rows);
  const targetColumn = () => targets.find((column) => column.name === target.value);
  const chosenKind = () => targetColumn() && (kindOf(targetColumn()) ?? kind.value);

  function onTarget() {
    const column = targetColumn();
    kind.value = undefined;
    showFieldset(kind.element, column && !kindOf(column));
    fill(plan, column && PLANS[kindOf(column)]);
    if (group.value === target.value) group.value = "";
    for (const option of group.options) option.disabled = column && option.value === column.name;
    offerFeatures();
  }

  function offerFeatures() {
    showFieldset(features.element, target.value || !target.required);
    features.offerAllBut([target.value, group.value]);
  }

  function needTarget(needed) {
    target.required = needed;
    fill(target.options[0], needed ? "Choose a column" : "None: take all rows together");
    offerFeatures();
  }

  function value() {
    if (!features.chosen().length) throw new Problem("Choose at least one column to predict from.");
    const named = { target: target.value || undefined, group_column: group.value || undefined };
    return { kind: chosenKind(), data: { dataset: dataset.id, ...named, features: features.chosen() } };
  }

  needTarget(true);
  onTarget();
  const element = h(
    "div.stack",
    h(
      "div.fields.wide",
      field("Column to predict", target, plan),
      field(
        "Keep rows together by",
        group,
        "If a patient or site has several rows, name its column. Otherwise the score will be too good.",
      ),
    ),
    kind.element,
    features.element,
  );
  return { element, value, needTarget, kind: chosenKind, target: () => target.value };
}

/** A box for each column that can be a feature. What the user ticks or unticks stays so. */
function featureChips(columns, nRows) {
  const usable = columns.filter((column) => column.type !== "text");
  const decided = new Map();
  const onchange = ({ target }) => decided.set(target.value, target.checked);
  const boxes = usable.map(({ name }) =>
    h("input", { type: "checkbox", value: name, "data-keep": `feature ${name}`, onchange }),
  );
  const chips = boxes.map((box) => h("label.chip", box, box.value));
  const offered = () => boxes.filter((box) => !box.disabled);
  const chosen = () => offered().flatMap((box) => (box.checked ? box.value : []));
  const [tally, unusable] = [h("span.hint"), h("p.hint")];
  const showTally = () => fill(tally, `${chosen().length} of ${offered().length} chosen`);

  function allButton(label, checked) {
    function onclick() {
      for (const box of offered()) decided.set(box.value, (box.checked = checked));
      element.dispatchEvent(new Event("change", { bubbles: true }));
    }
    return h("button.quiet", { type: "button", onclick }, label);
  }

  function offerAllBut(taken) {
    const isFree = (column) => !taken.includes(column.name);
    const suggested = suggestFeatures(usable.filter(isFree), nRows);
    boxes.forEach((box, i) => {
      chips[i].hidden = box.disabled = !isFree(usable[i]);
      box.checked = decided.get(box.value) ?? suggested.has(usable[i]);
    });
    showTally();
    const texts = columns.filter((column) => isFree(column) && !usable.includes(column));
    const names = listOf(texts.map(({ name }) => `“${name}”`));
    fill(unusable, names ? `Text cannot be a feature, which rules out ${names}.` : null);
  }

  const element = h(
    "fieldset.stack.tight",
    { onchange: showTally },
    h("legend", "Columns to use"),
    h("div.chips", chips),
    boxes.length > 3 &&
      h("div.actions", allButton("Select all", true), allButton("Select none", false), tally),
    unusable,
  );
  return { element, chosen, offerAllBut };
}

/** The numbers that neither identify the rows nor are mostly missing; failing those, a lone other column. */
function suggestFeatures(columns, nRows) {
  const filled = columns.filter((column) => 2 * column.n_missing <= nRows);
  const numbers = filled.filter((column) => column.type === "number" && !column.identifier);
  return new Set(numbers.length || filled.length > 1 ? numbers : filled);
}
