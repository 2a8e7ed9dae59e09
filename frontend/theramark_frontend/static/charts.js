// <plot-figure>. Reports carry this file inline, so it imports nothing.
const PAPER = { paper_bgcolor: "#ffffff", plot_bgcolor: "#ffffff" };

// Figures are drawn as they near the screen, so that a long page opens at once.
const nearScreen = new IntersectionObserver(
  (entries) => {
    for (const entry of entries) if (entry.isIntersecting) entry.target.draw();
  },
  { rootMargin: "600px" },
);

class PlotFigure extends HTMLElement {
  connectedCallback() {
    this.plot = this.querySelector(".plot");
    this.onclick = ({ target }) => {
      if (target.dataset.format) this.download(target.dataset.format);
    };
    nearScreen.observe(this);
  }

  disconnectedCallback() {
    nearScreen.unobserve(this);
    if (this.plot.data) Plotly.purge(this.plot);
  }

  get figure() {
    return JSON.parse(this.querySelector("script").textContent);
  }

  async draw() {
    nearScreen.unobserve(this);
    const { data, layout } = this.figure;
    layout.font = { ...layout.font, color: getComputedStyle(this).color };
    this.plot.style.minWidth = `${layout.meta?.min_width ?? 0}px`;
    await Plotly.newPlot(this.plot, data, layout, JSON.parse(this.dataset.config));
    this.plot.on("plotly_click", ({ points }) => this.follow(points[0].customdata));
  }

  follow(link) {
    if (typeof link !== "string" || !link) return;
    this.dispatchEvent(new CustomEvent("follow", { detail: link, bubbles: true }));
  }

  recolour() {
    if (this.plot.data) Plotly.relayout(this.plot, { "font.color": getComputedStyle(this).color });
  }

  /** Always dark on white, as for a paper, whatever the page's theme. */
  download(format) {
    const { data, layout } = this.figure;
    const size = { width: this.plot.clientWidth, height: layout.height, scale: format === "png" ? 3 : 1 };
    const options = { format, filename: this.dataset.name, ...size };
    Plotly.downloadImage({ data, layout: { ...layout, ...PAPER } }, options);
  }
}
customElements.define("plot-figure", PlotFigure);

function recolourAll() {
  for (const figure of document.querySelectorAll("plot-figure")) figure.recolour();
}
document.addEventListener("theme", recolourAll);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", recolourAll);
