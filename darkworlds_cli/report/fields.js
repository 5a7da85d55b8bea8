// Pictures of a field: a background, then the answer and the truth on top.
const PURPLE = [106, 61, 154], SUBMITTED = "#c25e00", MOST_NUMBERED = 12;
const bytes = (packed) => Uint8Array.from(atob(packed.data), (letter) => letter.charCodeAt(0));
const tint = (colour, amount) => colour.map((part) => 255 + (part - 255) * amount);
const signed = (byte) => (byte ? tint(byte > 128 ? [200, 45, 35] : [35, 100, 185], Math.abs(byte - 128) / 127) : [226, 228, 233]);

function image(values, [rows, columns], colourOf, x, y, width, height) {
  const canvas = element("canvas", { width: columns, height: rows }), pixels = new ImageData(columns, rows);
  values.forEach((value, at) => {
    const flipped = (rows - 1 - Math.floor(at / columns)) * columns + (at % columns);
    pixels.data.set([...colourOf(value), 255], 4 * flipped);
  });
  canvas.getContext("2d").putImageData(pixels, 0, 0);
  return shape("image", { href: canvas.toDataURL(), x, y, width, height, preserveAspectRatio: "none" });
}

const painted = (packed, [left, bottom, width, height], colourOf) => (at) => {
  const [x, y] = at(left, bottom + height), [right, low] = at(left + width, bottom);
  return [image(bytes(packed), packed.shape, colourOf, x, y, right - x, low - y)];
};

const colourBar = (colourOf, marks, name) => (across, up) => [
  image(Array.from({ length: 255 }, (_, i) => i + 1), [255, 1], colourOf, across + 7, 0, 10, up),
  ...marks.map(([share, words]) => text(across + 20, up * (1 - share) + 4, words, "start")),
  text(across + 7, -8, name, "start"),
];

const sticksOf = ({ sticks, box: [left, bottom, width, height] }) => (at) => {
  const values = bytes(sticks), lines = [];
  for (let i = 0; i < values.length; i += 4) {
    const [x, y] = at(left + (values[i] / 255) * width, bottom + (values[i + 1] / 255) * height);
    const half = 0.4 + (values[i + 2] / 255) * 5, angle = (values[i + 3] / 255) * Math.PI;
    const dx = half * Math.cos(angle), dy = -half * Math.sin(angle);
    lines.push([[x - dx, y - dy], [x + dx, y + dy]]);
  }
  return [stroke(lines, "#39445a", 0.9)];
};

const drawsOf = ({ draws, box: [left, bottom, width, height] }) => (at) => {
  const values = new Uint16Array(bytes(draws).buffer);
  return Array.from({ length: values.length / 2 }, (_, i) => {
    const [cx, cy] = at(left + (values[2 * i] / 65535) * width, bottom + (values[2 * i + 1] / 65535) * height);
    return shape("circle", { cx, cy, r: 1.8, fill: `rgb(${PURPLE})`, opacity: 0.45 });
  });
};

function haloMarks(halo, index, halos, at) {
  if (halo.x === null) return [];
  const [cx, cy] = at(halo.x, halo.y), hint = shape("title", {}, `halo ${index + 1}`), { probability } = halo;
  const ring = (r, more) => shape("circle", { cx, cy, r, fill: "none", stroke: ANSWER, ...more });
  const isNumbered = halos.length > 1 && index < MOST_NUMBERED;
  const number = isNumbered ? text(cx + 9, cy - 8, index + 1, "start", { class: "number" }) : "";
  if (probability != null) {
    const mark = ring(2 + 7 * probability, { class: "halo", "stroke-width": 0.6 + 1.6 * probability, "pointer-events": "all" });
    mark.append(hint);
    return [mark, number];
  }
  const scaled = (radius) => at(halo.x + radius, halo.y)[0] - cx;
  return [
    stroke([[[cx - 6, cy], [cx + 6, cy]], [[cx, cy - 6], [cx, cy + 6]]], ANSWER, 2, { class: "halo" }),
    halo.r68 ? ring(scaled(halo.r68), { "stroke-width": 1.2 }) : "",
    halo.r95 ? ring(scaled(halo.r95), { "stroke-dasharray": "4 3" }) : "",
    number,
  ];
}

// A `zoom` is the box to show in place of the whole field.
function fieldFigure(sky, title, background, { zoom, caption = GLOSSARY[termOf(title)], ...more } = {}) {
  const { graticule } = sky.picture, [left, bottom, width, height] = zoom ?? sky.picture.box;
  const x = { range: [left, left + width], ticks: graticule?.ra, name: graticule ? "RA" : "x (px)" };
  const y = { range: [bottom, bottom + height], ticks: graticule?.dec, name: graticule ? "Dec" : "y (px)" };
  return plot({ title, caption, x, y, aspect: height / width, ...more }, (at) => {
    const placed = (points) => points.map((point) => at(...point));
    return [
      ...background(at),
      stroke((graticule?.lines ?? []).map(placed), GREY, 0.6, { "stroke-dasharray": "2 3" }),
      shape("g", {}, ...sky.halos.map((...halo) => shape("g", {}, ...haloMarks(...halo, at)))),
      ...placed(sky.truth).map(([a, b]) => stroke([[[a - 5, b - 5], [a + 5, b + 5]], [[a - 5, b + 5], [a + 5, b - 5]]], "#000", 1.6)),
      ...placed(zoom ? sky.submitted : []).map(([a, b]) =>
        shape("rect", { x: a - 4, y: b - 4, width: 8, height: 8, fill: "none", stroke: SUBMITTED, "stroke-width": 2 })),
    ];
  });
}

function mapFigure(sky, { title, quantity, values, box, top }, options) {
  const marks = ticks(-top, top).map(([value, words]) => [(1 + value / top) / 2, words]);
  return fieldFigure(sky, title, painted(values, box, signed), { beside: colourBar(signed, marks, quantity), ...options });
}

function fieldFigures(sky) {
  const { picture } = sky, purple = (byte) => tint(PURPLE, byte / 255);
  const figures = picture.maps.map((map) => mapFigure(sky, map));
  if (picture.density)
    figures.push(fieldFigure(sky, "Where halos may be", painted(picture.density, picture.box, purple),
      { beside: colourBar(purple, [[0.02, "low"], [0.98, "high"]], "") }));
  if (picture.sticks) figures.push(fieldFigure(sky, "Galaxies", sticksOf(picture)));
  return figures;
}

// Wide enough for the 95% radius and the nearest true halo, but at most half of the field.
function zoomFigure(sky, halo, index) {
  const { picture } = sky, miss = Math.min(...sky.truth.map(([x, y]) => Math.hypot(x - halo.x, y - halo.y)));
  const hasTruth = sky.truth.length > 0, most = picture.box[2] / 4;
  const reach = Math.min(1.25 * Math.max(halo.r95 ?? most / 3, hasTruth ? miss : 0, 10), most);
  const zoom = [halo.x - reach, halo.y - reach, 2 * reach, 2 * reach], title = `Halo ${index + 1}, close up`;
  const distance = hasTruth ? ` The nearest true halo is ${miss.toFixed(0)} px away.` : "";
  return picture.draws
    ? fieldFigure(sky, title, drawsOf(picture), { zoom, caption: `Each dot is a position that the shapes allow.${distance}` })
    : mapFigure(sky, { ...picture.maps[0], title }, { zoom, caption: `The signal to noise about it.${distance}` });
}
