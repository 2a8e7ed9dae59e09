// A draft's plates: one click leaves a well or a plate out, and the next click need not wait for it.
import { sendInTurn } from "./actions.js";
import { describe } from "./failures.js";
import { refresh } from "./regions.js";
import { notify } from "./tray.js";

const WELLS = "#plate-grid button";
const STEPS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

const byId = (id) => document.getElementById(id);
const shownPlate = () => byId("chosen-plate")?.dataset.plate;
const isOut = (well) => well.ariaPressed === "true";

// The choices that the server has yet to take, which no page that it draws can show.
const unsent = new Set();
// The well that Tab leads to, and the button on which the pointer went down.
let current, pressed;
// Where the plate lay on the screen, while the user is working on it.
let place;

/** A well that has been clicked since it was drawn is in or out by the user's own choice. */
function actionOf(button) {
  if (!("clicked" in button.dataset)) return button.dataset.action;
  return isOut(button) ? "put-back" : "leave-out";
}

function show({ action, plate, well }) {
  const button = plate === shownPlate() && byId(`well-${well}`);
  if (!button || action === "stop-keeping") return;
  button.dataset.clicked = "";
  button.ariaPressed = action === "leave-out";
}

function showAsDrawn() {
  for (const button of document.querySelectorAll(`${WELLS}[data-clicked]`)) {
    delete button.dataset.clicked;
    button.ariaPressed = button.dataset.action !== "leave-out";
  }
}

async function choose(button) {
  const { plate } = button.closest("[data-plate]").dataset;
  const choice = { action: actionOf(button), plate, well: button.dataset.well ?? "" };
  keepInView();
  show(choice);
  unsent.add(choice);
  let isSaved = true;
  try {
    await sendInTurn("POST", byId("plate-quality").dataset.url, choice);
  } catch (failure) {
    isSaved = false;
    showAsDrawn();
    notify(`${[plate, choice.well].join(" ").trim()} was not changed. `, ...describe(failure));
  }
  unsent.delete(choice);
  if (unsent.size === 0) refresh({ settle: true, quiet: !isSaved });
}

/** Once it is mended, another plate may be the worst, and messages above it come and go. */
function keepInView() {
  const plate = shownPlate();
  if (plate === undefined) return;
  notePlace();
  if (new URLSearchParams(location.search).get("plate") === plate) return;
  document.dispatchEvent(new CustomEvent("follow", { detail: `?${new URLSearchParams({ plate })}` }));
}

function notePlace() {
  const { top, bottom } = byId("plate-grid")?.getBoundingClientRect() ?? {};
  const left = byId("plate-grid")?.parentElement.scrollLeft;
  place = top < innerHeight && bottom > 0 ? { top, left, plate: shownPlate() } : undefined;
}

function makeCurrent(well) {
  for (const other of document.querySelectorAll(`${WELLS}[tabindex="0"]`)) other.tabIndex = -1;
  well.tabIndex = 0;
  current = well.id;
}

function tell(well) {
  byId("well-facts").textContent = well.title;
}

function arrive() {
  const grid = byId("plate-grid");
  if (!grid) return;
  if (!grid.closest(".held")) showAsDrawn();
  unsent.forEach(show);
  const well = byId(current) ?? grid.querySelector("button");
  makeCurrent(well);
  tell(grid.querySelector("button:hover") ?? well);
  if (place?.plate !== shownPlate()) return;
  grid.parentElement.scrollLeft = place.left;
  scrollBy({ top: grid.getBoundingClientRect().top - place.top, behavior: "instant" });
}

/** The next well in that direction, past any that were not read. */
function neighbour(well, [down, across]) {
  const { rows } = byId("plate-grid");
  let [row, column] = [well.closest("tr").rowIndex, well.parentElement.cellIndex];
  for (;;) {
    const cell = rows[(row += down)]?.cells[(column += across)];
    if (!cell || cell.querySelector("button")) return cell?.querySelector("button");
  }
}

const buttonOf = ({ target }) => target.closest?.("#plate-quality button[data-action]");

document.addEventListener("click", (event) => {
  if (buttonOf(event)) choose(buttonOf(event));
});

// A browser sends no click if the page is redrawn between the press and the release.
document.addEventListener("pointerdown", (event) => (pressed = event.button === 0 && buttonOf(event)));
document.addEventListener("pointerup", (event) => {
  const button = buttonOf(event);
  if (pressed && !pressed.isConnected && button?.matches(WELLS) && button.id === pressed.id) choose(button);
});

document.addEventListener("keydown", (event) => {
  if (!event.target.matches(WELLS) || !(event.key in STEPS) || event.altKey) return;
  event.preventDefault();
  neighbour(event.target, STEPS[event.key])?.focus();
});

document.addEventListener("focusin", ({ target }) => {
  if (!target.matches?.(WELLS)) return;
  makeCurrent(target);
  tell(target);
});
document.addEventListener("pointerover", ({ target }) => target.matches?.(WELLS) && tell(target));
document.addEventListener("scroll", () => place && notePlace(), true);
document.addEventListener("redrawn", arrive);
arrive();
