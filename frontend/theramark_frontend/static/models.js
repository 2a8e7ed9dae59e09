// <model-choice>: the chosen models on one line. Opened, it times each for the form as it stands.
import { bodyOf, sendForLines } from "./api.js";
import { roughly } from "./estimate.js";
import { describe } from "./failures.js";

class ModelChoice extends HTMLElement {
  connectedCallback() {
    this.list = this.querySelector("details");
    this.list.ontoggle = () => this.time();
    this.listening = new AbortController();
    const { signal } = this.listening;
    for (const type of ["change", "set"]) this.addEventListener(type, () => this.summarise(), { signal });
    for (const type of ["change", "redrawn"]) document.addEventListener(type, () => this.time(), { signal });
    this.summarise();
  }

  disconnectedCallback() {
    this.listening.abort();
  }

  summarise() {
    const titles = [...this.querySelectorAll(":checked")].map((input) => input.dataset.title);
    this.querySelector("summary").textContent = titles.join(", ") || "All that can run";
  }

  async time() {
    if (!this.list.open) return;
    const body = bodyOf(this.closest("form"));
    // The times do not depend on which model is ticked.
    delete body.parameters[this.querySelector("input").name.split(".")[1]];
    const question = JSON.stringify(body);
    if (question === this.question) return;
    this.question = question;
    this.asking?.abort();
    const { signal } = (this.asking = new AbortController());
    for (const text of this.querySelectorAll(".time, .obstacle, .error")) text.textContent = "";
    this.ariaBusy = "true";
    try {
      for await (const answer of sendForLines("POST", "/api/runs/estimate/models", body, signal)) this.show(answer);
    } catch (failure) {
      if (signal.aborted) return;
      this.querySelector(".error").replaceChildren("The models could not be timed. ", ...describe(failure));
      this.question = undefined;
    }
    if (!signal.aborted) this.ariaBusy = null;
  }

  show({ model, seconds, obstacle }) {
    const option = this.querySelector(`[data-model="${model}"]`);
    option.querySelector(".time").textContent = obstacle ? "cannot run" : roughly(seconds);
    option.querySelector(".obstacle").textContent = obstacle;
  }
}
customElements.define("model-choice", ModelChoice);
