// The pane with a find's position, evidence, verdicts and notes, or a photo's facts.
import { button, byId, counted, element } from "page/dom.js";
import { on } from "page/events.js";
import { evidenceOf, historyOf, positionOf, titleOf } from "page/facts.js";
import { ownVerdicts, recordOn, settle } from "page/judging.js";
import { looksAt } from "page/log.js";
import { showSheets } from "page/sheets.js";
import { view } from "page/view.js";

let notedFind = null;
let editedNote = null;

export function startDetails() {
  on("view verdicts", () => {
    if (notedFind !== view.find) addNote(); // One that was typed stays with its find.
    const { find, photo } = view;
    byId("note-form").hidden = !find;
    byId("facts").replaceChildren(...(find ? aboutFind(find) : photo ? aboutPhoto(photo) : []));
  });
  byId("note").oninput = () => (notedFind = view.find);
  byId("note").onkeydown = ({ key }) => {
    if (key === "Escape" && editedNote) setEditedNote(null);
  };
  byId("note-form").onsubmit = (event) => {
    event.preventDefault();
    addNote();
    byId("note").blur();
  };
  addEventListener("pagehide", addNote);
}

function addNote() {
  const text = byId("note").value.trim().toWellFormed();
  const replaces = editedNote ? [editedNote.id] : undefined;
  if (text && notedFind && text !== editedNote?.text) {
    const find = notedFind;
    setEditedNote(null);
    recordOn(find, "note", { text, replaces });
  }
  setEditedNote(null);
}

function setEditedNote(note) {
  editedNote = note;
  byId("note").value = note?.text ?? "";
  byId("save-note").textContent = note ? "Save" : "Add";
}

/** Both actions record an event that replaces the note, so Undo brings it back. */
function createNoteActions(find, note) {
  const edit = () => {
    addNote();
    notedFind = find;
    setEditedNote(note);
    byId("note").focus();
  };
  const remove = () => {
    if (editedNote?.id === note.id) setEditedNote(null);
    recordOn(find, "open", { replaces: [note.id] });
  };
  return [button("Edit", edit), button("Remove", remove)];
}

function aboutFind(find) {
  const own = ownVerdicts(find).filter(({ kind }) => kind !== "open");
  const reopen = () => recordOn(find, "open", { replaces: own.map(({ id }) => id) });
  const actions = [
    find.disputed && button("Settle as accepted", () => settle(find, "accepted")),
    find.disputed && button("Settle as rejected", () => settle(find, "rejected")),
    own.length > 0 && button("Take mine back", reopen),
    button("Sheet to print", () => showSheets([find])),
  ];
  return [
    element("h2", {}, titleOf(find)),
    ...positionOf(find),
    ...evidenceOf(find),
    historyOf(find, { createNoteActions: (note) => createNoteActions(find, note) }),
    element("nav", { className: "chips" }, ...actions),
  ];
}

function aboutPhoto(photo) {
  const lookers = new Set(looksAt(photo).map(({ by }) => by));
  const lines = [
    photo.error && `NOT SEARCHED: ${photo.error}`,
    photo.poor && `Poorly searched: ${photo.poor}`,
    photo.size && `${photo.size.join(" × ")} pixels${photo.thermal ? ", thermal" : ""}`,
    photo.taken && `Taken ${photo.taken.replace("T", " ")}`,
    photo.model && `Searched by ${photo.model}`,
    photo.scale && `Searched at ${photo.scale}`,
    !photo.error && counted(photo.sightings.filter(({ find }) => find.exists).length, "find"),
    lookers.size ? `Looked at by ${[...lookers].join(", ")}` : "Not looked at yet",
  ];
  return [
    element("h2", {}, photo.name),
    ...lines.filter(Boolean).map((line) => element("p", {}, line)),
  ];
}
