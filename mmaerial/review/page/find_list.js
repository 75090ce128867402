// The list of finds.
import { cropOf } from "page/crop.js";
import { hasSeveralModels } from "page/data.js";
import { button, byId, counted, element } from "page/dom.js";
import { on } from "page/events.js";
import { createNewBadge, scoreOf, titleOf } from "page/facts.js";
import { queue } from "page/queue.js";
import { stateOf } from "page/verdicts.js";
import { showFind, showPane, view } from "page/view.js";
import { VirtualList } from "page/virtual_list.js";

const CROP_SIDE = 62;
const MOST_CROPS = 3;

export function startFindList() {
  const list = new VirtualList(byId("find-rows"), rowOf, restyle);
  on("queue", () => list.setItems(queue.rows));
  // Scrolling between a press and its release would put another row under the pointer.
  on("view", () => (byId("find-rows").matches(":active") ? list.render() : list.reveal(view.find)));
}

function rowOf(find) {
  const open = (sighting) => () => {
    showFind(find, sighting);
    showPane("stage");
  };
  const about = button(element("b", {}, titleOf(find)), open(find.sightings[0]), {
    className: "about",
    // A row that Tab reaches is shown, so that a key never judges another one.
    onfocus: () => about.matches(":focus-visible") && view.find !== find && showFind(find),
  });
  const evidence = hasSeveralModels
    ? find.models?.join(", ")
    : counted(find.sightings.length, "photo");
  about.append(
    element("span", {}, element("span", { className: "badge" }), " ", createNewBadge(find)),
    element("small", {}, [scoreOf(find), evidence].filter(Boolean).join(", ")),
  );
  const crops = find.sightings.slice(0, MOST_CROPS).map((sighting) =>
    button(cropOf(sighting, CROP_SIDE), open(sighting), {
      title: sighting.photo.name,
      tabIndex: -1,
    })
  );
  const row = element("div", {}, about, ...crops);
  row.dataset.find = find.id;
  return row;
}

function restyle(row, find) {
  const state = stateOf(find);
  const hasNote = find.inForce.some(({ kind }) => kind === "note");
  row.className = `row ${state}${find === view.find ? " selected" : ""}`;
  const badge = { className: `badge ${state}`, textContent: state + (hasNote ? " + note" : "") };
  Object.assign(row.querySelector(".badge"), badge);
}
