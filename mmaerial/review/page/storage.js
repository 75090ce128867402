// What the browser keeps: who this is, and the entries that are not yet in the output folder.
// There is an item for each entry, so that two open pages cannot overwrite each other.

const ENTRY = "mmaerial-entry:";
const FORMAT_1 = "mmaerial-review:";

export const storage = { works: true };

function attempt(action) {
  try {
    return action();
  } catch {
    storage.works = false; // It is full, or switched off.
  }
}

export const recall = (name) => attempt(() => localStorage.getItem(`mmaerial-${name}`));
export const remember = (name, text) =>
  attempt(() => localStorage.setItem(`mmaerial-${name}`, text));
export const keepEntry = (entry) =>
  attempt(() => localStorage.setItem(ENTRY + entry.id, JSON.stringify(entry)));
export const dropEntry = (id) => attempt(() => localStorage.removeItem(ENTRY + id));

export function keptEntries() {
  return attempt(() => Object.keys(localStorage).flatMap(entriesUnder)) ?? [];
}

/** Call `listener` with the entries that another page in this browser makes. */
export function onKeptElsewhere(listener) {
  addEventListener("storage", ({ key, newValue }) => {
    if (key?.startsWith(ENTRY) && newValue) listener([JSON.parse(newValue)]);
  });
}

function entriesUnder(name) {
  if (name.startsWith(ENTRY)) return [JSON.parse(localStorage.getItem(name))];
  if (!name.startsWith(FORMAT_1)) return [];
  // The id is the one that format_1.py gives it, so a verdict that was also exported counts once.
  const { verdict, time, label } = JSON.parse(localStorage.getItem(name));
  const key = name.slice(FORMAT_1.length);
  return [{ id: `format-1:${key}:${verdict}:${time}`, kind: verdict, time, label, boxes: [key] }];
}
