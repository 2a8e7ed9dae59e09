// Forms with data-api="METHOD /url", dialogs, and copy buttons.
import { bodyOf, send } from "./api.js";
import { refresh } from "./regions.js";
import { notify } from "./tray.js";

function currentView() {
  const query = new URLSearchParams(location.search);
  return Object.fromEntries([...query.keys()].map((name) => [name, query.getAll(name)]));
}

// The last refusal, which another try of the same form takes away.
let complaint;

function complain(form, text) {
  if (!form.closest("dialog")) return notify(text);
  // A modal dialog covers the tray.
  const message = { className: "message error", role: "alert", textContent: text };
  return form.insertAdjacentElement("afterbegin", Object.assign(document.createElement("p"), message));
}

// One request at a time, so that quick changes arrive in the order in which they were made.
let sending = Promise.resolve();

function sendInTurn(...request) {
  const answer = sending.then(() => send(...request));
  sending = answer.catch(() => {});
  return answer;
}

async function submit(form) {
  const { api, next, confirm: question, withView, stay } = form.dataset;
  if (question && !confirm(question)) return;
  const [method, url] = api.split(" ");
  const body = bodyOf(form);
  if (withView !== undefined) body.view = currentView();
  form.ariaBusy = "true";
  if (complaint?.form === form) complaint.message.remove();
  try {
    const answer = await sendInTurn(method, url, body);
    // The form stays busy while the next page loads, or a second click would start a second run.
    if (next) return location.assign(next.replace(/{(\w+)}/, (_, key) => encodeURIComponent(answer[key])));
    if (stay === undefined && form.parentElement.matches("dialog")) form.parentElement.close();
    await refresh({ settle: url.startsWith("/api/drafts/") });
  } catch (error) {
    complaint = { form, message: complain(form, error.message) };
  }
  form.ariaBusy = null;
}

// Back can bring a page out of the browser's memory, as it was left.
addEventListener("pageshow", ({ persisted }) => {
  if (!persisted) return;
  for (const form of document.forms) form.ariaBusy = null;
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  refresh();
});

document.addEventListener("submit", (event) => {
  if (!event.target.dataset.api) return;
  event.preventDefault();
  if (!event.target.ariaBusy) submit(event.target);
});

// The browser cannot point at a wrong value in a closed part of a form.
document.addEventListener("invalid", ({ target }) => target.closest("details")?.setAttribute("open", ""), true);

document.addEventListener("change", ({ target }) => {
  if (target.form?.matches("[data-auto]")) submit(target.form);
});

document.addEventListener("click", async ({ target }) => {
  const { opens, closes, copies } = target.dataset ?? {};
  if (opens) document.getElementById(opens).showModal();
  if (closes !== undefined) target.closest("dialog").close();
  if (copies) {
    await navigator.clipboard.writeText(copies);
    target.textContent = "Copied";
  }
});
