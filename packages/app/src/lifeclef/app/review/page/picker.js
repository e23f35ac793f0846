// Choosing a name by typing the beginnings of its words: "pa ma" finds Parus major.

import { byId, row } from "./parts.js";
import { commonNames } from "./server.js";

const MOST_SHOWN = 9;
const [dialog, input, list] = ["picker", "picker-text", "picker-options"].map(byId);
const words = (text) =>
  text
    .normalize("NFD")
    .replace(/\p{M}/gu, "")
    .toLowerCase()
    .split(/[\s_-]+/)
    .filter(Boolean);

function search(names, typed) {
  const sought = words(typed);
  const isExact = (name) => words(name).join() === sought.join();
  const found = names.filter((name) => {
    const own = words(`${name} ${commonNames.get(name) ?? ""}`);
    return sought.every((part) => own.some((word) => word.startsWith(part)));
  });
  return { found: [...found.filter(isExact), ...found.filter((name) => !isExact(name))], isExact };
}

// `onPoint` hears of each name that is pointed at, and `onTake` of the one that is chosen.
export function pick(title, names, onTake, { mayBeNew = false, onPoint, onClose = null } = {}) {
  let options = [];
  let pointed = 0;

  function point(place) {
    pointed = (place + options.length) % (options.length || 1);
    [...list.children].forEach((button, at) => (button.ariaCurrent = String(at === pointed)));
    if (options.length) onPoint?.(options[pointed].name);
  }

  function take(place) {
    if (!options[place]) return;
    dialog.close();
    onTake(options[place].name);
  }

  input.oninput = () => {
    const typed = input.value.trim();
    const { found, isExact } = search(names, typed);
    options = found.slice(0, MOST_SHOWN).map((name) => ({ name, note: commonNames.get(name) }));
    if (mayBeNew && typed && !found.some(isExact)) options.push({ name: typed, note: "new name" });
    list.replaceChildren(
      ...options.map(({ name, note }, at) => row(name, note ?? "", () => take(at))),
    );
    point(0);
  };
  input.onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.isComposing || !(step || event.key === "Enter")) return;
    event.preventDefault();
    step ? point(pointed + step) : take(pointed);
  };
  byId("picker-title").textContent = title;
  dialog.onclose = onClose;
  input.value = "";
  input.oninput();
  dialog.showModal();
}
