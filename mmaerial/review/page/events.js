// How the modules tell each other of changes:
// "verdicts" (entries came in), "recorded" (this reviewer made one), "saving", "notices",
// "learned", "view" (another find or photo is shown), "queue", "picture" (one has loaded),
// "retry" (failed pictures may load now), "originals" (more of them can be shown), "pane" and
// "sheets" (others are shown).

const listeners = new Map();

export function on(names, listener) {
  for (const name of names.split(" ")) {
    listeners.set(name, [...listeners.get(name) ?? [], listener]);
  }
}

export function emit(name, detail) {
  for (const listener of listeners.get(name) ?? []) listener(detail);
}
