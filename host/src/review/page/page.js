"use strict";

const form = /** @type {HTMLFormElement} */ (document.getElementById("filters"));
const count = /** @type {HTMLOutputElement} */ (document.getElementById("count"));
const objects = Array.from(document.querySelectorAll("details"))
  .filter((details) => details.dataset.action)
  .map((details) => ({ details, text: details.textContent.toLowerCase() }));

/**
 * @param {string} name
 * @returns {HTMLInputElement}
 */
function field(name) {
  return /** @type {HTMLInputElement} */ (form.elements.namedItem(name));
}

/** @returns {void} */
function filter() {
  const words = field("search").value.toLowerCase().split(/\s+/);
  const chosen = ["application", "kind", "action"].filter((name) => field(name).value);
  for (const { details, text } of objects) {
    const isChosen = chosen.every((name) => details.dataset[name] === field(name).value);
    details.hidden = !isChosen || !words.every((word) => text.includes(word));
  }
  const shown = objects.filter(({ details }) => !details.hidden).length;
  count.value = `${shown} of ${objects.length} objects`;
}

/**
 * Lights the lines that start or end at a box.
 *
 * @param {string | undefined} box
 * @returns {void}
 */
function light(box) {
  for (const path of document.querySelectorAll("path")) {
    path.classList.toggle("lit", path.matches(`[data-ends~="${box}"]`));
  }
}

form.addEventListener("input", filter);
form.addEventListener("change", filter);
form.addEventListener("submit", (event) => event.preventDefault());
field("expand").addEventListener("change", () => {
  for (const { details } of objects) details.open = field("expand").checked;
});
for (const box of document.querySelectorAll("g")) {
  box.addEventListener("mouseenter", () => light(box.dataset.box));
  box.addEventListener("click", () => {
    if (!box.classList.contains("changed")) return;
    field("application").value = box.dataset.application ?? "";
    filter();
    form.scrollIntoView();
  });
}
filter();
