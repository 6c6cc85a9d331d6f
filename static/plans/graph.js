// Keyboard, zoom and live status for {% plan_graph %}. A page shows a change by setting a node's data-status.
// A graph shrinks to fit as far as LEGIBLE. One that is wider still is shown at READABLE, and scrolls.
const [LEGIBLE, READABLE] = [0.55, 0.7];
const DIRECTIONS = { ArrowUp: [0, -1], ArrowDown: [0, 1], ArrowLeft: [-1, 0], ArrowRight: [1, 0] };
/** A browser repaints every node of a graph when one changes, so a larger graph shows only those near the view. */
const [MANY, MARGIN] = [200, 150];
const prepared = new WeakSet();

function zoom(svg, scale) {
  const { width, height } = svg.viewBox.baseVal;
  const view = svg.parentElement;
  scale = Math.min(Math.max(scale, 0.1), 2);
  svg.setAttribute("width", Math.floor(width * scale));
  svg.setAttribute("height", Math.floor(height * scale));
  view.scrollLeft = (view.scrollWidth - view.clientWidth) / 2;
}

const fitting = (svg) => Math.min(1, (svg.parentElement.clientWidth - 16) / svg.viewBox.baseVal.width);

/** Where an element is in the graph's own units. */
function place(element, svg) {
  const origin = svg.getBoundingClientRect();
  const { x, y, width, height } = element.getBoundingClientRect();
  const scale = origin.width / svg.viewBox.baseVal.width;
  return new DOMRect(...[x - origin.x, y - origin.y, width, height].map((length) => length / scale));
}

function hideFar(svg, places) {
  const { left, right, top, bottom } = place(svg.parentElement, svg);
  for (const [node, at] of places) {
    const gap = Math.max(left - at.right, at.left - right, top - at.bottom, at.top - bottom);
    node.classList.toggle("pg-far", gap > MARGIN);
  }
}

function neighbour(places, from, [dx, dy]) {
  const here = places.get(from);
  let best = null;
  let least = Infinity;
  for (const [node, there] of places) {
    const x = there.x + there.width / 2 - here.x - here.width / 2;
    const y = there.y - here.y;
    const ahead = x * dx + y * dy;
    const distance = dy ? 8 * ahead + Math.abs(x) : ahead + 8 * Math.abs(y);
    if (ahead > 2 && distance < least) [best, least] = [node, distance];
  }
  return best;
}

function showStatus({ target: node }) {
  const { status } = node.dataset;
  node.querySelector(".pg-status")?.setAttribute("href", `#pg-${status}`);
  node.setAttribute("aria-label", node.getAttribute("aria-label").replace(/\w+$/, status));
}

function prepare(figure) {
  if (prepared.has(figure)) return;
  prepared.add(figure);
  const svg = figure.querySelector("svg");
  const nodes = [...svg.querySelectorAll(".pg-node")];
  let measured;
  const places = () => (measured ??= new Map(nodes.map((node) => [node, place(node, svg)])));
  // The whole graph is one stop for Tab, however many steps it has.
  let stop = nodes[0];
  stop?.setAttribute("tabindex", 0);
  svg.addEventListener("keydown", (event) => {
    const from = event.target.closest(".pg-node");
    const direction = DIRECTIONS[event.key];
    const to = from && (direction ? neighbour(places(), from, direction) : { Home: nodes[0], End: nodes.at(-1) }[event.key]);
    if (!to) return;
    event.preventDefault();
    stop.setAttribute("tabindex", -1);
    (stop = to).setAttribute("tabindex", 0);
    to.focus();
  });
  let chosen = false;
  figure.addEventListener("click", ({ target }) => {
    if (document.fullscreenElement && target.closest("[data-expand], .pg-node")) document.exitFullscreen();
    else if (target.closest("[data-expand]")) figure.requestFullscreen();
    const factor = target.closest("[data-zoom]")?.dataset.zoom;
    if (!factor) return;
    chosen = true;
    zoom(svg, factor === "fit" ? fitting(svg) : (svg.width.baseVal.value / svg.viewBox.baseVal.width) * factor);
  });
  const expand = figure.querySelector("[data-expand]");
  expand.hidden = !document.fullscreenEnabled;
  figure.addEventListener("fullscreenchange", () => {
    chosen = false;
    expand.textContent = document.fullscreenElement ? "Close" : "Expand";
  });
  const fit = () => {
    if (chosen) return;
    zoom(svg, fitting(svg) < LEGIBLE ? READABLE : fitting(svg));
    const node = svg.querySelector(".pg-current")?.getBoundingClientRect();
    const view = svg.parentElement.getBoundingClientRect();
    if (node) svg.parentElement.scrollBy(node.x - view.x - (view.width - node.width) / 2, node.y - view.y - view.height / 2);
  };
  new ResizeObserver(() => requestAnimationFrame(fit)).observe(figure);
  if (nodes.length > MANY) {
    const look = () => svg.clientWidth && hideFar(svg, places());
    svg.parentElement.addEventListener("scroll", look);
    for (const box of [svg, svg.parentElement]) new ResizeObserver(look).observe(box);
  }
  new MutationObserver((changes) => changes.forEach(showStatus)).observe(svg, {
    subtree: true,
    attributeFilter: ["data-status"],
  });
  // A live page can have moved on before this module loaded.
  nodes.filter((node) => node.querySelector(".pg-status")).forEach((target) => showStatus({ target }));
}

const figures = document.getElementsByClassName("pg");
const prepareAll = () => [...figures].forEach(prepare);
new MutationObserver(prepareAll).observe(document.body, { childList: true, subtree: true });
prepareAll();
