// Around the large picture: its caption, and the same ground in each photo.
import { cropOf } from "page/crop.js";
import { hasSeveralModels } from "page/data.js";
import { button, byId, element, setPressed } from "page/dom.js";
import { describeSpot, spotsOf } from "page/elsewhere.js";
import { on } from "page/events.js";
import { badgeOf, createNewBadge, createPhotoName, titleOf } from "page/facts.js";
import { showFind, view } from "page/view.js";

const CROP_SIDE = 96;
let strip = { find: undefined, spots: [] };

export function startStage() {
  on("view", showStrip);
  on("view verdicts", showCaption);
}

export function stepThroughSpots(by) {
  const spot = strip.spots[strip.spots.indexOf(view.spot) + by];
  if (spot) showFind(view.find, spot);
}

function showCaption() {
  const { find, photo, spot } = view;
  const title = find
    ? [titleOf(find), " ", badgeOf(find), createNewBadge(find)]
    : photo
    ? []
    : ["No find to show"];
  byId("title").replaceChildren(...title);
  const remarks = [
    photo?.earlier && "from an earlier run",
    hasSeveralModels && photo?.model,
    photo?.poor && `poorly searched: ${photo.poor}`,
    spot && describeSpot(spot),
  ].filter(Boolean).map((remark) => ` · ${remark}`);
  byId("photo-name").replaceChildren(
    photo ? createPhotoName(photo) : "",
    element("span", {}, remarks.join("")),
  );
}

function showStrip() {
  if (strip.find !== view.find) {
    strip = { find: view.find, spots: view.find ? spotsOf(view.find) : [] };
    byId("strip").replaceChildren(...strip.spots.map(buttonFor));
  }
  // While finds are gone through it keeps its place, so that the picture keeps its size.
  byId("strip").hidden = view.mode === "photos" && !view.find;
  [...byId("strip").children].forEach((child, at) => {
    setPressed(child, strip.spots[at] === view.spot);
    if (strip.spots[at] === view.spot) {
      child.scrollIntoView({ block: "nearest", inline: "nearest" });
    }
  });
}

function buttonFor(spot) {
  const title = [spot.photo.name, describeSpot(spot)].filter(Boolean).join(": ");
  const made = button(cropOf(spot, CROP_SIDE), () => showFind(view.find, spot), { title });
  if (spot.undetected || spot.added) {
    made.append(element("small", {}, spot.rough ? "by GPS" : "no box"));
    made.className = "undetected";
  }
  return made;
}
