// The first view: read a file, say what to predict, and search.

import { path, request, runAsJob } from "./api.js";
import { actionForm, field, numberInput, select } from "./controls.js";
import { datasetReport } from "./dataset.js";
import { heading, loading } from "./display.js";
import { fill, h } from "./dom.js";
import { questionFields } from "./question.js";
import { session } from "./session.js";
import { uploader } from "./upload.js";
import { nameFrom, titleOf } from "./words.js";

const RECENT_DATASETS = 5;

const step = (number, title, ...children) =>
  h("section.card.stack", h("h2", h("span.step", { "aria-hidden": "true" }, number), title), children);

/** Gives the same view at each visit, so that the file and the choices are still there on coming back. */
export function keptFitView() {
  const question = h("div.stack");
  const recent = h("div.activity");

  function awaitData() {
    fill(question, h("p.muted", "Once a file is read, you choose the column to predict here."));
  }

  function use(dataset, title, call) {
    fill(recent);
    fill(question, searchForm(dataset));
    session.question = { data: { dataset: dataset.id } };
    return datasetReport(dataset, title, call);
  }

  const upload = uploader({
    title: "Drop a file here, or choose one",
    hint: "CSV, Excel, Parquet, Arrow or JSON, with a row for each observation",
    doing: "Reading",
    onStart: awaitData,
    async sendFile(file, form, task) {
      const call = { path: "datasets", form: [["name", nameFrom(file.name)], ...form] };
      return use(await request(call, task), file.name, call);
    },
  });

  function reuseButton(stored) {
    function onclick() {
      upload.showInstead(() => use(stored, titleOf(stored)));
      question.querySelector("select").focus();
    }
    return h("button.chip", { type: "button", onclick }, titleOf(stored));
  }

  async function earlierFiles() {
    const { items } = await request({ path: `datasets?limit=${RECENT_DATASETS}` });
    return items.length > 0 && h("div.chips", h("span.muted", "Or use one again:"), items.map(reuseButton));
  }

  const view = h(
    "div.view.narrow",
    heading(
      "From a table to a tested model",
      "Parafit tries many Gaussian classifiers or polynomials on your data, scores each on rows that it has not seen, and keeps the best.",
    ),
    step(1, "Add your data", upload.element, recent),
    step(2, "Choose what to predict", question),
  );
  awaitData();
  return async () => {
    if (!session.question) fill(recent, loading("Looking for earlier files", earlierFiles));
    return view;
  };
}

function searchForm(dataset) {
  const question = questionFields(dataset);
  const name = h("input", {
    value: dataset.name,
    pattern: "[A-Za-z0-9][A-Za-z0-9._\\-]*",
    maxlength: 100,
    title: "Letters, digits, dots, dashes and underscores, starting with a letter or digit.",
  });
  const rule = select([
    ["best", "The best score"],
    ["one_se", "The simplest that is about as good"],
  ]);
  const method = select([
    ["kfold", "Shuffled folds"],
    ["time", "Later rows, for data in time order"],
  ]);
  const folds = numberInput({ min: 2, step: 1, placeholder: "5" });
  const metric = select([
    ["log_loss", "Good probabilities (log loss)"],
    ["error_rate", "Fewest wrong labels"],
  ]);
  const metricField = field("Judge by", metric);
  const showMetric = () => (metricField.hidden = question.kind() !== "gaussian");
  question.element.addEventListener("change", showMetric);
  showMetric();
  const report = h("p");

  async function work(task) {
    const { kind, data } = (session.question = question.value());
    const json = { data, search: { kind } };
    if (name.value) json.name = name.value;
    if (rule.value !== "best") json.rule = rule.value;
    if (kind === "gaussian" && metric.value !== "log_loss") json.metric = metric.value;
    if (method.value !== "kfold" || folds.value)
      json.validation = { method: method.value, folds: folds.valueAsNumber || undefined };
    const call = { path: "model-selection", json };
    const { id } = await runAsJob(call, task);
    session.searches.set(id, call);
    const href = path`#/searches/${id}`;
    fill(report, h("a", { href }, "See the result of the last search"));
    // Someone who has moved on meanwhile is not pulled away.
    if (report.isConnected) location.hash = href;
  }

  const form = actionForm(
    { button: "Find the best model", doing: "Comparing candidates", work },
    question.element,
    h(
      "div.fields.wide",
      field("Name the model", name, "If the name is in use, this becomes its newest version."),
    ),
    h(
      "details",
      h("summary", "Search options"),
      h(
        "div.fields.wide",
        field("Keep", rule),
        field("Test on", method),
        field("Number of folds", folds),
        metricField,
      ),
    ),
  );
  return [form, report];
}
