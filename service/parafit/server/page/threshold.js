// How far a classifier's probabilities can be trusted, and the threshold at which it decides.

import { path, request } from "./api.js";
import { actionForm, activity, field, select } from "./controls.js";
import { beside, card, keyFigures, plot } from "./display.js";
import { fill, h } from "./dom.js";
import { percent } from "./words.js";

/** The posterior of the second of two classes above which deciding for it costs less. */
function thresholdOf({ decision }) {
  const [[right, falseAlarm], [miss, caught]] = decision?.loss_matrix ?? [
    [0, 1],
    [1, 0],
  ];
  return (falseAlarm - right) / (falseAlarm - right + miss - caught);
}

export function decisionInWords(model) {
  const { loss_matrix: costs, reject_below: least, priors, equal_priors: equal } = model.decision ?? {};
  const { classes } = model.parameters;
  return [
    costs &&
      (classes.length === 2
        ? `It says “${classes[1]}” from a probability of ${percent(thresholdOf(model))}.`
        : "It gives the class with the least expected cost."),
    least && `It gives no answer when it is less than ${percent(least)} sure.`,
    (priors || equal) && "It decides with priors of its own.",
  ]
    .filter(Boolean)
    .join(" ");
}

export function trustCards(model, { id, estimate }) {
  if (!estimate?.classes) return null;
  const picture = (view, description) => plot(path`model-selection/${id}/plot`, description, view, view);
  const roc = picture("roc", "How well the probabilities set each class apart, on held-out rows.");
  const calibration = picture(
    "calibration",
    "Probabilities that can be taken at their word lie on the diagonal.",
  );
  return beside(
    card("Can the probabilities be trusted?", calibration),
    estimate.thresholds
      ? card("Choose a threshold", thresholdForm(model, estimate), roc)
      : card("Which classes stand out?", roc),
  );
}

/** Shows what each threshold of a sweep does, and stores one as the decision of a new version. */
export function thresholdForm(model, { classes: [other, flagged], thresholds }) {
  const sweep = thresholds.filter(({ threshold }) => threshold > 0 && threshold < 1);
  const picker = select(
    sweep.map(({ threshold }, i) => [i, percent(threshold)]),
    { onchange: show },
  );
  const distances = sweep.map(({ threshold }) => Math.abs(threshold - thresholdOf(model)));
  picker.value = distances.indexOf(Math.min(...distances));
  const effect = h("div", { role: "status" });
  const status = activity();

  function show() {
    const row = sweep[picker.value];
    const figures = [
      [percent(row.recall), `of “${flagged}” are caught`],
      [percent(row.false_positive_rate), `of “${other}” are taken for it`],
      [percent(row.precision), `of those called “${flagged}” are so`],
      [percent(row.error_rate), "of all rows are wrong"],
    ];
    fill(effect, keyFigures(figures));
  }

  async function store() {
    const { threshold } = sweep[picker.value];
    const costs = [
      [0, threshold],
      [1 - threshold, 0],
    ];
    const json = { decision: { ...model.decision, loss_matrix: costs } };
    const { id } = await request({ path: path`models/${model.id}/update`, json });
    if (effect.isConnected) location.hash = path`#/models/${id}`;
  }

  show();
  const onSubmit = () => status.run("Storing", store, { canCancel: false });
  const reach = model.name ? `, which programs that ask for “${model.name}” will get` : "";
  return [
    actionForm(
      { button: "Use this threshold", status, onSubmit },
      h("div.fields.wide", field(`Say “${flagged}” from a probability of`, picker)),
      effect,
      h("p.hint", `Using it stores a new version${reach}.`),
    ),
    status.element,
  ];
}
