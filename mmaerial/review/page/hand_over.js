// Whether the verdicts are saved, and the files to hand over.
import { data, finds } from "page/data.js";
import { button, byId, counted } from "page/dom.js";
import { on } from "page/events.js";
import { findsOf } from "page/log.js";
import { downloaded, downloadEntries, unsaved } from "page/saving.js";
import { showSheets } from "page/sheets.js";
import { storage } from "page/storage.js";
import { server } from "page/sync.js";

const MERGE = "put the file in this folder and run mmaerial review there";
const acceptedFinds = () => finds.filter((find) => find.verdict === "accepted");

export function startHandOver() {
  const dialog = byId("hand-over-dialog");
  byId("hand-over").onclick = byId("saved").onclick = () => dialog.showModal();
  byId("download").onclick = downloadEntries;
  byId("all-sheets").onclick = () => {
    dialog.close();
    showSheets(acceptedFinds());
  };
  for (const link of dialog.querySelectorAll("a")) {
    link.target = data.served ? "" : "_blank"; // A browser may open a file on disk in this tab.
    link.onclick = () =>
      !unsaved.size || confirm(`${changes()} missing from this file. Take it anyway?`);
  }
  on("verdicts", () => {
    const accepted = acceptedFinds();
    const unplaced = accepted.filter(({ place }) => !place).length;
    const disputedIds = accepted.filter(({ disputed }) => disputed).map(({ id }) => id);
    Object.assign(byId("disputes"), {
      hidden: !disputedIds.length,
      textContent: `Reviewers disagree on ${counted(disputedIds.length, "find")}: ${
        disputedIds.join(", ")
      }. These files include disputed finds, and label them so.`,
    });
    byId("all-sheets").disabled = !accepted.length;
    byId("accepted-count").textContent = counted(accepted.length, "accepted find") +
      (disputedIds.length ? `, ${disputedIds.length} disputed` : "") +
      (unplaced ? `, ${unplaced} without a position` : "");
  });
  on("saving", () => {
    const [short, long, className] = saveState();
    Object.assign(byId("saved"), { textContent: short, className });
    Object.assign(byId("save-state"), { textContent: long, className });
    showBanner();
  });
}

const changes = () => `${counted(unsaved.size, "change")} ${unsaved.size === 1 ? "is" : "are"}`;

function saveState() {
  const count = unsaved.size;
  if (data.served && server.failure) {
    const kept = count
      ? ` ${changes()} only in this browser, and will be sent when it can be.`
      : "";
    return [count ? `${count} not saved` : "Offline", server.failure + kept, "alarm"];
  }
  if (data.served) {
    return count
      ? ["Saving…", `${changes()} being saved.`, "quiet"]
      : ["Saved", "Every verdict is on disk, and these files follow them.", "quiet"];
  }
  if (!count) {
    const text =
      "These files agree with this page. Without a server, new verdicts stay in this browser.";
    return ["No server", text, "quiet"];
  }
  return [...unsaved.keys()].every((id) => downloaded.has(id))
    ? [
      `${count} not in the exports`,
      `${changes()} downloaded, but not in these files: ${MERGE}.`,
      "caution",
    ]
    : [
      `${count} not saved`,
      `${changes()} only in this browser, and not in these files. Save verdicts below, ${MERGE}.`,
      "alarm",
    ];
}

function showBanner() {
  const isAdrift = (entry) => entry.boxes && entry.kind !== "undo" && !findsOf(entry).length;
  const lines = [
    server.hasNewRun && "The search has been run again. Your verdicts carry over.",
    !storage.works && (!data.served || server.failure) &&
    "This browser cannot keep verdicts. Save them to a file before you close the page.",
    !data.served && [...unsaved.values()].some(isAdrift) &&
    `This browser holds verdicts on an earlier run's boxes. Save verdicts under Hand over, ${MERGE}.`,
    ...server.problems,
  ];
  const [banner, text] = [byId("banner"), lines.filter(Boolean).join(" ")];
  if (text === (banner.firstChild?.textContent ?? "")) return;
  banner.hidden = !text;
  banner.replaceChildren(
    text,
    server.hasNewRun ? button("Show the new run", () => location.reload()) : "",
  );
}
