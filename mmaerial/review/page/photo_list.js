// The list of photos, and the switch between it and the list of finds.
import { currentPhotos, finds } from "page/data.js";
import { button, byId, counted, element, setPressed } from "page/dom.js";
import { on } from "page/events.js";
import { createPhotoName } from "page/facts.js";
import { looksAt } from "page/log.js";
import { isUnseen } from "page/paging.js";
import { thumbnailUrl } from "page/pictures.js";
import { arrange } from "page/queue.js";
import { showPane, showPhoto, view } from "page/view.js";
import { VirtualList } from "page/virtual_list.js";

export function startPhotoList() {
  const list = new VirtualList(byId("photo-rows"), rowOf, restyle);
  list.setItems(currentPhotos);
  byId("mode-finds").onclick = () => arrange({});
  byId("mode-photos").onclick = showFirstUnseen;
  on("view", () => {
    for (const mode of ["finds", "photos"]) {
      byId(mode).hidden = view.mode !== mode;
      setPressed(byId(`mode-${mode}`), view.mode === mode);
    }
    list.reveal(view.photo);
  });
  on("verdicts", () => {
    const looked = currentPhotos.filter((photo) => looksAt(photo).length).length;
    byId("mode-finds").textContent = `Finds ${finds.filter((find) => find.exists).length}`;
    byId("mode-photos").textContent = `Photos ${currentPhotos.length}`;
    byId("photo-tally").textContent = `${looked} of ${
      counted(currentPhotos.length, "photo")
    } looked at`;
    list.render();
  });
}

export const showFirstUnseen = () => showPhoto(currentPhotos.find(isUnseen) ?? currentPhotos[0]);

function rowOf(photo) {
  const open = () => {
    showPhoto(photo);
    showPane("stage");
  };
  const about = button(createPhotoName(photo, "b"), open, {
    className: "about",
    title: photo.name,
  });
  about.append(element("span", { className: "badge" }), element("small"));
  const thumbnail = photo.views &&
    element("img", { src: thumbnailUrl(photo), alt: "", onclick: open });
  return element("div", {}, about, thumbnail);
}

function restyle(row, photo) {
  const isLooked = looksAt(photo).length > 0;
  const count = photo.sightings.filter(({ find }) => find.exists).length;
  const [kind, textContent] = photo.error
    ? ["alarm", "not searched"]
    : isLooked
    ? ["looked", "looked at"]
    : ["open", "not looked at"];
  row.className = `row${photo === view.photo ? " selected" : ""}`;
  Object.assign(row.querySelector(".badge"), { className: `badge ${kind}`, textContent });
  row.querySelector("small").textContent = photo.error ??
    [counted(count, "find"), photo.poor && "poorly searched", photo.model].filter(Boolean).join(
      ", ",
    );
}
