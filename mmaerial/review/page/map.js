// The map: it follows what is on the stage, and a tap on it opens a find or a photo.
import { Backdrop } from "page/backdrop.js";
import { currentPhotos, data, finds } from "page/data.js";
import { byId, element } from "page/dom.js";
import { on } from "page/events.js";
import { copyable, formatPosition } from "page/facts.js";
import {
  around,
  boundsOf,
  centreOf,
  distance,
  grown,
  holds,
  sizeOf,
  trace,
} from "page/geometry.js";
import { gridOf, hasMap, pixelAt, toLonLat, toMap } from "page/ground.js";
import * as draw from "page/map_paint.js";
import { queue } from "page/queue.js";
import { isTiny, listTracks, paintTrackNames, paintTracks } from "page/tracks.js";
import { showFind, showPane, showPhoto, view } from "page/view.js";
import { ZoomCanvas } from "page/zoom.js";

const TAP_PIXELS = 14;
const MIN_FIND_VIEW_M = 15;
let map, backdrop, coverage, tracks;
let shown = [];
let tappedPoint = null;

export function startMap() {
  document.body.classList.toggle("no-map", !hasMap);
  if (!hasMap) return;
  const places = [
    ...Object.values(data.coverage).flat(3),
    ...[...currentPhotos, ...finds].flatMap(({ place }) => (place ? [place] : [])),
  ];
  const bounds = boundsOf(places.length ? places.map(toMap) : [[0, 0]]);
  map = new ZoomCanvas(byId("map"), { paint, onTap, largestScale: 40 });
  map.world = grown(bounds, 5 + sizeOf(bounds) / 10);
  map.world[1] -= sizeOf(map.world) / 5; // The buttons must cover no find.
  backdrop = new Backdrop(map.world, redrawSoon);
  coverage = draw.coveragePaths();
  map.fit(map.world);
  byId("legend").append(...draw.legend());
  byId("map-in").onclick = () => zoomOnSelection(2);
  byId("map-out").onclick = () => zoomOnSelection(1 / 2);
  byId("map-find").onclick = () => {
    const { place, radius = 0 } = view.find;
    map.fit(around(toMap(place), Math.max(1.5 * radius, MIN_FIND_VIEW_M)));
  };
  tracks = listTracks();
  byId("map-track").hidden = tracks.length < 2;
  byId("map-track").append(...tracks.map(({ name }) => element("option", {}, name)));
  byId("map-track").onchange = ({ target }) => {
    map.fit(tracks[target.selectedIndex - 1].bounds);
    target.selectedIndex = 0;
    target.blur();
  };
  byId("map-reset").onclick = () => map.fit(map.world);
  on("queue", () => {
    // An accepted find is on the map whatever the list's filter.
    const listed = new Set([...queue.rows, ...finds.filter((find) => find.verdict === "accepted")]);
    shown = [...listed].filter((find) => find.place);
    for (const find of shown) find.at = toMap(find.place);
    map.redraw();
  });
  on("view", follow);
}

let redrawTimer = 0;

// The background grows many times a second, and the map need not follow each step.
function redrawSoon() {
  redrawTimer ||= setTimeout(() => {
    redrawTimer = 0;
    map.redraw();
  }, 200);
}

/** Keep the selected find where it is on the screen, if it is in view. */
function zoomOnSelection(factor) {
  const point = view.find?.place && toMap(view.find.place);
  map.zoom(factor, point && holds(map.visible, point) ? point : map.centre);
}

function follow() {
  const place = view.find?.place ?? view.photo?.place;
  byId("map-find").disabled = !view.find?.place;
  const isVisible = place && holds(grown(map.visible, -10 / map.scale), toMap(place));
  if (place && !isVisible && !map.isFittedTo(map.world)) map.show(toMap(place));
  map.redraw();
}

function paint(context, pixel) {
  context.save();
  context.clip(coverage.any);
  Object.assign(context, { fillStyle: "#cfe8d5" }).fill(coverage.any);
  backdrop.paint(context, map.visible, pixel);
  context.restore();
  draw.paintCoverage(context, coverage, pixel);
  paintTracks(context, tracks, pixel);
  draw.paintCameras(context, pixel);
  draw.paintFinds(context, shown, map.visible, pixel);
  paintSelection(context, pixel);
  if (tracks.length > 1) paintTrackNames(context, tracks, pixel);
  if (tappedPoint) draw.paintCross(context, tappedPoint, pixel);
  draw.paintScaleBar(context, pixel);
}

function paintSelection(context, pixel) {
  const { find, photo } = view;
  Object.assign(context, {
    fillStyle: "#00e0ff14",
    strokeStyle: "#00e0ff",
    lineWidth: 2.5 * pixel,
  });
  if (find?.place) draw.disc(context, toMap(find.place), Math.max(find.radius ?? 0, 12 * pixel));
  else if (photo?.ground) {
    const rows = photo.ground.map((row) => row.filter(Boolean)).filter((row) => row.length);
    const outline = [...rows.map((row) => row[0]), ...rows.map((row) => row.at(-1)).reverse()];
    context.beginPath();
    trace(context, outline.map(toMap));
    context.stroke();
  }
}

function onTap(point) {
  tappedPoint = point;
  byId("map-position").replaceChildren(copyable("Tapped", formatPosition(toLonLat(point))));
  map.redraw();
  const track = tracks.length > 1 &&
    tracks.find((candidate) =>
      isTiny(candidate, 1 / map.scale) &&
      holds(grown(candidate.bounds, TAP_PIXELS / map.scale), point)
    );
  if (track) return map.fit(track.bounds);
  const isAccepted = (find) => find.verdict === "accepted";
  const [find] = shown
    .filter(({ at }) => distance(at, point) * map.scale < TAP_PIXELS)
    .sort((a, b) => isAccepted(b) - isAccepted(a) || distance(a.at, point) - distance(b.at, point));
  const gap = (photo) => distance(centreOf(gridOf(photo).bounds), point);
  const [photo] = currentPhotos.filter((p) => p.views && pixelAt(p, point)).sort((a, b) =>
    gap(a) - gap(b)
  );
  if (find) showFind(find);
  else if (photo) showPhoto(photo, around(pixelAt(photo, point).pixel, 400));
  if (find || photo) showPane("stage");
}
