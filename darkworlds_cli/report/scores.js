// What was scored against the truth, for a set and for each of its skies.
const PLACES_IN_A_ROW = 3; // of a submission
const named = (column, groups = {}) => Object.entries(groups).map(([name, figures]) => ({ [column]: name, ...figures }));
const scoredName = (set) => (set.scores?.submission ? "submission" : "plain answers");

// A sky's places, each with the true halo that the metric paired it with. Null if it has no score.
function placesOf(set, sky) {
  if (!Object.hasOwn(set.pairings ?? {}, sky.row.sky)) return null;
  const { places, partners } = set.pairings[sky.row.sky];
  const length = Math.max(places.length, partners.length, set.scores.submission ? PLACES_IN_A_ROW : 0);
  return Array.from({ length }, (_, index) => {
    const point = places[index] ?? [0, 0], truth = sky.truth[partners[index]];
    const partner = truth && { number: partners[index] + 1, point: truth, distance: distance(point, truth) };
    return { number: index + 1, point, partner, isEmpty: index >= places.length, isSpare: index >= sky.halos.length };
  });
}

// A sky's own columns in the list of skies.
function scoreCells({ truth, places }) {
  const distances = (places ?? []).flatMap(({ partner }) => (partner ? [partner.distance] : []));
  const error = distances.length ? distances.reduce((sum, each) => sum + each) / distances.length : null;
  return { "true halos": truth?.length, error };
}

function placesCard(set, { places, truth }) {
  const rows = places?.map(({ number, point: [x, y], partner, isEmpty, isSpare }) => ({
    place: `P${number}`, holds: isEmpty ? "nothing" : isSpare ? "a spare" : "an answer", x, y,
    "paired with": partner ? `T${partner.number}` : "not scored",
    "true x": partner?.point[0], "true y": partner?.point[1], distance: partner?.distance,
  }));
  const n = truth?.length, those = n === 1 ? "place is" : `${n} places are`;
  const note = n ? `The sky has ${count(n, "true halo")}, so the first ${those} scored.` : "The sky has no true halo, so nothing is scored.";
  return card(`What was scored: the ${scoredName(set)}`, rows, { id: "places", note });
}

function scoreCard(set) {
  const scored = set.skies.filter((sky) => sky.places), lost = set.skies.length - scored.length;
  const empty = scored.flatMap((sky) => sky.places).filter(({ isEmpty, partner }) => isEmpty && partner).length;
  const note = [
    lost ? `This leaves out ${count(lost, "failed or missing sky", "failed or missing skies")}. Only a whole set can be submitted.` : "",
    set.scores?.submission ? "" : "These answers do not fit a submission.",
    empty ? `For want of an answer, ${count(empty, "true halo is", "true halos are")} measured from the corner (0, 0).` : "",
  ].join(" ").trim();
  return card(`Score of the ${set.title}`, named("positions", set.scores), { id: "scores", note });
}

function checkCards(set) {
  const coverage = Object.entries(set.coverage ?? {}).map(([name, [share, halos]]) => ({ radius: titleOf(name), "holds the truth": share, halos }));
  // A catalogue's halos are not counted by these ratios.
  const groups = set.skies.length > 1 && !set.skies.some(isCatalogue) ? Object.entries(set.ratios) : [];
  const ratios = groups.length ? groups[0][1] : [];
  return [
    card(`Errors of the ${scoredName(set)}`, named("group", set.errors), { id: "errors" }),
    card("Coverage", coverage, { note: set.confusion?.length ? "Of the skies whose count was right." : "" }),
    card("Counts", set.confusion, { id: "counts" }),
    grid(ratios.map((_, at) => ratioChart(`m${at + 2} / m${at + 1}`, groups.map(([name, curves]) => [name, curves[at]])))),
  ];
}
