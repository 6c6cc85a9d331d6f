// Cards come and go by themselves. When they move, a click already on its way must not land on another one's button.
const main = document.getElementById("main");
const forms = main.getElementsByClassName("decide");
const places = () => [...forms].map((form) => `${form.closest("article").id} ${form.offsetTop}`).join();
let before = places();
let timer;

new MutationObserver(() => {
  if (places() === before) return;
  before = places();
  main.classList.add("shifting");
  clearTimeout(timer);
  timer = setTimeout(() => main.classList.remove("shifting"), 600);
}).observe(main, { childList: true, subtree: true });
