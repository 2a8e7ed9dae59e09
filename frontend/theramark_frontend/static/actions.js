// Forms with data-api="METHOD /url", dialogs, and copy buttons.
import { bodyOf, send } from "./api.js";
import { revert } from "./choices.js";
import { describe } from "./failures.js";
import { refresh } from "./regions.js";
import { notify } from "./tray.js";

function currentView() {
  const query = new URLSearchParams(location.search);
  return Object.fromEntries([...query.keys()].map((name) => [name, query.getAll(name)]));
}

// The last message, which another try of the same form takes away.
let said;

function say(form, content, className) {
  const message = Object.assign(document.createElement("p"), { className, role: "alert" });
  message.append(...content);
  return form.insertAdjacentElement("afterbegin", message);
}

function complain(form, failure) {
  const content = ["auto" in form.dataset ? "That change was not saved. " : "", ...describe(failure)];
  // A modal dialog covers the tray, and a wrong password is best named where it was typed.
  return form.matches("dialog form, :has([type=password])") ? say(form, content, "message error") : notify(...content);
}

/** Shows a secret that the server gives only once. */
function reveal(secret) {
  const dialog = document.getElementById("revealed");
  const copy = dialog.querySelector("[data-copies]");
  dialog.querySelector("input").value = copy.dataset.copies = secret;
  copy.textContent = "Copy";
  dialog.showModal();
}

// One request at a time, so that quick changes arrive in the order in which they were made.
let sending = Promise.resolve();

/** Those that wait behind a failed request fail with it, as they were made in the belief that it held. */
export function sendInTurn(...request) {
  const answer = (sending = sending.then(() => send(...request)));
  answer.catch(() => {
    if (sending === answer) sending = Promise.resolve();
  });
  return answer;
}

/** Asks the server what the request would end, and the user whether it may. Gives its address if so. */
async function agreedTo(method, url, body) {
  const { question, confirm: code } = await sendInTurn(method, `${url}?dry_run=true`, body);
  return !question || confirm(question) ? `${url}?${new URLSearchParams({ confirm: code })}` : null;
}

/** The server may hold something else by now: a change whose answer was lost, or a colleague's. */
function takeBack(form, saved) {
  revert(saved);
  form.ariaBusy = null;
  if (saved.length || "asks" in form.dataset) refresh({ quiet: true });
}

/** A form with data-ends-page leaves nothing to come back to, so Back skips its page. */
const leave = (form, address) => ("endsPage" in form.dataset ? location.replace(address) : location.assign(address));

/** `saved` are controls that save themselves. They end up showing what the server holds. */
async function submit(form, saved = []) {
  const { api, next, confirm: question, asks, withView, stay, reveals, says } = form.dataset;
  if (question && !confirm(question)) return revert(saved);
  const [method, url] = api.split(" ");
  const body = bodyOf(form);
  if (withView !== undefined) body.view = currentView();
  form.ariaBusy = "true";
  if (said?.form === form) said.message.remove();
  try {
    const address = asks === undefined ? url : await agreedTo(method, url, body);
    if (!address) return takeBack(form, saved);
    const answer = await sendInTurn(method, address, body);
    // The form stays busy while the next page loads, or a second click would start a second run.
    if (next) return leave(form, next.replace(/{(\w+)}/, (_, key) => encodeURIComponent(answer[key])));
    if (stay === undefined && form.parentElement.matches("dialog")) form.parentElement.close();
    if (reveals || says) form.reset();
    if (reveals) reveal(answer[reveals]);
    if (says) said = { form, message: say(form, [says], "message") };
    if (await refresh({ settle: url.startsWith("/api/drafts/") }) && !form.closest(".held")) revert(saved);
    form.ariaBusy = null;
  } catch (failure) {
    said = { form, message: complain(form, failure) };
    takeBack(form, saved);
  }
}

// Back can bring a page out of the browser's memory, as it was left.
addEventListener("pageshow", ({ persisted }) => {
  if (!persisted) return;
  for (const form of document.forms) form.ariaBusy = null;
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  refresh();
  // After a log-out it must not show again.
  if ("account" in document.body.dataset) send("GET", "/api/account").catch(({ needsLogIn }) => needsLogIn && location.reload());
});

document.addEventListener("submit", (event) => {
  if (!event.target.dataset.api) return;
  event.preventDefault();
  if (!event.target.ariaBusy) submit(event.target);
});

// The browser cannot point at a wrong value in a closed part of a form.
document.addEventListener("invalid", ({ target }) => target.closest("details")?.setAttribute("open", ""), true);

/** For a field whose form sends it again anyway, so that a failure here loses nothing. */
async function saveAhead(field) {
  const { name, value } = field;
  if (!value.trim()) return;
  await sendInTurn(...field.dataset.saves.split(" "), { [name]: value });
  field.defaultValue = value;
}

document.addEventListener("change", ({ target }) => {
  if (target.dataset.saves) saveAhead(target).catch(() => {});
  if (!target.form?.matches("[data-auto]")) return;
  submit(target.form, [...target.form.elements].filter((field) => field.name === target.name));
});

document.addEventListener("click", async ({ target }) => {
  const { opens, closes, copies } = target.dataset ?? {};
  if (opens) document.getElementById(opens).showModal();
  if (closes !== undefined) target.closest("dialog").close();
  // A page that is served without TLS has no clipboard.
  if (copies && !isSecureContext) prompt("Copy this:", copies);
  else if (copies) {
    await navigator.clipboard.writeText(copies);
    target.textContent = "Copied";
  }
});
