// Pictures of a field: a background, and then its marks.
const PURPLE = [106, 61, 154], TALLEST_MAP = 860;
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

// A `zoom` is the box to show in place of the whole field.
function fieldFigure(sky, title, background, { zoom, marks = allMarks, caption = GLOSSARY[title], ...more } = {}) {
  const { graticule } = sky.picture, [left, bottom, width, height] = zoom ?? sky.picture.box;
  const x = { range: [left, left + width], ticks: graticule?.ra, name: graticule ? "RA" : "x (px)" };
  const y = { range: [bottom, bottom + height], ticks: graticule?.dec, name: graticule ? "Dec" : "y (px)" };
  return plot({ title, caption, x, y, aspect: height / width, ...more }, (at, across, up) => {
    const lines = (graticule?.lines ?? []).map((line) => line.map((point) => at(...point)));
    const marked = marks(sky, at, Math.min(1, Math.sqrt(Math.max(across, up) / TALLEST_MAP))), layer = shape("g", {});
    for (const { shapes } of marked) layer.append(...shapes);
    return [...background(at), stroke(lines, GREY, 0.6, { "stroke-dasharray": "2 3" }), layer, ...labels(marked, across, up)];
  });
}

function mapFigure(sky, { title, quantity, values, box, top }, options) {
  const marks = ticks(-top, top).map(([value, words]) => [(1 + value / top) / 2, words]);
  return fieldFigure(sky, title, painted(values, box, signed), { beside: colourBar(signed, marks, quantity), ...options });
}

// As large as the `room` across the page allows.
function surveyFigure(sky, room) {
  const { maps: [map], box: [, , across, up] } = sky.picture;
  const width = Math.max(WIDTH, Math.min(room, ((map ? 1 : 0.6) * TALLEST_MAP * across) / up));
  const caption = "The targets were cut out of a survey, so there is no map of the whole.";
  return map ? mapFigure(sky, map, { width }) : fieldFigure(sky, "Targets", () => [], { width, caption });
}

// It marks only the truth and what that round removed.
function roundFigure(sky, map, { x, y, strength }) {
  const caption = `This round removed a halo of strength ${format(strength)} at x ${format(x)}, y ${format(y)}. The map is the signal that is left.`;
  return mapFigure(sky, map, { caption, marks: (_, at) => [removalMark(at(x, y)), ...truthMarks(sky, at)] });
}

function fieldFigures(sky) {
  const { picture } = sky, purple = (byte) => tint(PURPLE, byte / 255);
  const figures = picture.maps.map((map) => {
    const [, round] = map.title.match(/^After round (\d+)$/) ?? [];
    return round ? roundFigure(sky, map, picture.rounds[round - 1]) : mapFigure(sky, map);
  });
  if (picture.density)
    figures.push(fieldFigure(sky, "Where halos may be", painted(picture.density, picture.box, purple),
      { beside: colourBar(purple, [[0.02, "low"], [0.98, "high"]], "") }));
  if (picture.sticks) figures.push(fieldFigure(sky, "Galaxies", sticksOf(picture)));
  return figures;
}

// Wide enough for the 95% radius and the true halo that it was paired with, but at most half of the field.
function closeUp(sky, title, [x, y], halo, partner, pairing = "") {
  const { picture } = sky, most = picture.box[2] / 4;
  const reach = Math.min(1.25 * Math.max(halo?.r95 ?? most / 3, partner?.distance ?? 0, 10), most);
  const zoom = [x - reach, y - reach, 2 * reach, 2 * reach];
  return picture.draws && halo
    ? fieldFigure(sky, title, drawsOf(picture), { zoom, caption: `Each dot is a position that the shapes allow. ${pairing}` })
    : mapFigure(sky, { ...picture.maps[0], title }, { zoom, caption: `The signal to noise about it. ${pairing}` });
}

// Of each answer, and of any other place that was scored.
function closeUps(sky) {
  if (!sky.places) return sky.halos.map((halo, index) => closeUp(sky, `Halo ${index + 1}, close up`, [halo.x, halo.y], halo));
  return sky.places.filter(({ isSpare, partner }) => partner || !isSpare).map(({ number, point, partner, isSpare }) => {
    const pairing = partner ? `P${number} was scored against T${partner.number}, ${format(partner.distance)} px away.` : `P${number} was not scored.`;
    const [nearest] = sky.halos.toSorted((a, b) => distance(point, [a.x, a.y]) - distance(point, [b.x, b.y]));
    return closeUp(sky, `Place P${number}, close up`, point, isSpare ? null : nearest, partner, pairing);
  });
}
