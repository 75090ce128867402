// The exchange with the server: our entries go out, and everybody's come in.
import { data } from "page/data.js";
import { emit, on } from "page/events.js";
import { adopt } from "page/log.js";
import { markSaved, unsaved } from "page/saving.js";

const POLL_MS = 1500;
const TIMEOUT_MS = 15000;
const MOST_AT_ONCE = 500;

export const server = { failure: null, problems: [], hasNewRun: false };
let position = { log: data.log, since: data.count };
let [isBusy, timer] = [false, 0];
let [isRanking, isOrderStale] = [false, false];

export function startSync() {
  on("recorded", exchange);
  exchange();
}

async function exchange() {
  if (isBusy) return;
  isBusy = true;
  clearTimeout(timer);
  const sent = [...unsaved.values()].slice(0, MOST_AT_ONCE);
  const { answer, failure = null } = await requestJson("entries", {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ ...position, entries: sent }),
  });
  server.failure = failure;
  isBusy = false;
  timer = setTimeout(exchange, !failure && unsaved.size > sent.length ? 0 : POLL_MS);
  if (answer) receive(answer);
  markSaved(answer ? sent : []);
}

async function requestJson(url, options = {}) {
  try {
    const response = await fetch(url, { ...options, signal: AbortSignal.timeout(TIMEOUT_MS) });
    return response.ok ? { answer: await response.json() } : { failure: await response.text() };
  } catch {
    return { failure: "The server does not answer." };
  }
}

function receive(answer) {
  position = { log: answer.log, since: answer.count };
  server.problems = answer.problems;
  // Another run's finds do not fit this page. Verdicts given here still count there.
  server.hasNewRun = answer.run !== data.run;
  if (server.hasNewRun || !answer.entries) return;
  adopt(answer.entries, answer.undetected);
  emit("notices", answer.notices);
  if (data.canLearn) fetchLearnedOrder();
}

// Ranking is slower than saving, so it has its own request, and a burst of events shares one.
async function fetchLearnedOrder() {
  isOrderStale = true;
  if (isRanking) return;
  isRanking = true;
  while (isOrderStale) {
    isOrderStale = false;
    const { answer } = await requestJson("order");
    if (answer && !server.hasNewRun) emit("learned", answer.learned);
  }
  isRanking = false;
}
