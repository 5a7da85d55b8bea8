// The page: a set's answer first, then one sky, the list of skies, and the checks.
const data = JSON.parse(byId("data").textContent);
// `order` has the skies as the table that was last used lists them.
const shown = { set: null, sky: null, order: [] };

// The training and the test skies share their ids, so a sky's title names its set.
const sets = Object.entries(data.sets).map(([name, set]) => {
  for (const sky of set.skies) {
    sky.title = sky.set ? `${capitalised(sky.set)} ${sky.row.sky}` : sky.row.sky;
    sky.place = { set: name, sky: sky.row.sky };
    sky.places = placesOf(set, sky);
  }
  const kinds = new Set(set.skies.map((sky) => sky.set)), [kind] = kinds;
  return { ...set, name, title: kind && kinds.size === 1 ? `${kind} skies` : "skies" };
});

function showSettings(...first) {
  byId("settings").textContent = [...first, ...Object.entries(data.settings).map((pair) => pair.join(": "))].join(" · ");
}

function tally({ skies, title }) {
  const statuses = skies.map(({ row }) => row.status);
  const parts = [...new Set(statuses)].map((status) => `${statuses.filter((other) => other === status).length} ${status}`);
  return `${skies.length.toLocaleString("en")} ${title}: ${parts.join(", ")}`;
}

// For a table whose rows lead to these skies. Previous and Next then follow its order.
const leadingTo = (skies) => ({
  link: (index) => skies[index].place,
  onOrder: (indices) => {
    shown.order = [...new Set(indices.map((index) => skies[index]))];
    showSteps();
  },
});

function everyHaloCard({ skies }) {
  const catalogues = skies.filter(isCatalogue), owners = catalogues.flatMap((sky) => sky.halos.map(() => sky));
  const rows = catalogues.flatMap((sky) => summaries(sky).map((row) => ({ sky: sky.title, ...row })));
  return card(`${count(rows.length, "halo")} in all`, rows, { id: "every-halo", className: "answer", ...leadingTo(owners) });
}

function skiesCard({ skies, title }) {
  const rows = skies.map((sky) => {
    const { reason, acceptance, steps, warnings, ...cells } = sky.row;
    return { ...cells, sky: sky.title, ...scoreCells(sky) };
  });
  return card(`All ${title}`, rows, { id: "skies", perPage: 15, ...leadingTo(skies) });
}

function showSet(set) {
  Object.assign(shown, { set, order: set.skies });
  const isSeveral = set.skies.length > 1, sample = set === sets[0] ? sampleSection(data.sample) : [], hasMean = data.sample.masses.length > 0;
  [...byId("sets").children].forEach((tab, at) => (tab.ariaCurrent = sets[at] === set ? "page" : null));
  showSettings(...(isSeveral ? [tally(set)] : []));
  byId("lead").replaceChildren(scoreCard(set), ...(hasMean ? sample : []), isSeveral ? everyHaloCard(set) : "");
  byId("list").replaceChildren(...(isSeveral ? [skiesCard(set)] : []));
  byId("checks").replaceChildren(...(hasMean ? [] : sample), ...checkCards(set));
  byId("sky").hidden = false;
  byId("steps").hidden = !isSeveral;
}

// From a sky that the filter leaves out, Next goes to the first that it keeps.
const neighbour = (step) => shown.order[shown.order.indexOf(shown.sky) + step];

function showSteps() {
  const at = shown.order.indexOf(shown.sky), total = shown.order.length.toLocaleString("en");
  byId("place").textContent = at < 0 ? `not among the ${total} listed` : `${(at + 1).toLocaleString("en")} of ${total}`;
  setUsable(byId("previous"), neighbour(-1));
  setUsable(byId("next"), neighbour(1));
}

function showSky(sky) {
  shown.sky = sky;
  document.title = `${sky.title} · darkworlds report`;
  byId("name").textContent = sky.title;
  byId("answer").replaceChildren(...skySection(shown.set, sky));
  byId("skies")?.table.choose(shown.set.skies.indexOf(sky));
  showSteps();
}

function showHalo(number) {
  for (const mark of document.querySelectorAll("[data-halo]")) mark.ariaCurrent = mark.dataset.halo === number ? "true" : null;
  byId("halos")?.table.choose(number ? number - 1 : -1);
}

function show(place) {
  const namedSet = sets.find(({ name }) => name === (place.set ?? sets[0].name)), set = namedSet ?? sets[0];
  const namedSky = namedSet?.skies.find(({ row }) => row.sky === place.sky);
  const sky = namedSky ?? set.skies.find(({ picture }) => picture) ?? set.skies[0];
  const lost = !namedSet ? `set “${place.set}”` : place.sky && !namedSky ? `“${place.sky}” among its ${set.title}` : "";
  byId("lost").textContent = lost && `This report has no ${lost}, so it shows ${sky.title}.`;
  if (set !== shown.set) showSet(set);
  if (sky !== shown.sky) showSky(sky);
  showHalo(namedSky && place.halo);
  fitTables();
}

// Scrolls to what an address names, and gives it the keyboard's focus.
function revealPlace(place) {
  const mark = document.querySelector("[data-halo][aria-current]");
  if (byId("lost").textContent) scrollTo(0, 0);
  else if (mark) reveal(mark);
  else if (place.sky) reveal(byId("name"), "start");
}

if (sets.length) {
  const tab = ({ name, title }) => element("a", { href: addressOf({ set: name }) }, capitalised(title));
  if (sets.length > 1) byId("sets").append(...sets.map(tab));
  byId("previous").onclick = () => neighbour(-1) && visit(neighbour(-1).place);
  byId("next").onclick = () => neighbour(1) && visit(neighbour(1).place);
  byId("all").onclick = () => reveal(byId("list"), "start");
  addEventListener("hashchange", followAddress);
  followAddress();
} else {
  showSettings();
  byId("lead").replaceChildren(...sampleSection(data.sample));
  fitTables();
}
addEventListener("resize", fitTables);
addEventListener("toggle", fitTables, { capture: true });
