// How wells show what they hold: a colour and a mark for each drug or control, and their legend.
import { isControl } from "./map-drawing.js";

const CONTROLS = {
  control: { mark: "V", name: "Vehicle" },
  blank: { mark: "B", name: "Blank" },
  positive: { mark: "P", name: "Positive control" },
  "day-zero": { mark: "D0", name: "Day zero" },
  unused: { mark: "×", name: "Not used" },
};
// Okabe and Ito's colours, which stay apart for colour-blind eyes.
const COLOURS = ["#56b4e9", "#e69f00", "#009e73", "#cc79a7", "#0072b2", "#d55e00", "#f0e442"];
const FAINTEST = 18;
const STRONGEST = 70;

const element = (tag, className, textContent = "") => Object.assign(document.createElement(tag), { className, textContent });
const distinct = (values) => [...new Set(values)].filter(Boolean);
const drugsIn = (row) => (isControl(row) ? [] : [row.drug, row.partner].filter(Boolean));
const lettered = (at) => (at < 26 ? "" : lettered(Math.floor(at / 26) - 1)) + String.fromCharCode(97 + (at % 26));

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const rounded = (dose, digits = 3) => (dose && Number.isFinite(+dose) ? String(+(+dose).toPrecision(digits)) : (dose ?? ""));

/** In the few characters that a well has room for. */
function shortDose(dose) {
  if (!(+dose > 0 && +dose < 0.001)) return rounded(dose, +dose < 1 ? 2 : 3);
  if (+dose >= 0.0001) return rounded(dose, 1);
  const [digit, power] = (+dose).toExponential(0).split("e-");
  return `${digit}×10⁻${power.replace(/\d/g, (each) => "⁰¹²³⁴⁵⁶⁷⁸⁹"[each])}`;
}

export function inWords(row) {
  const given = (name, dose, unit) => name && [name, rounded(dose), unit].filter(Boolean).join(" ");
  const drugs = [given(row.drug, row.dose, row.unit), given(row.partner, row.partner_dose, row.partner_unit)];
  const held = isControl(row) ? CONTROLS[row.kind].name : drugs.filter(Boolean).join(" + ");
  return [held, row.cell_line].filter(Boolean).join(", ") || "empty";
}

/** The marks and colours for one plate's `rows`. The drugs of the `earlier` looks keep their order. */
export class Looks {
  constructor(rows, earlier) {
    const drugs = new Set(rows.flatMap(drugsIn));
    this.drugs = distinct([...(earlier?.drugs ?? []), ...drugs]).filter((drug) => drugs.has(drug));
    this.lines = distinct(rows.map((row) => row.cell_line));
    this.doses = new Map(this.drugs.map((drug) => [drug, []]));
    for (const row of rows.filter((each) => !isControl(each))) {
      this.doses.get(row.drug)?.push(+row.dose);
      this.doses.get(row.partner)?.push(+row.partner_dose);
    }
    for (const [drug, doses] of this.doses) this.doses.set(drug, distinct(doses).sort((a, b) => a - b));
  }

  /** The disc that stands for a well's contents. */
  disc(row) {
    const disc = element("span", "disc");
    disc.ariaHidden = "true";
    const drugs = drugsIn(row);
    if (isControl(row)) {
      disc.dataset.kind = row.kind;
      disc.append(element("b", "", CONTROLS[row.kind].mark));
    } else if (drugs.length) {
      const doses = [row.drug && row.dose, row.partner && row.partner_dose].filter(Boolean);
      const tints = drugs.map((drug, at) => this.#tint(drug, doses[at]));
      disc.dataset.kind = drugs.length > 1 ? "pair" : "drug";
      disc.style.background = `linear-gradient(135deg, ${tints[0]} 50%, ${tints.at(-1)} 50%)`;
      disc.append(element("b", "", drugs.map((drug) => this.drugs.indexOf(drug) + 1).join("+")));
      if (drugs.length === 1) disc.append(element("small", "", shortDose(doses[0])));
    }
    if (row.cell_line) disc.append(element("i", "", lettered(this.lines.indexOf(row.cell_line))));
    return disc;
  }

  /** An entry for each thing that some of the `wells` hold. Pressing it calls `choose` with those. */
  legend(wells, choose) {
    const entry = (name, sample, holds, detail = "") => {
      const holders = wells.filter(({ row }) => holds(row));
      if (!holders.length) return [];
      const button = Object.assign(element("button", "quiet"), { type: "button", title: "Select these wells" });
      const facts = [detail, counted(holders.length, "well")].filter(Boolean).join(", ");
      button.append(this.disc(sample), element("span", "", name), " ", element("span", "muted", facts));
      button.onclick = () => choose(holders.map(({ place }) => place));
      const item = element("li", "");
      item.append(button);
      return [item];
    };
    return [
      ...Object.entries(CONTROLS).flatMap(([kind, { name }]) => entry(name, { kind }, (row) => row.kind === kind)),
      ...this.drugs.flatMap((drug) => entry(drug, { drug }, (row) => drugsIn(row).includes(drug), counted(this.doses.get(drug).length, "dose"))),
      ...this.lines.flatMap((line) => entry(line, { cell_line: line }, (row) => row.cell_line === line)),
    ];
  }

  #tint(drug, dose) {
    const doses = this.doses.get(drug);
    const share = dose ? (doses.indexOf(+dose) + 1) / Math.max(doses.length, 1) : 1;
    const colour = COLOURS[this.drugs.indexOf(drug) % COLOURS.length];
    return `color-mix(in srgb, ${colour} ${FAINTEST + share * (STRONGEST - FAINTEST)}%, var(--surface))`;
  }
}

/** Each value's share of the way from the plate's weak signals to its strong ones. A wild well does not count. */
export function shadesOf(values) {
  const sorted = values.filter((value) => value !== null).sort((a, b) => a - b);
  const spare = Math.floor(sorted.length / 50);
  const [low, high] = [sorted[spare], sorted.at(-1 - spare)];
  return values.map((value) => (value === null ? null : Math.min(Math.max((value - low) / (high - low || 1), 0), 1)));
}
