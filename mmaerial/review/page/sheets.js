// A page to print for each find, for those who will walk there.
import { cropOf } from "page/crop.js";
import { byId, element } from "page/dom.js";
import { emit } from "page/events.js";
import { badgeOf, evidenceOf, historyOf, positionOf, titleOf } from "page/facts.js";
import { around, centreOf, frameOf, sizeOf } from "page/geometry.js";
import { getGroundAxes } from "page/ground.js";

const SHEETS_AT_ONCE = 50;
const PICTURE_SIDE = 480;
let sheetFinds = [];

export const getSheetFinds = () => sheetFinds;

// Opening the sheets pushed a history entry; see navigation.js.
export const closeSheets = () => history.back();

export function startSheets() {
  byId("print").onclick = () => print();
  byId("close-sheets").onclick = closeSheets;
}

export function showSheets(finds, firstIndex = 0) {
  const endIndex = firstIndex + SHEETS_AT_ONCE;
  const remainingCount = Math.max(finds.length - endIndex, 0);
  sheetFinds = finds;
  byId("sheets").hidden = !finds.length;
  byId("sheet-list").replaceChildren(...finds.slice(firstIndex, endIndex).map(sheetOf));
  Object.assign(byId("more-sheets"), {
    hidden: !remainingCount,
    textContent: `The next ${Math.min(remainingCount, SHEETS_AT_ONCE)} of ${remainingCount} more`,
    onclick: () => showSheets(finds, endIndex),
  });
  emit("sheets");
}

function sheetOf(find) {
  const [spot] = find.sightings;
  const { photo, bounds } = spot;
  const regions = {
    "The find": around(centreOf(bounds), Math.max(1.1 * sizeOf(bounds), 24)),
    "Its surroundings": around(centreOf(bounds), Math.max(6 * sizeOf(bounds), 150)),
  };
  if (photo.size) {
    regions["The whole photo"] = around(centreOf(frameOf(photo)), sizeOf(frameOf(photo)) / 2);
  }
  const axes = photo.size && getGroundAxes(photo, centreOf(bounds));
  const figures = Object.entries(regions).map(([caption, region]) =>
    element(
      "figure",
      {},
      cropOf(spot, PICTURE_SIDE, region),
      ...(axes ? createScaleAndNorth(axes, sizeOf(region)) : []),
      element("figcaption", {}, caption),
    )
  );
  const taken = photo.taken ? `, taken ${photo.taken.replace("T", " ")}` : "";
  const axesNote = axes ? "Scale and north are those at the find." : "Scale and north are unknown.";
  const source = element("p", {}, `From ${photo.name}${taken}. ${axesNote}`);
  const content = [
    ...positionOf(find),
    element(
      "div",
      { className: "figures" },
      ...figures,
      element("div", {}, source, ...evidenceOf(find)),
    ),
    historyOf(find, { onlyInForce: true }),
  ];
  // Browsers repeat a table's header on each printed page.
  const createSection = (tag, ...children) =>
    element(tag, {}, element("tr", {}, element("td", {}, ...children)));
  const heading = element("h1", {}, titleOf(find), " ", badgeOf(find));
  const sections = [createSection("thead", heading), createSection("tbody", ...content)];
  return element("article", {}, element("table", {}, ...sections));
}

/** A scale bar and a north arrow for a figure that is `pixelCount` image pixels wide. */
function createScaleAndNorth({ metresPerPixel, northDegrees }, pixelCount) {
  const widthMetres = metresPerPixel * pixelCount;
  const power = 10 ** Math.floor(Math.log10(widthMetres / 2.5));
  const metres = [5, 2, 1].map((step) => step * power).find((m) => m <= widthMetres / 2.5) ?? power;
  const bar = element("span", { className: "scale-bar" }, `${Number(metres.toPrecision(1))} m`);
  bar.style.width = `${(100 * metres) / widthMetres}%`;
  const arrow = element("span", { className: "north" }, "N", element("i"));
  arrow.style.rotate = `${northDegrees.toFixed(1)}deg`;
  return [bar, arrow];
}
