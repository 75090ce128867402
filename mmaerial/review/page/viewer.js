// The large picture on the stage.
import { data } from "page/data.js";
import { byId, setPressed } from "page/dom.js";
import { emit, on } from "page/events.js";
import { around, centreOf, distance, frameOf, grown, holds, sizeOf } from "page/geometry.js";
import { canUseOriginal, lookForOriginal } from "page/originals.js";
import { paintBoxes, paintPhoto } from "page/photo_paint.js";
import { showFind, view } from "page/view.js";
import { ZoomCanvas } from "page/zoom.js";

export const viewer = new ZoomCanvas(byId("photo"), { paint, onTap, largestScale: 16 });
let hasBoxes = true;
let isWhole = false;
let failedSubject = null; // the find or photo whose picture did not load
let painted = { subject: null, since: 0 };

export function startViewer() {
  on("view", ({ keepZoom, bounds }) => {
    if (view.photo?.size) viewer.world = frameOf(view.photo);
    if (keepZoom) return viewer.show(viewer.centre);
    isWhole = !view.spot && !bounds;
    viewer.fit(bounds ?? (view.spot ? surroundings() : viewer.world));
  });
  on("verdicts originals retry", () => viewer.redraw());
  on("picture", (url) => {
    if (url.startsWith(view.photo?.views) || url === view.photo?.original) viewer.redraw();
  });
  byId("photo-in").onclick = () => viewer.zoom(1.6);
  byId("photo-out").onclick = () => viewer.zoom(1 / 1.6);
  byId("whole").onclick = toggleWhole;
  byId("boxes").onclick = toggleBoxes;
}

export const isOnScreen = () => viewer.canvas.clientWidth > 0;

/** For how many milliseconds the stage has had its present find, or else photo, painted. */
export function shownFor() {
  const isPainted = isOnScreen() && painted.subject === (view.find ?? view.photo);
  return isPainted ? performance.now() - painted.since : 0;
}

export const hasLoadFailure = () =>
  failedSubject !== null && failedSubject === (view.find ?? view.photo);

export const isSpotInView = () => holds(viewer.visible, centreOf(view.spot.bounds));

export function toggleWhole() {
  isWhole = !isWhole || !view.spot;
  viewer.fit(isWhole ? viewer.world : surroundings());
}

export function toggleBoxes() {
  hasBoxes = !hasBoxes;
  setPressed(byId("boxes"), hasBoxes);
  viewer.redraw();
}

function surroundings() {
  const { bounds, rough } = view.spot;
  return around(centreOf(bounds), Math.max(sizeOf(bounds) * (rough ? 0.8 : 2.5), 90));
}

function paint(context, pixel) {
  const { photo, find } = view;
  let shown = { detail: 0 };
  if (photo?.views) {
    lookForOriginal(photo);
    shown = paintPhoto(context, photo, viewer.visible, pixel);
    if (hasBoxes) paintBoxes(context, view, viewer.visible, pixel);
  }
  if (viewer.sketch) {
    const [left, top, right, bottom] = viewer.sketch;
    Object.assign(context, { strokeStyle: "#fff", lineWidth: 2 * pixel });
    context.strokeRect(left, top, right - left, bottom - top);
  }
  const subject = find ?? photo;
  const hasFailed = photo?.views &&
    (shown.detail ? shown.isOffline && shown.isReduced : !shown.isLoading);
  // A retry that is still loading does not clear the failure.
  if (hasFailed || !shown.isLoading) failedSubject = hasFailed ? subject : null;
  if (hasLoadFailure()) painted = { subject: null, since: 0 };
  else if ((shown.detail || !shown.isLoading) && painted.subject !== subject) {
    painted = { subject, since: performance.now() };
  }
  viewer.canvas.dataset.detail = shown.isLoading ? "loading" : shown.detail.toFixed(2);
  if (!(hasLoadFailure() && shown.isLoading)) explain(photo, shown);
}

function explain(photo, { detail, isLoading, isOffline, isReduced }) {
  const reduced = `Shown at ${Math.round(100 * detail)}% of its resolution`;
  let text = "";
  if (isOffline && hasLoadFailure()) {
    text = "The picture has not loaded: the server does not answer. Retrying.";
  } else if (photo && !isLoading && !detail) {
    text = `No picture: ${photo.error ?? "its file is missing"}.`;
  } else if (!isLoading && isReduced) {
    text = data.served
      ? `${reduced}: the original cannot be had. See --photos.`
      : `${reduced}. mmaerial review shows all of it.`;
  }
  byId("resolution").hidden = !text;
  byId("resolution").firstChild.textContent = text;
  byId("use-originals").hidden = data.served || !detail || !canUseOriginal(photo);
}

function onTap(point) {
  if (viewer.onSketch) return viewer.onSketch(around(point, 0));
  const gap = ({ bounds }) => distance(centreOf(bounds), point);
  const [nearest] = (view.photo?.sightings ?? [])
    .filter(({ find, bounds }) => find.exists && holds(grown(bounds, 14 / viewer.scale), point))
    .sort((a, b) => gap(a) - gap(b));
  if (nearest) showFind(nearest.find, nearest, true);
  else if (view.mode === "photos" && view.find) {
    Object.assign(view, { find: null, spot: null });
    emit("view", { keepZoom: true });
  }
}
