// Tables, each with the meanings of its columns.
const TEXT_COLUMNS = ["sky", "name", "warnings"], SHARE_COLUMNS = ["right", "holds the truth"];
const numbered = (name, rows) => rows.map((row, index) => ({ [name]: index + 1, ...row }));
const titleOf = (column) => column.replaceAll("_", " ");
const searchable = (words) => words.toLowerCase().replaceAll("−", "-");

function format(value, column) {
  if (typeof value !== "number") return String(value ?? "");
  if (SHARE_COLUMNS.includes(column)) return `${(100 * value).toFixed(1)}%`;
  if (/^p\d$/.test(column)) return value.toFixed(2);
  if (["score", "G", "rhat"].includes(column)) return value.toFixed(3);
  return Number.isInteger(value) || Math.abs(value) >= 100 ? value.toFixed(0) : value.toPrecision(3);
}

// Those that hold something. A column that early rows lack still follows its neighbour.
function columnsOf(rows) {
  const columns = [];
  for (const row of rows) {
    let at = -1;
    for (const name of Object.keys(row))
      if (columns.includes(name)) at = columns.indexOf(name);
      else columns.splice(++at, 0, name);
  }
  return columns.filter((name) => rows.some((row) => row[name] != null));
}

function meanings(columns) {
  const terms = [...new Set(columns.map(termOf))];
  return element("dl", {}, ...terms.map((term) => box("", element("dt", {}, term), " ", element("dd", {}, GLOSSARY[term] ?? ""))));
}

// A cell such as "5.1 ± 0.4" or "< 2.0" sorts by its number. Empty cells come last either way.
function compare(a, b, column, sign) {
  if (a == null || b == null) return (a == null) - (b == null);
  const [first, second] = [a, b].map((cell) => parseFloat(String(cell).replace("<", "")));
  const isText = TEXT_COLUMNS.includes(column) || Number.isNaN(first - second);
  return sign * (isText ? String(a).localeCompare(b, "en", { numeric: true }) : first - second);
}

// So that the values of a row stand apart.
function withPaleError(words, column) {
  const at = TEXT_COLUMNS.includes(column) ? -1 : words.search(/ ±| \+\S+\/−/);
  return at < 0 ? words : element("span", {}, words.slice(0, at), element("small", {}, words.slice(at)));
}

// A table that is too wide shows each row as a block of labelled cells, so that none is hidden.
// It stays so until the width changes, or its controls could vanish while they are in use.
function fitTables() {
  for (const holder of document.querySelectorAll(".explained")) {
    if (holder.stackedAt === holder.clientWidth) continue;
    holder.classList.remove("stacked");
    const isWide = holder.querySelector("table").offsetWidth > holder.clientWidth;
    holder.classList.toggle("stacked", isWide);
    holder.stackedAt = isWide ? holder.clientWidth : null;
  }
}

// It can be sorted, and a long one gets a filter and pages. Rows go by their index in `rows`.
// `link(index)` gives the place that a row leads to, if any.
// `onOrder(indices)` is told the rows that are listed, whenever the reader changes or uses them.
class Table {
  constructor(rows, { id = "", className = "", link, onOrder, perPage = 10 } = {}) {
    Object.assign(this, { rows, link, onOrder, perPage, columns: columnsOf(rows) });
    Object.assign(this, { order: [...rows.keys()], page: 0, chosen: -1, sorted: "", sign: 1 });
    this.headings = this.columns.map((column) => this.heading(column));
    this.body = element("tbody", {});
    const cells = element("table", {}, element("thead", {}, element("tr", {}, ...this.headings)), this.body);
    const whole = box("", this.sorting(), this.paging(), cells);
    this.node = element("div", { id, className: `explained ${className}`, table: this }, whole, meanings(this.columns));
    this.draw();
  }

  heading(column) {
    const onclick = () => this.sort(column, this.sorted === column ? -this.sign : 1);
    const title = this.rows.length > 1 ? element("button", { onclick }, titleOf(column)) : titleOf(column);
    return element("th", { scope: "col", className: TEXT_COLUMNS.includes(column) ? column : "" }, title);
  }

