// <drug-matches>: the pairs of a transfer, as the "TRAINING=TARGET" texts that differ from its defaults.
const boxOf = (row) => row.querySelector("input");

/** Lets choices.js tell the pairs apart, and name them. */
function label(row) {
  const { drug, target } = row.dataset;
  boxOf(row).value = JSON.stringify([drug, target]);
  boxOf(row).dataset.title = `${drug} with ${target}`;
}

class DrugMatches extends HTMLElement {
  connectedCallback() {
    this.listening = new AbortController();
    const listen = (type, handle) => this.closest("form").addEventListener(type, handle, { signal: this.listening.signal });
    listen("restoring", ({ detail: choices }) => this.offer(choices));
    listen("estimated", ({ detail: answer }) => this.mark(answer));
    this.onchange = ({ target }) => {
      if (target.checked) this.untickRivals(target.closest("tr"));
      this.record();
    };
    this.addEventListener("set", () => {
      for (const row of this.rows) if (boxOf(row).checked && !boxOf(row).defaultChecked) this.untickRivals(row);
      this.record();
    });
    this.querySelector("button").onclick = () => this.pair();
    this.rows.forEach(label);
    this.record();
  }

  disconnectedCallback() {
    this.listening.abort();
  }

  get lists() {
    return [...this.querySelectorAll("select")];
  }

  get rows() {
    return [...this.querySelector("tbody").rows];
  }

  pair() {
    const { lists } = this;
    const lacking = lists.find((list) => !list.value);
    if (lacking) return lacking.focus();
    const row = this.rowFor(...lists.map((list) => list.value));
    for (const list of lists) list.value = "";
    boxOf(row).checked = true;
    boxOf(row).dispatchEvent(new Event("change", { bubbles: true }));
    row.scrollIntoView({ block: "nearest" });
  }

  /** Gives a row again to each pair that the user named, if both screens still have its drugs. */
  offer(choices) {
    for (const choice of choices.filter(({ name, state }) => name === "pair" && state)) {
      const pair = JSON.parse(choice.value);
      const has = (list, side) => [...list.options].some((option) => option.value === pair[side]);
      if (this.lists.every(has)) this.rowFor(...pair);
    }
  }

  rowFor(drug, target) {
    const known = this.rows.find(({ dataset }) => dataset.drug === drug && dataset.target === target);
    if (known) return known;
    const row = this.querySelector("template").content.firstElementChild.cloneNode(true);
    Object.assign(row.dataset, { drug, target });
    row.querySelector("label span").textContent = drug;
    row.cells[1].textContent = target;
    label(row);
    return this.querySelector("tbody").appendChild(row);
  }

  /** A drug has one partner at most. */
  untickRivals(ticked) {
    const { drug, target } = ticked.dataset;
    for (const row of this.rows) {
      if (row !== ticked && (row.dataset.drug === drug || row.dataset.target === target)) boxOf(row).checked = false;
    }
  }

  record() {
    const used = this.rows.filter((row) => boxOf(row).checked).map((row) => row.dataset);
    const paired = new Set(used.map(({ drug }) => drug));
    const undone = this.rows.map((row) => row.dataset).filter((pair) => "certain" in pair && !paired.has(pair.drug));
    this.querySelector("[type=hidden]").value = JSON.stringify([
      ...used.filter((pair) => !("certain" in pair)).map(({ drug, target }) => `${drug}=${target}`),
      ...undone.map(({ drug }) => `${drug}=`),
    ]);
  }

  /** Other choices, such as the drugs, may leave a ticked pair out. The server says which. */
  mark(answer) {
    const tested = new Set(answer?.scope.flatMap((part) => part.drugs));
    const ticked = this.rows.filter((row) => boxOf(row).checked);
    const leftOut = answer ? ticked.filter((row) => !tested.has(row.dataset.drug)) : [];
    for (const row of this.rows) row.querySelector(".untested").hidden = !leftOut.includes(row);
    const counts = [`${ticked.length} ticked`, answer && `${tested.size} tested`];
    this.querySelector("output").textContent = counts.filter(Boolean).join(", ");
  }
}
customElements.define("drug-matches", DrugMatches);
