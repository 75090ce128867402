// The entries that are not yet in the output folder, and their way there.
import { data, photoById, photoOfKey } from "page/data.js";
import { element } from "page/dom.js";
import { emit, on } from "page/events.js";
import { adopt, entries } from "page/log.js";
import { reviewerName } from "page/reviewer.js";
import { dropEntry, keepEntry, keptEntries, onKeptElsewhere, storage } from "page/storage.js";

export const unsaved = new Map();
export const downloaded = new Set();

export function startSaving() {
  adopt(data.entries, data.undetected);
  const kept = keptEntries();
  markSaved(kept.filter(({ id }) => entries.has(id)));
  takeIn(kept);
  onKeptElsewhere(takeIn);
  on("recorded", (entry) => {
    keepEntry(entry);
    unsaved.set(entry.id, entry);
    emit("saving");
  });
  addEventListener("beforeunload", (event) => {
    const atRisk = [...unsaved.keys()].some((id) => !downloaded.has(id));
    if (atRisk && !storage.works) event.preventDefault();
  });
}

export function markSaved(saved) {
  for (const { id } of saved) {
    unsaved.delete(id);
    dropEntry(id);
  }
  emit("saving");
}

/** Every entry, so that the file is complete wherever it is taken. */
export function downloadEntries() {
  const reviews = [...entries.values()].map((entry) => ({ ...entry, carried: undefined }));
  const file = new Blob([JSON.stringify({ version: 2, reviews })], { type: "application/json" });
  const when = new Date().toISOString().slice(0, 19).replaceAll(":", "");
  const who = reviewerName().replace(/[^\p{L}\p{N}]+/gu, "-");
  element("a", { href: URL.createObjectURL(file), download: `reviews-${who}-${when}.json` })
    .click();
  for (const id of unsaved.keys()) downloaded.add(id);
  emit("saving");
}

// The browser may also hold entries of other searches, which are left for their own pages.
function takeIn(kept) {
  const isOurs = ({ photo, boxes = [] }) => photoById.has(photo) || boxes.some(photoOfKey);
  const fresh = kept.filter((entry) => isOurs(entry) && !entries.has(entry.id));
  for (const entry of fresh) unsaved.set(entry.id, entry);
  adopt(fresh);
  emit("saving");
}
