// Tables, each with the meanings of its columns.

// Children are appended as nodes or as text, never parsed as HTML.
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const box = (className, ...children) => element("div", { className }, ...children);
const count = (n, one, many = `${one}s`) => `${n.toLocaleString("en")} ${n === 1 ? one : many}`;

function format(value, column) {
  if (typeof value !== "number") return String(value ?? "");
  if (/^p\d$/.test(column)) return value.toFixed(2);
  if (["score", "G", "rhat"].includes(column)) return value.toFixed(3);
  return Number.isInteger(value) || Math.abs(value) >= 100 ? value.toFixed(0) : value.toPrecision(3);
}

// Those that hold something. A column that early rows lack still follows its neighbour.
function columnsOf(rows) {
  const columns = [];
  for (const row of rows) {
    let at = -1;
    for (const name of Object.keys(row).filter((key) => row[key] !== null))
      if (columns.includes(name)) at = columns.indexOf(name);
      else columns.splice(++at, 0, name);
  }
  return columns;
}

function meanings(columns) {
  const terms = [...new Set(columns.map(termOf))];
  const entry = (term) => box("", element("dt", {}, term), " ", element("dd", {}, GLOSSARY[term] ?? ""));
  return element("dl", {}, ...terms.map(entry));
}

// A cell such as "5.1 ± 0.4" or "< 2.0" sorts by its number, and a name as text.
function compare(a, b, column) {
  if (column === "sky" || column === "name" || column === "status")
    return (a ?? "").localeCompare(b ?? "", "en", { numeric: true });
  const [first, second] = [a, b].map((cell) => parseFloat(String(cell).replace("<", "")));
  return Number.isNaN(first) || Number.isNaN(second) ? Number.isNaN(second) - Number.isNaN(first) : first - second;
}

// Headings sort it, and a long one gets a filter and pages. `choose` is given a clicked row's index.
function table(rows, { id = "", className = "", choose, perPage = 10 } = {}) {
  const columns = columnsOf(rows), view = { column: null, sign: 1, page: 0 }, isLong = rows.length > perPage;
  const holder = element("div", { id, className: `scroll ${className}` }), place = element("span", {});
  const filter = element("input", { type: "search", placeholder: "Filter", ariaLabel: "Filter", oninput: () => show({ page: 0 }) });
  const turn = (label, by) => element("button", { onclick: () => show({ page: view.page + by }) }, label);

  function heading(column) {
    const isSorted = view.column === column, arrow = isSorted ? (view.sign > 0 ? " ▲" : " ▼") : "";
    const onclick = () => show({ column, sign: isSorted ? -view.sign : 1, page: 0 });
    return element("th", { onclick }, column.replaceAll("_", " ") + arrow);
  }

  function line(index) {
    const cells = columns.map((name) => element("td", {}, format(rows[index][name], name)));
    cells.forEach((cell, at) => (cell.dataset.label = columns[at]));
    const className = `${rows[index].status ?? ""} ${choose ? "link" : ""}`;
    return element("tr", { className, onclick: () => choose?.(index) }, ...cells);
  }

  function show(changes) {
    const { column, sign } = Object.assign(view, changes), wanted = filter.value.toLowerCase();
    const kept = [...rows.keys()].filter((at) => Object.values(rows[at]).join(" ").toLowerCase().includes(wanted));
    if (column) kept.sort((a, b) => sign * compare(rows[a][column], rows[b][column], column));
    const pages = Math.max(1, Math.ceil(kept.length / perPage));
    view.page = Math.max(0, Math.min(view.page, pages - 1));
    place.textContent = `${view.page + 1} of ${pages}`;
    const head = element("thead", {}, element("tr", {}, ...columns.map(heading)));
    const body = element("tbody", {}, ...kept.slice(view.page * perPage, (view.page + 1) * perPage).map(line));
    holder.replaceChildren(element("table", {}, head, body));
  }

  show({});
  const controls = isLong ? box("controls", filter, turn("Previous", -1), place, turn("Next", 1)) : "";
  return box("explained", box("", holder, controls), meanings(columns));
}

const card = (title, rows, options) =>
  rows?.length ? element("section", {}, element("h3", {}, title), table(rows, options)) : "";
