// Between photos' pixels and the map, whose unit is a metre and whose north is up.
import { data, finds, photos } from "page/data.js";
import { boundsOf, clamp, holds } from "page/geometry.js";

const METRES_A_DEGREE = 111320;
const wrapped = (degrees) => ((degrees + 540) % 360) - 180;
const known = [...photos, ...finds, ...data.undetected]
  .map((thing) => thing.place ?? thing.ground?.flat().find(Boolean))
  .find(Boolean);
const origin = known ?? [0, 0];
const eastward = METRES_A_DEGREE * Math.cos((origin[1] * Math.PI) / 180);
const grids = new Map();

export const hasMap = Boolean(known);

export function toMap([lon, lat]) {
  return [wrapped(lon - origin[0]) * eastward, (origin[1] - lat) * METRES_A_DEGREE];
}

export const toLonLat = ([east, south]) => [
  wrapped(origin[0] + east / eastward),
  origin[1] - south / METRES_A_DEGREE,
];

/** A placed photo's bounds on the map, and its cells: each with `pixels` and four `corners`. */
export function gridOf(photo) {
  if (!grids.has(photo)) {
    const cells = cellsOf(photo, 1);
    grids.set(photo, { cells, bounds: boundsOf(cells.flatMap((cell) => cell.corners)) });
  }
  return grids.get(photo);
}

/** Corners are top left, top right, bottom left and bottom right. A `step` above 1 joins cells. */
export function cellsOf({ ground = [], size }, step) {
  const cells = [];
  for (let row = 0; row + step < ground.length; row += step) {
    for (let column = 0; column + step < ground[0].length; column += step) {
      const places = [row, row + step].flatMap((r) =>
        [column, column + step].map((c) => ground[r][c])
      );
      if (!places.every(Boolean)) continue;
      const [dx, dy] = [
        (size[0] - 1) / (ground[0].length - 1),
        (size[1] - 1) / (ground.length - 1),
      ];
      cells.push({
        pixels: [column * dx, row * dy, (column + step) * dx, (row + step) * dy],
        corners: places.map(toMap),
        radius: Math.max(...places.map((place) => place[2])),
      });
    }
  }
  return cells;
}

function within({ corners: [a, b, c, d] }, u, v) {
  return [0, 1].map((i) => (a[i] * (1 - u) + b[i] * u) * (1 - v) + (c[i] * (1 - u) + d[i] * u) * v);
}

/** The `place` and `radius` of a pixel, until the server gives them; neither if it is unknown. */
export function groundAt(photo, [x, y]) {
  const pixel = [clamp(x, 0.01, photo.size[0] - 1.01), clamp(y, 0.01, photo.size[1] - 1.01)];
  const cell = gridOf(photo).cells.find(({ pixels }) => holds(pixels, pixel));
  if (!cell) return {};
  const [left, top, right, bottom] = cell.pixels;
  const place = toLonLat(within(cell, (x - left) / (right - left), (y - top) / (bottom - top)));
  return { place, radius: cell.radius };
}

/** At a pixel: the horizontal `metresPerPixel`, and north in degrees clockwise from the top. */
export function getGroundAxes(photo, [x, y]) {
  const places = [[x, y], [x + 1, y], [x, y + 1]].map((pixel) => groundAt(photo, pixel).place);
  if (!places.every(Boolean)) return null;
  const [centre, ...ends] = places.map(toMap);
  const [right, down] = ends.map((end) => [end[0] - centre[0], end[1] - centre[1]]);
  // Solve dx * right + dy * down = [0, -1]; only the direction of [dx, dy] matters.
  const sign = Math.sign(right[0] * down[1] - right[1] * down[0]);
  const northDegrees = (Math.atan2(sign * down[0], sign * right[0]) * 180) / Math.PI;
  return { metresPerPixel: Math.hypot(...right), northDegrees };
}

/** The `pixel` that shows a point of the map, and its `error` in pixels; null if there is none. */
export function pixelAt(photo, point) {
  const { cells, bounds } = gridOf(photo);
  if (!holds(bounds, point)) return null;
  for (const cell of cells) {
    const [a, b, c] = cell.corners;
    const [ux, uy, vx, vy] = [b[0] - a[0], b[1] - a[1], c[0] - a[0], c[1] - a[1]];
    const area = ux * vy - uy * vx;
    let [u, v] = [0.5, 0.5];
    for (let step = 0; step < 4; step++) { // A cell is almost a parallelogram.
      const [dx, dy] = within(cell, u, v).map((value, i) => point[i] - value);
      [u, v] = [u + (dx * vy - dy * vx) / area, v + (dy * ux - dx * uy) / area];
    }
    if (!holds([-0.01, -0.01, 1.01, 1.01], [u, v])) continue;
    const [left, top, right, bottom] = cell.pixels;
    const pixel = [left + u * (right - left), top + v * (bottom - top)];
    return { pixel, error: (cell.radius * (right - left)) / Math.hypot(ux, uy) };
  }
  return null;
}
