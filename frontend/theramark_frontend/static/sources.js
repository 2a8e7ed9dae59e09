// What a run is attached to. The form's address holds it, and the server redraws what depends on it.
// The address also holds the key under which choices.js keeps the rest.
import { send } from "./api.js";
import { isChanged, revert } from "./choices.js";
import { describe } from "./failures.js";
import { moveTo, refresh } from "./regions.js";
import { notify } from "./tray.js";

const UPLOADING = "uploading for";

// Looked up each time, as a redraw may replace the whole form.
const form = () => document.querySelector(".run-form");
const controls = () => [...document.querySelectorAll("[data-source]")];
const replaceAddress = (address) => history.replaceState(null, "", address);

function addressOfForm() {
  const like = new URLSearchParams(location.search).get("like");
  const query = new URLSearchParams({ ...(like && { like }), form: form().dataset.keeps, entry: "" });
  for (const control of controls()) {
    if (control.options || control.checked) query.append(control.dataset.source, control.value);
  }
  return `${location.pathname}?${query}`;
}

function redraw() {
  const address = addressOfForm();
  const settle = () => {
    revert(controls());
    form()?.removeAttribute("aria-busy");
  };
  // Until it is redrawn, the form would start a run on the earlier choice.
  form().ariaBusy = "true";
  moveTo({
    address: () => address,
    arrive() {
      replaceAddress(address);
      settle();
    },
    retreat: settle,
  });
}

// An upload goes through a draft for the library, whose page then leads back to the form.
async function upload(known) {
  try {
    const draft = `/drafts/${(await send("POST", "/api/drafts", { purpose: "library" })).id}`;
    sessionStorage.setItem(UPLOADING, JSON.stringify({ form: addressOfForm(), draft, known }));
    location.assign(draft);
  } catch (failure) {
    notify(...describe(failure));
  }
}

function returnFromUpload(library) {
  const errand = JSON.parse(sessionStorage.getItem(UPLOADING));
  const hasEnded = errand && document.referrer.endsWith(errand.draft) && !document.querySelector(`a[href="${errand.draft}"]`);
  if (!hasEnded) return;
  sessionStorage.removeItem(UPLOADING);
  const added = JSON.parse(library.dataset.library).filter((id) => !errand.known.includes(id));
  location.replace(errand.form + added.map((id) => `&entry=${id}`).join(""));
}

if (form()) {
  const address = new URL(location.href);
  address.searchParams.set("form", form().dataset.keeps);
  replaceAddress(address);
  document.addEventListener("change", ({ target }) => target.matches("[data-source]") && redraw());
  document.addEventListener("click", ({ target }) => target.dataset?.uploads && upload(JSON.parse(target.dataset.uploads)));
  // The panel or the library may have changed in another tab.
  document.addEventListener("visibilitychange", () => document.hidden || refresh());
  // A choice may have been made before this script had loaded.
  if (controls().some(isChanged)) redraw();
}

const library = document.querySelector("[data-library]");
if (library) returnFromUpload(library);
