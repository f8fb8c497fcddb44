// Using a model on one row that is typed into a form.

import { path, request } from "./api.js";
import { actionForm, activity } from "./controls.js";
import { curlBox } from "./curl.js";
import { bar, noteList } from "./display.js";
import { fill, h } from "./dom.js";
import { keepFields } from "./memory.js";
import { rowFields } from "./row.js";
import { count, digitsFor, listOf, number, percent } from "./words.js";

const MOST_CLASSES = 6;

export function predictForm(model) {
  const classifies = model.spec.kind === "gaussian";
  const row = rowFields(model, !classifies);
  const status = activity();
  const answer = h("div.stack", { "aria-live": "polite" });

  async function work(task) {
    fill(answer);
    const { record, readings } = await row.read(task);
    const call = { path: path`models/${model.id}/predict`, json: { data: { records: [record] } } };
    const reply = await request(call, task);
    const describe = classifies ? describeClass : describeAmount;
    fill(
      answer,
      reply.predictions[0] !== null &&
        h(
          "div.answer.stack.tight",
          h("p.eyebrow", `Predicted ${model.target}`),
          describe(reply),
          describeRow(record, readings),
        ),
      noteList(reply.notes),
      curlBox(call),
    );
  }

  const form = actionForm(
    { button: "Predict", status, onSubmit: () => status.run("Predicting", work) },
    classifies && model.features.length > 1 && h("p.hint", "Leave empty what you do not know."),
    row.element,
  );
  // An answer holds only for the values that were sent.
  keepFields(`row ${model.id}`, form).addEventListener("input", () => {
    status.clear();
    fill(answer);
  });
  return [form, status.element, answer];
}

function describeRow(record, readings) {
  const names = Object.keys(record);
  const empty = names.filter((name) => record[name] === null);
  const read = readings.map(([text, value]) => `“${text}” as ${value ?? "missing"}`);
  return [
    empty.length > 0 &&
      h(
        "p",
        h("strong", `Based on only ${names.length - empty.length} of ${count(names.length, "value")}.`),
        ` Left empty: ${listOf(empty)}.`,
      ),
    read.length > 0 && h("p.hint", `Read ${listOf(read, Infinity)}.`),
  ];
}

function describeClass({ predictions: [label], classes, posteriors: [posteriors] }) {
  const shares = classes.map((name, k) => [String(name), posteriors[k]]).sort((a, b) => b[1] - a[1]);
  if (shares.length > MOST_CLASSES) {
    const rest = shares.splice(MOST_CLASSES - 1);
    shares.push([`${rest.length} other classes`, rest.reduce((sum, [, share]) => sum + share, 0)]);
  }
  const rows = shares.map(([name, share]) => h("li", h("span", name), bar(share), h("span", percent(share))));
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
