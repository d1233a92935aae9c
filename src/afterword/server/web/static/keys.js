// Keyboard shortcuts, the only thing here that needs a script. A key presses the control
// that has it as data-key: in the card that holds the focus, or else outside every card.
"use strict";

const cards = [...document.querySelectorAll("[data-item]")];
const help = document.getElementById("keys");
const enabled = help.querySelector("input");
const focusedCard = () => document.activeElement.closest("[data-item]");

function focusCard(index) {
  const card = cards[Math.max(0, Math.min(index, cards.length - 1))];
  card?.focus({ preventScroll: true });
  card?.scrollIntoView({ block: "nearest" });
}

function controlFor(key) {
  const controls = [...document.querySelectorAll("[data-key]")].filter((each) => each.dataset.key === key);
  const within = (card) => controls.find((each) => each.closest("[data-item]") === card);
  return within(focusedCard()) ?? within(null);
}

document.addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("textarea, select, input:not([type=checkbox])");
  if (event.key === "Escape" && isTyping) return event.target.blur();
  if (!enabled.checked || isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "j" || event.key === "k") {
    return focusCard(cards.indexOf(focusedCard()) + (event.key === "j" ? 1 : -1));
  }
  const control = controlFor(event.key);
  if (!control || event.repeat) return; // a key held down must not approve the whole queue
  event.preventDefault();
  if (control.matches("input[type=search], summary")) control.focus();
  control.click();
  if (help.contains(control)) help.scrollIntoView();
});

// Each decision loads the page again, so carry the place in the list over to it.
let isSending = false;
document.addEventListener("submit", (event) => {
  if (isSending) return event.preventDefault(); // a second press would only be told that it came too late
  isSending = true;
  setTimeout(() => (isSending = false), 1000);
  const card = event.target.closest("[data-item]");
  if (card) sessionStorage.place = JSON.stringify([cards.indexOf(card), card.dataset.item, scrollY]);
});

if (sessionStorage.place && document.querySelector(".toast")) {
  const [index, item, offset] = JSON.parse(sessionStorage.place);
  const same = cards.findIndex((card) => card.dataset.item === item);
  scrollTo(0, offset);
  focusCard(same < 0 ? index : same);
}
sessionStorage.removeItem("place");

help.hidden = false;
enabled.checked = localStorage.shortcuts !== "off";
enabled.addEventListener("change", () => (localStorage.shortcuts = enabled.checked ? "on" : "off"));
