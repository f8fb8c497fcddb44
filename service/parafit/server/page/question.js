// What to predict and from what: the target, its kind where that is open, the groups and the features.

import { Problem } from "./api.js";
import { choiceCards, field, select, showFieldset } from "./controls.js";
import { fill, h } from "./dom.js";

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

/** `value()` gives `{kind, data, features}`. Unless it `needsKind`, the service may settle whole numbers. */
export function questionFields(dataset, needsKind = false) {
  const readable = dataset.columns.filter((column) => !column.fault && column.n_missing < dataset.n_rows);
  const targets = readable.filter((column) => column.type !== "date");
  const target = select([["", ""], ...optionsOf(targets)], { onchange: onTarget });
  const kind = choiceCards("This column holds whole numbers. What are they?", KINDS, needsKind);
  const plan = h("span", { role: "status" });
  const group = select(
    [
      ["", "None: the rows are independent"],
      ...optionsOf(readable.filter((c) => kindOf(c) !== "polynomial")),
    ],
    { onchange: offerFeatures },
  );
  const features = featureChips(readable);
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
    const chosen = features.chosen();
    if (!chosen.length) throw new Problem("Choose at least one column to predict from.");
    const named = { target: target.value || undefined, group_column: group.value || undefined };
    const data = { dataset: dataset.id, ...named, ...features.request() };
    return { kind: chosenKind(), data, features: chosen };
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
function featureChips(columns) {
  const decided = new Map();
  const onchange = ({ target }) => decided.set(target.value, target.checked);
  const boxes = columns.map(({ name }) =>
    h("input", { type: "checkbox", value: name, "data-keep": `feature ${name}`, onchange }),
  );
  const chips = boxes.map((box) => h("label.chip", box, box.value));
  const coded = codedChips(columns);
  const offered = () => boxes.filter((box) => !box.disabled);
  const chosen = () => offered().flatMap((box) => (box.checked ? box.value : []));
  const [tally, remark] = [h("span.hint"), h("p.hint")];
  const chosenColumns = () => columns.filter((_, i) => boxes[i].checked && !boxes[i].disabled);

  function update() {
    const used = chosenColumns();
    fill(tally, `${used.length} of ${offered().length} chosen`);
    fill(
      remark,
      used.some(isText) && "Text counts as categories. ",
      used.some((column) => column.n_missing) && "Rows with gaps can be used too.",
    );
    coded.offer(chosen());
  }

  /** Only the service can tell categories from free text, so where it can, it is told what to leave out. */
  function request() {
    const used = chosenColumns();
    const others = offered().flatMap((box) => (box.checked ? [] : box.value));
    const which =
      used.some(isText) && used.every(isPlainFeature)
        ? { exclude: others.length ? others : undefined }
        : { features: chosen() };
    return { ...which, categorical: coded.chosen() };
  }

  function allButton(label, checked) {
    function onclick() {
      for (const box of offered()) decided.set(box.value, (box.checked = checked));
      element.dispatchEvent(new Event("change", { bubbles: true }));
    }
    return h("button.quiet", { type: "button", onclick }, label);
  }

  function offerAllBut(taken) {
    const isFree = (column) => !taken.includes(column.name);
    const suggested = suggestFeatures(columns.filter(isFree));
    boxes.forEach((box, i) => {
      chips[i].hidden = box.disabled = !isFree(columns[i]);
      box.checked = decided.get(box.value) ?? suggested.has(columns[i]);
    });
    update();
  }

  const element = h(
    "fieldset.stack.tight",
    { onchange: update },
    h("legend", "Columns to use"),
    h("div.chips", chips),
    boxes.length > 3 &&
      h("div.actions", allButton("Select all", true), allButton("Select none", false), tally),
    remark,
    coded.element,
  );
  return { element, chosen, request, offerAllBut };
}

/** A box for each column of whole numbers, which says that they are codes. */
function codedChips(columns) {
  const boxes = columns
    .filter((column) => column.whole)
    .map(({ name }) => h("input", { type: "checkbox", value: name, "data-keep": `category ${name}` }));
  const chips = boxes.map((box) => h("label.chip", box, `${box.value} is a code`));
  const element = h(
    "details",
    h("summary", "Numbers that are really categories"),
    h("p.hint", "Tick any whose size means nothing, such as a postal code or a branch number."),
    h("div.chips", chips),
  );
  return {
    element,
    offer(names) {
      boxes.forEach((box, i) => (chips[i].hidden = box.disabled = !names.includes(box.value)));
      element.hidden = boxes.every((box) => box.disabled);
      element.open ||= boxes.some((box) => box.checked);
    },
    chosen() {
      const names = boxes.filter((box) => box.checked && !box.disabled).map((box) => box.value);
      return names.length ? names : undefined;
    },
  };
}

const isText = (column) => column.type === "text";
const isPlainFeature = (column) => !column.identifier && column.type !== "date";

/** As the service chooses: all but identifiers and dates; with no number, also a lone one of those. */
function suggestFeatures(columns) {
  const plain = columns.filter(isPlainFeature);
  if (plain.some((column) => column.type === "number")) return new Set(plain);
  const dates = columns.filter((column) => column.type === "date");
  const spare = dates.length || plain.length ? dates : columns;
  return new Set(spare.length === 1 ? [...plain, ...spare] : plain);
}
