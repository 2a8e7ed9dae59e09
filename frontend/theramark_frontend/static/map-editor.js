// <map-editor>: joins the grid, the forms beside it and the table of plates to one drawing, and saves it.
import { send } from "./api.js";
import { describe } from "./failures.js";
import { asControl, dilutionSeries, Drawing, emptied, isControl, withDrug, withFields } from "./map-drawing.js";
import { WellGrid } from "./map-grid.js";
import { counted, inWords, Looks, rounded, shadesOf } from "./map-looks.js";
import { PlateList } from "./map-plates.js";
import { notify } from "./tray.js";

const DRUG_COLUMNS = { drug: ["drug", "dose", "unit"], partner: ["partner", "partner_dose", "partner_unit"] };

class MapEditor extends HTMLElement {
  #data;
  #drawing;
  #grid;
  #list;
  #looks;
  #signal = [];
  #listening;

  connectedCallback() {
    this.#data = JSON.parse(this.querySelector("script").textContent);
    this.#drawing = new Drawing(PlateList.prefilled(this.#data), this.dataset.store);
    this.#grid = new WellGrid(this.#part("wells"));
    this.#list = new PlateList(this.#part("plates"), this.#data, this.#drawing);
    this.#part("restored").hidden = !this.#drawing.isChanged;
    this.#listen();
    this.#build();
    this.#shade();
  }

  disconnectedCallback() {
    this.#listening.abort();
  }

