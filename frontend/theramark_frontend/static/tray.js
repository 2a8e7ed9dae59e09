// Messages and upload progress, in a corner that redrawing leaves alone.
export const UNREACHABLE = "Theramark does not answer. Check that it is still running, then try again.";

export function addToTray(text) {
  const item = document.createElement("div");
  item.className = "card";
  item.append(Object.assign(document.createElement("p"), { textContent: text }));
  document.getElementById("tray").append(item);
  return item;
}

export function addButton(item, label, onclick) {
  item.append(Object.assign(document.createElement("button"), { textContent: label, onclick }));
}

export function notify(text) {
  const item = addToTray(text);
  item.classList.add("error");
  addButton(item, "Dismiss", () => item.remove());
  return item;
}
