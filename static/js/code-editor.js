// Ace, as django-ace ships it. Its own widget copies the whole text at each keystroke, which a large document cannot bear.

ace.config.set("useStrictCSP", true);
const editors = new WeakMap();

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
  const state = { editor, isPosted: !box.dataset.url };
  editors.set(box, state);
  textarea?.remove();
  const response = textarea ? null : await fetch(box.dataset.url);
  if (response && !response.ok) return editor.setOption("placeholder", "It could not be loaded. Reload the page.");
  editor.session.setMode("ace/mode/yaml");
  editor.session.setValue(textarea ? textarea.value : await response.text());
  editor.setReadOnly(Boolean(box.closest("[data-read-only]")));
  editor.on("paste", () => {
    // A whole document pasted into an empty editor is read at once.
    if (!editor.getValue().trim()) setTimeout(() => box.closest("form").querySelector("[value=read]")?.click());
  });
  editor.on("change", () => {
    state.isPosted = true;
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
    const { editor, isPosted } = editors.get(box);
    if (isPosted) formData.set(box.dataset.name, editor.getValue());
  }
}, true);
document.addEventListener("htmx:load", mountAll);
mountAll();
