// Which finds are listed, and in what order.
import { data, finds, isNew } from "page/data.js";
import { emit, on } from "page/events.js";
import { stateOf } from "page/verdicts.js";
import { showFind, view } from "page/view.js";

export const FILTERS = {
  all: () => true,
  open: (find) => find.verdict === "open",
  new: isNew,
  accepted: (find) => find.verdict === "accepted",
  rejected: (find) => find.verdict === "rejected",
  demoted: (find) => stateOf(find) === "demoted",
  disputed: (find) => find.disputed,
};
const GROUPS = { disputed: 0, accepted: 1, reopened: 2, open: 3, demoted: 4, rejected: 5 };

export const queue = { rows: [], filter: "all", label: "", order: "learned", learned: null };

export const isOfClass = (find) => find.exists && (!queue.label || find.label === queue.label);

export function startQueue() {
  learn(data.learned);
  on("verdicts", sortBelowShown);
  on("learned", (ids) => {
    learn(ids);
    sortBelowShown();
  });
  arrange({});
}

/** List afresh with another filter, label or order, and show the first open find. */
export function arrange(settings) {
  Object.assign(queue, settings);
  queue.rows = sorted(finds);
  view.mode = "finds";
  emit("queue");
  showFind(queue.rows.find(FILTERS.open) ?? queue.rows[0]);
}

/** List with `settings`, starting with the rows that the reviewer had `passed`. */
export function restoreQueue(settings, passed) {
  Object.assign(queue, settings);
  listAfter(passed);
}

/** The next open find below the one that is shown, or else the first above it. */
export function nextOpen() {
  const at = queue.rows.indexOf(view.find);
  const isOpen = (find) => find !== view.find && FILTERS.open(find);
  return queue.rows.slice(at + 1).find(isOpen) ?? queue.rows.find(isOpen);
}

export function stepThroughFinds(by) {
  const find = queue.rows[queue.rows.indexOf(view.find) + by];
  if (find) showFind(find);
}

function learn(ids) {
  queue.learned = ids ? new Map(ids.map((id, rank) => [id, rank])) : null;
}

// What the reviewer has passed stays where it is, so that nothing moves under their hand.
function sortBelowShown() {
  listAfter(queue.rows.slice(0, queue.rows.indexOf(view.find) + 1).filter(isOfClass));
}

function listAfter(passed) {
  const fixed = new Set(passed);
  queue.rows = [...passed, ...sorted(finds.filter((find) => !fixed.has(find)))];
  emit("queue");
}

function sorted(candidates) {
  const ranks = queue.order === "learned" ? queue.learned : null;
  return candidates
    .filter((find) => isOfClass(find) && FILTERS[queue.filter](find))
    .map((find) => [GROUPS[stateOf(find)], ranks?.get(find.id) ?? find.index, find])
    .sort((a, b) => a[0] - b[0] || a[1] - b[1])
    .map((keyed) => keyed[2]);
}
