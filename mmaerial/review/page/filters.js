// The controls above the list of finds, with their counts.
import { data, finds } from "page/data.js";
import { button, byId, counted, element, setPressed } from "page/dom.js";
import { on } from "page/events.js";
import { arrange, FILTERS, isOfClass, queue } from "page/queue.js";

const ONLY_IF_ANY = ["new", "demoted", "disputed"];

export function startFilters() {
  const chip = (filter) => button("", () => arrange({ filter }), { value: filter });
  byId("filters").append(...Object.keys(FILTERS).map(chip));
  byId("class").onchange = ({ target }) => {
    target.blur(); // Keys would otherwise pick a class by its first letter.
    arrange({ label: target.value });
  };
  byId("order-learned").onclick = () => arrange({ order: "learned" });
  byId("order-model").onclick = () => arrange({ order: "model" });
  on("queue", () => {
    showCounts();
    showClasses();
    showOrder();
  });
}

function showCounts() {
  const [ofClass, counts] = [finds.filter(isOfClass), {}];
  for (const chip of byId("filters").children) {
    const name = chip.value;
    counts[name] = ofClass.filter(FILTERS[name]).length;
    chip.textContent = `${name} ${counts[name]}`;
    chip.hidden = ONLY_IF_ANY.includes(name) && !counts[name] && name !== queue.filter;
    setPressed(chip, name === queue.filter);
  }
  const demoted = counts.demoted ? `, including ${counts.demoted} demoted` : "";
  const disputed = counts.disputed ? `; ${counts.disputed} disputed` : "";
  const added = counts.new ? `; ${counts.new} new` : "";
  byId("tally").textContent = `${counts.open} of ${
    counted(counts.all, "find")
  } open${demoted}${disputed}${added}`;
}

function showClasses() {
  const [select, counts] = [byId("class"), new Map(queue.label ? [[queue.label, 0]] : [])];
  for (const { label, exists } of finds) {
    if (exists) counts.set(label, (counts.get(label) ?? 0) + 1);
  }
  const options = [...counts].sort().map(([value, count]) =>
    element("option", { value }, `${value} ${count}`)
  );
  options.unshift(element("option", { value: "" }, "Every class"));
  // To replace them would close the menu while it is open.
  if (options.map(({ text }) => text).join("") !== select.textContent) {
    select.replaceChildren(...options);
  }
  Object.assign(select, { value: queue.label, hidden: counts.size < 2 && !queue.label });
}

function showOrder() {
  for (const order of ["learned", "model"]) {
    byId(`order-${order}`).hidden = !queue.learned;
    setPressed(byId(`order-${order}`), queue.order === order);
  }
  let note = "";
  if (!data.served) note = "The order learns from verdicts only under mmaerial review.";
  else if (!data.canLearn) note = "The order cannot learn: these detections came without features.";
  else if (!queue.learned) note = "The order will learn from your verdicts.";
  Object.assign(byId("order-note"), { textContent: note, hidden: !note });
}
