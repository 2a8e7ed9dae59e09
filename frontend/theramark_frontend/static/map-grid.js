// The wells of a plate as an ARIA grid, selected by pointer or keyboard. It sends "selected".
const ARROWS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

const clamp = (value, count) => Math.min(Math.max(value, 0), count - 1);
const isBetween = (value, one, other) => Math.min(one, other) <= value && value <= Math.max(one, other);

export class WellGrid extends EventTarget {
  /** Each has its `row`, `column`, `well` (the name) and `cell`. */
  places = [];
  selected = new Set();
  /** A finger has no Ctrl key. */
  alwaysAdds = false;
  #table;
  #rows;
  #columns;
  // A heading stands for a place without a row or without a column.
  #placeOf = new Map();
  #cursor;
  // The rectangle that is being stretched: its first corner, and the selection that it changes.
  #stretch;
  #beforeDrag;

  constructor(table) {
    super();
    this.#table = table;
    table.onpointerdown = (event) => this.#press(event);
    table.onpointermove = (event) => this.#drag(event);
    table.onpointerup = () => (this.#beforeDrag = undefined);
    table.onpointercancel = () => {
      // The finger was scrolling.
      if (this.#beforeDrag) this.select(this.#beforeDrag);
      this.#beforeDrag = undefined;
    };
    table.onkeydown = (event) => this.#key(event);
  }

  build(rowNames, columns) {
    [this.#rows, this.#columns] = [rowNames.length, columns];
    this.#placeOf.clear();
    this.#table.replaceChildren();
    this.#table.dataset.size = rowNames.length * columns;
    const numbers = [...Array(columns).keys()];
    const top = this.#table.createTHead().insertRow();
    this.#addHeading(top, "All", "col", {});
    for (const column of numbers) this.#addHeading(top, column + 1, "col", { column });
    const body = this.#table.createTBody();
    this.places = rowNames.flatMap((name, row) => {
      const line = body.insertRow();
      this.#addHeading(line, name, "row", { row });
      return numbers.map((column) => this.#addWell(line, { row, column, well: name + (column + 1) }));
    });
    this.#cursor = this.places[0];
    this.#cursor.cell.tabIndex = 0;
    this.select([]);
  }

  select(places) {
    this.#stretch = undefined;
    this.#show(new Set(places));
  }

  focus() {
    this.#cursor.cell.focus();
  }

  #addHeading(line, textContent, scope, place) {
    const cell = Object.assign(document.createElement("th"), { textContent, scope });
    this.#placeOf.set(line.appendChild(cell), place);
  }

  #addWell(line, place) {
    place.cell = Object.assign(line.insertCell(), { tabIndex: -1, ariaSelected: "false" });
    place.cell.dataset.well = place.well;
    this.#placeOf.set(place.cell, place);
    return place;
  }

  #show(selected) {
    for (const place of this.places) {
      if (selected.has(place) !== this.selected.has(place)) place.cell.ariaSelected = selected.has(place);
    }
    this.selected = selected;
    this.dispatchEvent(new Event("selected"));
  }

  #within(from, to) {
    const spans = (place, axis) => from[axis] === undefined || to[axis] === undefined || isBetween(place[axis], from[axis], to[axis]);
    return this.places.filter((place) => spans(place, "row") && spans(place, "column"));
  }

  /** With `keeps`, the other wells stay selected, and those that already were are taken out. */
  #begin(from, keeps) {
    const removes = keeps && this.#within(from, from).every((place) => this.selected.has(place));
    this.#stretch = { from, removes, base: keeps ? this.selected : new Set() };
  }

  #stretchTo(to) {
    const { from, removes, base } = this.#stretch;
    const selected = new Set(base);
    for (const place of this.#within(from, to)) selected[removes ? "delete" : "add"](place);
    this.#show(selected);
  }

  #moveCursor(row, column, options) {
    this.#cursor.cell.tabIndex = -1;
    this.#cursor = this.places[clamp(row, this.#rows) * this.#columns + clamp(column, this.#columns)];
    this.#cursor.cell.tabIndex = 0;
    this.#cursor.cell.focus(options);
  }

  #press(event) {
    const place = this.#placeOf.get(event.target.closest("td, th"));
    if (!place || event.button !== 0) return;
    event.preventDefault();
    this.#table.setPointerCapture(event.pointerId);
    this.#beforeDrag = this.selected;
    if (!(event.shiftKey && this.#stretch)) this.#begin(place, event.ctrlKey || event.metaKey || this.alwaysAdds);
    this.#stretchTo(place);
    this.#moveCursor(place.row ?? 0, place.column ?? 0, { preventScroll: true, focusVisible: false });
  }

  #drag({ clientX, clientY }) {
    if (!this.#beforeDrag || !this.#stretch) return;
    const place = this.#placeOf.get(document.elementFromPoint(clientX, clientY)?.closest("td, th"));
    if (!place) return;
    // Straying onto a heading reaches the plate's edge.
    const to = { row: place.row ?? 0, column: place.column ?? 0 };
    this.#stretchTo(to);
    this.#moveCursor(to.row, to.column, { preventScroll: true, focusVisible: false });
  }

  #key(event) {
    const { key, shiftKey } = event;
    const withControl = event.ctrlKey || event.metaKey;
    const from = this.#cursor;
    const step = { ...ARROWS, Home: [0, -Infinity], End: [0, Infinity], PageUp: [-Infinity, 0], PageDown: [Infinity, 0] }[key];
    if (step && !event.altKey) {
      this.#moveCursor(from.row + step[0], from.column + step[1]);
      if (shiftKey && !this.#stretch) this.#begin(from, true);
      if (!shiftKey && !withControl) this.#begin(this.#cursor, false);
      if (shiftKey || !withControl) this.#stretchTo(this.#cursor);
      else this.#stretch = undefined;
    } else if (key === " ") {
      const place = shiftKey ? { row: from.row } : withControl ? { column: from.column } : from;
      this.#begin(place, place === from);
      this.#stretchTo(place);
    } else if (key === "a" && withControl) this.select(this.places);
    else if (key === "Escape") this.select([]);
    else return;
    event.preventDefault();
  }
}
