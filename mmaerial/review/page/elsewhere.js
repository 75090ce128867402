// Where a find's ground lies in the photos that have no box on it.
import { currentPhotos, photos } from "page/data.js";
import { around, boundsOf, centreOf, frameOf, holds, project, sizeOf } from "page/geometry.js";
import { pixelAt, toMap } from "page/ground.js";

const MOST_PHOTOS = 24;

/** Its sightings, then spots like them but with `undetected`, and `rough` if placed by GPS. */
export function spotsOf(find) {
  const spots = [...find.sightings];
  const seen = new Set(spots.map((spot) => spot.photo));
  // The list grows while it is walked, so matches are followed from photo to photo.
  for (const spot of spots) {
    for (const [index, matrix] of spot.photo.overlaps) {
      const photo = photos[index];
      if (seen.has(photo) || !photo.views || spots.length >= MOST_PHOTOS) continue;
      const polygon = spot.polygon.map((point) => project(matrix, point));
      const bounds = boundsOf(polygon);
      if (!holds(frameOf(photo), centreOf(bounds))) continue;
      seen.add(photo);
      spots.push({ photo, polygon, bounds, undetected: true });
    }
  }
  if (!find.place || find.placeNote) return spots;
  const [point, size] = [toMap(find.place), sizeOf(spots[0].bounds)];
  for (const photo of currentPhotos) {
    if (spots.length >= MOST_PHOTOS) break;
    const there = photo.views && !seen.has(photo) && pixelAt(photo, point);
    if (!there) continue;
    const bounds = around(there.pixel, Math.max(there.error, size / 2));
    spots.push({ photo, bounds, undetected: true, rough: true });
  }
  return spots;
}

export function describeSpot({ undetected, added, rough }) {
  if (rough) return "not detected here; placed by GPS alone";
  return undetected || added ? "not detected here" : "";
}
