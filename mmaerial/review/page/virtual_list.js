// A list of any length, of which only the rows near the screen exist.
import { element } from "page/dom.js";

const ROW_HEIGHT = 72;
const SPARE_ROWS = 3;

export class VirtualList {
  #items = [];
  #rows = new Map();
  #inner = element("div");
  #wanted = null;

  /** `make(item)` builds a row once, and `update(row, item)` brings it up to date. */
  constructor(scroller, make, update) {
    Object.assign(this, { scroller, make, update });
    scroller.append(this.#inner);
    scroller.onscroll = () => this.render();
    new ResizeObserver(() => (this.#wanted ? this.reveal(this.#wanted) : this.render())).observe(
      scroller,
    );
  }

  setItems(items) {
    this.#items = items;
    this.#inner.style.height = `${items.length * ROW_HEIGHT}px`;
    this.render();
  }

  /** Scroll to an item and the few after it, now or when the list is next on the screen. */
  reveal(item) {
    const { scroller } = this;
    const top = this.#items.indexOf(item) * ROW_HEIGHT;
    this.#wanted = scroller.clientHeight ? null : item;
    const least = top + 4 * ROW_HEIGHT - scroller.clientHeight;
    if (top >= 0) scroller.scrollTop = Math.min(Math.max(scroller.scrollTop, least), top);
    this.render();
  }

  render() {
    const { scrollTop, clientHeight } = this.scroller;
    const first = Math.max(Math.floor(scrollTop / ROW_HEIGHT) - SPARE_ROWS, 0);
    const count = clientHeight && Math.ceil(clientHeight / ROW_HEIGHT) + 2 * SPARE_ROWS;
    const items = this.#items.slice(first, first + count);
    for (const [item, row] of this.#rows) {
      if (items.includes(item)) continue;
      row.remove();
      this.#rows.delete(item);
    }
    items.forEach((item, at) => {
      if (!this.#rows.has(item)) this.#rows.set(item, this.make(item));
      const [row, there] = [this.#rows.get(item), this.#inner.children[at]];
      Object.assign(row.style, {
        top: `${(first + at) * ROW_HEIGHT}px`,
        height: `${ROW_HEIGHT}px`,
      });
      this.update(row, item);
      if (row !== there) this.#inner.insertBefore(row, there ?? null);
    });
  }
}
