// Keeps the inbox count, and the lists on this page, up to date while the tab is in view.
import { get, refresh } from "./patch.js";

const count = document.getElementById("inbox-count");
const { namespace } = count.dataset;
let { stamp } = count.dataset;
let busy = false;

async function beat() {
  if (document.hidden || !navigator.onLine || busy) return;
  busy = true;
  try {
    const pulse = await (await get(`/pulse/?namespace=${namespace}`)).json();
    count.textContent = pulse.waiting;
    if (pulse.stamp !== stamp && document.querySelector("[data-refresh=pulse]")) await refresh({ namespace });
    stamp = pulse.stamp;
  } catch {
    // The next beat tries again.
  } finally {
    busy = false;
  }
}

setInterval(beat, 2500);
for (const name of ["visibilitychange", "approvals-changed"]) document.addEventListener(name, beat);
