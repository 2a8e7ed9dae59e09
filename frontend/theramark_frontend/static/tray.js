// Messages and upload progress, in a corner that redrawing leaves alone.

export function addToTray(...content) {
  const item = document.createElement("div");
  item.className = "card";
  item.appendChild(document.createElement("p")).append(...content);
  document.getElementById("tray").append(item);
  return item;
}

export function addButton(item, label, onclick) {
  item.append(Object.assign(document.createElement("button"), { textContent: label, onclick }));
}

export function notify(...content) {
  const item = addToTray(...content);
  item.classList.add("error");
  addButton(item, "Dismiss", () => item.remove());
  return item;
}
