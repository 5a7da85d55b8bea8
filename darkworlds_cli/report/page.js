"use strict";
const data = JSON.parse(document.getElementById("data").textContent);
const state = { set: data.sets[0], column: null, descending: false, page: 0, sky: null };
const PAGE = 25, SIZE = 720, ANSWER = "#008a4b", TRUTH = "#000";
const LINES = ["#2166ac", "#b2182b", "#008a4b", "#9a6700", "#6a3d9a", "#566074"];
const byId = (id) => document.getElementById(id);

// Children are appended as nodes or as text, never parsed as HTML.
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function format(value, column) {
  if (typeof value !== "number") return String(value ?? "");
  if (column === "ra" || column === "dec") return value.toFixed(5);
  if (/^p\d$/.test(column)) return value.toFixed(2);
  if (Math.abs(value) >= 1e7) return value.toExponential(2);
  return Number.isInteger(value) || Math.abs(value) >= 100 ? value.toFixed(0) : value.toPrecision(3);
}

const columnsOf = (rows) => [...new Set(rows.flatMap(Object.keys))];

function table(rows, columns = columnsOf(rows)) {
  const line = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  const body = rows.map((row) => line("td", columns.map((name) => format(row[name], name))));
  const head = line("th", columns.map((name) => name.replaceAll("_", " ")));
  return element("table", {}, element("thead", {}, head), element("tbody", {}, ...body));
}

const card = (title, rows) =>
  rows?.length ? element("div", { className: "scroll" }, element("h2", {}, title), table(rows)) : "";

function figure(caption, aspect, draw) {
  const canvas = element("canvas", { width: SIZE, height: Math.round(SIZE * aspect) });
  draw(canvas.getContext("2d"), canvas.width, canvas.height);
  return element("figure", {}, canvas, element("figcaption", {}, caption));
}

function stroke(pen, colour, width, points, dash = []) {
  Object.assign(pen, { strokeStyle: colour, lineWidth: width }).setLineDash(dash);
  pen.beginPath();
  points.forEach((point) => pen.lineTo(...point));
  pen.stroke();
}

const bytes = (packed) => Uint8Array.from(atob(packed.data), (letter) => letter.charCodeAt(0));
const tint = (colour, amount) => colour.map((part) => 255 + (part - 255) * Math.min(amount, 1));

function paint(pen, width, height, packed, colourOf) {
  const [rows, columns] = packed.shape, image = new ImageData(columns, rows);
  bytes(packed).forEach((value, at) => {
    const flipped = (rows - 1 - Math.floor(at / columns)) * columns + (at % columns);
    image.data.set([...colourOf(value), 255], 4 * flipped);
  });
  const small = element("canvas", { width: columns, height: rows });
  small.getContext("2d").putImageData(image, 0, 0);
  pen.drawImage(small, 0, 0, width, height);
}

function drawSticks(pen, width, height, packed) {
  const sticks = bytes(packed);
  for (let at = 0; at < sticks.length; at += 4) {
    const x = (sticks[at] / 255) * width, y = (1 - sticks[at + 1] / 255) * height;
    const half = 1 + (sticks[at + 2] / 255) * 13, angle = (sticks[at + 3] / 255) * Math.PI;
    const dx = half * Math.cos(angle), dy = -half * Math.sin(angle);
    stroke(pen, "#39445a", 2, [[x - dx, y - dy], [x + dx, y + dy]]);
  }
}

// A picture of the field: a background, then the answer and the truth on top.
function fieldFigure(sky, caption, background) {
  const [left, bottom, across, up] = sky.picture.box;
  return figure(caption, up / across, (pen, width, height) => {
    background(pen, width, height);
    const scale = width / across, at = (x, y) => [(x - left) * scale, height - (y - bottom) * scale];
    for (const halo of sky.halos.filter(({ x }) => x !== null)) {
      const [x, y] = at(halo.x, halo.y);
      const ring = (r) => Array.from({ length: 65 }, (_, i) =>
        [x + r * scale * Math.cos((i * Math.PI) / 32), y + r * scale * Math.sin((i * Math.PI) / 32)]);
      stroke(pen, ANSWER, 4, [[x - 14, y], [x + 14, y], [x, y], [x, y - 14], [x, y + 14]]);
      if (halo.r68) stroke(pen, ANSWER, 2.5, ring(halo.r68));
      if (halo.r95) stroke(pen, ANSWER, 1.5, ring(halo.r95), [8, 8]);
    }
    for (const [x, y] of sky.truth.map((place) => at(...place)))
      stroke(pen, TRUTH, 3, [[x - 10, y - 10], [x + 10, y + 10], [x, y], [x - 10, y + 10], [x + 10, y - 10]]);
    stroke(pen, "#c3c9d4", 3, [[0, 0], [width, 0], [width, height], [0, height], [0, 0]]);
  });
}

