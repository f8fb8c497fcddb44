// The API key: asked for when the service refuses a call, and kept for the life of the tab.

import { keep, recall } from "./memory.js";

const PROBLEMS = {
  401: "That key is not known.",
  403: "That key can only predict. This page needs a full key.",
};
const dialog = document.getElementById("key-dialog");
const input = document.getElementById("key");
const problem = document.getElementById("key-problem");
const changeButton = document.getElementById("change-key");
let asking = null;

export const currentKey = () => recall("key");

// A key is tried before it is kept, so that a slip cannot replace one that works.
dialog.addEventListener("submit", async (event) => {
  if (event.submitter.value !== "use") return;
  event.preventDefault();
  const key = input.value.trim();
  const reply = await fetch("jobs?limit=1", { headers: { Authorization: `Bearer ${key}` } }).catch(
    () => null,
  );
  if (!dialog.open) return;
  if (reply?.ok) {
    keep("key", key);
    dialog.close("use");
  } else {
    problem.textContent = PROBLEMS[reply?.status] ?? "The service did not answer. Try again in a moment.";
    input.select();
  }
});

/** Resolves to whether a working key was entered. Calls that are refused together share one question. */
export function askForKey(reason = "") {
  asking ??= new Promise((resolve) => {
    problem.textContent = reason;
    input.value = dialog.returnValue = "";
    changeButton.hidden = false;
    dialog.onclose = () => {
      asking = null;
      resolve(dialog.returnValue === "use");
    };
    dialog.showModal();
  });
  return asking;
}

export function onKeyChanged(listener) {
  changeButton.hidden = !currentKey();
  changeButton.addEventListener("click", async () => (await askForKey()) && listener());
}
