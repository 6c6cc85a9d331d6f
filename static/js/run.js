// The live run page. An event shows at once in the graph and the feed; the rest is then fetched and patched in.
import { get, refresh } from "./patch.js";

const FEED_LENGTH = 200;
const ACCESS_ENDED = 4403;
const ENDED = ["completed", "failed", "cancelled"];
const STATUS_AFTER = { started: "running", retrying: "waiting" };

const run = document.getElementById("run");
const feed = document.getElementById("feed");
const blankEvent = document.getElementById("blank-event").content.firstElementChild;
const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
let seen = Number(run.dataset.seq);
let nodes = new Map();
let statuses = JSON.parse(run.dataset.statuses);
let unshown = [];
/** The statuses that events have reported, by step id, until a fetched page is at least as new. */
const reported = new Map();

/** Bring the nodes of these steps, or else all, up to date. */
function paintGraph(ids) {
  const graph = document.getElementById("graph");
  if (!nodes.values().next().value?.isConnected) {
    nodes = new Map([...graph.querySelectorAll("[data-step]")].map((node) => [node.dataset.step, node]));
  }
  if (!ids) statuses = JSON.parse(run.dataset.statuses);
  for (const id of ids ?? nodes.keys()) {
    const node = nodes.get(id);
    if (reported.get(id)?.seq <= Number(run.dataset.seq)) reported.delete(id);
    const status = reported.get(id)?.status ?? (Object.hasOwn(statuses, id) ? statuses[id] : "pending");
    if (node && node.dataset.status !== status) node.dataset.status = status;
  }
}

function showLocalTimes(within) {
  for (const time of within.querySelectorAll("[data-clock]")) time.textContent = clock.format(new Date(time.dateTime));
}

function showEvents() {
  const items = unshown.slice(-FEED_LENGTH).map((event) => {
    const item = blankEvent.cloneNode(true);
    const [time, type, step, message] = item.children;
    Object.assign(item.dataset, { seq: event.seq, type: event.type });
    time.dateTime = event.timestamp;
    showLocalTimes(item);
    type.textContent = event.type;
    step.textContent = event.step_id;
    message.textContent = [event.message, event.message.includes(event.actor) ? "" : event.actor].filter(Boolean).join(" · ");
    return item;
  });
  unshown = [];
  feed.prepend(...items.reverse());
  while (feed.children.length > FEED_LENGTH) feed.lastElementChild.remove();
  paintGraph(reported.keys());
}

function receive(event) {
  seen = event.seq;
  const [subject, what] = event.type.split(".");
  if (subject === "step" && !event.step_id.includes("[")) {
    reported.set(event.step_id.split(".").at(-1), { seq: seen, status: STATUS_AFTER[what] ?? what });
  }
  if (subject === "approval") document.dispatchEvent(new Event("approvals-changed"));
  if (unshown.push(event) === 1) setTimeout(showEvents);
  update();
}

let updating = false;
async function update() {
  if (updating || document.hidden) return;
  updating = true;
  const began = performance.now();
  try {
    await refresh({ have: document.getElementById("graph").dataset.keep });
    document.title = run.dataset.title;
    paintGraph();
    loadOpenSteps();
  } catch {
    await new Promise((resolve) => setTimeout(resolve, 2000));
  }
  // The longer that took, the longer the rest: a huge run or a busy server is asked less often.
  setTimeout(() => {
    updating = false;
    if (Number(run.dataset.seq) < seen) update();
  }, Math.max(200, 3 * Math.min(performance.now() - began, 2000)));
}

function loadOpenSteps() {
  for (const step of run.querySelectorAll(".step[open]")) {
    const body = step.lastElementChild;
    if (body.dataset.state === step.dataset.state) continue;
    body.dataset.state = step.dataset.state;
    get(body.dataset.source)
      .then((reply) => reply.text())
      .then((html) => htmx.swap(body, html, { swapStyle: "innerHTML" }))
      .then(() => showLocalTimes(body))
      .catch(() => {
        body.textContent = "The details couldn't be loaded. Close this step and open it to try again.";
        delete body.dataset.state;
      });
  }
}

function openStep(id) {
  const step = document.getElementById(`step-${id}`) ?? run.querySelector(`.step[data-id="${CSS.escape(id)}"]`);
  if (!step) return false;
  step.open = true;
  step.firstElementChild.focus();
  return true;
}

let socket;
let retry;
let failures = 0;

function showConnection(state) {
  document.getElementById("connection").dataset.state = state;
}

function connect() {
  clearTimeout(retry);
  socket?.close();
  const url = new URL(`/ws/runs/${run.dataset.id}/?after=${seen}`, location.href.replace(/^http/, "ws"));
  const mine = (socket = new WebSocket(url));
  mine.onopen = () => {
    failures = 0;
    showConnection("live");
  };
  mine.onmessage = ({ data }) => socket === mine && receive(JSON.parse(data));
  mine.onclose = ({ code }) => {
    if (socket !== mine) return;
    if (code === ACCESS_ENDED) return location.reload();
    showConnection("offline");
    if (failures > 2) update(); // A proxy may refuse websockets, and the page can do without them.
    retry = setTimeout(connect, Math.min(250 * 2 ** failures++, 5000) * (0.75 + Math.random() / 2));
  };
}

addEventListener("online", connect);
addEventListener("offline", () => showConnection("offline"));
document.addEventListener("visibilitychange", update);
run.addEventListener("toggle", loadOpenSteps, true);
run.addEventListener("click", (event) => {
  const id = event.target.closest("a[data-step]")?.dataset.step;
  if (!id) return;
  event.preventDefault();
  if (!openStep(id)) location.search = new URLSearchParams({ step: id });
});
setInterval(() => run.dataset.status === "running" && update(), 1000); // Bars and clocks move between events too.

// A socket can die without closing, as when a laptop sleeps. It shows by lagging behind what was fetched a while ago.
let fetched = seen;
setInterval(() => {
  if (seen < fetched && socket.readyState === WebSocket.OPEN) connect();
  fetched = Number(run.dataset.seq);
  if (!ENDED.includes(run.dataset.status)) update();
}, 10_000);

showLocalTimes(feed);
openStep(new URLSearchParams(location.search).get("step") ?? location.hash.replace("#step-", ""));
loadOpenSteps();
connect();
