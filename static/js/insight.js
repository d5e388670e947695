// Draws the Insight page's charts in the colours of the page.

const SERIES_COLOURS = ["primary", "success", "warning", "danger", "muted"];
const POINT_STYLES = ["circle", "rect", "triangle", "rectRot", "rectRounded"];

// A canvas cannot read light-dark(), so an element resolves it.
function resolveColour(element, role) {
  element.style.color = `var(--color-${role})`;
  return getComputedStyle(element).color;
}

function drawCharts() {
  for (const canvas of document.querySelectorAll("canvas[data-measure]")) {
    const { labels, series } = JSON.parse(document.getElementById("chart-data").textContent);
    const { measure, type } = canvas.dataset;
    const stacked = type === "bar";
    const datasets = series.map((each, index) => {
      const colour = resolveColour(canvas, SERIES_COLOURS[index]);
      const look = { backgroundColor: colour, borderColor: colour, pointStyle: POINT_STYLES[index], maxBarThickness: 32 };
      return { label: each.name, data: each[measure], ...look };
    });
    Chart.defaults.color = resolveColour(canvas, "muted");
    Chart.defaults.font.family = getComputedStyle(canvas).fontFamily;
    Chart.getChart(canvas)?.destroy();
    new Chart(canvas, {
      type,
      data: { labels, datasets },
      options: {
        animation: false,
        maintainAspectRatio: false,
        interaction: { mode: "index", intersect: false },
        plugins: { legend: { position: "bottom", labels: { usePointStyle: true, boxHeight: 7 } } },
        scales: {
          x: { stacked, grid: { display: false }, ticks: { maxTicksLimit: 7, maxRotation: 0 } },
          y: { stacked, beginAtZero: true, grid: { color: resolveColour(canvas, "line") }, ticks: { precision: 0, maxTicksLimit: 5 } },
        },
      },
    });
  }
}

drawCharts();
document.addEventListener("htmx:afterSettle", drawCharts);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawCharts);
