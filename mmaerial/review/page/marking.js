// Marking someone or something that the model missed.
import { findByKey, finds, keyOf, photos } from "page/data.js";
import { byId, element, say, setPressed } from "page/dom.js";
import { on } from "page/events.js";
import {
  around,
  boundsOf,
  centreOf,
  clamp,
  cornersOf,
  frameOf,
  holds,
  meets,
  project,
  sizeOf,
} from "page/geometry.js";
import { record } from "page/log.js";
import { randomText } from "page/reviewer.js";
import { showFind, view } from "page/view.js";
import { viewer } from "page/viewer.js";

const USUAL_SIZE = 40;
const SMALLEST_SIDE = 4;

export function startMarking() {
  const labels = new Set(finds.map(({ label }) => label));
  // A person comes first wherever one may be sought.
  const ordered = labels.has("person") ? ["person", ...labels] : [...labels, "person"];
  byId("mark-class").append(...[...new Set(ordered)].map((label) => element("option", {}, label)));
  byId("mark").onclick = toggleMarking;
  on("view", () => {
    setMarking(false);
    byId("mark").disabled = !view.photo?.views;
  });
}

export function toggleMarking() {
  if (!view.photo?.views) return;
  setMarking(!viewer.onSketch);
  say(viewer.onSketch ? "Tap what the model missed, or drag a box around it." : "");
}

export function setMarking(isOn) {
  viewer.onSketch = isOn ? mark : null;
  viewer.canvas.classList.toggle("marking", isOn);
  setPressed(byId("mark"), isOn);
  byId("mark-class").hidden = !isOn || byId("mark-class").length < 2;
}

function mark(sketch) {
  const [{ photo }, label] = [view, byId("mark-class").value];
  if (!holds(frameOf(photo), centreOf(sketch))) return say("That is outside the photo.");
  const isBox = Math.min(sketch[2] - sketch[0], sketch[3] - sketch[1]) >= SMALLEST_SIDE;
  const bounds = (isBox ? sketch : around(centreOf(sketch), usualSize(label) / 2))
    .map((edge, at) => Math.round(clamp(edge, 0, photo.size[at % 2] - 1)));
  const key = keyOf(photo, bounds);
  const beside = listOverlappingKeys(photo, bounds);
  // A name of its own needs no server to count it, so it too never changes.
  record("mark", { boxes: [key], label, name: `M${randomText(4)}`, beside });
  showFind(findByKey.get(key), findByKey.get(key).sightings.find((s) => s.key === key), true);
  say(`Marked and accepted as ${view.find.id}.`);
}

/** Keys of the boxes that overlap `bounds`, in `photo` and in the photos registered to it. */
function listOverlappingKeys(photo, bounds) {
  const projected = photo.overlaps.map(([index, matrix]) => [
    photos[index],
    boundsOf(cornersOf(bounds).map((corner) => project(matrix, corner))),
  ]);
  return [[photo, bounds], ...projected].flatMap(([{ sightings }, region]) =>
    sightings.filter((s) => s.find.isDetected && meets(s.bounds, region)).map(({ key }) => key)
  );
}

/** The median of the best finds of this class, in photos like the one on the stage. */
function usualSize(label) {
  const sizes = finds
    .filter((find) => find.label === label && find.origin === "model")
    .flatMap((find) => find.sightings.filter(({ photo }) => photo.size?.[0] === view.photo.size[0]))
    .slice(0, 100)
    .map(({ bounds }) => sizeOf(bounds))
    .sort((a, b) => a - b);
  return sizes[sizes.length >> 1] ?? USUAL_SIZE;
}
