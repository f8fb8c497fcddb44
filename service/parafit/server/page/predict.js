// Using a model on one row that is typed into a form, or backwards on one measured value.

import { path, request } from "./api.js";
import { actionForm, activity, field } from "./controls.js";
import { curlBox } from "./curl.js";
import { bars, card, loading, noteList } from "./display.js";
import { fill, h } from "./dom.js";
import { keepFields } from "./memory.js";
import { numberIn, numberInput, wholeInput } from "./numbers.js";
import { rowFields } from "./row.js";
import { decisionInWords } from "./threshold.js";
import { count, dateOf, digitsFor, leadOf, listOf, number, percent } from "./words.js";

const MOST_CLASSES = 6;
const MOST_REASONS = 6;
const NEGLIGIBLE = 0.01;

export function predictForm(model) {
  const classifies = Boolean(model.parameters.classes);
  // A regression's interval allows for a gap only where training rows had one.
  const fills = leadOf(model.spec).missing === "fill";
  const takesGap = (column) => model.features.length > 1 && (classifies || (fills && column.n_missing > 0));
  const optional = model.columns.filter(takesGap).map((column) => column.name);
  const row = rowFields(model, takesGap);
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
          model.decision && h("p.hint", decisionInWords(model)),
          describeRow(record, readings),
        ),
      reply.predictions[0] !== null &&
        model.features.length > 1 &&
        model.n_rows > 0 &&
        loading("Finding the reasons", () => reasons(model, call, record)),
      noteList(reply.notes),
      curlBox(call),
    );
  }

  const form = actionForm(
    { button: "Predict", status, onSubmit: () => status.run("Predicting", work) },
    optional.length > 0 &&
      h("p.hint", `Leave empty what you do not know${classifies ? "" : ` of ${listOf(optional)}`}.`),
    row.element,
  );
  return withAnswer(keepFields(`row ${model.id}`, form), status, answer);
}

/** An answer holds only for the values that were sent. */
function withAnswer(form, status, answer) {
  form.addEventListener("input", () => {
    status.clear();
    fill(answer);
  });
  return [form, status.element, answer];
}

/** They can take far longer than the prediction, so they are asked for after it. */
async function reasons({ features }, call, record) {
  const reply = await request({ ...call, json: { ...call.json, include: ["contributions"] } });
  const [all] = reply.contributions;
  const largest = Math.max(...all.map(Math.abs));
  const pulls = features
    .map((name, j) => [name, all[j]])
    .filter(([, pull]) => Math.abs(pull) > NEGLIGIBLE * largest)
    .sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]));
  if (!pulls.length) return null;
  const rows = pulls
    .slice(0, MOST_REASONS)
    .map(([name, pull]) => [
      `${name}: ${record[name] ?? "empty"}`,
      pull / largest,
      (pull > 0 ? "+" : "") + number(pull, 3),
    ]);
  const scale = reply.classes
    ? `What speaks for (+) and against (−) “${reply.predictions[0]}”, in log odds, beside a typical row.`
    : `What each value adds to the ${number(reply.base[0])} of a typical row.`;
  const more = rows.length < features.length ? " The other columns add less." : "";
  return h("div.stack.tight", h("h3", "Why"), h("p.hint", scale + more), bars("Reasons", rows));
}

/** For a curve in one number: the x that a measured y points to. */
export function inverseCard({ id, spec, target, columns: [feature, ...others] }) {
  if (spec.kind !== "polynomial" || others.length || !["number", "date"].includes(feature.type)) return null;
  const [measured, readings] = [numberInput({ required: true }), wholeInput({ placeholder: "1" })];
  const status = activity();
  const answer = h("div.stack", { "aria-live": "polite" });

  async function work(task) {
    fill(answer);
    const json = { y: [numberIn(measured)], replicates: numberIn(readings) };
    const call = { path: path`models/${id}/invert`, json };
    const reply = await request(call, task);
    const [[x], [low], [high]] = [reply.x, reply.lower, reply.upper];
    const shown = feature.type === "date" ? dateOf : (value) => number(value, digitsFor(x, high - low));
    fill(
      answer,
      x !== null &&
        h(
          "div.answer.stack.tight",
          h("p.eyebrow", `Estimated ${feature.name}`),
          h("p.value", shown(x)),
          low !== null &&
            high !== null &&
            h("p", `With 95% confidence, it lies between ${shown(low)} and ${shown(high)}.`),
        ),
      noteList(reply.notes),
      curlBox(call),
    );
  }

  const form = actionForm(
    { button: "Read it back", status, onSubmit: () => status.run("Reading the curve", work) },
    h("div.fields", field(`Measured ${target}`, measured), field("Readings averaged", readings)),
  );
  return card(`Read ${feature.name} from ${target}`, withAnswer(form, status, answer));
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
  const rows = shares.map(([name, share]) => [name, share, percent(share)]);
  return [h("p.value", String(label)), bars("Probability of each class", rows)];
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
