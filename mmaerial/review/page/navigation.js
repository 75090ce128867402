// Browser history: Back returns to the previous view, and a reload restores the current one.
import { data, finds, photoById } from "page/data.js";
import { byId } from "page/dom.js";
import { on } from "page/events.js";
import { queue, restoreQueue } from "page/queue.js";
import { getSheetFinds, showSheets } from "page/sheets.js";
import { showFind, showPane, showPhoto, view } from "page/view.js";

// Views that follow each other faster than this, as under a held key, share one history entry.
const MIN_ENTRY_INTERVAL_MS = 300;
let [isRestoring, isScheduled, lastChangeTime] = [false, false, -Infinity];

export function startNavigation() {
  if (history.state) restoreState(history.state, history.state.run === data.run);
  history.replaceState(captureState(), "");
  on("view pane sheets", scheduleSave);
  addEventListener("popstate", ({ state }) => {
    document.querySelector("dialog[open]")?.close();
    if (state) restoreState(state, false);
  });
}

function captureState() {
  const { filter, label, order, rows } = queue;
  return {
    run: data.run,
    settings: { filter, label, order },
    passedIds: rows.slice(0, rows.indexOf(view.find) + 1).map(({ id }) => id),
    location: {
      mode: view.mode,
      findId: view.find?.id,
      photoId: view.photo?.id,
      pane: document.body.dataset.pane,
      sheetIds: getSheetFinds().map(({ id }) => id),
    },
  };
}

/** One action can change the find, the pane and the sheets, so they are saved together. */
function scheduleSave() {
  if (isRestoring || isScheduled) return;
  isScheduled = true;
  queueMicrotask(() => {
    isScheduled = false;
    const [state, previous] = [captureState(), history.state?.location];
    const isSameLocation = JSON.stringify(state.location) === JSON.stringify(previous);
    const opensSheets = state.location.sheetIds.length > 0 && !previous?.sheetIds.length;
    const isBurst = performance.now() - lastChangeTime < MIN_ENTRY_INTERVAL_MS && !opensSheets;
    history[isSameLocation || isBurst ? "replaceState" : "pushState"](state, "");
    if (!isSameLocation) lastChangeTime = performance.now();
  });
}

function restoreState({ run, settings, passedIds, location }, restoresRowOrder) {
  if (run !== data.run) return; // A new run starts at its first open find.
  const findById = new Map(finds.filter((find) => find.exists).map((find) => [find.id, find]));
  const lookUp = (ids) => ids.flatMap((id) => findById.get(id) ?? []);
  const [find, photo] = [findById.get(location.findId), photoById.get(location.photoId)];
  isRestoring = true;
  if (restoresRowOrder || Object.keys(settings).some((name) => settings[name] !== queue[name])) {
    restoreQueue(settings, lookUp(passedIds));
  }
  view.mode = location.mode;
  if (find) showFind(find, find.sightings.find((sighting) => sighting.photo === photo));
  else if (photo) showPhoto(photo);
  showPane(byId(location.pane) ? location.pane : "stage");
  showSheets(lookUp(location.sheetIds));
  isRestoring = false;
}
