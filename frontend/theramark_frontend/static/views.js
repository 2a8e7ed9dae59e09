// The address holds the whole view. Pickers, links and clicks on figures change it in place.
import { send } from "./api.js";
import { revert } from "./choices.js";
import { moveTo } from "./regions.js";

// Of one name's part of a query. Proxies refuse a request line over 8 KB.
const MOST_CHARACTERS = 1500;

let shownQuery = location.search;
// The query that is being drawn, which a further choice builds on.
let comingQuery;
// The controls whose choices it holds.
const chosen = new Set();

/** The server keeps a list that is too long for an address, and the address names it. */
async function shortened(query) {
  const short = new URLSearchParams(query);
  const { panel } = document.body.dataset;
  for (const name of new Set(query.keys())) {
    const values = query.getAll(name);
    const { length } = String(new URLSearchParams(values.map((value) => [name, value])));
    if (panel && length > MOST_CHARACTERS) short.set(name, (await send("POST", `/api${panel}/lists`, { values })).value);
  }
  return short;
}

/** From here on, the controls say what the server drew, and no more. */
function settle() {
  revert(chosen);
  chosen.clear();
  comingQuery = undefined;
  document.body.ariaBusy = null;
}

/** The address changes only with the figures. `record` puts it into the browser's history. */
function show(query, hash, record) {
  comingQuery = query;
  document.body.ariaBusy = "true";
  moveTo({
    waits: true,
    address: async () => `?${await shortened(query)}${hash}`,
    arrive(address) {
      record(address);
      shownQuery = location.search;
      settle();
    },
    retreat() {
      // Back and Forward change the address first.
      if (location.search !== shownQuery) history.replaceState(null, "", location.pathname + shownQuery);
      settle();
    },
  });
}

function go(query, hash = "") {
  show(query, hash, (address) => {
    history.pushState(null, "", address);
    const section = document.getElementById(hash.slice(1));
    section?.scrollIntoView();
    // The keyboard goes on from where the eye is.
    if (!section?.contains(document.activeElement)) section?.focus({ preventScroll: true });
  });
}

/** The current query with the names in `changes` replaced. An empty value removes its name. */
function changed(changes) {
  const query = new URLSearchParams(comingQuery ?? location.search);
  // Tables go back to their first page, since their rows may be others now.
  const pages = [...query.keys()].filter((name) => name.endsWith(".page"));
  for (const name of [...changes.keys(), ...pages]) query.delete(name);
  for (const [name, value] of changes) if (value) query.append(name, value);
  return query;
}

function applyFields(fields) {
  const changes = new URLSearchParams();
  for (const field of fields) {
    chosen.add(field);
    changes.append(field.name, field.type !== "checkbox" || field.checked ? field.value : "");
  }
  go(changed(changes));
}

document.addEventListener("change", ({ target }) => {
  // A pasted list goes along, or redrawing the form would lose it.
  if (target.matches("[data-view] select")) applyFields([target, ...target.form.querySelectorAll("textarea")]);
});

document.addEventListener("picked", ({ target }) => {
  if (target.closest("[data-view]")) applyFields(target.querySelectorAll("[name]"));
});

// The cross in a search box empties it without submitting.
document.addEventListener("input", ({ target }) => {
  if (target.matches("[data-view] > [type=search]") && !target.value) target.form.requestSubmit();
});

document.addEventListener("submit", (event) => {
  if (!event.target.matches("[data-view]")) return;
  event.preventDefault();
  const scope = document.activeElement.closest(".field") ?? event.target;
  applyFields(scope.querySelectorAll("[name]"));
});

document.addEventListener("follow", ({ detail: link }) => {
  const url = new URL(link, location.href);
  if (link.startsWith("?")) go(changed(url.searchParams), url.hash);
  else location.assign(link.startsWith("/") ? link : `${document.body.dataset.panel}/${link}`);
});

// Not only on a click: "Save link as" and a middle click must give this view's data too.
for (const type of ["pointerdown", "focusin", "click"]) {
  document.addEventListener(type, ({ target }) => {
    if (!target.matches?.("a[data-with-view]")) return;
    const query = new URLSearchParams(location.search);
    // Only a tick, or a link that says so, may add to what leaves the app.
    query.delete("include");
    if (target.dataset.includes) query.append("include", target.dataset.includes);
    for (const box of target.closest("form")?.querySelectorAll("[name=include]:checked") ?? []) query.append("include", box.value);
    target.search = query;
  });
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (!link?.matches("[href^='?']") || event.metaKey || event.ctrlKey || event.shiftKey) return;
  event.preventDefault();
  go(new URLSearchParams(link.search), link.hash);
});

addEventListener("popstate", () => {
  if (location.search === shownQuery && !comingQuery) return;
  show(new URLSearchParams(location.search), location.hash, (address) => history.replaceState(null, "", address));
});
