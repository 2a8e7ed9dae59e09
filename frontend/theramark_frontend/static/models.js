// <model-choice>: a list that shows its chosen models on one line, perhaps under some in plain view.
// Opened, it times each for the form as it stands. It hides the fields that the model has no use for.
import { bodyOf, sendForLines } from "./api.js";
import { roughly } from "./estimate.js";
import { describe } from "./failures.js";

class ModelChoice extends HTMLElement {
  connectedCallback() {
    this.list = this.querySelector("details");
    this.list.ontoggle = () => this.time();
    this.listening = new AbortController();
    const { signal } = this.listening;
    for (const type of ["change", "set"]) this.addEventListener(type, () => this.follow(), { signal });
    document.addEventListener("redrawn", () => this.follow(), { signal });
    for (const type of ["change", "redrawn"]) document.addEventListener(type, () => this.time(), { signal });
    this.follow();
  }

  disconnectedCallback() {
    this.listening.abort();
  }

  follow() {
    const titles = [...this.list.querySelectorAll(":checked")].map((input) => input.dataset.title);
    this.querySelector("summary").textContent = titles.join(", ") || this.dataset.empty;
    const model = this.querySelector(":checked")?.value;
    for (const field of this.closest("form").querySelectorAll("[data-only-for]")) {
      field.hidden = !field.dataset.onlyFor.split(" ").includes(model);
      // So that it is neither checked nor sent.
      for (const input of field.querySelectorAll("[name]")) input.disabled = field.hidden;
    }
  }

  async time() {
    if (!this.list.open) return;
    // The times do not depend on which model is ticked.
    const body = bodyOf(this.closest("form"), { withDisabled: true });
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
