// Offers to save a cluster, a mutation's lines or lassoed lines as a group.
function offer(name, lines) {
  const dialog = document.getElementById("group");
  if (!dialog || lines.length === 0) return;
  const more = lines.length > 12 ? ` and ${lines.length - 12} more` : "";
  document.getElementById("group-members").textContent = lines.slice(0, 12).join(", ") + more;
  dialog.querySelector("[name=lines]").value = JSON.stringify(lines);
  dialog.querySelector("[name=name]").value = name;
  dialog.showModal();
}

document.addEventListener("lasso", ({ detail: lines }) => offer("", lines));
document.addEventListener("click", ({ target }) => {
  if (target.dataset?.lines) offer(target.dataset.group, JSON.parse(target.dataset.lines));
});
