// Forms with data-api="METHOD /url", dialogs, and copy buttons.
import { bodyOf, send } from "./api.js";
import { refresh } from "./regions.js";
import { notify } from "./tray.js";

function currentView() {
  const query = new URLSearchParams(location.search);
  return Object.fromEntries([...query.keys()].map((name) => [name, query.getAll(name)]));
}

function complain(form, text) {
  if (!form.closest("dialog")) return notify(text);
  // A modal dialog covers the tray.
  form.querySelector(".error")?.remove();
  const message = { className: "message error", role: "alert", textContent: text };
  form.prepend(Object.assign(document.createElement("p"), message));
}

async function submit(form) {
  const { api, next, confirm: question, withView, stay } = form.dataset;
  if (form.ariaBusy || (question && !confirm(question))) return;
  const [method, url] = api.split(" ");
  const body = bodyOf(form);
  if (withView !== undefined) body.view = currentView();
  form.ariaBusy = "true";
  try {
    const answer = await send(method, url, body);
    if (next) return location.assign(next.replace(/{(\w+)}/, (_, key) => encodeURIComponent(answer[key])));
    if (stay === undefined && form.parentElement.matches("dialog")) form.parentElement.close();
    await refresh({ settle: url.startsWith("/api/drafts/") });
  } catch (error) {
    complain(form, error.message);
  } finally {
    form.ariaBusy = null;
  }
}

document.addEventListener("submit", (event) => {
  if (!event.target.dataset.api) return;
  event.preventDefault();
  submit(event.target);
});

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
