// The studies: choose one and its data, run it as a job, and show its plot and report.

import { Problem, request, runAsJob } from "./api.js";
import { actionForm, choiceCards, field, select, showFieldset } from "./controls.js";
import { curlBox } from "./curl.js";
import { beside, card, heading, noteList, plot } from "./display.js";
import { fill, h, moveTo } from "./dom.js";
import { questionFields } from "./question.js";
import { session } from "./session.js";
import { STUDIES } from "./study-kinds.js";
import { titleOf } from "./words.js";

export async function studiesView() {
  const { items: datasets } = await request({ path: "datasets" });
  const options = Object.entries(STUDIES).map(([route, study]) => [route, study.title, study.question]);
  const picker = choiceCards("What would you like to know?", options);
  const source = dataSource(datasets);
  const setup = h("div");
  const result = h("div");

  function showStudy() {
    const route = picker.value;
    const study = STUDIES[route];
    const settings = study.settings();
    const showSettings = () => {
      for (const { element, kinds } of settings.groups)
        showFieldset(element, !kinds || kinds.includes(source.kind()));
    };
    async function work(task) {
      fill(result);
      const call = { path: route, json: settings.request(study.data ? source.value() : {}) };
      const reply = await runAsJob(call, task);
      const picture = plot({ ...call, path: `${route}/plot` }, study.plot, route);
      const [summary, details] = study.report(reply);
      fill(
        result,
        card(
          study.title,
          h("p.lead", summary),
          noteList(reply.notes),
          beside(picture, [details, curlBox(call)]),
        ),
      );
      moveTo(result.querySelector("h2"));
    }
    source.offer(study.data === "optional", showSettings);
    showSettings();
    const groups = h(
      "div.fields.wide",
      settings.groups.map((group) => group.element),
    );
    fill(
      setup,
      actionForm(
        { button: "Run the study", doing: "Running the study", work },
        study.data && source.element,
        groups,
      ),
    );
  }

  picker.value = options[0][0];
  picker.element.addEventListener("change", showStudy);
  showStudy();
  return h(
    "div.view",
    heading(
      "Studies",
      "Find out why a model errs, whether more rows would help, and whether its assumptions hold.",
    ),
    h("div.card.stack.loose", picker.element, setup),
    result,
  );
}

/** A stored data set and the question to ask of it. `kind()` is `simulated` where there is none. */
function dataSource(datasets) {
  const stored = datasets.map((dataset) => [dataset.id, titleOf(dataset)]);
  const none = h("option", { value: "" });
  const dataset = select(stored, { onchange: load });
  const columns = h("div");
  const element = h("div.stack", h("div.fields.wide", field("Data", dataset)), columns);
  let question, mayBeSimulated, onChange;

  function load() {
    const chosen = datasets.find(({ id }) => id === dataset.value);
    const isLatest = chosen?.id === session.question?.data.dataset;
    question =
      chosen && questionFields(chosen, isLatest && session.question?.kind ? session.question : undefined);
    fill(columns, question?.element);
  }

  dataset.prepend(none);
  dataset.value = session.question?.data.dataset ?? "";
  element.addEventListener("change", () => onChange());
  load();
  return {
    element,
    kind: () => (question ? question.kind() : mayBeSimulated && "simulated"),
    offer(simulated, listener) {
      [mayBeSimulated, onChange] = [simulated, listener];
      fill(none, simulated ? "A simulated sine wave" : stored.length ? "Choose a data set" : "None yet");
    },
    value() {
      if (question) return question.value();
      if (mayBeSimulated) return {};
      throw new Problem(
        stored.length ? "Choose a data set first." : "This study needs data. Add a file under Fit first.",
      );
    },
  };
}
