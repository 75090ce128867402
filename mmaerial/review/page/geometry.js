// Points are [x, y], and bounds [left, top, right, bottom].

export const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
export const centreOf = ([left, top, right, bottom]) => [(left + right) / 2, (top + bottom) / 2];
export const sizeOf = ([left, top, right, bottom]) => Math.max(right - left, bottom - top);
export const around = ([x, y], reach) => [x - reach, y - reach, x + reach, y + reach];
export const grown = (b, by) => [b[0] - by, b[1] - by, b[2] + by, b[3] + by];
export const holds = (b, [x, y]) => x >= b[0] && y >= b[1] && x <= b[2] && y <= b[3];
export const meets = (a, b) => a[0] < b[2] && b[0] < a[2] && a[1] < b[3] && b[1] < a[3];
export const cornersOf = (b) => [[b[0], b[1]], [b[2], b[1]], [b[2], b[3]], [b[0], b[3]]];
export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

/** Whole numbers are at the centres of pixels. */
export const frameOf = ({ size: [width, height] }) => [-0.5, -0.5, width - 0.5, height - 0.5];

export function boundsOf(points) {
  return points.reduce(
    (b, [x, y]) => [Math.min(b[0], x), Math.min(b[1], y), Math.max(b[2], x), Math.max(b[3], y)],
    [Infinity, Infinity, -Infinity, -Infinity],
  );
}

/** Apply a homography, given row by row. */
export function project(m, [x, y]) {
  const w = m[6] * x + m[7] * y + m[8];
  return [(m[0] * x + m[1] * y + m[2]) / w, (m[3] * x + m[4] * y + m[5]) / w];
}

export function trace(path, points) {
  points.forEach((point, index) => (index ? path.lineTo(...point) : path.moveTo(...point)));
  path.closePath();
}
