// From the entries on a find to its verdict, by the rule of state.py.

export const accepts = ({ kind }) => kind === "accepted" || kind === "mark";
export const keysOf = ({ boxes = [], carried = [] }) => [...boxes, ...carried];

/** One Accept outweighs any Reject, and a Reject holds only for the sightings its author saw. */
export function judge(find, entries, undone) {
  const history = entries.filter(({ id }) => !undone.has(id)).sort((a, b) =>
    (a.time ?? 0) - (b.time ?? 0)
  );
  const replaced = new Set(history.flatMap((entry) => entry.replaces ?? []));
  const inForce = history.filter(({ id }) => !replaced.has(id));
  const rejected = new Set(inForce.filter(({ kind }) => kind === "rejected").flatMap(keysOf));
  const accepted = inForce.some(accepts);
  const unseen = find.sightings.some(({ key, added }) => !added && !rejected.has(key));
  Object.assign(find, {
    history,
    inForce,
    verdict: accepted ? "accepted" : rejected.size && !unseen ? "rejected" : "open",
    disputed: accepted && rejected.size > 0,
    reopened: !accepted && rejected.size > 0 && unseen,
    exists: find.isDetected || history.some(accepts),
  });
}

/** The one word for a find's state, which is also its class and its colour. */
export function stateOf(find) {
  if (find.disputed) return "disputed";
  if (find.reopened) return "reopened";
  return find.verdict === "open" && find.status === "demoted" ? "demoted" : find.verdict;
}

export const COLOURS = {
  rejected: "#9aa4ab",
  demoted: "#7cc4ff",
  open: "#ffd400",
  reopened: "#ffd400",
  disputed: "#b45cff",
  accepted: "#00e676",
};
