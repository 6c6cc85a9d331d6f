// Forms made from a schema: errors in place as one types, and redrawing when a control changes shape.
import "./lines.js";
import "./picker.js";

const PAUSE = 350;
let timer, checking;
let unsaved = Boolean(document.querySelector("[data-checks] :is(#elsewhere li, [data-refusal])")); // After a refused save.
let before = { ids: new Set() };

function stopChecking() {
  clearTimeout(timer);
  checking?.abort();
}

async function check(form) {
  const body = new URLSearchParams(new FormData(form));
  body.set("do", "check");
  checking = new AbortController();
  let found;
  try {
    found = await (await fetch(location.href, { method: "POST", body, signal: checking.signal })).json();
  } catch {
    return; // Overtaken by more typing, or offline. Saving checks again, and says so if it fails.
  }
  for (const control of form.querySelectorAll(".control")) {
    const { name } = control.dataset;
    const text = found.faults[name]?.join(" ") ?? "";
    const slot = document.getElementById(`${name}:error`);
    if (slot.textContent !== text) slot.textContent = text;
    document.getElementById(name)?.setAttribute("aria-invalid", Boolean(text));
  }
  document.getElementById("elsewhere").innerHTML = found.elsewhere; // From a template, which escapes what was typed.
}

function filterTicks(search) {
  const wanted = search.value.trim().toLowerCase();
  for (const tick of search.nextElementSibling.children) {
    tick.hidden = !tick.control.checked && !tick.control.value.toLowerCase().includes(wanted);
  }
}

document.addEventListener("input", ({ target }) => {
  if (target.matches("[data-filters]")) return filterTicks(target);
  if (!target.form?.matches("[data-checks]")) return;
  unsaved = true;
  stopChecking();
  timer = setTimeout(check, PAUSE, target.form);
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target.matches("[data-filters]")) event.preventDefault(); // It would save.
});

// A click, as htmx sends the value only of a button that was clicked, and without it the form would be saved.
document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-reshapes]")) target.form.querySelector("[value=reshape]").click();
});

document.addEventListener(
  "submit",
  ({ target, submitter }) => {
    stopChecking();
    const pressed = submitter?.getAttribute("value") ?? "";
    before = { ids: new Set([...target.querySelectorAll("[id]")].map(({ id }) => id)), pressed };
  },
  true,
);

// Focus follows what happened: to a refusal, to a control that was added, or to the list that lost one.
document.addEventListener("htmx:afterSettle", ({ target: form }) => {
  if (form.id !== "editor") return;
  unsaved = form.matches("[data-checks]");
  const [, button, name] = before.pressed?.match(/^(add|remove):(.*)/s) ?? [];
  const added = [...form.querySelectorAll("textarea, input, select:not([id$=':shape'])")].find(({ id }) => id && !before.ids.has(id));
  const adder = button && (document.getElementById(`${name}:add`) ?? document.getElementById(`${name.replace(/\.[^.]*$/, "")}:add`));
  (form.querySelector("[data-refusal], [aria-invalid=true]") ?? (button === "add" ? added : null) ?? adder)?.focus?.();
});

// Work stays unsaved if the server can't be reached or the session has ended.
addEventListener("submit", (event) => (unsaved &&= event.defaultPrevented));
document.addEventListener("htmx:beforeOnLoad", ({ detail }) => (unsaved &&= !detail.xhr.getResponseHeader("HX-Redirect")));
addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
document.addEventListener("click", ({ target }) => (unsaved &&= !target.closest(".editor-foot a")));

document.addEventListener("click", ({ target }) => {
  if (target.dataset.fill) document.getElementById(target.dataset.fill).value = target.value;
});
