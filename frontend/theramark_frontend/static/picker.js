// <name-picker>: a list of checkboxes behind one line, with a filter.
class NamePicker extends HTMLElement {
  connectedCallback() {
    this.boxes = [...this.querySelectorAll("[type=checkbox]")];
    this.onchange = () => this.summarise();
    this.oninput = ({ target }) => {
      if (target.type === "search") this.filter(target.value.trim().toLowerCase());
    };
    this.onclick = ({ target }) => {
      const { pick, preset } = target.dataset;
      if (pick) this.tick((box) => pick === "shown" && (box.checked || !box.parentElement.hidden));
      if (!preset) return;
      const names = new Set(JSON.parse(preset));
      this.tick((box) => names.has(box.value));
      this.close();
    };
    this.onkeydown = (event) => {
      if (event.key === "Enter" && event.target.type === "search") event.preventDefault();
      if (event.key !== "Escape") return;
      this.close();
      this.querySelector("summary").focus();
    };
    this.summarise();
  }

  close() {
    this.querySelector("details").open = false;
  }

  filter(text) {
    for (const { parentElement: label } of this.boxes) {
      label.hidden = !label.textContent.toLowerCase().includes(text);
    }
  }

  tick(isWanted) {
    for (const box of this.boxes) box.checked = isWanted(box);
    this.dispatchEvent(new Event("change", { bubbles: true }));
  }

  summarise() {
    const names = this.boxes.filter((box) => box.checked).map((box) => box.value);
    const more = names.length > 3 ? ` and ${names.length - 3} more` : "";
    this.querySelector("summary").textContent = names.slice(0, 3).join(", ") + more || this.dataset.empty;
  }
}
customElements.define("name-picker", NamePicker);

document.addEventListener("click", ({ target }) => {
  for (const picker of document.querySelectorAll("name-picker")) {
    if (!picker.contains(target)) picker.close();
  }
});
