// One sky: what was read, what was found, what was scored, and its pictures.
const MOST_PROFILES = 12;
const isCatalogue = (sky) => Boolean(sky.halos[0]?.summary ?? sky.picture?.graticule);

// The status comes last, after the redshifts.
const summaries = (sky) =>
  numbered("halo", sky.halos.map(({ summary: { status, ...cells } }) => ({ ...cells, status })));

function whatWasRead({ row, notes }) {
  const warnings = row.warnings?.split(" | ") ?? [];
  if (row.status === "unconverged") warnings.unshift("the sampler had not settled, so the errors are unsure");
  return [notes.length ? heading("What was read") : "", ...lines(notes, "notes"), ...warningLines(warnings)];
}

function whatMassesRestOn({ hubble, matter, z_source: given }, rows) {
  const columns = columnsOf(rows);
  if (!columns.includes("M200 / 1e14 M☉")) return "";
  const mean = (values) => (values.reduce((sum, z) => sum + z) / values.length).toFixed(2);
  const sources = columns.includes("source z") ? "its sources' effective redshift"
    : Array.isArray(given) ? `the sources' n(z), of mean ${given.map(mean).join(", ")}`
    : given ? `an effective source redshift of ${given}` : "the sources' redshifts in the catalogue";
  return `Each mass rests on the halo's redshift z, on ${sources}, and on a flat universe with H₀ = ${hubble} km/s/Mpc and Ωₘ = ${matter}.`;
}

// A row leads to its halo's mark, if it has one.
const linkToMark = (sky, index) => (sky.picture && sky.halos[index].x !== null ? { ...sky.place, halo: index + 1 } : null);

function whatWasFound(set, sky) {
  const { row, halos } = sky, chance = row[`p${halos.length}`];
  const odds = chance === undefined ? "" : `The probability of that count is ${chance.toFixed(2)}.`;
  if (!halos.length) return [heading("No halo was found"), paragraph(odds)];
  const title = heading(count(halos.length, "halo"), " ", element("small", {}, odds));
  if (!isCatalogue(sky)) return [title, table(numbered("halo", halos), { id: "halos" })];
  const rows = summaries(sky), more = numbered("halo", halos.map((halo) => halo.more));
  return [
    title, paragraph(whatMassesRestOn(set.cosmology, rows)),
    table(rows, { id: "halos", className: "answer", link: (index) => linkToMark(sky, index) }),
    columnsOf(more).length > 1 ? folded("More about each halo", table(more, { id: "more" })) : "",
  ];
}

// Many are drawn only when they are asked for.
function profileFigures({ picture, halos }) {
  const charts = picture.profiles.flatMap((rows, index) =>
    rows.length ? [() => profileChart(`Shear about ${halos[index].summary.name ?? `halo ${index + 1}`}`, rows)] : []);
  const draw = (some) => some.map((chart) => chart()), rest = charts.slice(MOST_PROFILES);
  const more = Object.assign(folded(count(rest.length, "more profile")), { className: "lazy" });
  more.addEventListener("toggle", () => more.append(grid(draw(rest))), { once: true });
  return [draw(charts.slice(0, MOST_PROFILES)), rest.length ? more : ""];
}

function pictures(set, sky) {
  const { picture } = sky, folder = set.name === "all" ? "RUN" : `RUN/${set.name}`;
  if (!picture) return [paragraph(`There are too many skies to draw them all. For this one, use: darkworlds report ${folder} --sky ${sky.row.sky}`)];
  const [profiles, moreProfiles] = profileFigures(sky), head = [heading("Pictures"), paragraph(markKey(sky), "key")];
  if (picture.isSurvey) return [...head, surveyFigure(sky, byId("sky").clientWidth), grid(profiles), moreProfiles];
  const [first, ...others] = fieldFigures(sky);
  if (!isCatalogue(sky))
    return [...head, grid([first, ...closeUps(sky), ...others]), card("Rounds", numbered("round", picture.rounds), { id: "rounds" })];
  return [...head, grid(profiles.length > 2 ? [first, ...others, ...profiles] : [first, ...profiles, ...others]), moreProfiles];
}

const skySection = (set, sky) => sky.row.reason
  ? [heading(sky.row.status === "failed" ? "This sky failed" : "This sky is missing"), paragraph(sky.row.reason, "failed")]
  : [...whatWasRead(sky), ...whatWasFound(set, sky), placesCard(set, sky), ...pictures(set, sky)];