// Series are {name, points: [[x, y, error?]]}. Those with errors are drawn as bars, not lines.
function chart(caption, series, [x0, x1], [y0, y1], xTicks, xLabel = String) {
  return figure(caption, 0.7, (pen, width, height) => {
    const at = (x, y) =>
      [90 + ((x - x0) / (x1 - x0)) * (width - 120), height - 45 - ((y - y0) / (y1 - y0)) * (height - 65)];
    Object.assign(pen, { font: "24px sans-serif", fillStyle: "#566074", textAlign: "center" });
    for (const x of xTicks) pen.fillText(xLabel(x), at(x, y0)[0], height - 12);
    pen.textAlign = "right";
    for (const y of new Set([0, y1 / 2, y1])) {
      stroke(pen, "#e4e7ed", 2, [at(x0, y), at(x1, y)]);
      pen.fillText(y.toFixed(2), 80, at(x0, y)[1] + 8);
    }
    series.forEach(({ name, points }, index) => {
      const colour = (pen.fillStyle = LINES[index % LINES.length]);
      pen.fillText(name, width - 30, 60 + 30 * index);
      if (points[0].length === 2) return stroke(pen, colour, 3, points.map((point) => at(...point)));
      for (const [x, y, error] of points) {
        stroke(pen, colour, 3, [at(x, y - error), at(x, y + error)]);
        pen.fillRect(at(x, y)[0] - 5, at(x, y)[1] - 5, 10, 10);
      }
    });
  });
}

function profileChart(rows) {
  const x = (row) => Math.log10(row.radius);
  const bars = (name) => ({ name, points: rows.map((row) => [x(row), row[name], row.error]) });
  const series = [bars("tangential"), bars("cross")];
  if ("fit" in rows[0]) series.push({ name: "fit", points: rows.map((row) => [x(row), row.fit]) });
  const ends = rows.flatMap((r) => [r.tangential, r.cross].flatMap((y) => [y - r.error, y + r.error]));
  return chart("Shear about the first halo, against radius in arcsec", series,
    [x(rows[0]) - 0.1, x(rows.at(-1)) + 0.1], [Math.min(0, ...ends), Math.max(...ends)],
    rows.filter((_, index) => index % 2 === 0).map(x), (tick) => (10 ** tick).toFixed(0));
}

function ratioChart({ name, curves }) {
  const series = Object.entries(curves).map(([count, values]) => ({
    name: count,
    points: values.map((value, i) => [Math.max(0, Math.min(value, 2)), i / (values.length - 1)]),
  }));
  return chart(`Share of skies with ${name} below a value`, series, [0, 2], [0, 1], [0, 0.5, 1, 1.5, 2]);
}

function skyFigures(sky) {
  const { picture } = sky, peak = Math.max(...bytes(Object.values(picture.maps)[0])) - 128;
  const top = Math.max(peak, 4 / data.mapStep);
  const signal = (value) => tint(value > 128 ? [214, 72, 50] : [50, 110, 190], Math.abs(value - 128) / top);
  const figures = [fieldFigure(sky, "Galaxies", (...on) => drawSticks(...on, picture.sticks))];
  if (picture.density)
    figures.push(fieldFigure(sky, "The posterior's density", (...on) =>
      paint(...on, picture.density, (value) => tint([106, 61, 154], value / 255))));
  for (const [name, map] of Object.entries(picture.maps))
    figures.push(fieldFigure(sky, `${name}: full red is ${top * data.mapStep}`, (...on) => paint(...on, map, signal)));
  if (picture.profile.length) figures.push(profileChart(picture.profile));
  return figures;
}