  // In place of the headings, when the rows are stacked.
  sorting() {
    const options = this.columns.map((value) => element("option", { value }, titleOf(value)));
    this.menu = element("select", { onchange: () => this.sort(this.menu.value, 1) }, ...options);
    this.reverse = element("button", { ariaPressed: "false", onclick: () => this.sort(this.menu.value, -this.sign) }, "Reverse");
    return this.rows.length > 1 ? box("controls sorting", element("label", {}, "Sort by ", this.menu), this.reverse) : "";
  }

  paging() {
    this.filter = element("input", { type: "search", placeholder: "Filter", ariaLabel: "Filter", oninput: () => this.list() });
    this.earlier = element("button", { onclick: () => this.turn(this.page - 1) }, "Previous page");
    this.later = element("button", { onclick: () => this.turn(this.page + 1) }, "Next page");
    this.status = element("span", { role: "status" });
    return this.rows.length > this.perPage ? box("controls", this.filter, this.earlier, this.later, this.status) : "";
  }

  sort(column, sign) {
    Object.assign(this, { sorted: column, sign });
    this.headings.forEach((cell, at) => (cell.ariaSort = this.columns[at] !== column ? null : sign > 0 ? "ascending" : "descending"));
    this.menu.value = column;
    this.reverse.ariaPressed = String(sign < 0);
    this.list();
  }

  textsOf(index) {
    return this.columns.map((column) => format(this.rows[index][column], column));
  }

  list() {
    const { rows, sorted, sign } = this, wanted = searchable(this.filter.value.trim());
    this.order = [...rows.keys()].filter((index) => !wanted || searchable(this.textsOf(index).join("\t")).includes(wanted));
    if (sorted) this.order.sort((a, b) => compare(rows[a][sorted], rows[b][sorted], sorted, sign));
    this.turn(0);
    this.onOrder?.(this.order);
  }

  turn(page) {
    if (page === 0 || this.order[page * this.perPage] !== undefined) this.page = page;
    this.draw();
    fitTables();
  }

  // Marks a row, and turns to it if it is listed. −1 is none.
  choose(index) {
    this.chosen = index;
    this.turn(Math.floor(this.order.indexOf(index) / this.perPage));
  }

  // Also undoes a filter that hides it.
  reveal(index) {
    if (!this.order.includes(index)) {
      this.filter.value = "";
      this.list();
    }
    this.choose(index);
    reveal(this.body.querySelector("[aria-current] a") ?? this.body);
  }

  line(index) {
    const place = this.link?.(index), texts = this.textsOf(index);
    const row = element("tr", { className: this.rows[index].status ?? "", ariaCurrent: index === this.chosen ? "true" : null });
    this.columns.forEach((column, at) => {
      const content = place && at === 0 ? element("a", { href: addressOf(place) }, texts[at]) : withPaleError(texts[at], column);
      row.append(element("td", { className: this.headings[at].className }, ...(texts[at] ? [content] : [])));
      row.lastChild.dataset.label = titleOf(column);
    });
    if (place) row.onclick = onPlainClick(() => {
      this.onOrder?.(this.order);
      visit(place);
      revealPlace(place);
    });
    return row;
  }

  // One page of rows, or with `isWhole` all that the filter leaves.
  draw(isWhole = false) {
    const { order, rows } = this, wanted = this.filter.value.trim();
    const first = isWhole ? 0 : this.page * this.perPage, last = isWhole ? order.length : Math.min(first + this.perPage, order.length);
    this.body.replaceChildren();
    for (const index of order.slice(first, last)) this.body.append(this.line(index));
    setUsable(this.earlier, first > 0);
    setUsable(this.later, last < order.length);
    const [from, to, total] = [first + 1, last, order.length].map((n) => n.toLocaleString("en"));
    const filtered = wanted ? ` that match “${wanted}”, among ${rows.length.toLocaleString("en")}` : "";
    this.status.textContent = order.length ? `Rows ${from} to ${to} of ${total}${filtered}` : `No row matches “${wanted}”`;
  }
}

const table = (rows, options) => new Table(rows, options).node;

const card = (title, rows, { note, ...options } = {}) =>
  rows?.length ? element("section", {}, heading(title), paragraph(note), table(rows, options)) : "";
