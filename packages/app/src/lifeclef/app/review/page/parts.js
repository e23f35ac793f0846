// Building the page. Names and paths only ever become text nodes.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const quiet = (...children) => element("span", { className: "quiet" }, ...children);

export function keyButton(key, action, ...children) {
  const cap = element("kbd", {}, keyName(key));
  const button = element("button", { onclick: action }, cap, " ", ...children);
  button.dataset.key = key;
  return button;
}

// Buttons that are the same stay, or a click that is under way would be lost.
export function setButtons(id, buttons) {
  const text = buttons.map((button) => button.textContent).join("");
  if (byId(id).textContent !== text) byId(id).replaceChildren(...buttons);
}

export function row(name, note, action) {
  const properties = { className: "row", title: name, onclick: action, tabIndex: -1 };
  return element("button", properties, element("span", {}, name), quiet(note));
}

export function say(text, failed = false) {
  Object.assign(byId("message"), { textContent: text, className: failed ? "failed" : "" });
}

const KEY_NAMES = { " ": "Space", arrowleft: "←", arrowright: "→", arrowup: "↑", arrowdown: "↓" };
export const keyName = (key) => KEY_NAMES[key] ?? key.toUpperCase();
export const count = new Intl.NumberFormat("en").format;
export const percent = (share) => `${Math.round(100 * share)}%`;
export const nameOf = (species) => species || "Unnamed";
