// The keyboard.
import { byId } from "page/dom.js";
import { give, undo } from "page/judging.js";
import { setMarking, toggleMarking } from "page/marking.js";
import { markLooked, nextPart, stepThroughPhotos } from "page/paging.js";
import { stepThroughFinds } from "page/queue.js";
import { closeSheets, getSheetFinds } from "page/sheets.js";
import { stepThroughSpots } from "page/stage.js";
import { view } from "page/view.js";
import { isOnScreen, toggleBoxes, toggleWhole, viewer } from "page/viewer.js";

const isPaging = () => view.mode === "photos";
const step = (by) => (isPaging() ? stepThroughPhotos(by) : stepThroughFinds(by));
const sideways = (by) => (view.find ? stepThroughSpots(by) : stepThroughPhotos(by));

const KEYS = {
  a: (event) => give("accepted", event),
  r: (event) => give("rejected", event),
  u: undo,
  m: toggleMarking,
  n: () => byId("note").focus(),
  b: toggleBoxes,
  l: (event) => isPaging() && markLooked(event),
  " ": (event) => isPaging() && nextPart(event),
  "+": () => viewer.zoom(1.6),
  "-": () => viewer.zoom(1 / 1.6),
  enter: toggleWhole,
  escape: () => setMarking(false),
  arrowdown: () => step(1),
  arrowup: () => step(-1),
  arrowright: () => sideways(1),
  arrowleft: () => sideways(-1),
};

export function startKeys() {
  document.onkeydown = (event) => {
    const [name, { target }] = [event.key?.toLowerCase(), event];
    if (name === "escape") target.blur?.();
    if (name === "escape" && !event.repeat && getSheetFinds().length) return closeSheets();
    // Ctrl-R is a reload, a held key is no verdict, and Enter presses a button that Tab reached.
    const isOther = event.ctrlKey || event.metaKey || event.altKey ||
      (event.repeat && !name.startsWith("arrow")) ||
      target.matches("input, select") ||
      (target.matches("button, a") && (name === "enter" || name === " "));
    if (!KEYS[name] || isOther || !isOnScreen() || document.querySelector("dialog[open]")) return;
    event.preventDefault();
    KEYS[name](event);
  };
  // A button that was clicked gives up the focus, or Enter would press it again.
  document.addEventListener(
    "click",
    (event) => event.detail && event.target.closest("button")?.blur(),
    true,
  );
}
