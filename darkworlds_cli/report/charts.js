// Axes, and the charts that are drawn on them.
const ANSWER = "#00753f", REMOVED = "#6a3d9a", INK = "#1c2330", GREY = "#8b93a3", WIDTH = 400;
const LINES = ["#2166ac", "#b2182b", ANSWER, "#9a6700", "#6a3d9a", "#566074"];

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const text = (x, y, words, anchor = "middle", more = {}) => shape("text", { x, y, "text-anchor": anchor, ...more }, words);
const stroke = (lines, colour, width = 1, more = {}) =>
  shape("path", { d: lines.map((line) => `M${line.join("L")}`).join(""), fill: "none", stroke: colour, "stroke-width": width, ...more });
const label = (value) => String(+value.toPrecision(6)).replace("-", "−");

// About five round values, each as [place, label].
function ticks(low, high) {
  const least = (high - low) / 6, power = 10 ** Math.floor(Math.log10(least));
  const step = power * [1, 2, 5, 10].find((multiple) => multiple * power >= least), first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => [(first + i) * step, label((first + i) * step)]);
}

// The same on an axis of log10.
function logTicks([low, high]) {
  const powers = Array.from({ length: Math.ceil(high) - Math.floor(low) }, (_, i) => Math.floor(low) + i);
  const round = powers.flatMap((power) => [1, 2, 5].map((multiple) => multiple * 10 ** power));
  return round.map((value) => [Math.log10(value), label(value)]).filter(([log]) => log > low && log < high);
}

// Each axis is {range, ticks, name}. `draw` is given the map from data to the plot, and returns shapes.
function plot({ title, caption, x, y, aspect, width = WIDTH, beside = () => [] }, draw) {
  const left = 66, top = 20, across = width - left - 58, up = across * aspect;
  const share = (value, [low, high]) => (value - low) / (high - low);
  const at = (a, b) => [across * share(a, x.range), up * (1 - share(b, y.range))];
  const frame = [shape("rect", { width: across, height: up, fill: "none", stroke: GREY })];
  for (const [value, words] of x.ticks ?? ticks(...x.range)) {
    const [place] = at(value, 0);
    frame.push(stroke([[[place, up], [place, up + 4]]], GREY), text(place, up + 17, words));
  }
  for (const [value, words] of y.ticks ?? ticks(...y.range)) {
    const [, place] = at(0, value);
    frame.push(stroke([[[-4, place], [0, place]]], GREY), text(-6, place + 4, words, "end"));
  }
  frame.push(text(across / 2, up + 34, x.name), text(-up / 2, -55, y.name, "middle", { transform: "rotate(-90)" }));
  const clipped = shape("svg", { width: across, height: up }, ...draw(at, across, up));
  const whole = shape("svg", { viewBox: `${-left} ${-top} ${width} ${up + top + 40}`, role: "group", "aria-label": title },
    clipped, ...frame, ...beside(across, up));
  whole.style.maxWidth = `${Math.max(width, 1.25 * WIDTH)}px`;
  return element("figure", {}, element("h4", {}, title), whole, element("figcaption", {}, caption));
}

// In a row above the plot, where it covers nothing. Each entry is [name, colour].
const key = (entries) => () =>
  [shape("text", { y: -6 }, ...entries.map(([name, fill], index) => shape("tspan", { dx: index ? 8 : 0, style: `fill: ${fill}` }, name)))];

// As ΔΣ against Mpc, if the redshifts are known.
function profileChart(title, rows) {
  const isPhysical = "delta_sigma" in rows[0];
  const names = isPhysical
    ? ["radius_mpc", "delta_sigma", "delta_sigma_cross", "delta_sigma_error", "delta_sigma_fit"]
    : ["radius", "tangential", "cross", "error", "fit"];
  const [radii, along, cross, errors, fit] = names.map((name) => rows.map((row) => row[name]));
  const logs = radii.map(Math.log10), range = [logs[0] - 0.1, logs.at(-1) + 0.1], hasFit = fit[0] !== undefined;
  // An inner ring of a few galaxies may be far noisier than any signal, and sets the scale only if it stands out.
  const noisiest = Math.max(3 * errors.toSorted((a, b) => a - b)[errors.length >> 1], ...(hasFit ? fit : []).map((value) => value / 2));
  const endsOf = (value, i) => (errors[i] > noisiest && Math.abs(value) < 2.5 * errors[i] ? [] : [value - errors[i], value + errors[i]]);
  const ends = [along, cross].flatMap((values) => values.flatMap(endsOf));
  const low = Math.min(0, ...ends), high = Math.max(0, ...ends, ...(hasFit ? fit : [])), margin = (high - low) / 20;
  const isOff = (value) => value < low || value > high;
  const arrows = [...along, ...cross].some(isOff) ? " A triangle points to a noisy ring that is off the scale." : "";
  const misfit = rows[0].chi2 ? ` χ² is ${rows[0].chi2.toFixed(1)} for ${rows.length} rings; a good fit has about one a ring.` : "";
  return plot({
    title, aspect: 0.9, beside: key([["● tangential", INK], ["● cross", GREY], ...(hasFit ? [["― fit", ANSWER]] : [])]),
    caption: `The mean stretch in rings${isPhysical ? ", as a surface density" : ""}. Mass makes the tangential part, and the cross part should scatter about 0.${arrows}${misfit}`,
    x: { range, ticks: logTicks(range), name: isPhysical ? "Radius (Mpc)" : "Radius (arcsec)" },
    y: { range: [low - margin, high + margin], name: isPhysical ? "ΔΣ (M☉ / pc²)" : "Shear" },
  }, (at) => {
    const bars = (values, fill, aside) => values.flatMap((value, i) => {
      const [[cx, cy], ...bar] = [0, -1, 1].map((side) => at(logs[i] + aside, value + side * errors[i]));
      const [, edge] = at(0, value > high ? high : low), arrow = text(cx, edge + 4, value > high ? "▲" : "▼", "middle", { style: `fill: ${fill}` });
      return [stroke([bar], fill, 1.2), isOff(value) ? arrow : shape("circle", { cx, cy, r: 3, fill })];
    });
    return [
      stroke([range.map((end) => at(end, 0))], "#d5d9e1"),
      hasFit ? stroke([fit.map((value, i) => at(logs[i], value))], ANSWER, 2) : "",
      ...bars(cross, GREY, 0.02), ...bars(along, INK, 0),
    ];
  });
}

// Each curve is [the skies' count, the ratio's quantiles].
function ratioChart(name, curves) {
  const lines = curves.map(([halos, values], index) => ({ halos, values, colour: LINES[index % LINES.length] }));
  return plot({
    title: name, aspect: 0.8, beside: key(lines.map(({ halos, colour }) => [halos, colour])),
    caption: "One round's strength over the last one's, for skies of each count. Near 1, both rounds may have found only noise.",
    x: { range: [0, 2], name }, y: { range: [0, 1], name: "Share of skies below" },
  }, (at) => lines.map(({ values, colour }) => stroke([values.map((value, i) => at(value, i / (values.length - 1)))], colour, 2)));
}
