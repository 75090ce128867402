// The search: its photos and finds, as page_data.py describes them.
import { byId } from "page/dom.js";

export const data = JSON.parse(byId("data").textContent);
export const photos = data.photos.map((photo, index) => ({
  ...photo,
  index,
  tiles: new Set(photo.tiles),
  sightings: [],
}));
export const photoById = new Map(photos.map((photo) => [photo.id, photo]));
export const currentPhotos = photos.filter((photo) => !photo.earlier);
export const finds = [];
export const hasSeveralModels = new Set(photos.flatMap(({ model }) => model ?? [])).size > 1;
export const findByKey = new Map();

export const photoOfKey = (key) => photoById.get(key.slice(0, key.lastIndexOf(":")));
export const boundsOfKey = (key) => key.slice(key.lastIndexOf(":") + 1).split(",").map(Number);
export const keyOf = (photo, bounds) => `${photo.id}:${bounds.join(",")}`;

/** Whether the latest run that added finds to earlier results added this one. */
export const isNew = ({ id }) => typeof id === "number" && id >= (data.firstNew ?? Infinity);

/** Add a find, or bring up to date the one that has any of its boxes. */
export function addFind({ sightings, ...facts }) {
  const keys = sightings.map(({ photo, bounds }) => keyOf(photos[photo], bounds));
  let find = keys.map((key) => findByKey.get(key)).find(Boolean);
  if (!find) {
    find = { index: finds.length, sightings: [], verdict: "open", inForce: [], history: [] };
    find.exists = Boolean(facts.isDetected);
    finds.push(find);
  }
  Object.assign(find, facts);
  sightings.forEach((given, at) => {
    if (findByKey.has(keys[at])) return;
    const sighting = { ...given, photo: photos[given.photo], key: keys[at], find };
    find.sightings.push(sighting);
    sighting.photo.sightings.push(sighting);
    findByKey.set(sighting.key, find);
  });
  return find;
}

for (const find of data.finds) addFind({ ...find, isDetected: true });
