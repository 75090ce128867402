// A photo's pixels: its overview, with tiles on top where they are finer. See pictures.py.
import { data } from "page/data.js";
import { emit } from "page/events.js";
import { frameOf } from "page/geometry.js";

const MOST_PIXELS_KEPT = 80e6;
const RETRY_MS = 10000;
const OFFLINE_RETRY_MS = 2000;
const cache = new Map(); // the least recently used first
let [pixelsKept, retryTimer] = [0, 0];

/** A record that gets an `image` or a `failedAt`, and whose promise `done` then resolves to it. */
export function load(url) {
  let picture = cache.get(url);
  if (!picture || Date.now() - picture.failedAt > RETRY_MS) picture = request(url);
  cache.delete(url);
  cache.set(url, picture);
  return picture;
}

function request(url) {
  const [image, picture] = [new Image(), {}];
  picture.done = new Promise((resolve) => {
    image.onload = image.onerror = async ({ type }) => {
      if (type === "load") keep(picture, image);
      else {
        picture.isOffline = data.served && await isNetworkFailure(url);
        picture.failedAt = Date.now();
        if (picture.isOffline) retryTimer ||= setTimeout(retryOffline, OFFLINE_RETRY_MS);
      }
      resolve(picture);
      emit("picture", url);
    };
  });
  image.src = url;
  return picture;
}

/** An image element does not report why it failed. A server that answers now was unreachable. */
async function isNetworkFailure(url) {
  try {
    const signal = AbortSignal.timeout(OFFLINE_RETRY_MS);
    const { ok, status } = await fetch(url, { method: "HEAD", signal });
    return ok || status === 403; // A restarted server has another secret.
  } catch {
    return true;
  }
}

function retryOffline() {
  retryTimer = 0;
  for (const [url, { isOffline }] of cache) if (isOffline) cache.delete(url);
  emit("retry");
}

function keep(picture, image) {
  for (const [url, old] of cache) {
    if (pixelsKept < MOST_PIXELS_KEPT) break;
    if (!old.image) continue;
    pixelsKept -= old.image.width * old.image.height;
    cache.delete(url);
  }
  picture.image = image;
  pixelsKept += image.width * image.height;
}

// A layer is a picture's `url` with the `bounds` in the photo that it shows.

export function overviewOf(photo) {
  return { url: photo.original ?? `${photo.views}/overview.jpg`, bounds: frameOf(photo) };
}

export const thumbnailUrl = (photo) => `${photo.views}/thumbnail.jpg`;

/** The level of the tiles that the run wrote, or NaN if it wrote none. */
export const storedLevel = (photo) => parseInt(photo.tiles.values().next().value);

/** The tiles of a level that `bounds` touches, each with whether it `isStored`. */
export function tilesIn(photo, bounds, level) {
  const span = data.tileSide * 2 ** level;
  const [columns, rows] = photo.size.map((side, axis) => {
    const first = Math.max(Math.floor((bounds[axis] + 0.5) / span), 0);
    const end = Math.ceil(Math.min(bounds[axis + 2] + 0.5, side) / span);
    return Array.from({ length: Math.max(end - first, 0) || 0 }, (_, step) => first + step);
  });
  return rows.flatMap((row) =>
    columns.map((column) => {
      const name = `${level}-${column}-${row}`;
      const ends = [column, row].map((at, axis) => Math.min((at + 1) * span, photo.size[axis]));
      return {
        url: `${photo.views}/${name}.jpg`,
        bounds: [column * span, row * span, ...ends].map((edge) => edge - 0.5),
        isStored: photo.tiles.has(name),
      };
    })
  );
}

/** `overlap` hides the hairline that smoothing leaves between tiles. */
export function drawLayer(context, image, [left, top, right, bottom], overlap = 0) {
  context.drawImage(image, left, top, right - left + overlap, bottom - top + overlap);
}
