// A call as a curl command for a POSIX shell.

import { methodOf, urlOf } from "./api.js";
import { fill, h } from "./dom.js";
import { currentKey } from "./key.js";

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

// Within --form, curl has its own quoting, without which a comma or semicolon would end the file's name.
const formField = ([name, value]) =>
  value instanceof File
    ? `--form ${quoted(`${name}=@"${value.name.replace(/["\\]/g, "\\$&")}"`)}`
    : `--form-string ${quoted(`${name}=${value}`)}`;

function command(call, output) {
  return [
    `curl -X ${methodOf(call)} ${quoted(urlOf(call))}`,
    currentKey() && '--header "Authorization: Bearer $PARAFIT_KEY"',
    call.json && "--header 'Content-Type: application/json'",
    call.json && `--data ${quoted(JSON.stringify(call.json))}`,
    ...(call.form ?? []).map(formField),
    output && `--output ${quoted(output)}`,
  ]
    .filter(Boolean)
    .join(" \\\n  ");
}

/** A disclosure with the command and a button that copies it. `output` names a file for the reply. */
export function curlBox(call, output) {
  const code = h("code", command(call, output));
  const status = h("span.muted", { role: "status" });
  async function copy() {
    try {
      await navigator.clipboard.writeText(code.textContent);
      fill(status, "Copied.");
    } catch {
      // Browsers withhold the clipboard from pages that are served over plain HTTP.
      getSelection().selectAllChildren(code);
      fill(status, "Selected. Press Ctrl+C or ⌘C to copy.");
    }
  }
  return h(
    "details.curl",
    h("summary", "Do this with curl"),
    h("pre", code),
    call.form && h("p.hint", "Run it in the folder that holds the file."),
    currentKey() && h("p.hint", "Put your key in the variable PARAFIT_KEY first."),
    h("div.actions", h("button", { type: "button", onclick: copy }, "Copy command"), status),
  );
}
