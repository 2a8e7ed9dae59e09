// <file-drop>: sends each chosen or dropped file as a raw PUT, with its progress in the tray.
// With data-together, several files go as one form, of which the server makes one file.
import { csrfHeaders, fetchPage } from "./api.js";
import { describe, Failure, failureOf } from "./failures.js";
import { refresh } from "./regions.js";
import { addButton, addToTray, notify } from "./tray.js";

/** A server that refuses a large file may hang up before the browser has read why. */
async function whyBrokenOff() {
  await fetchPage(location.href);
  throw new Failure("The connection broke off. Try again.");
}

// Where each file lay in a dropped folder, whose name may be that of its cell line.
const paths = new WeakMap();

/** The files of a dropped file or folder, but for hidden ones. */
async function filesIn(entry) {
  if (entry.name.startsWith(".")) return [];
  if (entry.isFile) {
    const file = await new Promise((...ends) => entry.file(...ends));
    paths.set(file, entry.fullPath.slice(1));
    return [file];
  }
  const reader = entry.createReader();
  const more = () => new Promise((...ends) => reader.readEntries(...ends));
  const entries = [];
  for (let some = await more(); some.length; some = await more()) entries.push(...some);
  return (await Promise.all(entries.map(filesIn))).flat();
}

function formOf(files) {
  const form = new FormData();
  for (const file of files) form.append("files", file, paths.get(file) ?? file.name);
  return form;
}

// XMLHttpRequest, since fetch does not report the progress of an upload.
function upload(url, files, item) {
  const bar = Object.assign(document.createElement("progress"), { ariaLabel: "Upload", value: 0 });
  const request = new XMLHttpRequest();
  item.append(bar);
  addButton(item, "Cancel", () => request.abort());
  request.open("PUT", files.length > 1 ? url : `${url}&filename=${encodeURIComponent(files[0].name)}`);
  for (const header of Object.entries(csrfHeaders())) request.setRequestHeader(...header);
  request.upload.onprogress = ({ loaded, total }) => {
    bar.value = total && loaded / total;
  };
  return new Promise((resolve, reject) => {
    request.onabort = resolve;
    request.onerror = () => whyBrokenOff().catch(reject);
    request.onload = () => {
      const isAnswer = request.status < 300 && request.getResponseHeader("Content-Type") === "application/json";
      return isAnswer ? resolve() : reject(failureOf(request.status, request.responseText));
    };
    request.send(files.length > 1 ? formOf(files) : files[0]);
  });
}

class FileDrop extends HTMLElement {
  connectedCallback() {
    const input = this.querySelector("input");
    input.onchange = () => {
      this.send([...input.files]);
      input.value = "";
    };
    this.ondragover = (event) => {
      event.preventDefault();
      this.classList.add("over");
    };
    this.ondragleave = () => this.classList.remove("over");
    this.ondrop = (event) => {
      event.preventDefault();
      this.classList.remove("over");
      const entries = [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
      if ("together" in this.dataset && entries.some((entry) => entry.isDirectory)) this.sendFolders(entries);
      else this.send([...event.dataTransfer.files].slice(0, input.multiple ? undefined : 1));
    };
  }

  async sendFolders(entries) {
    const files = await Promise.all(entries.map(filesIn)).then((all) => all.flat(), () => []);
    if (files.length) this.send(files);
    else notify("That folder is empty, or cannot be read. Choose its files instead.");
  }

  async send(files) {
    const { url, maxBytes } = this.dataset;
    const batches = "together" in this.dataset && files.length ? [files] : files.map((file) => [file]);
    for (const batch of batches) {
      const name = batch.length > 1 ? `the set of ${batch.length} files` : batch[0].name;
      const subject = batch.length > 1 ? name.replace("the", "The") : name;
      if (batch.reduce((sum, file) => sum + file.size, 0) > maxBytes) {
        notify(`${subject} is over the limit of ${Math.floor(maxBytes / 1e9)} GB. Compress or split it.`);
        continue;
      }
      const item = addToTray(`Uploading ${name}`);
      try {
        await upload(url, batch, item);
        await refresh({ settle: true });
      } catch (failure) {
        notify(`${subject} was not uploaded. `, ...describe(failure));
        refresh({ quiet: true });
      }
      item.remove();
    }
  }
}
customElements.define("file-drop", FileDrop);
