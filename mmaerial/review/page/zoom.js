// A canvas that pans by dragging and zooms by wheel or pinch, within limits.
import { boundsOf, centreOf, clamp, distance } from "page/geometry.js";

const TAP_PIXELS = 6;

export class ZoomCanvas {
  /** The world's bounds, which the view cannot leave. */
  world = [0, 0, 1, 1];
  /** While set, a drag draws a `sketch` and hands its bounds to this, in place of panning. */
  onSketch = null;
  sketch = null;
  centre = [0, 0];
  scale = 1;
  #fitted = null;
  #pointers = new Map();
  #press = null;
  #isDue = false;

  /** `paint(context, pixel)` draws in world units, of which a CSS pixel has `pixel`. */
  constructor(canvas, { paint, onTap, largestScale }) {
    Object.assign(this, { canvas, paint, onTap, largestScale });
    canvas.onpointerdown = (event) => this.#down(event);
    canvas.onpointermove = (event) => this.#move(event);
    canvas.onpointerup = canvas.onpointercancel = (event) => this.#up(event);
    canvas.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    new ResizeObserver(() => (this.#fitted ? this.fit(this.#fitted) : this.redraw())).observe(
      canvas,
    );
  }

  get visible() {
    const { clientWidth, clientHeight } = this.canvas;
    return [...this.#toWorld([0, 0]), ...this.#toWorld([clientWidth, clientHeight])];
  }

  isFittedTo(bounds) {
    return this.#fitted === bounds;
  }

  /** It stays fitted when the canvas changes size, or first gets one, until the view is moved. */
  fit(bounds) {
    this.show(centreOf(bounds), this.#scaleFor(bounds) || this.scale);
    this.#fitted = bounds;
  }

  show([x, y], scale = this.scale) {
    const [left, top, right, bottom] = this.world;
    this.centre = [clamp(x, left, right), clamp(y, top, bottom)];
    this.scale = this.#limited(scale);
    this.#fitted = null;
    this.redraw();
  }

  zoom(factor, anchor = this.centre) {
    const scale = this.#limited(this.scale * factor);
    this.show(anchor.map((at, i) => at + ((this.centre[i] - at) * this.scale) / scale), scale);
  }

  redraw() {
    if (this.#isDue) return;
    this.#isDue = true;
    requestAnimationFrame(() => {
      this.#isDue = false;
      const { canvas, scale, centre } = this;
      if (!canvas.clientWidth) return;
      canvas.width = canvas.clientWidth * devicePixelRatio;
      canvas.height = canvas.clientHeight * devicePixelRatio;
      const context = canvas.getContext("2d");
      context.translate(canvas.width / 2, canvas.height / 2);
      context.scale(scale * devicePixelRatio, scale * devicePixelRatio);
      context.translate(-centre[0], -centre[1]);
      this.paint(context, 1 / scale);
    });
  }

  #scaleFor([left, top, right, bottom]) {
    const { clientWidth, clientHeight } = this.canvas;
    return Math.min(clientWidth / (right - left), clientHeight / (bottom - top));
  }

  #limited(scale) {
    return clamp(scale, this.#scaleFor(this.world) / 2, this.largestScale);
  }

  #toWorld(point) {
    const half = [this.canvas.clientWidth / 2, this.canvas.clientHeight / 2];
    return point.map((at, i) => this.centre[i] + (at - half[i]) / this.scale);
  }

  #down(event) {
    if (event.button) return;
    this.canvas.setPointerCapture(event.pointerId);
    this.#pointers.set(event.pointerId, placeOf(event));
    // A second finger makes it a pinch, which is neither a tap nor a sketch.
    this.#press = this.#pointers.size === 1 ? { start: placeOf(event), isTap: true } : null;
    this.sketch = null;
  }

  #move(event) {
    const [before, now] = [this.#pointers.get(event.pointerId), placeOf(event)];
    if (!before) return;
    const other = [...this.#pointers.values()].find((point) => point !== before);
    const press = this.#press;
    this.#pointers.set(event.pointerId, now);
    if (press) press.isTap &&= distance(now, press.start) < TAP_PIXELS;
    if (other) {
      this.zoom(distance(now, other) / (distance(before, other) || 1), this.#toWorld(other));
    } else if (press && this.onSketch) {
      this.sketch = boundsOf([press.start, now].map((point) => this.#toWorld(point)));
      this.redraw();
    } else {
      this.show(this.centre.map((at, i) => at - (now[i] - before[i]) / this.scale));
    }
  }

  #up(event) {
    const [press, sketch] = [this.#press, this.sketch];
    this.#pointers.delete(event.pointerId);
    this.#press = this.sketch = null;
    this.redraw();
    if (!press || event.type === "pointercancel") return;
    if (press.isTap) this.onTap(this.#toWorld(placeOf(event)));
    else if (sketch) this.onSketch?.(sketch);
  }

  // By the distance scrolled, as a trackpad sends hundreds of small steps where a wheel sends one.
  #wheel(event) {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1) * (event.ctrlKey ? 4 : 1);
    this.zoom(Math.exp(-clamp(pixels, -120, 120) / 500), this.#toWorld(placeOf(event)));
  }
}

const placeOf = (event) => [event.offsetX, event.offsetY];
