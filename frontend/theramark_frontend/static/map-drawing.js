// A plate map while it is drawn: its rows, the steps to undo, and a copy that outlasts a reload.
//
// A row is that of the map's CSV. Without a plate it holds for every plate, and without a well for
// its whole plate. Rows and columns that the editor does not show pass through untouched.
const MOST_STEPS = 100;
const NO_DRUG = { drug: "", dose: "", unit: "" };
const NO_PARTNER = { partner: "", partner_dose: "", partner_unit: "" };

const keyOf = ({ plate = "", well = "" }) => JSON.stringify([plate, well]);
const filled = (row) => Object.fromEntries(Object.entries(row).filter(([, text]) => text !== ""));
const saysSomething = (row) => Object.keys(row).some((column) => column !== "plate" && column !== "well");

export const isControl = ({ kind }) => Boolean(kind) && kind !== "treated";
export const namesLine = ({ cell_line }) => Boolean(cell_line) && cell_line !== "no cells";

// Each of these gives a function from a well's row to its new one.
export const asControl = (kind) => (row) => ({ ...row, ...NO_DRUG, ...NO_PARTNER, kind });
export const withFields = (fields) => (row) => ({ ...row, ...fields });
export const withDrug = (fields) => (row) => ({ ...(isControl(row) ? asControl("")(row) : row), ...fields, kind: "treated" });
export const emptied = () => ({});

/** The dose of each of the `places`. Each column or row that has any of them is a step of the series. */
export function dilutionSeries(places, { top, factor, direction, repeats }) {
  const axis = direction === "right" || direction === "left" ? "column" : "row";
  const sign = direction === "right" || direction === "down" ? 1 : -1;
  const steps = [...new Set(places.map((place) => place[axis]))].sort((a, b) => sign * (a - b));
  return places.map((place) => Number((top / factor ** Math.floor(steps.indexOf(place[axis]) / repeats)).toPrecision(6)));
}

function byPlace(rows) {
  return Map.groupBy(rows.map(filled), keyOf);
}

export class Drawing extends EventTarget {
  #saved;
  #store;
  #rows;
  #past = [];
  #future = [];

  /** `store` names the copy in the tab. */
  constructor(rows, store) {
    super();
    const kept = JSON.parse(sessionStorage.getItem(store));
    this.#store = store;
    this.#saved = byPlace(rows);
    this.#rows = kept ? byPlace(kept) : this.#saved;
    if (kept) this.#past.push(this.#saved);
  }

  get rows() {
    return [...this.#rows.values()].flat();
  }

  get isChanged() {
    return this.#rows !== this.#saved;
  }

  get canUndo() {
    return this.#past.length > 0;
  }

  get canRedo() {
    return this.#future.length > 0;
  }

  /** All that the map says of a place, which may be in several rows. */
  at(place) {
    return Object.assign({}, ...(this.#rows.get(keyOf(place)) ?? []));
  }

  /** One step to undo. `edits` pairs a place with a function that changes its row. */
  change(edits) {
    const rows = new Map(this.#rows);
    for (const [place, edit] of edits) {
      const row = filled({ ...edit(this.at(place)), ...place });
      if (saysSomething(row)) rows.set(keyOf(place), [row]);
      else rows.delete(keyOf(place));
    }
    this.#past = [...this.#past.slice(1 - MOST_STEPS), this.#rows];
    this.#future = [];
    this.#moveTo(rows);
  }

  undo() {
    if (!this.canUndo) return;
    this.#future.push(this.#rows);
    this.#moveTo(this.#past.pop());
  }

  redo() {
    if (!this.canRedo) return;
    this.#past.push(this.#rows);
    this.#moveTo(this.#future.pop());
  }

  /** Once it is saved, or given up. */
  close() {
    this.#saved = this.#rows;
    sessionStorage.removeItem(this.#store);
  }

  #moveTo(rows) {
    this.#rows = rows;
    sessionStorage.removeItem(this.#store);
    try {
      if (this.isChanged) sessionStorage.setItem(this.#store, JSON.stringify(this.rows));
    } catch {
      // The tab's storage is full. Leaving the page still asks first.
    }
    this.dispatchEvent(new Event("changed"));
  }
}
