// The map's background: the photos themselves, laid on the ground.
import { currentPhotos } from "page/data.js";
import { element } from "page/dom.js";
import { centreOf, distance, meets, sizeOf } from "page/geometry.js";
import { cellsOf, gridOf } from "page/ground.js";
import { drawLayer, load, overviewOf, thumbnailUrl } from "page/pictures.js";

const WHOLE_SIDE = 1536;
const SETTLE_MS = 250;
const PHOTOS_AT_ONCE = 8;
const MOST_THUMBNAILS_CLOSE = 150;
const MOST_OVERVIEWS = 6;
// A photo that is larger than this on the screen needs more than its thumbnail.
const THUMBNAIL_PIXELS = 400;

/** One picture of everything, and a sharper one of the view once that has come to rest. */
export class Backdrop {
  // Colour photos that were searched well lie on top.
  #photos = currentPhotos
    .filter((photo) => photo.views && gridOf(photo).cells.length)
    .sort((a, b) => Boolean(b.poor || b.thermal) - Boolean(a.poor || a.thermal));
  #whole = null;
  #close = null;
  #timer = 0;

  constructor(world, onChange) {
    Object.assign(this, { world, onChange });
  }

  paint(context, visible, pixel) {
    this.#whole ??= this.#lay(this.world, WHOLE_SIDE / sizeOf(this.world), this.#photos, []);
    const scale = devicePixelRatio / pixel;
    for (const sheet of [this.#whole, this.#close]) {
      if (sheet) drawLayer(context, sheet.canvas, sheet.bounds);
    }
    if (String(visible) === this.wanted) return;
    this.wanted = String(visible);
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#sharpen(visible, scale), SETTLE_MS);
  }

  #sharpen(visible, scale) {
    const gap = (photo) => distance(centreOf(gridOf(photo).bounds), centreOf(visible));
    const near = this.#photos.filter((photo) => meets(gridOf(photo).bounds, visible));
    const sharp = near
      .filter((photo) => sizeOf(gridOf(photo).bounds) * scale > THUMBNAIL_PIXELS)
      .sort((a, b) => gap(a) - gap(b))
      .slice(0, MOST_OVERVIEWS)
      .reverse();
    const isCloser = scale > this.#whole.scale && near.length <= MOST_THUMBNAILS_CLOSE;
    if (this.#close) this.#close.isStale = true;
    this.#close = isCloser || sharp.length
      ? this.#lay(visible, scale, isCloser ? near : [], sharp)
      : null;
    this.onChange();
  }

  /** A sheet that fills a few photos at a time, so that the page stays quick meanwhile. */
  #lay(bounds, scale, rough, sharp) {
    const [width, height] = [0, 1].map((i) => Math.max((bounds[i + 2] - bounds[i]) * scale, 1));
    const sheet = { canvas: element("canvas", { width, height }), bounds, scale, isStale: false };
    const jobs = [
      ...rough.map((photo) => [photo, thumbnailUrl(photo)]),
      ...sharp.map((photo) => [photo, overviewOf(photo).url]),
    ];
    (async () => {
      while (jobs.length && !sheet.isStale) {
        const batch = jobs.splice(0, PHOTOS_AT_ONCE);
        const pictures = await Promise.all(batch.map(([, url]) => load(url).done));
        pictures.forEach(({ image }, at) => image && layPhoto(sheet, batch[at][0], image));
        this.onChange();
        await new Promise((resolve) => setTimeout(resolve));
      }
    })();
    return sheet;
  }
}

// A canvas cannot draw in perspective, so each cell of the grid is drawn as a parallelogram.
function layPhoto({ canvas, bounds, scale }, photo, image) {
  const [context, grid] = [canvas.getContext("2d"), gridOf(photo)];
  const few = sizeOf(grid.bounds) * scale < THUMBNAIL_PIXELS / 2 ? cellsOf(photo, 3) : [];
  const shrink = image.width / photo.size[0];
  for (const { pixels, corners } of few.length === 4 ? few : grid.cells) {
    const [a, b, c, d] = corners.map((point) => point.map((at, i) => (at - bounds[i]) * scale));
    const across = [0, 1].map((i) => (b[i] - a[i] + d[i] - c[i]) / 2);
    const down = [0, 1].map((i) => (c[i] - a[i] + d[i] - b[i]) / 2);
    const middle = [0, 1].map((i) => (a[i] + b[i] + c[i] + d[i]) / 4);
    // It is drawn larger by what it lacks of its true shape, so that no seam opens.
    const misfit = Math.hypot(...[0, 1].map((i) => a[i] - b[i] - c[i] + d[i])) / 4 + 1;
    const reach = 0.5 + misfit / Math.max(Math.min(Math.hypot(...across), Math.hypot(...down)), 2);
    const [x, y] = centreOf(pixels).map((at) => (at + 0.5) * shrink);
    const [w, h] = [0, 1].map((i) => (pixels[i + 2] - pixels[i]) * shrink * reach);
    context.setTransform(...across, ...down, ...middle);
    context.drawImage(image, x - w, y - h, 2 * w, 2 * h, -reach, -reach, 2 * reach, 2 * reach);
  }
}
