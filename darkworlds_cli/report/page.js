// The page: a set's answer first, then one sky, the list of skies, and the checks.
const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const paragraph = (words, className = "") => element("p", { className }, words);
const grid = (figures) => (figures.length ? box("figures", ...figures) : "");
const numbered = (name, rows) => rows.map((row, index) => ({ [name]: index + 1, ...row }));
const summaries = (sky) => numbered("halo", sky.halos.map((halo) => halo.summary));
const isCatalogue = (sky) => Boolean(sky.halos[0]?.summary ?? sky.picture?.graticule);
const MOST_NOTES = 8, MOST_PROFILES = 12;

const folded = (title, ...children) => element("details", {}, element("summary", {}, title), ...children);

// The first few stay in sight.
function lines(texts, className) {
  const list = (some) => element("ul", { className }, ...some.map((line) => element("li", {}, line)));
  const rest = texts.slice(MOST_NOTES);
  return [texts.length ? list(texts.slice(0, MOST_NOTES)) : "", rest.length ? folded(`${rest.length} more`, list(rest)) : ""];
}

function whatWasRead({ row, notes }) {
  const warnings = row.warnings?.split(" | ") ?? [];
  if (row.status === "unconverged") warnings.unshift("the sampler had not settled, so the errors are unsure");
  return [
    notes.length ? element("h3", {}, "What was read") : "",
    ...lines(notes, "notes"), ...lines(warnings.map((words) => `Warning: ${words}`), "warnings"),
  ];
}

function whatWasFound(sky) {
  const { row, halos } = sky, chance = row[`p${halos.length}`];
  const odds = chance === undefined ? "" : `The probability of that count is ${chance.toFixed(2)}.`;
  if (!halos.length) return [element("h3", {}, "No halo was found"), paragraph(odds)];
  const title = element("h3", {}, count(halos.length, "halo"), " ", element("small", {}, odds));
  if (!isCatalogue(sky)) return [title, table(numbered("halo", halos))];
  const more = numbered("halo", halos.map((halo) => halo.more));
  return [title, table(summaries(sky), { id: "halos", className: "answer" }),
    columnsOf(more).length > 1 ? folded("More about each halo", table(more)) : ""];
}

function markKey({ halos, truth, submitted }) {
  if (halos[0]?.probability != null)
    return "Each green circle is a listed halo. The larger and bolder it is, the more probable. The surest have their numbers.";
  return [
    halos.length ? `Green +: the answer${halos.some((halo) => halo.r68) ? ", with its 68% (solid) and 95% (dashed) radii" : ""}.` : "",
    truth.length ? "Black ×: the truth." : "",
    submitted.length ? "Orange square: the position submitted." : "",
  ].join(" ");
}

// Many are drawn only when they are asked for.
function profileFigures({ picture, halos }) {
  const charts = picture.profiles.flatMap((rows, index) =>
    rows.length ? [() => profileChart(`Shear about ${halos[index].summary.name ?? `halo ${index + 1}`}`, rows)] : []);
  const draw = (some) => some.map((chart) => chart()), rest = charts.slice(MOST_PROFILES);
  const more = rest.length ? folded(count(rest.length, "more profile")) : "";
  if (more) more.addEventListener("toggle", () => more.append(grid(draw(rest))), { once: true });
  return [draw(charts.slice(0, MOST_PROFILES)), more];
}

function pictures(sky) {
  const { picture } = sky;
  if (!picture) return [paragraph("There are too many skies to draw them all: use darkworlds report --sky for this one.")];
  const [profiles, moreProfiles] = profileFigures(sky), head = [element("h3", {}, "Pictures"), paragraph(markKey(sky))];
  if (picture.isSurvey && picture.maps.length) {
    const [, , across, up] = picture.box, width = Math.min(byId("sky").clientWidth, Math.max(WIDTH, (860 * across) / up));
    return [...head, mapFigure(sky, picture.maps[0], { width })];
  }
  const places = { caption: "The targets were cut out of a survey, so there is no map of the whole." };
  const [first, ...others] = picture.isSurvey ? [fieldFigure(sky, "Targets", () => [], places)] : fieldFigures(sky);
  const zooms = isCatalogue(sky) ? [] : sky.halos.map((halo, index) => zoomFigure(sky, halo, index));
  const rest = profiles.length > 2 ? [...others, ...profiles] : [...profiles, ...others];
  const rounds = isCatalogue(sky) ? [] : numbered("round", picture.rounds);
  return [...head, grid([first, ...zooms, ...rest]), moreProfiles, card("Rounds", rounds)];
}

function showSky(set, index) {
  const sky = set.skies[index], total = set.skies.length;
  const step = (words, to) => element("button", { disabled: !set.skies[to], onclick: () => showSky(set, to) }, words);
  const steps = total === 1 ? "" : box("controls", step("Previous", index - 1), `${index + 1} of ${total}`,
    step("Next", index + 1), element("button", { onclick: () => byId("list").scrollIntoView() }, "All skies"));
  const body = sky.row.reason
    ? [paragraph(sky.row.reason, "failed")]
    : [...whatWasRead(sky), ...whatWasFound(sky), ...pictures(sky)];
  byId("sky").replaceChildren(box("title", element("h2", {}, sky.row.sky), steps), ...body);
}

function showSet(set) {
  const { skies } = set, isSeveral = skies.length > 1;
  const open = (index) => { showSky(set, index); byId("sky").scrollIntoView(); };
  const tab = (other) =>
    element("button", { className: other === set ? "chosen" : "", onclick: () => showSet(other) }, `${other.name} skies`);
  byId("sets").replaceChildren(...(data.sets.length > 1 ? data.sets.map(tab) : []));

  const statuses = skies.map(({ row }) => row.status);
  const tally = [...new Set(statuses)].map((status) => `${statuses.filter((other) => other === status).length} ${status}`);
  const size = isSeveral ? [`${count(skies.length, "sky", "skies")}: ${tally.join(", ")}`] : [];
  byId("settings").textContent = [...size, ...Object.entries(data.settings).map((pair) => pair.join(": "))].join(" · ");

  const owners = skies.flatMap((sky, index) => sky.halos.filter((halo) => halo.summary).map(() => index));
  const halos = isSeveral ? skies.filter(isCatalogue).flatMap((sky) => summaries(sky).map((row) => ({ sky: sky.row.sky, ...row }))) : [];
  const sample = sampleSection(data.sample), hasMean = data.sample.masses.length > 0;
  byId("lead").replaceChildren(card("Score", set.scores, { id: "scores" }), ...(hasMean ? sample : []),
    ...(halos.length ? [card(`${count(halos.length, "halo")} in all`, halos, { className: "answer", choose: (at) => open(owners[at]) })] : []));

  const rows = skies.map(({ row: { reason, acceptance, steps, warnings, ...shown } }) => shown);
  byId("list").replaceChildren(isSeveral ? card("All skies: click one to see it", rows, { id: "skies", choose: open, perPage: 15 }) : "");
  byId("checks").replaceChildren(...(hasMean ? [] : sample),
    card("Errors of the plain answers", set.errors),
    card("Coverage", set.coverage),
    card("Counts", set.confusion), isSeveral ? grid(set.ratios.map(ratioChart)) : "");
  if (skies.length) showSky(set, Math.max(0, skies.findIndex((sky) => sky.picture)));
}

showSet(data.sets[0]);
