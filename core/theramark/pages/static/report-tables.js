// Sorts and searches a report's tables. Reports carry this file inline, so it imports nothing.
const byText = new Intl.Collator("en", { numeric: true }).compare;

function sort(heading) {
  const table = heading.closest("table");
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of table.tHead.rows[0].cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const numeric = heading.matches(".number, .integer");
  const keyed = [...table.tBodies[0].rows].map((row) => {
    const cell = row.cells[heading.cellIndex];
    return [(numeric ? cell?.dataset.value : cell?.textContent) ?? "", row];
  });
  const compare = numeric ? (a, b) => a - b : byText;
  // Empty cells come last either way.
  keyed.sort(([a], [b]) => (a && b ? sign * compare(a, b) : !a - !b));
  table.tBodies[0].append(...keyed.map(([, row]) => row));
}

function search(box) {
  const block = box.closest(".block");
  const wanted = box.value.trim().toLowerCase();
  const rows = [...block.querySelectorAll("tbody tr")];
  const holds = (cell) => cell.textContent.toLowerCase().includes(wanted);
  for (const row of rows) row.hidden = wanted !== "" && ![...row.querySelectorAll(".text")].some(holds);
  const found = rows.filter((row) => !row.hidden).length;
  block.querySelector("output").value = wanted && `${found} of ${rows.length} rows match.`;
}

document.addEventListener("click", ({ target }) => {
  if (target.matches("th > button")) sort(target.parentElement);
});

document.addEventListener("input", ({ target }) => {
  if (target.matches("[type=search]")) search(target);
});

function searchAll() {
  for (const box of document.querySelectorAll("[type=search]")) if (box.value) search(box);
}
document.addEventListener("drawn", searchAll);
searchAll();
