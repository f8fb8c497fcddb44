// The API key: asked for when the service refuses a call, and kept for the life of the tab.

const STORED_AS = "parafit-key";
const dialog = document.getElementById("key-dialog");
const input = document.getElementById("key");
const changeButton = document.getElementById("change-key");
let asking = null;

export const currentKey = () => sessionStorage.getItem(STORED_AS);

/** Resolves to whether a key was entered. Calls that are refused together share one question. */
export function askForKey(problem = "") {
  asking ??= new Promise((resolve) => {
    document.getElementById("key-problem").textContent = problem;
    input.value = dialog.returnValue = "";
    changeButton.hidden = false;
    dialog.onclose = () => {
      const entered = dialog.returnValue === "use";
      if (entered) sessionStorage.setItem(STORED_AS, input.value.trim());
      asking = null;
      resolve(entered);
    };
    dialog.showModal();
  });
  return asking;
}

export function onKeyChanged(listener) {
  changeButton.hidden = !currentKey();
  changeButton.addEventListener("click", async () => (await askForKey()) && listener());
}
