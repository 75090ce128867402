// What is drawn over the map's background, and its legend.
import { currentPhotos, data } from "page/data.js";
import { element } from "page/dom.js";
import { grown, holds, trace } from "page/geometry.js";
import { toMap } from "page/ground.js";
import { looksAt } from "page/log.js";
import { COLOURS, stateOf } from "page/verdicts.js";

const GROUND = { well: "#1fd35a", poorly: "#ff8c00" };
const CAMERA = { looked: "#0b63ce", unseen: "#fff", failed: "#000" };
const MOST_NUMBERS = 60;
const MOST_DISCS = 1500;

export function legend() {
  const key = (shape, colour, text) => {
    const swatch = element("i", { className: shape });
    swatch.style.setProperty("--colour", colour);
    return element("span", {}, swatch, text);
  };
  return [
    key("area", GROUND.well, "searched"),
    key("area filled", GROUND.poorly, "poorly"),
    key("area hatched", "#8d989f", "not searched"),
    ...["accepted", "disputed", "open", "demoted", "rejected"].map((s) =>
      key("dot", COLOURS[s], s)
    ),
    key("camera", CAMERA.unseen, "photo"),
    key("camera", CAMERA.looked, "looked at"),
    key("camera", CAMERA.failed, "failed"),
  ];
}

/** Paths of the ground that was searched `well`, `poorly`, and either way (`any`). */
export function coveragePaths() {
  const paths = { well: new Path2D(), poorly: new Path2D(), any: new Path2D() };
  for (const quality in GROUND) {
    for (const ring of data.coverage[quality].flat()) trace(paths[quality], ring.map(toMap));
    paths.any.addPath(paths[quality]);
  }
  return paths;
}

export function paintCoverage(context, paths, pixel) {
  for (const [quality, colour] of Object.entries(GROUND)) {
    context.fillStyle = colour + (quality === "well" ? "14" : "70");
    context.fill(paths[quality]);
    Object.assign(context, { strokeStyle: colour, lineWidth: 2 * pixel }).stroke(paths[quality]);
  }
}

export function paintCameras(context, pixel) {
  for (const photo of currentPhotos) {
    if (!photo.place) continue;
    const [x, y] = photo.at ??= toMap(photo.place);
    const side = (photo.error ? 8 : 4) * pixel;
    context.fillStyle =
      CAMERA[photo.error ? "failed" : looksAt(photo).length ? "looked" : "unseen"];
    context.fillRect(x - side / 2, y - side / 2, side, side);
  }
}

/** In the order of COLOURS, so that nothing lies over an accepted find. */
export function paintFinds(context, finds, visible, pixel) {
  const near = grown(visible, 10 * pixel);
  const shown = finds.filter(({ at }) => holds(near, at));
  const byState = Object.groupBy(shown, stateOf);
  Object.assign(context, { font: `700 ${13 * pixel}px system-ui, sans-serif`, lineJoin: "round" });
  for (const [state, colour] of Object.entries(COLOURS)) {
    const group = byState[state] ?? [];
    const isAccepted = group[0]?.verdict === "accepted";
    const isCrowded = (isAccepted ? group : shown).length > MOST_DISCS;
    context.fillStyle = colour;
    context.strokeStyle = isAccepted ? "#fff" : "#000a";
    context.lineWidth = (isAccepted ? 2 : 1) * pixel;
    for (const { at: [x, y], id } of group) {
      if (isCrowded) context.fillRect(x - pixel, y - pixel, 2.5 * pixel, 2.5 * pixel);
      else disc(context, [x, y], (isAccepted ? 7 : state === "rejected" ? 2.5 : 3.5) * pixel);
      if (!isAccepted || group.length > MOST_NUMBERS) continue;
      context.save();
      Object.assign(context, { strokeStyle: "#000", lineWidth: 3 * pixel });
      context.strokeText(id, x + 10 * pixel, y + 4 * pixel);
      context.fillText(id, x + 10 * pixel, y + 4 * pixel);
      context.restore();
    }
  }
}

export function disc(context, at, radius) {
  context.beginPath();
  context.arc(...at, radius, 0, 2 * Math.PI);
  context.fill();
  context.stroke();
}

export function paintCross(context, [x, y], pixel) {
  const arm = 7 * pixel;
  const path = new Path2D(`M${x - arm} ${y}h${2 * arm}M${x} ${y - arm}v${2 * arm}`);
  Object.assign(context, { strokeStyle: "#fff", lineWidth: 4 * pixel }).stroke(path);
  Object.assign(context, { strokeStyle: "#000", lineWidth: 2 * pixel }).stroke(path);
}

export function paintScaleBar(context, pixel) {
  const power = 10 ** Math.floor(Math.log10(100 * pixel));
  const metres = [5, 2, 1].map((step) => step * power).find((length) => length <= 100 * pixel) ??
    power;
  const length = metres < 1000 ? `${Number(metres.toPrecision(1))} m` : `${metres / 1000} km`;
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.translate(0, context.canvas.clientHeight - 36);
  Object.assign(context, { fillStyle: "#fffd" }).fillRect(4, 4, 112, 28);
  Object.assign(context, { fillStyle: "#1c2226", font: "12px system-ui, sans-serif" });
  context.fillRect(10, 24, metres / pixel, 3);
  context.fillText(`${length}    ↑ north`, 10, 18);
}
