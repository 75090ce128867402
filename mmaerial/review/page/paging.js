// Going through the photos, each a screenful at a time.
import { currentPhotos } from "page/data.js";
import { byId, say, setPressed } from "page/dom.js";
import { on } from "page/events.js";
import { hasBeenSeen, isBlockedByLoadFailure, isDeliberate } from "page/judging.js";
import { looksAt, record } from "page/log.js";
import { isMine } from "page/reviewer.js";
import { showPhoto, view } from "page/view.js";
import { viewer } from "page/viewer.js";

// Parts share a margin, so that nobody is cut in two in both.
const SHARED_PIXELS = 80;
let sweep = { photo: null, parts: [], next: 0 };

export const isUnseen = (photo) => photo.views && !looksAt(photo).length;

export function startPaging() {
  byId("previous-photo").onclick = () => stepThroughPhotos(-1);
  byId("next-photo").onclick = () => stepThroughPhotos(1);
  byId("sweep").onclick = nextPart;
  byId("looked").onclick = markLooked;
  on("view verdicts", () => {
    byId("paging").hidden = view.mode !== "photos";
    byId("sweep").disabled = byId("looked").disabled = !view.photo?.views;
    setPressed(byId("looked"), view.photo && looksAt(view.photo).length);
  });
}

export function stepThroughPhotos(by) {
  const photo = currentPhotos[currentPhotos.indexOf(view.photo) + by];
  if (photo) showPhoto(photo);
}

export function markLooked(event) {
  if (isBlockedByLoadFailure()) return;
  if (view.photo?.views && hasBeenSeen() && isDeliberate(event)) finishPhoto();
}

/** After the last part the photo counts as looked at. */
export function nextPart(event) {
  if (isBlockedByLoadFailure()) return;
  if (!view.photo?.views || viewer.canvas.dataset.detail === "loading" || !isDeliberate(event)) {
    return;
  }
  if (sweep.photo !== view.photo) {
    sweep = { photo: view.photo, parts: partsOf(view.photo), next: 0 };
  }
  if (sweep.next === sweep.parts.length) return finishPhoto();
  showPhoto(view.photo, sweep.parts[sweep.next++]);
  say(`Part ${sweep.next} of ${sweep.parts.length}`);
}

function finishPhoto() {
  const { photo } = view;
  sweep.photo = null;
  if (!looksAt(photo).some(isMine)) record("looked", { photo: photo.id });
  const later = currentPhotos.slice(currentPhotos.indexOf(photo) + 1);
  const next = later.find(isUnseen) ?? currentPhotos.find(isUnseen);
  say(next ? `${photo.name} looked at.` : "Every photo with a picture has been looked at.");
  if (next) showPhoto(next);
}

/** Bounds that fill the stage at one pixel of the photo to one of the page, row by row. */
function partsOf(photo) {
  const screen = [viewer.canvas.clientWidth, viewer.canvas.clientHeight];
  const [lefts, tops] = photo.size.map((side, axis) => {
    const spare = side - screen[axis];
    if (spare <= 0) return [spare / 2];
    const steps = Math.ceil(spare / Math.max(screen[axis] - SHARED_PIXELS, screen[axis] / 2));
    return Array.from({ length: steps + 1 }, (_, step) => (step * spare) / steps);
  });
  return tops.flatMap((top) => lefts.map((left) => [left, top, left + screen[0], top + screen[1]]));
}
