import { html, useEffect, useRef, useState } from "./assets/ui.js";
import { t } from "./assets/words.js";

const HEIGHT = 170;
const COLOURS = ["--accent", "--warn", "--bad", "--dim"];
const WHOLE_STEPS = [0, 1, 2, 3, 4, 5, 6].flatMap((power) => [1, 2, 5].map((step) => step * 10 ** power));
const darkScheme = matchMedia("(prefers-color-scheme: dark)");

const colour = (name) => () => getComputedStyle(document.documentElement).getPropertyValue(name);
const clock = (seconds) => new Date(seconds * 1000).toLocaleTimeString("sv", { timeStyle: "short" });
const figure = (value) => value?.toLocaleString("en", { maximumFractionDigits: 3 }) ?? "–";

function options(labels, minutes, whole) {
  const axis = { stroke: colour("--dim"), ticks: { show: false }, grid: { stroke: colour("--line"), width: 1 } };
  // Away from the cursor, the legend shows each line's last value.
  const legend = (plot, value, lineIndex, pointIndex) =>
    figure(pointIndex === null ? plot.data[lineIndex]?.findLast((each) => each != null) : value);
  return {
    cursor: { y: false, drag: { x: false } },
    scales: {
      x: { range: () => [Date.now() / 1000 - minutes * 60, Date.now() / 1000] },
      y: { range: (_plot, _least, most) => [0, most * 1.15 || 1] },
    },
    axes: [
      { ...axis, size: 26, space: 70, grid: { show: false }, values: (_, ticks) => ticks.map(clock) },
      { ...axis, size: 48, ...(whole && { incrs: WHOLE_STEPS }) },
    ],
    series: [
      { label: t("when"), value: (_, seconds) => (seconds ? clock(seconds) : t("latest")) },
      ...labels.map((name, index) => {
        const stroke = colour(COLOURS[index]);
        return {
          label: t(`metric.${name}`),
          stroke,
          width: 1.75,
          value: legend,
          points: { show: true, size: 4, fill: stroke },
        };
      }),
    ],
  };
}

function line(series, name) {
  const points = series.find((each) => each.name === name)?.points ?? [];
  const sorted = points.map(([at, value]) => [Date.parse(at) / 1000, Number(value)]).sort(([a], [b]) => a - b);
  return [sorted.map(([at]) => at), sorted.map(([, value]) => value)];
}

const columns = (series, labels) => uPlot.join(labels.map((name) => line(series, name)));

/** One line for each metric that `labels` names. */
export function Chart({ series, labels, minutes, whole }) {
  const element = useRef();
  const [plot, setPlot] = useState();
  useEffect(() => {
    const box = element.current;
    const size = () => ({ width: box.clientWidth, height: HEIGHT });
    const made = new uPlot({ ...options(labels, minutes, whole), ...size() }, columns(series, labels), box);
    const resizing = new ResizeObserver(() => made.setSize(size()));
    const recolour = () => made.redraw();
    resizing.observe(box);
    darkScheme.addEventListener("change", recolour);
    setPlot(made);
    return () => {
      resizing.disconnect();
      darkScheme.removeEventListener("change", recolour);
      made.destroy();
    };
  }, [minutes]);
  useEffect(() => {
    plot?.setData(columns(series, labels));
  }, [series]);
  return html`<div class="chart" ref=${element}></div>`;
}
