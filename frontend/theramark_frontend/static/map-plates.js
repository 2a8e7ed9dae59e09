// The table of plates under the map: each one's cell line and replicate, and whether it is of day zero.
import { namesLine, withFields } from "./map-drawing.js";

const TYPED = ["cell_line", "replicate"];

export class PlateList {
  #drawing;
  #plates;
  #elsewhere;

  /** `plates` are in the order of the table's rows. */
  constructor(table, { plates, lines_elsewhere }, drawing) {
    this.#elsewhere = new Set(lines_elsewhere);
    this.#drawing = drawing;
    this.#plates = plates.map((plate, at) => {
      const inputs = [...table.tBodies[0].rows[at].querySelectorAll("input")];
      return { ...plate, inputs: Object.fromEntries(inputs.map((input) => [input.dataset.column, input])) };
    });
    table.onchange = ({ target }) => {
      const plate = this.#plates[this.#rowOf(target)];
      // Only a kind overrules a name that says day zero.
      const kind = target.checked ? "day-zero" : plate.day_zero ? "treated" : "";
      drawing.change([this.#edit(plate, { [target.dataset.column]: target.type === "checkbox" ? kind : target.value.trim() })]);
    };
    table.onpaste = (event) => this.#paste(event);
    table.onkeydown = ({ key, target }) => {
      const step = { Enter: 1, ArrowDown: 1, ArrowUp: -1 }[key];
      if (step) this.#plates[this.#rowOf(target) + step]?.inputs[target.dataset.column].focus();
    };
  }

  /** The map's rows, and what the plates' names say where the maps do not, as if that had been typed. */
  static prefilled({ plates, rows, lines_elsewhere }) {
    const withLine = new Set([...lines_elsewhere, ...rows.filter((row) => row.cell_line).map((row) => row.plate ?? "")]);
    const withKind = new Set(rows.filter((row) => row.kind).map((row) => row.plate));
    const lines = withLine.has("") ? [] : plates.filter((plate) => plate.cell_line && !withLine.has(plate.name));
    const first = plates.filter((plate) => plate.day_zero && !withKind.has(plate.name));
    return [
      ...rows,
      ...lines.map(({ name, cell_line }) => ({ plate: name, cell_line })),
      ...first.map(({ name }) => ({ plate: name, kind: "day-zero" })),
    ];
  }

  /** Edits that take the prefilled lines out again, for when the wells get lines of their own. */
  withoutPrefilled() {
    const prefilled = this.#plates.filter(({ name, cell_line }) => cell_line && this.#drawing.at({ plate: name }).cell_line === cell_line);
    return prefilled.map((plate) => this.#edit(plate, { cell_line: "" }));
  }

  /** Edits that give each plate without a cell line the one that its name may be. */
  linesFromNames() {
    const lacking = new Set(this.show());
    const named = this.#plates.filter(({ name, possible_line }) => possible_line && lacking.has(name));
    return named.map((plate) => this.#edit(plate, { cell_line: plate.possible_line }));
  }

  /** Gives the names of the plates that have no cell line. */
  show() {
    const inWells = new Set(this.#drawing.rows.filter((row) => namesLine(row) && (row.well || !row.plate)).map((row) => row.plate ?? ""));
    const lacking = [];
    for (const { name, inputs } of this.#plates) {
      const row = this.#drawing.at({ plate: name });
      const isAmong = (names) => names.has("") || names.has(name);
      const given = isAmong(inWells) ? "As in the wells" : isAmong(this.#elsewhere) ? "As in the other map" : "";
      for (const column of TYPED) inputs[column].value = row[column] ?? "";
      inputs.kind.checked = row.kind === "day-zero";
      inputs.cell_line.placeholder = given;
      if (!row.cell_line && !given) lacking.push(name);
    }
    return lacking;
  }

  #rowOf(input) {
    return input.closest("tr").sectionRowIndex;
  }

  #edit(plate, fields) {
    return [{ plate: plate.name }, withFields(fields)];
  }

  /** Cells from a spreadsheet fill the table from here on or, if they start with plates' names, those plates. */
  #paste(event) {
    const { target, clipboardData } = event;
    const text = clipboardData.getData("text").trimEnd();
    if (!TYPED.includes(target.dataset.column) || !/[\t\r\n]/.test(text)) return;
    event.preventDefault();
    const lines = text.split(/\r\n|\r|\n/).map((line) => line.split("\t").map((cell) => cell.trim()));
    const byName = new Map(this.#plates.map((plate) => [plate.name, plate]));
    const isNamed = lines.some((cells) => cells.length > 1 && byName.has(cells[0]));
    const columns = TYPED.slice(TYPED.indexOf(target.dataset.column));
    const edits = lines.flatMap((cells, at) => {
      const plate = isNamed ? byName.get(cells.shift()) : this.#plates[this.#rowOf(target) + at];
      const fields = cells.slice(0, columns.length).map((cell, across) => [columns[across], cell]);
      return plate ? [this.#edit(plate, Object.fromEntries(fields))] : [];
    });
    this.#drawing.change(edits);
    target.dispatchEvent(new CustomEvent("pasted", { bubbles: true, detail: { used: edits.length, given: lines.length } }));
  }
}
