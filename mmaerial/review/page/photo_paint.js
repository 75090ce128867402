// Painting a photo and its boxes on the stage.
import { data } from "page/data.js";
import { centreOf, grown, holds, meets, sizeOf, trace } from "page/geometry.js";
import { drawLayer, load, overviewOf, storedLevel, tilesIn } from "page/pictures.js";
import { COLOURS, stateOf } from "page/verdicts.js";

const MOST_NUMBERS = 150;

/**
 * Paint what has loaded. At the middle of the view, `detail` is then the share of the photo's
 * resolution that is shown, `isLoading` says that more is coming, and `isReduced` that the screen
 * could show more. `isOffline` says that a layer failed because the server was unreachable.
 */
export function paintPhoto(context, photo, visible, pixel) {
  const level = Math.max(Math.floor(Math.log2(pixel / devicePixelRatio)), 0);
  const overview = overviewOf(photo);
  const coarse = (load(overview.url).image?.width ?? 0) / photo.size[0];
  const layers = [overview];
  if (2 ** -level > 1.2 * coarse) {
    const stored = storedLevel(photo);
    if (level <= stored + 1) {
      layers.push(...tilesIn(photo, visible, stored).filter((t) => t.isStored));
    }
    if (data.served && coarse) layers.push(...tilesIn(photo, visible, level));
  }
  let [detail, isLoading, isOffline] = [0, false, false];
  for (const { url, bounds } of new Map(layers.map((layer) => [layer.url, layer])).values()) {
    const { image, failedAt, ...picture } = load(url);
    isOffline ||= Boolean(failedAt && picture.isOffline);
    if (image) drawLayer(context, image, bounds, pixel / 2);
    isLoading ||= !image && !failedAt;
    if (image && (url === overview.url || holds(bounds, centreOf(visible)))) {
      detail = Math.max(detail, image.width / (bounds[2] - bounds[0]));
    }
  }
  return { detail, isLoading, isOffline, isReduced: 2 ** -level > 1.2 * detail };
}

export function paintBoxes(context, { photo, find, spot }, visible, pixel) {
  const shown = photo.sightings.filter((s) => s.find.exists && meets(s.bounds, visible));
  context.font = `600 ${13 * pixel}px system-ui, sans-serif`;
  context.lineJoin = "round";
  for (const sighting of shown) {
    const colour = COLOURS[stateOf(sighting.find)];
    outline(context, sighting, colour, sighting.find === find ? 2.5 : 1.2, pixel);
    if (shown.length > MOST_NUMBERS) continue;
    const [x, y] = grown(sighting.bounds, 9 * pixel);
    Object.assign(context, { fillStyle: colour, strokeStyle: "#000", lineWidth: 3 * pixel });
    context.strokeText(sighting.find.id, x, y);
    context.fillText(sighting.find.id, x, y);
  }
  if (spot?.undetected) outline(context, spot, "#fff", 2, pixel);
}

// A little outside the box, so that the line covers nothing of what is in it.
function outline(context, { polygon, bounds, added, undetected }, colour, width, pixel) {
  const [centre, size] = [centreOf(bounds), sizeOf(bounds)];
  context.beginPath();
  if (polygon) {
    const growth = 1 + (12 * pixel) / Math.max(size, 1);
    trace(
      context,
      polygon.map((point) => point.map((at, i) => centre[i] + (at - centre[i]) * growth)),
    );
  } else {
    context.arc(...centre, size / 2, 0, 2 * Math.PI);
  }
  context.setLineDash(added || undetected ? [6 * pixel, 5 * pixel] : []);
  Object.assign(context, { strokeStyle: "#0008", lineWidth: (width + 2) * pixel }).stroke();
  Object.assign(context, { strokeStyle: colour, lineWidth: width * pixel }).stroke();
  context.setLineDash([]);
}
