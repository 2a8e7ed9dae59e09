// <run-estimate>: what the run in the surrounding form would work on and how long it would take,
// or why it cannot start. It announces each answer, or the lack of one, as "estimated".
import { bodyOf, send } from "./api.js";
import { describe, RETRY_MS } from "./failures.js";

// A wait for further keys or ticks.
const PAUSE_MS = 120;

export function roughly(seconds) {
  if (seconds < 8) return "a few seconds";
  if (seconds < 90) return `about ${5 * Math.round(seconds / 5)} seconds`;
  if (seconds < 5400) return `about ${Math.round(seconds / 60)} minutes`;
  return `about ${Math.round(seconds / 3600)} hours`;
}

async function estimate(form, signal) {
  // The server would name the parameter, which is not what the form calls it.
  const wrong = form.querySelector("input:invalid");
  if (wrong) throw new Error(`${wrong.labels[0].textContent}: ${wrong.validationMessage}`);
  return send("POST", "/api/runs/estimate", bodyOf(form), signal);
}

function paragraph(content, className = "") {
  const element = Object.assign(document.createElement("p"), { className });
  element.append(...content);
  return element;
}

function paragraphsOf(answer) {
  if (!answer) return [paragraph(["Its files are read once it starts."], "muted")];
  const parts = answer.scope.flatMap(({ summary, notes }) => [
    paragraph([summary]),
    ...notes.map((note) => paragraph([note], "help")),
  ]);
  const [usual, most] = [answer.seconds, answer.most_seconds].map(roughly);
  const limit = most === usual ? "" : `, or ${most} if it runs to its limit`;
  return [...parts, paragraph([`Takes ${usual}${limit}.`], "muted")];
}

class RunEstimate extends HTMLElement {
  connectedCallback() {
    this.listening = new AbortController();
    const { signal } = this.listening;
    for (const type of ["input", "change"]) this.closest("form").addEventListener(type, () => this.outdate(), { signal });
    document.addEventListener("redrawn", () => this.outdate(), { signal });
    this.outdate();
  }

  disconnectedCallback() {
    this.listening.abort();
  }

  outdate() {
    this.ariaBusy = "true";
    this.asking?.abort();
    const { signal } = (this.asking = new AbortController());
    this.updateAfter(PAUSE_MS, signal);
  }

  updateAfter(milliseconds, signal) {
    setTimeout(() => this.isConnected && !signal.aborted && this.update(signal), milliseconds);
  }

  async update(signal) {
    let answer, paragraphs;
    try {
      answer = await estimate(this.closest("form"), signal);
      paragraphs = paragraphsOf(answer);
    } catch (failure) {
      paragraphs = [paragraph(describe(failure), "message error")];
      if (failure.passes) this.updateAfter(RETRY_MS, signal);
    }
    if (signal.aborted) return;
    // Left alone if it says the same, or a link in it would vanish under a click.
    const textOf = (elements) => [...elements].map((element) => element.textContent).join();
    if (textOf(paragraphs) !== textOf(this.children)) this.replaceChildren(...paragraphs);
    this.ariaBusy = null;
    this.dispatchEvent(new CustomEvent("estimated", { detail: answer, bubbles: true }));
  }
}
customElements.define("run-estimate", RunEstimate);
