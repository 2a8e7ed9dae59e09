// <file-drop>: sends each chosen or dropped file as a raw PUT, with its progress in the tray.
import { csrfHeaders, fetchPage } from "./api.js";
import { describe, Failure, failureOf } from "./failures.js";
import { refresh } from "./regions.js";
import { addButton, addToTray, notify } from "./tray.js";

/** A server that refuses a large file may hang up before the browser has read why. */
async function whyBrokenOff() {
  await fetchPage(location.href);
  throw new Failure("The connection broke off. Try again.");
}

// XMLHttpRequest, since fetch does not report the progress of an upload.
function upload(url, file, item) {
  const bar = Object.assign(document.createElement("progress"), { ariaLabel: "Upload", value: 0 });
  const request = new XMLHttpRequest();
  item.append(bar);
  addButton(item, "Cancel", () => request.abort());
  request.open("PUT", `${url}&filename=${encodeURIComponent(file.name)}`);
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
    request.send(file);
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
      this.send([...event.dataTransfer.files].slice(0, input.multiple ? undefined : 1));
    };
  }

  async send(files) {
    const { url, maxBytes } = this.dataset;
    for (const file of files) {
      if (file.size > maxBytes) {
        notify(`${file.name} is over the limit of ${Math.floor(maxBytes / 1e9)} GB. Compress or split it.`);
        continue;
      }
      const item = addToTray(`Uploading ${file.name}`);
      try {
        await upload(url, file, item);
        await refresh({ settle: true });
      } catch (failure) {
        notify(`${file.name} was not uploaded. `, ...describe(failure));
        refresh({ quiet: true });
      }
      item.remove();
    }
  }
}
customElements.define("file-drop", FileDrop);
