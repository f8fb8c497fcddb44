// What this tab remembers, so that Back and reload lose nothing.

export const recall = (key) => JSON.parse(sessionStorage.getItem(`parafit ${key}`));
export const keep = (key, value) => sessionStorage.setItem(`parafit ${key}`, JSON.stringify(value));

const stateOf = (control) => (["checkbox", "radio"].includes(control.type) ? "checked" : "value");

function canTake(control, state) {
  if (control.type === "radio") return state;
  return !control.options || Array.from(control.options).some(({ value }) => value === state);
}

/** Restores the controls under `root` that have `data-keep`, in order and as if by hand, and keeps them. */
export function keepFields(key, root) {
  const controls = () => Array.from(root.querySelectorAll("[data-keep]"));
  const kept = new Map(recall(key));
  for (const control of controls()) {
    const state = kept.get(control.dataset.keep);
    if (state === undefined || state === control[stateOf(control)] || !canTake(control, state)) continue;
    control[stateOf(control)] = state;
    control.dispatchEvent(new Event("change", { bubbles: true }));
  }
  function save() {
    const states = controls()
      .filter((control) => !control.disabled)
      .map((control) => [control.dataset.keep, control[stateOf(control)]]);
    keep(key, [...new Map([...(recall(key) ?? []), ...states])]);
  }
  root.addEventListener("input", save);
  root.addEventListener("change", save);
  return root;
}
