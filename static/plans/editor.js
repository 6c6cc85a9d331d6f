// Forms made from a schema: errors in place as one types, and redrawing when a control changes shape.
import "./picker.js";

const PAUSE = 350;
let timer, checking, unsaved;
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
  const items = found.elsewhere.map((text) => Object.assign(document.createElement("li"), { textContent: text }));
  document.getElementById("elsewhere").replaceChildren(...items);
}

document.addEventListener("input", ({ target }) => {
  if (!target.form?.matches("[data-checks]")) return;
  unsaved = true;
  stopChecking();
  timer = setTimeout(check, PAUSE, target.form);
});

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-reshapes]")) target.form.requestSubmit(target.form.querySelector("[value=reshape]"));
});

document.addEventListener(
  "submit",
  ({ target, submitter }) => {
    stopChecking();
    const pressed = submitter?.getAttribute("value") ?? "";
    before = { ids: new Set([...target.querySelectorAll("[id]")].map(({ id }) => id)), pressed };
    unsaved &&= /^(add|remove|reshape)/.test(pressed);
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

addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
document.addEventListener("click", ({ target }) => (unsaved &&= !target.closest(".editor-foot a")));

document.addEventListener("click", ({ target }) => {
  if (target.dataset.fill) document.getElementById(target.dataset.fill).value = target.value;
});
