// All entries that this page knows, from any reviewer. They are only ever added.
import { addFind, boundsOfKey, findByKey, photoOfKey } from "page/data.js";
import { emit } from "page/events.js";
import { centreOf, cornersOf } from "page/geometry.js";
import { groundAt } from "page/ground.js";
import { device, isMine, randomText, reviewerName } from "page/reviewer.js";
import { judge, keysOf } from "page/verdicts.js";

export const entries = new Map();
const onSubject = new Map(); // from a box's key or a photo's id to its entries, by their ids
const undone = new Set();
let lastOwnTime = 0;

const entriesOn = (subject) => [...onSubject.get(subject)?.values() ?? []];

export const findsOf = (entry) => keysOf(entry).flatMap((key) => findByKey.get(key) ?? []);
export const looksAt = (photo) => entriesOn(photo.id).filter(({ id }) => !undone.has(id));

/** Take in entries, and the finds that the server made of marks and of earlier runs' Accepts. */
export function adopt(given, undetected = []) {
  const touched = new Set(undetected.map(addFind));
  for (const entry of given) {
    entries.set(entry.id, entry);
    if (isMine(entry)) lastOwnTime = Math.max(lastOwnTime, entry.time);
    if (entry.kind === "undo") undone.add(entry.undoes);
    else for (const subject of entry.photo ? [entry.photo] : keysOf(entry)) index(subject, entry);
    if (entry.kind === "mark" && !entry.carried) addMarked(entry);
  }
  for (const entry of given) {
    for (const find of findsOf(entries.get(entry.undoes) ?? entry)) touched.add(find);
  }
  for (const find of touched) {
    judge(find, [...new Set(find.sightings.flatMap(({ key }) => entriesOn(key)))], undone);
  }
  emit("verdicts");
}

/** Make an entry of this reviewer's. */
export function record(kind, fields) {
  // Undo goes by time, so it must not run backwards when the clock is set.
  const time = Math.max(Date.now(), lastOwnTime + 1);
  const entry = { id: `${device}-${randomText(10)}`, kind, time, by: reviewerName(), ...fields };
  adopt([entry]);
  emit("recorded", entry);
  return entry;
}

/** The last thing done in this browser that is on this page and has not been undone. */
export function lastOwnEntry() {
  let last = null;
  for (const entry of entries.values()) {
    if (!isMine(entry) || entry.kind === "undo" || undone.has(entry.id)) continue;
    if (entry.time > (last?.time ?? 0) && (entry.photo || findsOf(entry).length)) last = entry;
  }
  return last;
}

function index(subject, entry) {
  if (!onSubject.has(subject)) onSubject.set(subject, new Map());
  onSubject.get(subject).set(entry.id, entry);
}

function addMarked({ boxes: [key], name, label }) {
  const [photo, bounds] = [photoOfKey(key), boundsOfKey(key)];
  if (!photo?.size || findByKey.has(key)) return;
  addFind({
    id: name,
    origin: "marked",
    label,
    ...groundAt(photo, centreOf(bounds)),
    sightings: [{ photo: photo.index, bounds, polygon: cornersOf(bounds) }],
  });
}
