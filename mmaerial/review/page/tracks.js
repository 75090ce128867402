// The flights and sites on the map, and the line that each drone flew.
import { currentPhotos } from "page/data.js";
import { boundsOf, distance, grown, sizeOf } from "page/geometry.js";
import { gridOf, toMap } from "page/ground.js";

// Images without a flight number are one site if they are within this distance of its first.
const SITE_RADIUS_M = 1000;
const ARROW_SPACING_PIXELS = 60;

/** Each has a `name`, its `bounds` on the map, and the camera's `points` in capture order. */
export function listTracks() {
  const [flights, sites] = [new Map(), []];
  for (const photo of currentPhotos) {
    const corners = gridOf(photo).cells.flatMap((cell) => cell.corners);
    const point = photo.place ? toMap(photo.place) : corners[0];
    if (!point) continue;
    let track = photo.flight
      ? flights.get(photo.flight)
      : sites.find(({ extent }) => distance(extent[0], point) < SITE_RADIUS_M);
    if (!track) {
      const name = photo.flight ? `Flight ${photo.flight}` : `Site ${sites.length + 1}`;
      track = { name, points: [], extent: [] };
      if (photo.flight) flights.set(photo.flight, track);
      else sites.push(track);
    }
    track.extent.push(point, ...corners);
    if (photo.flight && photo.place) track.points.push(point);
  }
  return [...flights.values(), ...sites].map(({ name, points, extent }) => {
    const bounds = boundsOf(extent);
    return { name, points, bounds: grown(bounds, 5 + sizeOf(bounds) / 25) };
  });
}

export function paintTracks(context, tracks, pixel) {
  const path = new Path2D();
  for (const { points } of tracks) {
    let sinceArrow = ARROW_SPACING_PIXELS / 2;
    points.slice(1).forEach((end, index) => {
      const start = points[index];
      path.moveTo(...start);
      path.lineTo(...end);
      const length = distance(start, end) / pixel;
      sinceArrow += length;
      if (sinceArrow < ARROW_SPACING_PIXELS) return;
      sinceArrow = 0;
      const [dx, dy] = [0, 1].map((axis) => (5 * (end[axis] - start[axis])) / length);
      const [x, y] = [0, 1].map((axis) => (start[axis] + end[axis]) / 2);
      path.moveTo(x - dx - dy, y - dy + dx);
      path.lineTo(x, y);
      path.lineTo(x - dx + dy, y - dy - dx);
    });
  }
  Object.assign(context, { strokeStyle: "#0009", lineWidth: 3.5 * pixel }).stroke(path);
  Object.assign(context, { strokeStyle: "#fff", lineWidth: 1.5 * pixel }).stroke(path);
}

/** Name the tracks that are too small to recognise at this zoom. */
export function paintTrackNames(context, tracks, pixel) {
  context.save();
  Object.assign(context, {
    font: `600 ${12 * pixel}px system-ui, sans-serif`,
    textAlign: "center",
  });
  Object.assign(context, { strokeStyle: "#fff", fillStyle: "#1c2226", lineWidth: 3 * pixel });
  for (const { name, bounds } of tracks.filter((track) => isTiny(track, pixel))) {
    const position = [(bounds[0] + bounds[2]) / 2, bounds[3] + 20 * pixel];
    context.strokeText(name, ...position);
    context.fillText(name, ...position);
  }
  context.restore();
}

export const isTiny = ({ bounds }, pixel) => sizeOf(bounds) / pixel < 30;
