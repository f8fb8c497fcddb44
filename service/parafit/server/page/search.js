// The report of a search: the winner, how it was chosen, and what can be done with it.

import { path, request } from "./api.js";
import { curlBox } from "./curl.js";
import { badge, beside, card, heading, keyFigures, noteList, plot, table } from "./display.js";
import { h } from "./dom.js";
import { recall } from "./memory.js";
import { modelDetails, modelFigures, modelPlot, modelSummary, modelUses, specCell } from "./model.js";
import { METRICS, count, describeSpec, number, titleOf, whole } from "./words.js";

export async function searchView(id) {
  const selection = await request({ path: path`model-selection/${id}` });
  const { model, candidates, chosen, metric } = selection;
  const { spec, score } = candidates[chosen];
  const [figure, caption] = METRICS[metric].plainly(score);
  const call = recall(`search ${id}`);
  const eyebrow = [
    `Chosen from ${count(selection.n_candidates, "candidate")}`,
    model && `stored as ${titleOf(model)}`,
  ];
  // The ranking says this itself.
  const notes = selection.notes.filter((note) => note.code !== "candidates_omitted");
  const searchPlot =
    candidates.length > 1 &&
    plot(
      path`model-selection/${id}/plot`,
      "Error on the training rows and on held-out rows, from the simplest candidate to the most flexible.",
      "search",
    );
  return h(
    "div.view",
    heading(
      describeSpec(spec).name,
      model ? await modelSummary(model) : "The winning model has since been deleted.",
      eyebrow.filter(Boolean).join(" · "),
    ),
    keyFigures(
      [
        score !== null && [figure, `${caption}, on held-out rows`],
        ...(model ? modelFigures(model) : []),
      ].filter(Boolean),
    ),
    h("p.muted", howTested(selection, call?.json)),
    noteList([...notes, ...(model?.notes ?? [])]),
    beside(
      [model && modelPlot(model), searchPlot && card("The search", searchPlot)],
      [card("Candidates, best first", ranking(selection), call && curlBox(call)), model && modelUses(model)],
    ),
    model && modelDetails(model),
  );
}

const METHODS = {
  kfold: (nFolds) => `Tested on ${count(nFolds, "shuffled fold")}, each held out in turn`,
  time: (nFolds) => `Tested on ${count(nFolds, "later run")} of rows, training only on earlier ones`,
  loo: () => "Tested by leaving out one at a time",
  holdout: () => "Tested on rows that were set aside at random",
  given: (nFolds) => `Tested on ${count(nFolds, "given fold")}`,
};

/** `sent` is the request, if the search was made in this tab. It speaks for a report that does not say. */
function howTested({ validation, candidates, chosen }, sent) {
  const nScores = candidates[chosen].fold_scores.length;
  if (!validation && !sent) return "The report does not record how rows were held out.";
  const { method = "kfold", folds, repeats = 1, groups } = validation ?? sent.validation ?? {};
  const column = sent?.data.group_column ?? (typeof groups === "string" && groups);
  const together = column
    ? `Rows with the same ${column} were kept together.`
    : groups
      ? "The rows of each group were kept together."
      : "Each row was taken to be independent of the others.";
  const again = repeats > 1 ? `, ${repeats} times over` : "";
  return `${METHODS[method](folds ?? nScores / repeats)}${again}. ${method === "time" ? "" : together}`;
}

function ranking(selection) {
  const { candidates, criterion, metric } = selection;
  const valueOf = (candidate) =>
    (criterion === "cv" ? candidate.score : candidate.criteria[criterion]) ?? Infinity;
  const [best, simplest, chosen] = [selection.best, selection.one_se, selection.chosen].map(
    (i) => candidates[i],
  );
  // The service settles near ties by simplicity, so its best leads whatever the last digits say.
  const ranked = candidates.toSorted((a, b) => (b === best) - (a === best) || valueOf(a) - valueOf(b) || 0);
  const mark = (candidate) =>
    candidate === chosen
      ? "Chosen"
      : candidate === best
        ? "Best score"
        : candidate === simplest && "Simpler, about as good";
  const describe = (candidate) => [
    specCell(candidate.spec, mark(candidate) && badge(mark(candidate))),
    candidate.infeasible && h("span.hint", `Could not be fitted: ${candidate.infeasible}`),
  ];
  const heldOut = ({ score, standard_error: error }) => [
    number(score),
    error !== null && h("span.muted.margin", ` ± ${number(error, 2)}`),
  ];
  const columns = [
    ["Rank", (candidate, i) => (valueOf(candidate) < Infinity ? i + 1 : "–"), "rank"],
    ["Model", describe],
    criterion !== "cv" && [
      criterion.toUpperCase(),
      (candidate) => number(candidate.criteria[criterion], 6),
      "number",
    ],
    ["Held out", heldOut, "number"],
    ["Training", (candidate) => number(candidate.train_score), "number roomy"],
    ["Parameters", (candidate) => whole(candidate.n_parameters), "number roomy"],
  ];
  const listed =
    candidates.length < selection.n_candidates ? ` The leading ${candidates.length} are listed.` : "";
  return [
    h("p.muted", `${METRICS[metric].name}, with its standard error. Lower is better.${listed}`),
    table("Candidates", columns.filter(Boolean), ranked, {
      isMarked: (candidate) => candidate === chosen,
      first: 5,
    }),
  ];
}
