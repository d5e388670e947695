// Reads the script tag, and gives the page `window.Callboard`.

const script = document.currentScript;
const { key, mode, target, identityUrl } = script.dataset;
const chat = new Chat(key, ["inline", "page"].includes(mode) ? mode : "bubble");

function place() {
  const { host } = chat.panel;
  if (mode !== "inline") document.body.append(host);
  else if (target) document.querySelector(target).append(host);
  else script.after(host);
}

async function fetchToken() {
  const response = await fetch(identityUrl, { cache: "no-store", redirect: "manual" });
  if (response.status >= 500) throw new Error(`${identityUrl} answered ${response.status}.`);
  // A redirect to a sign-in page, a 401 and an empty reply all mean that nobody is signed in.
  return response.ok ? (await response.text()).trim() : "";
}

if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", place);
else place();
if (identityUrl) chat.identify(fetchToken);

window.Callboard = {
  identify: (source = identityUrl ? fetchToken : null) => chat.identify(source),
  reset: () => chat.reset(),
  handle: (name, handler) => void chat.handlers.set(name, handler),
  open: () => chat.ready.then(() => chat.panel.setOpen(true)),
  close: () => chat.panel.setOpen(false),
  send: (message) => chat.send(message),
  restyle: (appearance) => chat.panel.restyle((chat.appearance = appearance)),
};
