// Ace, as django-ace ships it. Its own widget copies the whole text at each keystroke, which a large document cannot bear.

ace.config.set("useStrictCSP", true);
const editors = new WeakMap();

/** Lays minified JSON out on lines, since Ace stalls on a line of a megabyte. JSON.parse would round large numbers. */
function unfold(text) {
  if (!/^\s*\{\s*"/.test(text) || text.length < 1000 * text.split("\n").length) return text;
  let depth = 0;
  const newLine = (step) => `\n${"  ".repeat(Math.min(Math.max((depth += step), 0), 20))}`;
  return text.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|\{\}|\[\]|([{[])|([}\]])|(, ?)/g, (token, opens, closes, comma) =>
    opens ? opens + newLine(1) : closes ? newLine(-1) + closes : comma ? `,${newLine(0)}` : token,
  );
}

async function mount(box) {
  const textarea = box.querySelector("textarea[hidden]");
  const editor = ace.edit(box.querySelector("[data-ace]"), {
    enableKeyboardAccessibility: true,
    textInputAriaLabel: box.querySelector("[data-label]").textContent,
    readOnly: true,
    showFoldWidgets: false,
    showPrintMargin: false,
    tabSize: 2,
    useWorker: false,
    fontSize: 13,
  });
  // A text that was fetched is on the server already, so it is posted only if it changes.
  const state = { editor, unchanged: textarea?.value, isChanged: false };
  editors.set(box, state);
  textarea?.remove();
  const response = textarea ? null : await fetch(box.dataset.url);
  if (response && !response.ok) return editor.setOption("placeholder", "It could not be loaded. Reload the page.");
  editor.session.setMode("ace/mode/yaml");
  editor.session.setValue(unfold(state.unchanged ?? (await response.text())));
  editor.setReadOnly(Boolean(box.closest("[data-read-only]")));
  editor.on("paste", (pasted) => {
    pasted.text = unfold(pasted.text);
    // A whole document pasted into an empty editor is read at once.
    if (!editor.getValue().trim()) setTimeout(() => box.closest("form").querySelector("[value=read]")?.click());
  });
  editor.on("change", () => {
    state.isChanged = true;
    box.dispatchEvent(new Event("input", { bubbles: true }));
  });
}

function mountAll() {
  for (const box of document.querySelectorAll("[data-code-editor]")) {
    if (editors.has(box)) editors.get(box).editor.resize(true);
    else mount(box);
  }
}

function expand(box, isExpanded) {
  const button = box.querySelector("[data-expand]");
  button.ariaExpanded = isExpanded;
  button.textContent = isExpanded ? "Collapse" : "Expand";
  editors.get(box).editor.resize();
}

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-expand]")) expand(target.closest("[data-code-editor]"), target.ariaExpanded === "false");
});
document.addEventListener("keydown", ({ key }) => {
  const box = document.querySelector("[data-code-editor]:has([data-expand][aria-expanded=true])");
  if (key === "Escape" && box) expand(box, false);
});
document.addEventListener("formdata", ({ target, formData }) => {
  for (const box of target.querySelectorAll("[data-code-editor]")) {
    const { editor, unchanged, isChanged } = editors.get(box);
    if (isChanged || unchanged !== undefined) formData.set(box.dataset.name, isChanged ? editor.getValue() : unchanged);
  }
}, true);
document.addEventListener("htmx:load", mountAll);
mountAll();
