// Line numbers beside a plan's text, and errors that lead to their line.
const box = document.querySelector(".lined textarea");
const gutter = box?.previousElementSibling;
let counted = 0;

function number() {
  const count = box.value.split("\n").length;
  if (count !== counted) gutter.textContent = Array.from({ length: count }, (_, at) => at + 1).join("\n");
  counted = count;
  gutter.scrollTop = box.scrollTop;
}

function select(line) {
  const lines = box.value.split("\n");
  const start = lines.slice(0, line - 1).reduce((sum, text) => sum + text.length + 1, 0);
  box.focus();
  box.setSelectionRange(start, start + (lines[line - 1]?.length ?? 0));
  box.scrollTop = line * parseFloat(getComputedStyle(box).lineHeight) - box.clientHeight / 2;
}

if (box) {
  number();
  box.addEventListener("input", number);
  box.addEventListener("scroll", () => (gutter.scrollTop = box.scrollTop));
  document.addEventListener("click", ({ target }) => target.dataset.line && select(Number(target.dataset.line)));
}
