// Makes each "Copy" button copy the command before it. The index has this script too.
"use strict";

for (const button of document.querySelectorAll("button.copy")) {
  const command = /** @type {HTMLElement} */ (button.previousElementSibling);
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(command.textContent ?? "");
      button.textContent = "Copied";
    } catch {
      // A page that a build server sends over plain HTTP has no `clipboard`.
      getSelection()?.selectAllChildren(command);
      button.textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
    }
  });
  button.addEventListener("blur", () => (button.textContent = "Copy"));
}
