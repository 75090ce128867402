// A small canvas that shows one part of a photo.
import { data } from "page/data.js";
import { element } from "page/dom.js";
import { on } from "page/events.js";
import { around, centreOf, grown, sizeOf } from "page/geometry.js";
import { drawLayer, load, overviewOf, storedLevel, tilesIn } from "page/pictures.js";

// A row that is scrolled past sooner than this loads nothing.
const SETTLE_MS = 90;
const MOST_TILES = 16;

on("retry", () => {
  for (const canvas of document.querySelectorAll('.crop[data-painted="false"]')) canvas.repaint();
});

/** A square of `side` CSS pixels, by default just around the spot. */
export function cropOf(spot, side, bounds = closeAround(spot)) {
  const pixels = Math.round(side * Math.min(devicePixelRatio, 2));
  const canvas = element("canvas", { className: "crop", width: pixels, height: pixels });
  setTimeout(
    () => canvas.isConnected && spot.photo.views && paint(canvas, spot, bounds),
    SETTLE_MS,
  );
  canvas.repaint = () => paint(canvas, spot, bounds);
  return canvas;
}

function closeAround({ bounds, rough }) {
  return around(centreOf(bounds), Math.max(sizeOf(bounds) * (rough ? 0.6 : 1.1), 24));
}

async function paint(canvas, { photo, ...spot }, bounds) {
  // No run has written tiles around a mark, but the server can cut them.
  const isCut = data.served && spot.find?.origin === "marked";
  const tiles = tilesIn(photo, bounds, isCut ? 0 : storedLevel(photo));
  const usable = tiles.length > MOST_TILES ? [] : tiles.filter((tile) => isCut || tile.isStored);
  const isCovered = !isCut && usable.length > 0 && usable.length === tiles.length;
  const layers = isCovered ? usable : [overviewOf(photo), ...usable];
  const pictures = await Promise.all(layers.map(({ url }) => load(url).done));
  const [context, scale] = [canvas.getContext("2d"), canvas.width / sizeOf(bounds)];
  context.setTransform(scale, 0, 0, scale, -bounds[0] * scale, -bounds[1] * scale);
  pictures.forEach(({ image }, at) =>
    image && drawLayer(context, image, layers[at].bounds, 0.5 / scale)
  );
  if (!spot.rough) markCorners(context, spot.bounds, sizeOf(bounds));
  canvas.dataset.painted = pictures.every(({ image }) => image);
}

// Only the corners, so that nothing covers the find.
function markCorners(context, bounds, side) {
  const [left, top, right, bottom] = grown(bounds, side / 25);
  const arm = side / 22;
  context.beginPath();
  for (const [x, dx] of [[left, arm], [right, -arm]]) {
    for (const [y, dy] of [[top, arm], [bottom, -arm]]) {
      context.moveTo(x + dx, y);
      context.lineTo(x, y);
      context.lineTo(x, y + dy);
    }
  }
  Object.assign(context, { strokeStyle: "#ffd400", lineWidth: side / 90 }).stroke();
}
