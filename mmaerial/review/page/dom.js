// Small helpers for the document. Text only ever goes in as text.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child || child === 0));
  return made;
}

export const button = (text, onclick, properties = {}) =>
  element("button", { type: "button", onclick, ...properties }, text);

export const setPressed = (control, on) => control.setAttribute("aria-pressed", Boolean(on));

export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

let messageTimer;

/** Say something over the photo for a few seconds. */
export function say(text) {
  Object.assign(byId("message"), { textContent: text, hidden: !text });
  clearTimeout(messageTimer);
  messageTimer = setTimeout(() => (byId("message").hidden = true), 4000);
}
