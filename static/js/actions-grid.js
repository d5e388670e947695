// The Actions grid of the OpenAPI editor. It holds every action as data, and draws a page of them at a time.

const PAGE_SIZE = 25;
const STATES = { all: () => true, on: (a) => a.enabled, off: (a) => !a.enabled, advice: (a) => a.advice.length };

class Grid {
  constructor(root) {
    this.root = root;
    this.list = root.querySelector("[data-list]");
    this.field = root.closest("form").elements.edits;
    this.edits = new Map(Object.entries(JSON.parse(this.field.value || "{}")));
    this.actions = JSON.parse(root.querySelector("[data-json]").content.textContent);
    root.addEventListener("input", (event) => {
      if (!event.target.matches("[data-filter]")) return;
      // Searching is no change to the tool, so the preview keeps its conversation.
      event.stopPropagation();
      this.search();
    });
    root.addEventListener("keydown", (event) => event.key === "Enter" && event.target.matches("input") && event.preventDefault());
    root.querySelector("[data-more]").onclick = () => this.showMore();
    for (const button of root.querySelectorAll("[data-switch]")) {
      button.onclick = () => this.switchFound(button.dataset.switch === "on");
    }
    this.search();
  }

  search() {
    const words = document.getElementById("action-search").value.toLowerCase().split(/\s+/);
    const isInState = STATES[document.getElementById("action-state").value];
    const matching = (text) => words.every((word) => text.toLowerCase().includes(word));
    const shown = this.actions.filter((a) => isInState(a) && matching(`${a.name} ${a.request} ${a.description}`));
    this.found = [...shown.filter((a) => matching(a.name)), ...shown.filter((a) => !matching(a.name))];
    this.list.replaceChildren();
    this.showMore();
  }

  showMore() {
    const start = this.list.childElementCount;
    this.list.append(...this.found.slice(start, start + PAGE_SIZE).map((action) => this.draw(action)));
    this.root.querySelector("[data-more]").hidden = this.list.childElementCount === this.found.length;
    this.count();
  }

  count() {
    const [found, all, on] = [this.found, this.actions, this.found.filter(STATES.on)].map((a) => a.length.toLocaleString("en"));
    this.root.querySelector("[data-count]").textContent = `${found} of ${all} actions, ${on} on`;
  }

  draw(action) {
    const row = this.root.querySelector("[data-action]").content.firstElementChild.cloneNode(true);
    const part = (name) => row.querySelector(`[data-${name}]`);
    part("name").textContent = action.name;
    part("request").textContent = action.request;
    part("reason").textContent = action.reason && `Cannot be called: ${action.reason}`;
    part("advice").textContent = action.advice.join("\n");
    part("settings").hidden = !action.isSaved;
    part("settings").href = `${this.root.dataset.commandUrl}${action.name}/`;
    const [checkbox, description] = [part("edits=enabled"), part("edits=description")];
    checkbox.checked = action.enabled;
    checkbox.disabled ||= Boolean(action.reason);
    checkbox.onchange = () => this.edit([action], { enabled: checkbox.checked });
    description.value = action.description;
    description.ariaLabel = `Description of ${action.name}`;
    description.oninput = () => this.edit([action], { description: description.value });
    if (part("test")) Object.assign(part("test"), { hidden: Boolean(action.reason), onclick: () => openTest(action) });
    return row;
  }

  switchFound(enabled) {
    this.edit(this.found.filter((action) => !action.reason), { enabled });
    this.field.dispatchEvent(new Event("input", { bubbles: true }));
    this.search();
  }

  edit(actions, change) {
    for (const action of actions) {
      Object.assign(action, change);
      this.edits.set(action.name, { ...this.edits.get(action.name), ...change });
    }
    this.field.value = JSON.stringify(Object.fromEntries(this.edits));
    this.count();
  }
}

function openTest(action) {
  const dialog = document.getElementById("test-action");
  const { elements } = dialog.querySelector("form");
  if (elements.command.value !== action.name) {
    elements.command.value = action.name;
    elements.arguments.value = JSON.stringify(action.sample, null, 2);
    document.getElementById("action-result").replaceChildren();
  }
  dialog.querySelector("h2").textContent = `Test ${action.name}`;
  dialog.querySelector("[data-request]").textContent = action.request;
  dialog.querySelector("[data-write-warning]").hidden = !action.isWrite;
  document.getElementById("argument-names").textContent = `It takes ${action.parameters.join(", ") || "no arguments"}.`;
  dialog.showModal();
}

const mounted = new WeakSet();
function mount() {
  const root = document.querySelector("[data-actions]:has([data-list])");
  if (!root || mounted.has(root)) return;
  mounted.add(root);
  new Grid(root);
}

document.addEventListener("change", ({ target }) => target.name === "uploads" && document.getElementById("read").click());
document.addEventListener("htmx:load", mount);
mount();
