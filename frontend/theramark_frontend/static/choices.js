// What controls show, where that is not what the server drew.
//
// A browser puts typed and ticked values back after Back or a reload, and tells no script. So the
// pages do it themselves. A form with data-keeps="KEY" has its choices kept in the tab, and gets
// them back whenever it is loaded or redrawn. Controls that act at once go back to what was drawn.
// Either way, "set" bubbles from them, for the elements that sum them up.
const KEPT = "[name]:not([type=hidden]), [data-choice]";
const ACT_AT_ONCE = "[data-auto] [name], [data-view] [name]";

const isBox = (field) => field.type === "checkbox" || field.type === "radio";
const stateOf = (field) => (isBox(field) ? field.checked : field.value);

function drawnState(field) {
  if (isBox(field)) return field.defaultChecked;
  if (!field.options) return field.defaultValue;
  return ([...field.options].find((option) => option.defaultSelected) ?? field.options[0])?.value ?? "";
}

export const isChanged = (field) => stateOf(field) !== drawnState(field);

/** `states` pairs fields with what they are to show. */
function set(states) {
  const changed = states.filter(([field, state]) => stateOf(field) !== state);
  for (const [field, state] of changed) field[isBox(field) ? "checked" : "value"] = state;
  // Once for each list, however long.
  const lists = new Map(changed.map(([field]) => [field.closest(".field"), field]));
  for (const field of lists.values()) field.dispatchEvent(new Event("set", { bubbles: true }));
}

export function revert(fields) {
  set([...fields].map((field) => [field, drawnState(field)]));
}

function choiceOf(field) {
  const { choice, title } = field.dataset;
  return {
    name: choice ?? field.name,
    value: isBox(field) ? field.value : null,
    state: stateOf(field),
    label: field.closest("[data-label]")?.dataset.label,
    title: title ?? field.value,
  };
}

const keyOf = ({ name, value }) => JSON.stringify([name, value]);
const storeOf = (form) => `choices ${location.pathname} ${form.dataset.keeps}`;
const keptFor = (form) => JSON.parse(sessionStorage.getItem(storeOf(form))) ?? [];
const fieldsOf = (form) => new Map([...form.querySelectorAll(KEPT)].map((field) => [keyOf(choiceOf(field)), field]));

/** A choice that the form does not offer just now stays too, for when it does again. */
function keep(form) {
  const fields = fieldsOf(form);
  const absent = keptFor(form).filter((choice) => !fields.has(keyOf(choice)));
  const choices = [...absent, ...[...fields.values()].filter(isChanged).map(choiceOf)];
  sessionStorage.setItem(storeOf(form), JSON.stringify(choices));
  sayUnused(form, absent);
}

function restore(form) {
  const choices = keptFor(form);
  form.dispatchEvent(new CustomEvent("restoring", { detail: choices }));
  const fields = fieldsOf(form);
  const isOffered = (choice) => {
    const field = fields.get(keyOf(choice));
    return field && (!field.options || [...field.options].some((option) => option.value === choice.state));
  };
  const states = choices.filter(isOffered).map((choice) => [fields.get(keyOf(choice)), choice.state]);
  for (const [field, state] of states) {
    if (stateOf(field) !== state) field.closest(".field")?.closest("details")?.setAttribute("open", "");
  }
  set(states);
  sayUnused(form, choices.filter((choice) => !isOffered(choice)));
}

function sayUnused(form, choices) {
  const notice = form.querySelector("[data-unused]");
  if (!notice) return;
  const groups = Map.groupBy(choices.filter((choice) => choice.state), (choice) => choice.label);
  const listed = [...groups].map(([label, group]) => {
    const more = group.length > 3 ? ` and ${group.length - 3} more` : "";
    return `${label} (${group.slice(0, 3).map((choice) => choice.title).join(", ")}${more})`;
  });
  notice.textContent = listed.length ? `${notice.dataset.unused} ${listed.join("; ")}.` : "";
}

const restoreAll = () => document.querySelectorAll("[data-keeps]").forEach(restore);

for (const type of ["input", "change"]) {
  document.addEventListener(type, ({ target }) => {
    const form = target.closest("[data-keeps]");
    if (form) keep(form);
  });
}

document.addEventListener("redrawn", restoreAll);

// By now every element is defined.
document.addEventListener("DOMContentLoaded", () => {
  restoreAll();
  // A choice may have been made before the scripts had loaded.
  for (const form of document.querySelectorAll("[data-keeps]")) form.dispatchEvent(new Event("change", { bubbles: true }));
});

// By now the browser has put its own values back.
addEventListener("pageshow", () => revert(document.querySelectorAll(ACT_AT_ONCE)));
