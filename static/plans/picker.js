// The reference picker: typing {{ in a value, or pressing its button, lists what the value can refer to.
const SHOWN = 40;
const OPEN = /(\{\{|\{\{[^{}]*\?\?)\s*([\w.[\]-]*)$/;
const list = Object.assign(document.createElement("ul"), { id: "picker", className: "picker" });
list.setAttribute("role", "listbox");
list.setAttribute("aria-label", "References");
let box;

function close() {
  list.remove();
  box?.removeAttribute("aria-activedescendant");
  box?.removeAttribute("aria-controls");
  box = null;
}

function highlight(item) {
  list.querySelector("[aria-selected=true]")?.setAttribute("aria-selected", false);
  item.setAttribute("aria-selected", true);
  item.scrollIntoView({ block: "nearest" });
  box.setAttribute("aria-activedescendant", item.id);
}

function offer(target) {
  close();
  const typed = target.value.slice(0, target.selectionStart).match(OPEN)?.[2].toLowerCase();
  if (typed === undefined) return;
  const known = [...document.getElementById("references").options];
  const matches = known.filter(({ value }) => value.toLowerCase().includes(typed)).slice(0, SHOWN);
  if (!matches.length) return;
  list.replaceChildren(
    ...matches.map(({ value, text }, number) => {
      const item = Object.assign(document.createElement("li"), { id: `picker-${number}` });
      item.setAttribute("role", "option");
      item.dataset.reference = value;
      item.append(
        Object.assign(document.createElement("code"), { textContent: value }),
        Object.assign(document.createElement("span"), { textContent: text, className: "muted truncate" }),
      );
      return item;
    }),
  );
  (box = target).after(list);
  box.setAttribute("aria-controls", list.id);
  highlight(list.firstChild);
}

function choose(item) {
  const target = box;
  const caret = target.selectionStart;
  const [whole, opening] = target.value.slice(0, caret).match(OPEN) ?? ["", "{{"];
  const rest = target.value.slice(caret).match(/^[\w.[\]-]*\s*\}\}/)?.[0] ?? "";
  target.setRangeText(`${opening} ${item.dataset.reference} }}`, caret - whole.length, caret + rest.length, "end");
  target.dispatchEvent(new Event("input", { bubbles: true }));
}

document.addEventListener("input", ({ target }) => target.matches("[data-references]:not(select)") && offer(target));
document.addEventListener("focusout", ({ target }) => target === box && close());
list.addEventListener("mousedown", (event) => {
  event.preventDefault(); // The box keeps the focus, and so its caret.
  const item = event.target.closest("li");
  if (item) choose(item);
});

document.addEventListener("click", ({ target }) => {
  const picked = document.getElementById(target.closest("[data-pick]")?.dataset.pick);
  if (!picked) return;
  if (!picked.dataset.visited) picked.selectionStart = picked.value.length;
  picked.focus();
  picked.setRangeText("{{ ", picked.selectionStart, picked.selectionEnd, "end");
  offer(picked);
});
document.addEventListener("focusin", ({ target }) => target.matches("[data-references]") && (target.dataset.visited = "yes"));

document.addEventListener("keydown", (event) => {
  if (event.target !== box) return;
  const current = list.querySelector("[aria-selected=true]");
  const act = {
    ArrowDown: () => highlight(current.nextSibling ?? list.firstChild),
    ArrowUp: () => highlight(current.previousSibling ?? list.lastChild),
    Enter: () => choose(current),
    Escape: close,
  }[event.key];
  if (act) event.preventDefault();
  act?.();
});
