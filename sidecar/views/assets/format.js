"use strict";
// Log text reaches the page only as text nodes, through `el`. Nothing here parses HTML.

function el(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.flat().filter((child) => child !== null && child !== undefined && child !== false));
  return node;
}

function button(className, label, onClick) {
  const node = el("button", className, label);
  node.type = "button";
  node.addEventListener("click", onClick);
  return node;
}

function tabs(names, current, onPick) {
  return names.map((name) => {
    const tab = button("", name, () => onPick(name));
    tab.setAttribute("aria-pressed", String(name === current));
    return tab;
  });
}

// Each column is [heading, class, function of a row]. A column that is empty in every row is left out.
function table(columns, rows) {
  const cells = rows.map((row) => columns.map((column) => column[2](row)));
  const used = columns.map((_, index) => index).filter((index) => cells.some((row) => row[index]));
  const line = (tag, values) => el("tr", "", used.map((index) => {
    const cell = el(tag, columns[index][1], values[index] || null);
    cell.dataset.heading = columns[index][0];
    return cell;
  }));
  const head = el("thead", "", line("th", columns.map((column) => column[0])));
  return el("div", "scroll", el("table", "", head, el("tbody", "", cells.map((row) => line("td", row)))));
}

const count = (number) => number.toLocaleString("en-US");
const clock = (time) => (time ? new Date(time).toISOString().slice(11, 19) : "");

function duration(seconds) {
  const whole = Math.round(seconds);
  if (seconds < 59.95) return `${seconds.toFixed(seconds < 10 ? 1 : 0)}s`;
  if (whole < 3600) return `${Math.floor(whole / 60)}m${whole % 60}s`;
  if (whole < 86400) return `${Math.floor(whole / 3600)}h${Math.floor((whole % 3600) / 60)}m`;
  return `${Math.floor(whole / 86400)}d${Math.floor((whole % 86400) / 3600)}h`;
}

function size(bytes) {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 4);
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

function shortfall(row) {
  const inBytes = (name) => /^(memory$|ephemeral-storage$|hugepages-)/.test(name);
  return Object.entries(row.shortfall)
    .map(([name, amount]) => `${inBytes(name) ? size(amount) : count(amount)} ${name}`)
    .join(", ");
}
