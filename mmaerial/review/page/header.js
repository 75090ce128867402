// What was searched and what was not, who is reviewing, and how others join.
import { currentPhotos, data } from "page/data.js";
import { byId, counted, element } from "page/dom.js";
import { on } from "page/events.js";
import { givenName, reviewerName, setName } from "page/reviewer.js";

const EXPLAINED = {
  poor: "Their finds are listed, but finding nothing in them says little.",
  missed: "They stay in the list and in the exports.",
  alone: "They were searched, but their finds could not be checked against other photos.",
  "off-map": "They were searched, but their ground is not known or too far off to count.",
};

export function startHeader() {
  const searched = currentPhotos.filter((photo) => !photo.error).length;
  byId("searched").textContent = `${counted(searched, "photo")} searched`;
  byId("about").onclick = byId("alarms").onclick = () => byId("about-dialog").showModal();
  showNotices(data.notices);
  on("notices", showNotices);

  byId("reviewer").onclick = () => byId("team-dialog").showModal();
  byId("name").value = givenName();
  byId("name").oninput = ({ target }) => {
    setName(target.value);
    showName();
  };
  showName();
  byId("team").append(...invitation());
  for (const dialog of document.querySelectorAll("dialog")) {
    dialog.querySelector(".close").onclick = () => dialog.close();
    dialog.onclose = () => document.activeElement.blur(); // Enter and Space are the stage's again.
  }
}

function showName() {
  byId("reviewer").textContent = givenName() || "Name";
  byId("name").placeholder = reviewerName();
}

function showNotices(reviewNotices) {
  const notices = [...data.resultNotices, ...reviewNotices]
    .sort((a, b) => (b.level === "alarm") - (a.level === "alarm"));
  const alarms = notices.filter(({ level }) => level === "alarm").map(({ summary }) => summary);
  Object.assign(byId("alarms"), { textContent: alarms.join(" · "), hidden: !alarms.length });
  byId("recall").textContent = notices.find(({ id }) => id === "models").lines.join(" ");
  byId("notices").replaceChildren(...notices.map(({ id, level, summary, lines }) =>
    element(
      "section",
      { id: `notice-${id}`, className: level },
      element("h2", {}, summary),
      EXPLAINED[id] && element("p", {}, EXPLAINED[id]),
      element("ul", {}, ...lines.map((line) => element("li", {}, line))),
    )
  ));
}

function invitation() {
  if (!data.team?.length) {
    return [
      element("p", {}, "Tablets on your network can join if you run mmaerial review --share."),
    ];
  }
  return data.team.map(({ url, code }) =>
    element(
      "figure",
      {},
      element("img", { src: code, alt: "The link as a QR code" }),
      element("figcaption", {}, `To join, scan this or open ${url}`),
    )
  );
}
