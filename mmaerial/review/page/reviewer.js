// Who is reviewing in this browser.
import { recall, remember } from "page/storage.js";

// Without the characters that are misread or misheard for each other.
const LETTERS = "23456789ACDEFGHJKLMNPQRTUVWXY";

export function randomText(length) {
  const numbers = crypto.getRandomValues(new Uint32Array(length));
  return Array.from(numbers, (number) => LETTERS[number % LETTERS.length]).join("");
}

export const device = recall("device") ?? randomText(10);
remember("device", device);
const unnamed = `Reviewer ${device.slice(0, 4)}`;
let name = recall("name") ?? "";

export const givenName = () => name;
export const reviewerName = () => name || unnamed;
// An event's id starts with the id of its browser. The name is only displayed.
export const getDeviceId = ({ id }) => id.split("-")[0];
export const isMine = (entry) => getDeviceId(entry) === device;

export function setName(text) {
  name = text.trim().toWellFormed();
  remember("name", name);
}
