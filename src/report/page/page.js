// @ts-check
"use strict";

/** @param {string} id */
function valueOf(id) {
  return /** @type {HTMLInputElement} */ (document.getElementById(id)).value.toLowerCase();
}

/** @param {HTMLFormElement} form */
function filterTools(form) {
  const rows = [.../** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll("#tools tbody tr"))];
  const texts = rows.map((row) => [...row.children].map((cell) => cell.textContent).join(" ").toLowerCase());
  const apply = () => {
    const [search, toolClass, gate] = ["search", "class", "gate"].map(valueOf);
    rows.forEach((row, index) => {
      const fits = (!toolClass || row.dataset.class === toolClass) && (!gate || row.dataset.gate === gate);
      row.hidden = !(fits && texts[index].includes(search));
    });
    const shown = /** @type {HTMLOutputElement} */ (document.getElementById("shown"));
    shown.value = `${rows.filter((row) => !row.hidden).length} of ${rows.length} tools`;
  };
  form.addEventListener("input", apply);
  form.addEventListener("submit", (event) => event.preventDefault());
  apply();
}

document.querySelectorAll("form").forEach(filterTools);
// Paper cannot be unfolded.
window.addEventListener("beforeprint", () => {
  document.querySelectorAll("details").forEach((details) => (details.open = true));
});
