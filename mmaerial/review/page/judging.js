// Accept, Reject and Undo. Only the find on the stage is ever judged.
import { photoById } from "page/data.js";
import { byId, say, setPressed } from "page/dom.js";
import { on } from "page/events.js";
import { titleOf } from "page/facts.js";
import { entries, findsOf, lastOwnEntry, record } from "page/log.js";
import { nextOpen } from "page/queue.js";
import { isMine } from "page/reviewer.js";
import { accepts } from "page/verdicts.js";
import { showFind, showPhoto, view } from "page/view.js";
import { hasLoadFailure, isSpotInView, shownFor } from "page/viewer.js";

// A press this soon after a find appeared is the second half of a double tap, or a key's bounce.
const KEY_MS = 200;
const TAP_MS = 500;
let lastPress = -Infinity;

export function startJudging() {
  byId("accept").onclick = (event) => give("accepted", event);
  byId("reject").onclick = (event) => give("rejected", event);
  byId("undo").onclick = undo;
  on("view verdicts", () => {
    byId("accept").disabled = byId("reject").disabled = !view.find?.exists;
    byId("undo").disabled = !lastOwnEntry();
    setPressed(byId("accept"), view.find?.verdict === "accepted");
    setPressed(byId("reject"), view.find?.verdict === "rejected");
  });
}

/** Whether a click or key press is a new decision, and not the echo of the last one. */
export function isDeliberate(event) {
  const isEcho = event.type === "click" && event.timeStamp - lastPress < TAP_MS;
  if (!isEcho) lastPress = event.timeStamp;
  return !isEcho;
}

/** Whether the picture failed to load, in which case the reviewer is told that nothing is saved. */
export function isBlockedByLoadFailure() {
  if (hasLoadFailure()) say("Not recorded: the picture has not loaded.");
  return hasLoadFailure();
}

export const hasBeenSeen = () => shownFor() >= KEY_MS;

const verdictsOn = (find) => find.inForce.filter(({ kind }) => kind !== "note");
export const ownVerdicts = (find) => verdictsOn(find).filter(isMine);

export function recordOn(find, kind, fields) {
  record(kind, { boxes: find.sightings.map(({ key }) => key), label: find.label, ...fields });
}

/** A verdict replaces only its author's own. Another's Accept stands, as a disagreement. */
export function give(verdict, event) {
  const { find } = view;
  if (!find?.exists || isBlockedByLoadFailure() || !hasBeenSeen() || !isDeliberate(event)) return;
  if (!isSpotInView()) {
    showFind(find, view.spot);
    return say("That find was out of view. Here it is: judge it now.");
  }
  const own = ownVerdicts(find);
  // One R too many at the end of the list must not cost an Accept.
  const isReversal = verdict === "rejected" && own.some(accepts);
  if (isReversal && !confirm(`You accepted ${titleOf(find)}. Reject it after all?`)) return;
  if (find.verdict !== verdict || !own.some(({ kind }) => kind === verdict)) {
    recordOn(find, verdict, { replaces: own.map(({ id }) => id) });
  }
  if (find.verdict !== verdict) {
    return say(
      "Disputed: someone else accepted it, so it stays accepted. Settle that under its details.",
    );
  }
  const next = view.mode === "finds" && nextOpen();
  const dispute = find.disputed ? " It is disputed: someone else rejected it." : "";
  const end = next === undefined ? " No open find is left in this list." : "";
  say(`${titleOf(find)} ${verdict}.${dispute}${end}`);
  if (next) showFind(next);
}

/** Replace everybody's verdicts. The history still shows them. */
export function settle(find, verdict) {
  recordOn(find, verdict, { replaces: verdictsOn(find).map(({ id }) => id) });
}

export function undo(event) {
  const entry = lastOwnEntry();
  if (!entry || !isDeliberate(event)) return;
  const [find] = findsOf(entry);
  record("undo", { undoes: entry.id, boxes: entry.boxes, photo: entry.photo });
  if (find?.exists) showFind(find);
  else showPhoto(find?.sightings[0].photo ?? photoById.get(entry.photo));
  const kind = entries.get(entry.replaces?.[0])?.kind === "note" ? "note" : entry.kind;
  const what = { mark: "the mark", note: "the note on", looked: "looked at" }[kind] ??
    "the verdict on";
  say(`Undone: ${what} ${find ? titleOf(find) : view.photo.name}.`);
}
