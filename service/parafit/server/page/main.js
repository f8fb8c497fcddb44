// Shows the view that the address names, so that reloading, links and the Back button all work.

import { problemBox } from "./controls.js";
import { datasetView, datasetsView } from "./data.js";
import { heading } from "./display.js";
import { fill, h, moveTo } from "./dom.js";
import { fitView } from "./fit.js";
import { onKeyChanged } from "./key.js";
import { modelView, searchView } from "./model.js";
import { modelsView } from "./models.js";
import { studiesView } from "./studies.js";

const main = document.querySelector("main");
let latest = 0;

/** The section of the menu, and a promise of the view. */
function route() {
  const [, section, id] = location.hash.split("/");
  if (section === "searches" && id) return ["#/models", searchView(id)];
  if (section === "models") return ["#/models", id ? modelView(id) : modelsView()];
  if (section === "data") return ["#/data", id ? datasetView(id) : datasetsView()];
  if (section === "studies") return ["#/studies", studiesView()];
  return ["#/", fitView()];
}

async function show() {
  const turn = ++latest;
  const [section, pending] = route();
  for (const link of document.querySelectorAll("nav a"))
    link.ariaCurrent = link.hash === section ? "page" : null;
  main.ariaBusy = "true";
  const view = await pending.catch((error) =>
    h(
      "div.view",
      heading("This could not be shown"),
      problemBox(error),
      h("div.actions", h("button", { onclick: show }, "Try again")),
    ),
  );
  if (turn !== latest) return;
  main.ariaBusy = null;
  fill(main, view);
  const title = view.querySelector("h1");
  document.title = `${title.textContent} · Parafit`;
  if (turn > 1) moveTo(title);
  scrollTo(0, 0);
}

// A file that misses the drop zone would otherwise replace the page.
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
}
addEventListener("hashchange", show);
onKeyChanged(() => location.reload());
show();
