// Offers to save a cluster, a mutation's lines or lassoed lines as a group.
// The figure that they come from says which data they were chosen by.
function offer(name, lines, { figure }) {
  const dialog = document.getElementById("group");
  if (!dialog || lines.length === 0) return;
  const more = lines.length > 12 ? ` and ${lines.length - 12} more` : "";
  document.getElementById("group-members").textContent = lines.slice(0, 12).join(", ") + more;
  dialog.querySelector("[name=lines]").value = JSON.stringify(lines);
  dialog.querySelector("[name=origin]").value = decodeURIComponent(figure.layout.meta.origin);
  dialog.querySelector("[name=name]").value = name;
  dialog.showModal();
}

document.addEventListener("lasso", ({ detail: lines, target }) => offer("", lines, target));
document.addEventListener("click", ({ target }) => {
  if (!target.dataset?.lines) return;
  const plot = target.closest("section").querySelector("plot-figure");
  offer(target.dataset.group, JSON.parse(target.dataset.lines), plot);
});
