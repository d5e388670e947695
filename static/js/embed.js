// Keeps the Embed tab's preview in step with the Appearance form.

const form = document.querySelector("#appearance form");

form.addEventListener("input", () => {
  const values = Object.fromEntries(new FormData(form));
  const starters = values.starters.split("\n").filter((line) => line.trim());
  window.Callboard.restyle({ ...values, starters });
});
