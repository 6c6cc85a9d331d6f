// What every page shares. Behaviour hangs on data attributes, since the content security policy allows no inline script.
const root = document.documentElement;

function onClick(selector, act) {
  document.addEventListener("click", (event) => {
    const target = event.target.closest(selector);
    if (target) act(target);
  });
}

function closeMenus(except) {
  for (const menu of document.querySelectorAll(".menu[open]")) if (menu !== except) menu.open = false;
}

function toast(text) {
  const notice = document.getElementById("blank-toast").content.firstElementChild.cloneNode(true);
  notice.querySelector(".grow").textContent = text;
  document.getElementById("toasts").replaceChildren(notice);
}

onClick("body *", (target) => closeMenus(target.closest("[data-open]") ? null : target.closest(".menu")));
onClick("[data-open]", (button) => document.getElementById(button.dataset.open).showModal());
onClick("[data-close]", (button) => button.closest("dialog").close());
onClick("[data-dismiss]", (button) => button.closest(".notice").remove());
onClick("[data-tick-all]", (all) => {
  for (const box of document.getElementsByName(all.dataset.tickAll)) box.checked = all.checked;
});
onClick("[data-switch-theme]", () => {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const other = system === "dark" ? "light" : "dark";
  root.dataset.theme = root.dataset.theme === other ? "auto" : other;
  localStorage.setItem("theme", root.dataset.theme);
});
onClick("[data-copy]", async (button) => {
  const source = document.getElementById(button.dataset.copy);
  getSelection().selectAllChildren(source); // Without HTTPS there is no clipboard, and the selection has to do.
  await navigator.clipboard?.writeText(source.textContent);
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") {
    document.querySelector(".menu[open] > summary")?.focus();
    closeMenus();
  } else if (event.key === "Enter" && (event.metaKey || event.ctrlKey) && event.target.matches("[data-submits]")) {
    event.target.form.requestSubmit();
  } else if (event.key === "/" && !event.target.matches("input, textarea, select")) {
    const search = document.querySelector("input[type=search]");
    if (search) event.preventDefault();
    search?.focus();
  }
});

// A double click must not pay for two drafts, or hide an approval behind the refusal of its twin.
const DOUBLE_CLICK = 1000;
const sentAt = new WeakMap();
document.addEventListener("submit", (event) => {
  const form = event.target;
  const question = event.submitter?.dataset.confirm ?? form.dataset.confirm;
  if (event.timeStamp - sentAt.get(form) < DOUBLE_CLICK || (question && !confirm(question))) event.preventDefault();
  if (!event.defaultPrevented && form.getAttribute("method") === "post") sentAt.set(form, event.timeStamp);
});

// A toast can't be seen behind a dialog. The form keeps what was typed for when it is opened again.
document.addEventListener("htmx:afterRequest", ({ target }) => target.closest("[data-closes]")?.closest("dialog").close());

// A poll that fails tries again by itself; something that a person did must not fail in silence.
for (const [name, text] of [
  ["htmx:sendError", "Planner can't be reached, so that wasn't sent. Try again."],
  ["htmx:responseError", "Something went wrong on the server. Try again."],
]) {
  document.addEventListener(name, (event) => {
    if (event.detail.requestConfig.verb !== "get") toast(text);
  });
}

htmx.onLoad((loaded) => {
  for (const time of loaded.querySelectorAll("time[datetime]")) time.title = new Date(time.dateTime).toLocaleString();
  for (const notice of document.querySelectorAll("#toasts .tone-ok")) setTimeout(() => notice.remove(), 6000);
});

// On a phone the navigation is a row that scrolls, and the current section may lie beyond its edge.
const here = document.querySelector(".sidebar nav [aria-current]");
if (here) here.parentElement.scrollLeft = here.offsetLeft + (here.offsetWidth - innerWidth) / 2;

// Refuse a file that is over its field's limit (in MB) before it is sent.
document.addEventListener("change", ({ target }) => {
  if (!target.matches("[type=file][data-limit]")) return;
  const large = [...target.files].find((file) => file.size > target.dataset.limit * 1e6);
  target.setCustomValidity(large ? `${large.name} is over the limit of ${target.dataset.limit} MB.` : "");
  target.reportValidity();
});
