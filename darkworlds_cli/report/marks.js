// What is marked on a field: the answer, the truth, the places that were scored, and their labels.
// A mark is {spot, reach, colour, shapes, label}: its shapes lie within `reach` of its `spot`.
const SUBMITTED = "#b35400", MOST_NUMBERED = 20;
const LETTER = { width: 8.5, height: 12 }, GAPS = [3, 11, 20, 32];
const ARMS = [[1, 0], [-1, 0], [0, -1], [0, 1]], DIRECTIONS = [[1, -1], [-1, -1], [1, 1], [-1, 1], ...ARMS];

const distance = ([x, y], [a, b]) => Math.hypot(x - a, y - b);
const ring = ([cx, cy], r, more) => shape("circle", { cx, cy, r, fill: "none", stroke: ANSWER, ...more });

// A cross is open in the middle, so that a small radius shows. `size` shrinks a survey's circles on a small map.
function haloMark(halo, index, sky, at, size) {
  const spot = at(halo.x, halo.y), [x, y] = spot, { probability } = halo;
  const scaled = (radius) => at(halo.x + radius, halo.y)[0] - x;
  const reach = probability == null ? 8 : size * (2 + 7 * probability);
  const shapes = probability == null
    ? [
      stroke(ARMS.map(([a, b]) => [3, reach].map((out) => [x + a * out, y + b * out])), ANSWER, 2, { class: "halo" }),
      halo.r68 ? ring(spot, scaled(halo.r68), { "stroke-width": 1.2 }) : "",
      halo.r95 ? ring(spot, scaled(halo.r95), { "stroke-dasharray": "4 3" }) : "",
    ]
    : [ring(spot, reach, { class: "halo", "stroke-width": size * (0.6 + 1.6 * probability) })];
  const place = sky.places?.[index], isAtItsPlace = place && distance(spot, at(...place.point)) < 2 * reach;
  const label = sky.halos.length > 1 && index < MOST_NUMBERED && !isAtItsPlace ? String(index + 1) : "";
  return { spot, reach, colour: ANSWER, label, shapes: halo.summary ? [linkToRow(sky, index, spot, reach, shapes)] : shapes };
}

// The keyboard comes to it from its row, so Tab need not stop at each of a thousand.
function linkToRow(sky, index, spot, reach, shapes) {
  const place = { ...sky.place, halo: index + 1 };
  const link = shape("a", { href: addressOf(place), tabindex: -1, "data-halo": place.halo },
    shape("title", {}, `Halo ${place.halo}: go to its row`), ...shapes,
    ring(spot, reach + 1, { class: "target" }), ring(spot, reach + 4, { class: "chosen" }));
  link.onclick = onPlainClick(() => {
    visit(place);
    byId("halos").table.reveal(index);
  });
  return link;
}

function truthMark(spot, index) {
  const [x, y] = spot, shapes = [stroke([[[x - 5, y - 5], [x + 5, y + 5]], [[x - 5, y + 5], [x + 5, y - 5]]], "#000", 1.6, { class: "truth" })];
  return { spot, reach: 7, colour: "#000", label: `T${index + 1}`, shapes };
}

function placeMark({ number, point, partner }, at) {
  const spot = at(...point), [x, y] = spot;
  const square = { class: "place", x: x - 4, y: y - 4, width: 8, height: 8, fill: "none", stroke: SUBMITTED };
  const shapes = partner
    ? [stroke([[spot, at(...partner.point)]], SUBMITTED, 1.4, { class: "join" }), shape("rect", { ...square, "stroke-width": 2 })]
    : [shape("rect", { ...square, "stroke-dasharray": "2 2" })];
  return { spot, reach: 7, colour: SUBMITTED, label: `P${number}`, shapes };
}

function removalMark(spot) {
  const [x, y] = spot, corners = [[x - 11, y], [x, y - 11], [x + 11, y], [x, y + 11], [x - 11, y]];
  return { spot, reach: 11, colour: REMOVED, label: "removed", shapes: [stroke([corners], REMOVED, 2, { class: "removed" })] };
}

const truthMarks = (sky, at) => (sky.truth ?? []).map((point, index) => truthMark(at(...point), index));

const allMarks = (sky, at, size) => [
  ...sky.halos.flatMap((halo, index) => (halo.x === null ? [] : [haloMark(halo, index, sky, at, size)])),
  ...truthMarks(sky, at),
  ...(sky.places ?? []).filter(({ isEmpty, partner }) => partner || !isEmpty).map((place) => placeMark(place, at)),
];

// Each goes to the nearest room that no mark or label takes, with a line back if that is far.
// One that finds no room is left out.
function labels(marks, across, up) {
  const taken = [];
  const gapTo = ({ x, y, half }, [a, b]) =>
    Math.hypot(Math.max(Math.abs(a - x) - half, 0), Math.max(Math.abs(b - y) - LETTER.height / 2, 0));
  const isFree = (room, own) =>
    room.x > room.half && room.x < across - room.half && room.y > LETTER.height / 2 && room.y < up - LETTER.height / 2
    && marks.every((mark) => mark === own || gapTo(room, mark.spot) > mark.reach + 3)
    && taken.every((other) => Math.abs(other.x - room.x) > other.half + room.half + 2 || Math.abs(other.y - room.y) > LETTER.height + 2);

  return marks.flatMap((mark) => {
    const { spot: [a, b], reach, label, colour } = mark, half = (LETTER.width * label.length) / 2;
    if (!label || a < 0 || a > across || b < 0 || b > up) return [];
    const rooms = GAPS.flatMap((gap) => DIRECTIONS.map(([right, down]) => {
      const out = (length) => [a + (right * length) / Math.hypot(right, down), b + (down * length) / Math.hypot(right, down)];
      const [x, y] = out(reach + gap + 1), leader = gap > GAPS[0] ? [out(reach), [x, y]] : null;
      return { x: x + right * half, y: y + (down * LETTER.height) / 2, half, leader };
    }));
    const room = rooms.find((each) => isFree(each, mark));
    if (!room) return [];
    taken.push(room);
    return [room.leader ? stroke([room.leader], colour, 0.8) : "", text(room.x, room.y + 4.5, label, "middle", { class: "label", style: `fill: ${colour}` })];
  });
}

function markKey({ halos, truth, places }) {
  const links = halos.some((halo) => halo.summary) ? "A halo's row and its mark lead to each other, and the chosen one is ringed." : "";
  if (halos[0]?.probability != null)
    return `Each green circle is a listed halo. The larger it is, the more probable, and the surest are numbered. ${links}`;
  return [
    halos.length ? `Green +: the answer${halos.some((halo) => halo.r68) ? ", with its 68% (solid) and 95% (dashed) radii" : ""}.` : "",
    truth?.length ? "Black ×: a true halo, T." : "",
    places ? "Orange square: a place, P, joined to the true halo that it was scored against, or dotted if it was not scored." : "",
    links,
  ].join(" ").trim();
}