function showSky() {
  const { sky } = state, { picture } = sky;
  const numbered = (label, rows) => rows?.map((row, index) => ({ [label]: index + 1, ...row }));
  const parts = [element("h2", {}, sky.row.sky)];
  if (picture) {
    const size = `${format(picture.box[2])} × ${format(picture.box[3])} ${picture.unit}`;
    const rings = sky.halos[0]?.r68 ? ", with its 68% and 95% radii" : "";
    const key = `${size}. Green +: the answer${rings}.${sky.truth.length ? " Black ×: the truth." : ""}`;
    const lines = [...picture.notes, ...(sky.row.warnings?.split(" | ").map((text) => `Warning: ${text}`) ?? [])];
    if (lines.length) parts.push(element("ul", {}, ...lines.map((line) => element("li", {}, line))));
    parts.push(element("p", {}, key), element("div", { className: "cards" }, ...skyFigures(sky)));
  } else {
    parts.push(element("p", {}, sky.row.reason ?? "Too many skies to draw them all: use darkworlds report --sky for this one."));
  }
  if (sky.row.halos === 0) parts.push(element("p", {}, "No halo was found."));
  parts.push(card("Halos", numbered("halo", sky.halos)), card("Rounds", numbered("round", picture?.rounds)));
  byId("sky").replaceChildren(...parts);
}

function compare({ row: first }, { row: second }) {
  const a = first[state.column] ?? -Infinity, b = second[state.column] ?? -Infinity;
  const order = typeof a === "string" ? a.localeCompare(b, "en", { numeric: true }) : (a > b) - (a < b);
  return state.descending ? -order : order;
}

function showList() {
  const wanted = byId("filter").value.toLowerCase();
  const skies = state.set.skies.filter(({ row }) => `${row.sky} ${row.status}`.toLowerCase().includes(wanted));
  if (state.column) skies.sort(compare);
  const pages = Math.max(1, Math.ceil(skies.length / PAGE));
  state.page = Math.max(0, Math.min(state.page, pages - 1));
  byId("place").textContent = `${state.page + 1} of ${pages}`;
  const shown = skies.slice(state.page * PAGE, (state.page + 1) * PAGE);
  const hidden = ["reason", "acceptance", "steps", "warnings"];
  const columns = columnsOf(state.set.skies.map(({ row }) => row)).filter((name) => !hidden.includes(name));
  const list = table(shown.map(({ row }) => row), columns);
  list.querySelectorAll("th").forEach((heading, index) => {
    const isSorted = state.column === columns[index];
    if (isSorted) heading.append(state.descending ? " ▼" : " ▲");
    heading.onclick = () => update({ column: columns[index], descending: isSorted && !state.descending, page: 0 });
  });
  list.querySelectorAll("tbody tr").forEach((line, index) => {
    line.className = shown[index].row.status + (shown[index] === state.sky ? " chosen" : "");
    line.onclick = () => update({ sky: shown[index] });
  });
  byId("skies").replaceChildren(list);
}

function update(changes) {
  Object.assign(state, changes);
  showList();
  if (changes.sky) showSky();
}

function showSet(set) {
  const tab = (other) =>
    element("button", { className: other === set ? "chosen" : "", onclick: () => showSet(other) }, `${other.name} skies`);
  byId("sets").replaceChildren(...(data.sets.length > 1 ? data.sets.map(tab) : []));
  byId("summary").replaceChildren(
    card("Summary", [set.summary]), card("Errors of the plain answers, in px", set.errors),
    card("Coverage", set.coverage), card(set.counted ? "Counts" : "Counts (given, not inferred)", set.confusion), ...set.ratios.map(ratioChart));
  update({ set, page: 0, column: null, sky: set.skies.find((sky) => sky.picture) ?? set.skies[0] });
}

byId("settings").textContent = Object.entries(data.settings).map((pair) => pair.join(": ")).join(" · ");
byId("filter").oninput = () => update({ page: 0 });
byId("previous").onclick = () => update({ page: state.page - 1 });
byId("next").onclick = () => update({ page: state.page + 1 });
showSet(state.set);
