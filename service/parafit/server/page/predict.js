// Using a model: on one row typed into a form, or on a file.

import { path, request, send } from "./api.js";
import { actionForm, field, numberInput, select } from "./controls.js";
import { curlBox } from "./curl.js";
import { bar, noteList, save } from "./display.js";
import { fill, h } from "./dom.js";
import { notesWithLabels, uploader } from "./upload.js";
import { count, digitsFor, number, percent } from "./words.js";

const MOST_CLASSES = 6;

// For each type of feature: its control, and the value of what was entered.
const INPUTS = {
  number: [numberInput, Number],
  date: [(attributes) => h("input", { type: "date", ...attributes }), String],
  boolean: [
    (attributes) =>
      select(
        [
          ["", ""],
          ["true", "True"],
          ["false", "False"],
        ],
        attributes,
      ),
    JSON.parse,
  ],
};

export function predictForm(model) {
  const classifies = model.spec.kind === "gaussian";
  const inputs = model.features.map((name, j) => {
    const [make, read] = INPUTS[model.feature_types[j]];
    const control = make({ required: !classifies });
    return { element: field(name, control), entry: () => [name, control.value ? read(control.value) : null] };
  });
  const answer = h("div.stack", { "aria-live": "polite" });

  async function work(task) {
    fill(answer);
    const record = Object.fromEntries(inputs.map((input) => input.entry()));
    const call = { path: path`models/${model.id}/predict`, json: { data: { records: [record] } } };
    const reply = await request(call, task);
    const describe = classifies ? describeClass : describeAmount;
    fill(
      answer,
      reply.predictions[0] !== null &&
        h("div.answer.stack.tight", h("p.eyebrow", `Predicted ${model.target}`), describe(reply)),
      noteList(reply.notes),
      curlBox(call),
    );
  }

  const fields = h(
    "div.fields.capped",
    inputs.map((input) => input.element),
  );
  const hint = classifies && inputs.length > 1 && h("p.hint", "Leave empty what you do not know.");
  return [actionForm({ button: "Predict", doing: "Predicting", work }, fields, hint), answer];
}

function describeClass({ predictions: [label], classes, posteriors: [posteriors] }) {
  const likeliest = classes.map((name, k) => [String(name), posteriors[k]]).sort((a, b) => b[1] - a[1]);
  const rows = likeliest
    .slice(0, MOST_CLASSES)
    .map(([name, share]) => h("li", h("span", name), bar(share), h("span", percent(share))));
  return [h("p.value", String(label)), h("ul.shares", { "aria-label": "Probability of each class" }, rows)];
}

function describeAmount({ predictions: [value], lower, upper }) {
  const [low, high] = [lower?.[0] ?? null, upper?.[0] ?? null];
  const shown = (amount) => number(amount, digitsFor(value, high - low));
  return [
    h("p.value", shown(value)),
    low !== null &&
      h("p", `A new observation has a 95% chance of lying between ${shown(low)} and ${shown(high)}.`),
  ];
}

export function scoreFile(model) {
  async function sendFile(file, form, task) {
    const call = { path: path`models/${model.id}/predict-file`, form: [["keep", "*"], ...form] };
    const reply = await send(call, task);
    const header = (name) => reply.getResponseHeader(name);
    const extension = header("Content-Disposition").match(/\.\w+(?="?$)/)[0];
    const fileName = `${file.name.replace(/\.[^.]*$/, "")}-scored${extension}`;
    const download = h(
      "button.primary",
      { type: "button", onclick: () => save(reply.response, fileName) },
      "Download predictions",
    );
    const nScored = header("Parafit-Rows") - header("Parafit-Unscored-Rows");
    const summary = h("p", { role: "status" }, `Scored ${count(nScored, "row")} of ${file.name}.`);
    return [
      h("div.answer.stack.tight", summary, h("div.actions", download)),
      noteList(notesWithLabels(JSON.parse(header("Parafit-Notes")))),
      curlBox(call, fileName),
    ];
  }
  return uploader({
    title: "Drop a file to score, or choose one",
    hint: "Columns are matched by name, and each row comes back with its prediction.",
    doing: "Scoring",
    sendFile,
  }).element;
}
