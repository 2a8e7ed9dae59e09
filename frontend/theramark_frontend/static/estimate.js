// <run-estimate>: how long the run in the surrounding form would take, or why it cannot start.
import { bodyOf, send } from "./api.js";

function roughly(seconds) {
  if (seconds < 8) return "a few seconds";
  if (seconds < 90) return `about ${5 * Math.round(seconds / 5)} seconds`;
  if (seconds < 5400) return `about ${Math.round(seconds / 60)} minutes`;
  return `about ${Math.round(seconds / 3600)} hours`;
}

class RunEstimate extends HTMLElement {
  turn = 0;

  connectedCallback() {
    this.closest("form").addEventListener("change", () => this.update());
    this.update();
  }

  async update() {
    const turn = ++this.turn;
    const [text, style] = await send("POST", "/api/runs/estimate", bodyOf(this.closest("form"))).then(
      ({ seconds }) => [`Takes ${roughly(seconds)}.`, "muted"],
      (error) => [error.message, "message error"],
    );
    if (turn === this.turn) Object.assign(this, { textContent: text, className: style });
  }
}
customElements.define("run-estimate", RunEstimate);
