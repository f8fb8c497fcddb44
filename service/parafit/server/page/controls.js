// Form controls, and the form that runs something and shows how it went.

import { Problem } from "./api.js";
import { fill, h, uniqueId } from "./dom.js";
import { withPlainFields } from "./words.js";

export function field(label, control, hint) {
  control.id = uniqueId();
  if (hint) control.setAttribute("aria-describedby", `${control.id}-hint`);
  return h(
    "div.field",
    h("label", { for: control.id }, label),
    control,
    hint && h("p.hint", { id: `${control.id}-hint` }, hint),
  );
}

/** `options` are `[value, label]` pairs. */
export function select(options, attributes = {}) {
  return h(
    "select",
    attributes,
    options.map(([value, label]) => h("option", { value }, label)),
  );
}

export const numberInput = (attributes) => h("input", { type: "number", step: "any", ...attributes });
export const wholeInput = (value, min) => numberInput({ value, min, step: 1, required: true });

/** Radio buttons as cards. `options` are `[value, title, explanation]`. */
export function choiceCards(legend, options) {
  const name = uniqueId();
  const radios = options.map(([value]) => h("input", { type: "radio", name, value, required: true }));
  const cards = options.map(([, title, explanation], i) =>
    h("label.choice", radios[i], h("span", h("strong", title), h("span.hint", explanation))),
  );
  return {
    element: h("fieldset", h("legend", legend), h("div.choices", cards)),
    get value() {
      return radios.find((radio) => radio.checked)?.value;
    },
    set value(value) {
      for (const radio of radios) radio.checked = radio.value === value;
    },
  };
}

/** Hides a fieldset, and keeps its controls out of the form's validation meanwhile. */
export function showFieldset(fieldset, shown) {
  fieldset.hidden = fieldset.disabled = !shown;
}

/** A place to drop or choose a file. `onFile` gets the File. */
export function dropZone(title, hint, onFile) {
  const input = h("input.unseen", { type: "file", onchange: () => take(input.files) });
  const zone = h("label.drop", input, h("strong", title), h("span.hint", hint));
  function take([file]) {
    // Emptied, so that choosing the same file again, once it is corrected, counts as a change.
    input.value = "";
    if (file) onFile(file);
  }
  zone.addEventListener("dragover", (event) => {
    event.preventDefault();
    zone.classList.add("over");
  });
  zone.addEventListener("dragleave", () => zone.classList.remove("over"));
  zone.addEventListener("drop", (event) => {
    event.preventDefault();
    zone.classList.remove("over");
    take(event.dataTransfer.files);
  });
  return zone;
}

export function problemBox(error) {
  if (!(error instanceof Problem)) reportError(error);
  return h("p.problem", { role: "alert" }, withPlainFields(error.message));
}

/**
 * Where work shows its progress and then, if it fails, why. `run(label, work)` calls `work({signal, report})`,
 * after cancelling any work that is still under way here.
 */
export function activity() {
  const element = h("div.activity");
  let latest;
  async function run(label, work) {
    latest?.abort();
    const controller = (latest = new AbortController());
    const starter = document.activeElement;
    const bar = h("progress", { "aria-label": label });
    const share = h("span.muted");
    const status = h("span", { role: "status" }, `${label}…`);
    function report(fraction) {
      if (fraction === null) bar.removeAttribute("value");
      else bar.value = fraction;
      fill(share, fraction !== null && `${Math.floor(100 * fraction)}%`);
    }
    function cancel() {
      controller.abort();
      fill(status, "Cancelling…");
      starter.focus();
    }
    fill(
      element,
      h("div.working", status, share, bar, h("button", { type: "button", onclick: cancel }, "Cancel")),
    );
    element.scrollIntoView({ block: "nearest" });
    let outcome = null;
    try {
      await work({ signal: controller.signal, report });
    } catch (error) {
      outcome =
        error.name === "AbortError" ? h("p.muted", { role: "status" }, "Cancelled.") : problemBox(error);
    }
    if (controller !== latest) return;
    fill(element, outcome);
    if (outcome) element.scrollIntoView({ block: "nearest" });
  }
  return { element, run };
}

/** A form whose button runs `work`, one run at a time, with progress and errors just beneath it. */
export function actionForm({ button, doing, work }, ...fields) {
  const { element, run } = activity();
  // Not `disabled`, which would take the keyboard's focus away.
  const submit = h("button.primary", button);
  async function onsubmit(event) {
    event.preventDefault();
    if (submit.ariaDisabled) return;
    submit.ariaDisabled = "true";
    await run(doing, work);
    submit.ariaDisabled = null;
  }
  const form = h("form.stack", { onsubmit }, fields, h("div.actions", submit), element);
  // The browser cannot point at a bad value inside a closed disclosure.
  form.addEventListener("invalid", ({ target }) => target.closest("details")?.setAttribute("open", ""), true);
  return form;
}
