// A find in words, for the list, the details and the printed sheets.
import { isNew } from "page/data.js";
import { button, element } from "page/dom.js";
import { getDeviceId } from "page/reviewer.js";
import { stateOf } from "page/verdicts.js";

const ORIGINS = {
  marked: "Marked by a reviewer; the model has no box here.",
  earlier: "Found in an earlier run; the latest run has no box here.",
};
const DONE = { accepted: "accepted", rejected: "rejected", open: "reopened", mark: "marked" };

export const titleOf = (find) => `${find.id}. ${find.label}`;

export const badgeOf = (find) =>
  element("span", { className: `badge ${stateOf(find)}` }, stateOf(find));

export const createNewBadge = (find) =>
  isNew(find) ? element("span", { className: "new-badge" }, "new") : "";

/** A photo's name. Where it is too long, a video's name is cut and the frame's time is not. */
export function createPhotoName({ name, time }, tag = "span") {
  const index = time ? name.lastIndexOf(` at ${time}`) : -1;
  const parts = index < 0 ? [name] : [name.slice(0, index), name.slice(index)];
  return element(tag, { className: "photo-name" }, ...parts.map((p) => element("span", {}, p)));
}

export function scoreOf({ origin, score }) {
  return origin === "model" ? `score ${score.toFixed(2)}` : origin;
}

export function evidenceOf(find) {
  const status = find.status && ` It is ${[find.status, find.reason].filter(Boolean).join(": ")}.`;
  const lines = [
    ORIGINS[find.origin] ?? `The model gave it a score of ${find.score.toFixed(2)}.${status ?? ""}`,
    find.models && `Detected by ${find.models.join(" and ")}.`,
    find.also && `It was also called ${find.also.join(" and ")}.`,
    find.reopened && "It was rejected, but has since been found in another photo.",
    find.disputed && "Reviewers disagree. It counts as accepted until that is settled.",
  ];
  return lines.filter(Boolean).map((line) => element("p", {}, line));
}

export function positionOf({ place, radius, mgrs, placeNote }) {
  if (!place) return [element("p", {}, placeNote ? `No position: ${placeNote}.` : "No position.")];
  return [
    copyable("Lat, lon", formatPosition(place)),
    mgrs && copyable("MGRS", mgrs),
    radius && element("p", { className: "radius" }, `Search within ${Math.ceil(radius)} m`),
    placeNote && element("p", { className: "position-note" }, `Note: ${placeNote}.`),
    element("p", { className: "small" }, "WGS 84"),
  ].filter(Boolean);
}

export const formatPosition = ([lon, lat]) => `${lat.toFixed(6)}, ${lon.toFixed(6)}`;

/**
 * Who said what and when. What has since been replaced is struck out, or with `onlyInForce` omitted.
 * `createNoteActions(entry)` returns the buttons for a note in force.
 */
export function historyOf(find, { onlyInForce, createNoteActions }) {
  const noteIds = new Set(find.history.filter(({ kind }) => kind === "note").map(({ id }) => id));
  const byName = Map.groupBy(find.history, ({ by }) => by);
  const removesNote = ({ kind, replaces }) => kind === "open" && noteIds.has(replaces?.[0]);
  const entries = onlyInForce ? find.inForce.filter(({ kind }) => kind !== "open") : find.history;
  const items = entries.map((entry) => {
    const isInForce = find.inForce.includes(entry);
    const time = entry.time &&
      new Date(entry.time).toLocaleString([], { dateStyle: "short", timeStyle: "short" });
    const isNameShared = entry.by && new Set(byName.get(entry.by).map(getDeviceId)).size > 1;
    const who = (entry.by ?? "Someone") +
      (isNameShared ? ` (${getDeviceId(entry).slice(0, 4)})` : "");
    let what = entry.kind === "note" ? `: ${entry.text}` : ` ${DONE[entry.kind]} it`;
    if (removesNote(entry)) what = " removed a note";
    const said = element(isInForce ? "span" : "s", {}, who + what);
    const actions = (isInForce && entry.kind === "note" && createNoteActions?.(entry)) || [];
    return element("li", {}, said, " ", element("small", {}, time || ""), ...actions);
  });
  return element("ul", { className: "history" }, ...items);
}

export function copyable(name, text) {
  const value = element("b", {}, text);
  const copy = button("Copy", () => {
    // The clipboard API is closed to a tablet that joined over plain HTTP; this works everywhere.
    getSelection().selectAllChildren(value);
    if (document.execCommand("copy")) copy.textContent = "Copied";
  });
  return element("p", { className: "coordinates" }, element("small", {}, name), value, copy);
}
