const CHART = { width: 440, height: 200, left: 46, right: 8, top: 10, bottom: 22 };

function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function roundUp(value) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(value, 2)));
  return [12, 16, 20, 30, 40, 60, 80, 100].map((step) => (step * unit) / 10).find((top) => top >= value && top % 2 === 0);
}

// A value stands for the time since the point before it, so the lines are steps.
function chart(times, series, what) {
  const lines = Object.entries(series);
  const start = times[0], span = Math.max(times.at(-1) - start, 1);
  const top = roundUp(Math.max(...lines.flatMap(([, values]) => values)));
  const floor = CHART.height - CHART.bottom, right = CHART.width - CHART.right;
  const x = (time) => CHART.left + ((time - start) / span) * (right - CHART.left);
  const y = (value) => floor - (value / top) * (floor - CHART.top);
  const when = (time) => new Date(time * 1000).toISOString().replace("T", " ").slice(...(span > 86400 ? [5, 16] : [11, 19]));

  const grid = [0, top / 2, top].flatMap((value) => [
    svg("line", { x1: CHART.left, x2: right, y1: y(value), y2: y(value) }),
    svg("text", { x: CHART.left - 6, y: y(value) + 4, "text-anchor": "end" }, count(value)),
  ]);
  const labels = ["start", "middle", "end"].map((anchor, index) => {
    const time = start + (span * index) / 2;
    return svg("text", { x: x(time), y: CHART.height - 5, "text-anchor": anchor }, when(time) + (index === 2 ? " UTC" : ""));
  });
  const paths = lines.map(([, values], index) => {
    const steps = values.map((value, at) => `V${y(value).toFixed(1)}H${x(times[at]).toFixed(1)}`).join("");
    return svg("path", { class: `series-${index}`, d: `M${x(start)},${y(values[0])}${steps}` });
  });
  const tips = times.slice(1).map((time, before) => {
    const text = [when(time), ...lines.map(([name, values]) => `${name}: ${count(values[before + 1])}`)].join("\n");
    const box = { x: x(times[before]), width: x(time) - x(times[before]), y: CHART.top, height: floor - CHART.top };
    return svg("rect", box, svg("title", {}, text));
  });
  const frame = { viewBox: `0 0 ${CHART.width} ${CHART.height}`, role: "img", "aria-label": what };
  const legend = lines.map(([name], index) => el("span", "", el("span", `series-${index}`, "\u25a0 "), name));
  return [svg("svg", frame, ...grid, ...labels, ...paths, ...tips), el("div", "legend", legend), el("p", "quiet", what)];
}
