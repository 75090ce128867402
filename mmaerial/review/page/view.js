// What is on the stage: a photo, and perhaps a find at a spot in it.
import { byId, setPressed } from "page/dom.js";
import { emit } from "page/events.js";

export const view = { mode: "finds", find: null, spot: null, photo: null };

/** With `keepZoom` the photo stays as it is on the screen. */
export function showFind(find, spot = find?.sightings[0], keepZoom = false) {
  Object.assign(view, { find, spot, photo: spot?.photo });
  emit("view", { keepZoom });
}

/** The whole photo, or the given bounds in it. */
export function showPhoto(photo, bounds) {
  Object.assign(view, { mode: "photos", find: null, spot: null, photo });
  emit("view", { bounds });
}

/** A phone has room for one pane at a time. */
export function showPane(id) {
  document.body.dataset.pane = id;
  for (const tab of byId("panes").children) setPressed(tab, tab.value === id);
  emit("pane");
}
