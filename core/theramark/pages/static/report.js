// Switches between the views that a report holds. Reports carry this file inline, so it imports nothing.
const NOTICE_MS = 6000;

async function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

const { views, pieces } = await unpack(document.getElementById("views").textContent);
const element = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });
const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);

function parsed(view) {
  const markup = view.pieces.map((number) => pieces[number]).join("");
  return new DOMParser().parseFromString(markup, "text/html").body;
}

const regionsOf = (root) =>
  new Map([...root.querySelectorAll("[data-region]")].map((region) => [region.id, region.outerHTML]));

let current = views[0];
let drawn = regionsOf(parsed(current));

/** The view that has the changes, and of those the one that keeps most of what is shown now. */
function viewWith(changes) {
  const has = (view, name) => {
    const values = changes.getAll(name).filter(Boolean);
    return values.length ? same(view.choices[name], values) : !(name in view.query);
  };
  const names = [...changes.keys()].filter((name) => !name.includes("."));
  const kept = (view, among) =>
    among.filter((name) => !changes.has(name) && same(view.choices[name], current.choices[name])).length;
  const likeness = (view) => 100 * kept(view, current.top) + kept(view, Object.keys(current.query));
  // A marker is looked for under this drug, and a drug under this layer.
  const fixed = [current.main, current.top].find((level) => !level.some((name) => changes.has(name))) ?? [];
  const fits = (view) => names.every((name) => has(view, name)) && kept(view, fixed) === fixed.length;
  const fitting = [current, ...views].filter(fits);
  return fitting.sort((a, b) => likeness(b) - likeness(a))[0];
}

function say(text) {
  const notice = Object.assign(element("p", text), { className: "card" });
  document.getElementById("tray").replaceChildren(notice);
  setTimeout(() => notice.remove(), NOTICE_MS);
}

function show(view) {
  const page = parsed(view);
  const regions = regionsOf(page);
  const focused = document.activeElement?.id;
  if (same([...regions.keys()], [...drawn.keys()])) {
    for (const region of page.querySelectorAll("[data-region]")) {
      if (regions.get(region.id) !== drawn.get(region.id)) document.getElementById(region.id).replaceWith(region);
    }
  } else {
    document.getElementById("view").replaceChildren(...page.children);
  }
  [current, drawn] = [view, regions];
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  markLeftOut();
  document.dispatchEvent(new Event("drawn"));
}

function go(changes, section = "") {
  const [before, view] = [current, viewWith(changes)];
  if (!view) return say("That view is not in this file. Open the result in Theramark to see it.");
  show(view);
  // Details start afresh with another drug or layer, as they do in the app.
  const afresh = before.main.some((name) => changes.has(name));
  const moved = (afresh ? before.main : Object.keys(before.choices)).filter(
    (name) => !changes.has(name) && name in view.choices && !same(view.choices[name], before.choices[name]),
  );
  if (moved.length) say(`Also changed: ${moved.map((name) => `${name} to ${view.choices[name]}`).join(", ")}.`);
  for (const box of document.querySelectorAll("[type=search]")) {
    if (!changes.has(box.name)) continue;
    box.value = changes.get(box.name);
    box.dispatchEvent(new Event("input", { bubbles: true }));
  }
  const part = document.getElementById(section);
  part?.scrollIntoView();
  if (!part?.contains(document.activeElement)) part?.focus({ preventScroll: true });
}

function follow(link) {
  const url = new URL(link, location.href);
  go(url.searchParams, url.hash.slice(1));
}

function markLeftOut() {
  const facts = [];
  for (const picker of document.querySelectorAll("#view select")) {
    for (const option of picker.options) {
      option.disabled = !option.selected && !viewWith(new URLSearchParams([[picker.name, option.value]]));
    }
    const missing = [...picker.options].filter((option) => option.disabled).map((option) => option.text);
    const label = `${picker.labels[0].textContent} (${missing.length} of ${picker.length})`;
    if (missing.length) facts.push(element("dt", label), element("dd", missing.join(", ")));
  }
  document.querySelector("#left-out-views dl").replaceChildren(...facts);
  for (const id of ["left-out-views", "to-left-out"]) document.getElementById(id).hidden = !facts.length;
  for (const link of document.querySelectorAll("#view a[href^='?']")) {
    link.classList.toggle("absent", !viewWith(new URLSearchParams(link.search)));
  }
}

document.addEventListener("change", ({ target }) => {
  if (target.matches("#view select")) go(new URLSearchParams([[target.name, target.value]]));
});

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='?']");
  if (!link) return;
  event.preventDefault();
  follow(link.getAttribute("href"));
});

document.addEventListener("follow", ({ detail: link }) => follow(link));

// After a reload a browser puts back what was picked, though the opening view is shown.
for (const form of document.forms) form.reset();
markLeftOut();
