// The address holds the whole view. Pickers, links and clicks on figures change it in place.
import { refresh } from "./regions.js";

let shownQuery = location.search;

async function show() {
  shownQuery = location.search;
  document.body.ariaBusy = "true";
  await refresh();
  document.body.ariaBusy = null;
}

async function go(query, hash = "") {
  history.pushState(null, "", `?${query}${hash}`);
  await show();
  if (hash) document.getElementById(hash.slice(1))?.scrollIntoView();
}

/** The current query with the names in `changes` replaced. An empty value removes its name. */
function changed(changes) {
  const query = new URLSearchParams(location.search);
  for (const name of changes.keys()) query.delete(name);
  for (const [name, value] of changes) if (value) query.append(name, value);
  return query;
}

function applyFields(fields) {
  const changes = new URLSearchParams();
  for (const field of fields) {
    changes.append(field.name, field.type !== "checkbox" || field.checked ? field.value : "");
  }
  go(changed(changes));
}

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-view] select")) applyFields([target]);
});

document.addEventListener("submit", (event) => {
  if (!event.target.matches("[data-view]")) return;
  event.preventDefault();
  const scope = document.activeElement.closest(".field") ?? event.target;
  applyFields(scope.querySelectorAll("[name]"));
  scope.querySelector("details")?.removeAttribute("open");
});

document.addEventListener("follow", ({ detail: link }) => {
  const url = new URL(link, location.href);
  const { panel } = document.body.dataset;
  if (link.startsWith("?")) go(changed(url.searchParams), url.hash);
  else if (panel) location.assign(link.startsWith("/") ? link : `${panel}/${link}`);
});

document.addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (link?.matches("[data-with-view]")) link.search = location.search;
  if (!link?.matches("[href^='?']") || event.metaKey || event.ctrlKey || event.shiftKey) return;
  event.preventDefault();
  go(new URLSearchParams(link.search), link.hash);
});

addEventListener("popstate", () => {
  if (location.search !== shownQuery) show();
});
