// The second click of a double click must not fire a control that has appeared under the pointer.

const DOUBLE_CLICK_MS = 500;
const DOUBLE_CLICK_PIXELS = 12;
let previous = null;

export function startClickGuard() {
  addEventListener("click", (event) => {
    if (!event.detail) return; // A key or a script caused it.
    const { clientX: x, clientY: y, timeStamp } = event;
    const control = event.target.closest("button, a");
    const isRepeat = previous && timeStamp - previous.timeStamp < DOUBLE_CLICK_MS &&
      Math.hypot(x - previous.x, y - previous.y) < DOUBLE_CLICK_PIXELS;
    if (isRepeat && control && control !== previous.control) {
      event.preventDefault();
      event.stopPropagation();
    } else {
      previous = { x, y, timeStamp, control };
    }
  }, true);
}
