// Forms as JSON, and the one way to the server. Whatever is not its answer rejects with a Failure.
import { failureOf, loggedOut, parsePage } from "./failures.js";

/** Checkboxes of one name are one list. */
function isUntouched(field) {
  if (field.type !== "checkbox") return field.value === field.defaultValue;
  return [...field.form.elements].every((box) => box.name !== field.name || box.checked === box.defaultChecked);
}

/**
 * A dotted name nests, and its last part "*" stands for a key that is the user's text.
 * Empty fields are left out, so that the server's default applies, as are untouched ones with data-if-changed.
 * So are disabled ones, unless they are asked for.
 */
export function bodyOf(form, { withDisabled = false } = {}) {
  const body = {};
  for (const field of form.querySelectorAll(withDisabled ? "[name]" : "[name]:not(:disabled)")) {
    if (("ifChanged" in field.dataset && isUntouched(field)) || (field.type === "radio" && !field.checked)) continue;
    const path = field.name.split(".");
    const key = field.dataset.key ?? form.querySelector(`[data-key-of="${field.name}"]`)?.value;
    const last = key ?? path.at(-1);
    let parent = body;
    for (const step of path.slice(0, -1)) parent = parent[step] ??= {};

    const { type } = field.dataset;
    if (type === "object") parent[last] ??= {};
    else if (type === "json") parent[last] = JSON.parse(field.value);
    else if (type === "boolean") parent[last] = field.checked;
    else if (type === "list") (parent[last] ??= []).push(...(field.checked ? [field.value] : []));
    else if (key !== undefined) parent[last] = field.value || null;
    else if (field.value !== "") parent[last] = field.value;
  }
  return body;
}

/** Where accounts are on, a change must carry the token that the server left in a cookie. */
export function csrfHeaders() {
  const token = document.cookie.match(/(?:^|; )theramark_csrf=([^;]*)/)?.[1];
  return token ? { "X-CSRFToken": token } : {};
}

function lost() {
  throw failureOf(0);
}

function ask(method, url, body, signal) {
  const headers = body === undefined ? {} : { "Content-Type": "application/json", ...csrfHeaders() };
  return fetch(url, { method, headers, body: JSON.stringify(body), signal }).catch(lost);
}

const isJson = (response) => response.headers.get("Content-Type")?.startsWith("application/json");

async function askApi(...request) {
  const response = await ask(...request);
  if (response.status === 204 || (response.ok && isJson(response))) return response;
  throw failureOf(response.status, await response.text().catch(lost));
}

export async function send(method, url, body, signal) {
  const response = await askApi(method, url, body, signal);
  return response.status === 204 ? null : response.json().catch(lost);
}

/** Yields each line of an answer in JSON Lines as it arrives. */
export async function* sendForLines(method, url, body, signal) {
  const reader = (await askApi(method, url, body, signal)).body.pipeThrough(new TextDecoderStream()).getReader();
  const read = () => reader.read().catch(lost);
  let rest = "";
  for (let piece = await read(); !piece.done; piece = await read()) {
    const lines = (rest + piece.value).split("\n");
    rest = lines.pop();
    yield* lines.map((line) => JSON.parse(line));
  }
}

/** A page of the app. One that says that a thing is gone, or no longer yours to see, counts. */
export async function fetchPage(address) {
  const response = await ask("GET", address);
  if (response.redirected && new URL(response.url).pathname === "/login") throw loggedOut();
  const text = await response.text().catch(lost);
  const page = parsePage(text);
  const isAnswer = [403, 404].includes(response.status) || !page.querySelector("[data-error]");
  if (isAnswer && page.getElementById("tray")) return page;
  throw failureOf(response.status, text);
}
