// Full resolution without a server. A page on disk cannot tell whether the file at a path is still
// the photo that was searched, but it can check the files that the reviewer hands to it.
import { byId } from "page/dom.js";
import { emit } from "page/events.js";

let files = [];
const tried = new Set();

export function startOriginals() {
  byId("use-originals").onclick = () => byId("originals").click();
  byId("originals").onchange = ({ target }) => {
    files = [...target.files];
    tried.clear();
    emit("originals");
  };
}

/** Browsers show other formats differently from how the detector read them. */
export const canUseOriginal = (photo) => /\.(jpe?g|jpe|jfif)$/i.test(photo.file);

export async function lookForOriginal(photo) {
  if (tried.has(photo) || photo.original || !canUseOriginal(photo)) return;
  tried.add(photo);
  for (const file of files.filter(({ name }) => name === photo.file)) {
    const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", await file.arrayBuffer()));
    if (Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join("") === photo.id) {
      photo.original = URL.createObjectURL(file);
      return emit("originals");
    }
  }
}