  #part(name) {
    return this.querySelector(`#map-${name}`);
  }

  /** The plate whose own wells are drawn, or none for those of every plate. */
  get #plate() {
    return this.#part("scope")?.value ?? "";
  }

  get #selection() {
    return this.#grid.places.filter((place) => this.#grid.selected.has(place));
  }

  #listen() {
    const { signal } = (this.#listening = new AbortController());
    addEventListener("beforeunload", (event) => this.#drawing.isChanged && event.preventDefault(), { signal });
    addEventListener("keydown", (event) => this.#key(event), { signal });
    this.#drawing.addEventListener("changed", () => this.#draw());
    this.#grid.addEventListener("selected", () => this.#showSelection());
    this.#part("undo").onclick = () => this.#drawing.undo();
    this.#part("redo").onclick = () => this.#drawing.redo();
    this.#part("clear").onclick = () => this.#apply(() => emptied, "Cleared");
    this.#part("save").onclick = () => this.#save();
    this.#part("cancel").onclick = () => this.#cancel();
    this.#part("use-names")?.addEventListener("click", () => this.#drawing.change(this.#list.linesFromNames()), { signal });
    this.#part("adds").onchange = ({ target }) => (this.#grid.alwaysAdds = target.checked);
    for (const button of this.querySelectorAll("[data-gives]")) {
      button.onclick = () => this.#apply(() => asControl(button.dataset.gives), `${button.dataset.label}:`);
    }
    for (const form of this.querySelectorAll("form")) {
      form.oninput = () => this.#showSelection();
      form.onsubmit = (event) => {
        event.preventDefault();
        this.#submit(form);
      };
    }
    this.#part("view").onchange = ({ target }) => this.#changeView(target);
    this.addEventListener("pasted", ({ detail: { used, given } }) => {
      const rest = used < given ? ` No plate was found for ${counted(given - used, "row")}.` : "";
      this.#part("pasted").textContent = `Filled ${counted(used, "plate")}.${rest}`;
    }, { signal });
  }

  #key(event) {
    const { key, target } = event;
    const isInGrid = this.#part("wells").contains(target);
    if (key.toLowerCase() === "z" && (event.ctrlKey || event.metaKey) && !target.matches("input:is([type=text], [type=number])")) {
      this.#drawing[event.shiftKey ? "redo" : "undo"]();
    } else if (isInGrid && (key === "Delete" || key === "Backspace")) this.#part("clear").click();
    else if (isInGrid && key === "Enter") this.querySelector("[name=tool]:checked").focus();
    else return;
    event.preventDefault();
  }

  #changeView(select) {
    const address = new URL(location);
    address.searchParams.set(select.name, select.value);
    history.replaceState(history.state, "", address);
    if (select.name === "size") this.#build();
    if (select.name === "plate") this.#draw();
    else this.#shade();
  }

  #build() {
    const [rows, columns] = this.#data.shapes[this.#part("size")?.value ?? this.dataset.size];
    this.#grid.build(this.#data.row_names.slice(0, rows), columns);
    this.#draw();
  }

  async #shade() {
    const select = this.#part("signal");
    const plate = select?.value;
    let values = [];
    try {
      if (plate) ({ values } = await send("GET", `${this.dataset.api}/plate-signal?${new URLSearchParams({ plate })}`));
    } catch (failure) {
      notify("The plate’s signal was not loaded. ", ...describe(failure));
    }
    if (plate !== select?.value) return;
    this.#signal = this.#grid.places.map(({ row, column }) => values[row]?.[column] ?? null);
    shadesOf(this.#signal).forEach((shade, at) => this.#grid.places[at].cell.style.setProperty("--signal", shade ?? 0));
    this.classList.toggle("shaded", values.length > 0);
    this.#draw();
  }

  #draw() {
    const plate = this.#plate;
    const rowAt = (well) => ({ ...(plate && this.#drawing.at({ well })), ...this.#drawing.at({ plate, well }) });
    const wells = this.#grid.places.map((place) => ({ place, row: rowAt(place.well) }));
    const shown = this.#drawing.rows.filter((row) => row.well && (!row.plate || row.plate === plate));
    const looks = (this.#looks = new Looks(shown, this.#looks));
    wells.forEach(({ place: { cell, well }, row }, at) => {
      const signal = this.#signal[at] ?? null;
      cell.title = cell.ariaLabel = `${well}: ${inWords(row)}${signal === null ? "" : `, signal ${rounded(signal, 4)}`}`;
      cell.replaceChildren(looks.disc(row));
    });
    const choose = (places) => {
      this.#grid.select(places);
      this.#grid.focus();
    };
    this.#part("legend").replaceChildren(...looks.legend(wells, choose));
    this.#part("drugs").replaceChildren(...looks.drugs.map((drug) => new Option(drug)));
    this.#part("undo").disabled = !this.#drawing.canUndo;
    this.#part("redo").disabled = !this.#drawing.canRedo;
    this.#showNeeds(this.#list.show());
    this.#showSelection();
  }

  #showNeeds(withoutLine) {
    const { rows } = this.#drawing;
    const lacks = (holds) => !this.#data.wells_elsewhere && !rows.some(holds);
    const needs = [
      lacks((row) => !isControl(row) && (row.drug || row.partner)) && "a drug",
      lacks((row) => row.kind === "control") && "vehicle wells",
      withoutLine.length && `the cell line of ${withoutLine.length === 1 ? withoutLine[0] : counted(withoutLine.length, "plate")}`,
    ].filter(Boolean);
    this.#part("needs").textContent = needs.length ? `Still to add: ${new Intl.ListFormat("en-GB").format(needs)}.` : "Ready to save.";
    this.#part("save").disabled = rows.length === 0;
  }

  #showSelection() {
    const places = this.#selection;
    const [first, last] = [places[0], places.at(-1)];
    const extent = places.length > 1 ? `${first.well} to ${last.well}` : first?.cell.title;
    this.#part("selection").textContent = first ? `${counted(places.length, "well")} selected` : "Select some wells";
    this.#part("extent").textContent = extent ?? "Drag across them, or click a row’s letter or a column’s number.";
    for (const button of this.querySelectorAll(".map-tools button")) button.disabled = !first;
    for (const form of this.querySelectorAll("form:has(output)")) {
      const isSeries = form.elements.doses.value === "series";
      form.querySelector(".series").disabled = !isSeries;
      form.elements.dose.labels[0].textContent = isSeries ? "Top dose" : "Dose";
      const doses = [...new Set(this.#dosesOf(form))].filter((dose) => dose > 0 && dose < Infinity).sort((a, b) => b - a);
      const range = `${counted(doses.length, "dose")}, from ${rounded(doses[0])} to ${rounded(doses.at(-1))} ${form.elements.unit.value}`;
      form.querySelector("output").value = doses.length > 1 ? range : "";
    }
  }

  #dosesOf({ elements: { doses, dose, factor, direction, repeats } }) {
    if (doses.value !== "series") return this.#selection.map(() => dose.valueAsNumber);
    const series = { top: dose.valueAsNumber, factor: factor.valueAsNumber, direction: direction.value, repeats: repeats.valueAsNumber };
    return dilutionSeries(this.#selection, series);
  }

  #submit(form) {
    const name = form.elements.given.value.trim();
    if (!form.elements.dose) return this.#apply(() => withFields({ cell_line: name }), `${name}:`, this.#list.withoutPrefilled());
    const [drug, dose, unit] = DRUG_COLUMNS[form.dataset.tool];
    const doses = this.#dosesOf(form);
    this.#apply((at) => withDrug({ [drug]: name, [dose]: String(doses[at]), [unit]: form.elements.unit.value }), `${name}:`);
  }

  /** `editOf` gives the change for the selection's well of that number. */
  #apply(editOf, did, otherEdits = []) {
    const places = this.#selection;
    if (!places.length) return;
    this.#drawing.change([...places.map(({ well }, at) => [{ plate: this.#plate, well }, editOf(at)]), ...otherEdits]);
    this.#part("extent").textContent = `${did} ${counted(places.length, "well")}.`;
  }

  async #save() {
    if (this.inert) return;
    const { api, file } = this.dataset;
    this.inert = true;
    try {
      await send("POST", `${api}/plate-maps`, { rows: this.#drawing.rows, replaces: file || null });
      this.#leave();
    } catch (failure) {
      this.inert = false;
      this.#part("save").focus();
      notify("The map was not saved, and your drawing is still here. ", ...describe(failure));
    }
  }

  #cancel() {
    if (!this.#drawing.isChanged || confirm("Discard what you have drawn?")) this.#leave();
  }

  #leave() {
    this.#drawing.close();
    // Back must not lead to the drawing of a map that has since been saved.
    location.replace(this.dataset.next);
  }
}
customElements.define("map-editor", MapEditor);
