// The queues, the species, and how far each has come.

import { byId, count, nameOf, row } from "./parts.js";
import { run } from "./server.js";

export const QUEUES = {
  species: ["By species", "Each species in turn, the surest first"],
  unsure: ["Least sure", "What the model was least sure of"],
  unknown: ["Likely unknowns", "What is likeliest to be none of the model's species"],
  sample: ["Sample of the scores", "A sample across the scores, to measure precision here"],
  skipped: ["Skipped", "What you skipped, the latest first"],
  decided: ["Decided", "What you decided, the latest first"],
  like: ["More like this", "The likest first"],
};
export const total = run.species.reduce((sum, species) => sum + species.total, 0);

const queueRows = new Map();
const speciesRows = new Map();

export function buildSidebar(go) {
  for (const queue of [...run.queues, "like"]) {
    queueRows.set(
      queue,
      row(QUEUES[queue][0], "", () => queue !== "like" && go({ queue })),
    );
  }
  for (const { label, name } of [{ label: null, name: "All species" }, ...run.species]) {
    speciesRows.set(
      label,
      row(nameOf(name), "", () => go({ label })),
    );
  }
  byId("queues").append(...queueRows.values());
  byId("species").append(...speciesRows.values());
  byId("title").textContent = run.title;
  document.title = `${run.title} · lifeclef review`;
}

export function showSidebar(place, view) {
  const decided = view.decided.reduce((sum, number) => sum + number, 0);
  byId("progress").textContent = `${count(decided)} of ${count(total)} decided`;
  note(queueRows.get("skipped"), view.skipped ? count(view.skipped) : "");
  note(queueRows.get("decided"), decided ? count(decided) : "");
  queueRows.get("like").hidden = place.queue !== "like";
  const cut = new Set(view.thresholds);
  for (const { label, name, total } of run.species) {
    const done = view.decided[label] ? `${count(view.decided[label])}/` : "";
    note(speciesRows.get(label), `${cut.has(name) ? "✓ " : ""}${done}${count(total)}`);
  }
  mark(byId("queues"), queueRows.get(place.queue));
  mark(byId("species"), speciesRows.get(place.label));
}

function note(button, text) {
  if (button.lastChild.textContent !== text) button.lastChild.textContent = text;
}

function mark(list, button) {
  if (button.ariaCurrent === "true") return;
  list.querySelector("[aria-current]")?.removeAttribute("aria-current");
  button.ariaCurrent = "true";
  button.scrollIntoView({ block: "nearest" });
}
