// Targets that were weighed together: their mean masses, their relation and their stacks.
function relationChart({ by, band, points }) {
  const logs = (values) => values.filter((value) => value > 0).map(Math.log10), mass = (value) => Math.log10(value / 1e14);
  const xs = logs([...band.map((row) => row.value), ...points.map((row) => row.median)]);
  const ys = logs([...band, ...points].flatMap((row) => [row.m200_low / 1e14, (row.m200_low ? row.m200_high : row.m200_upper95) / 1e14]));
  const padded = (values) => [Math.min(...values) - 0.15, Math.max(...values) + 0.15], [x, y] = [xs, ys].map(padded);
  return plot({
    title: `Mass against ${by}`, aspect: 0.9,
    caption: "The line is the relation's mean mass, with its 68% band. Each point is a bin that was fitted by itself, and ▼ is a 95% upper limit.",
    x: { range: x, ticks: logTicks(x), name: by }, y: { range: y, ticks: logTicks(y), name: "M200 / 1e14 M☉" },
  }, (at) => {
    const line = (name) => band.map((row) => at(Math.log10(row.value), mass(row[name])));
    const marks = points.flatMap((row) => {
      const [[cx, cy], low, high, limit] = ["", "_low", "_high", "_upper95"].map((end) => at(Math.log10(row.median), mass(row[`m200${end}`])));
      return row.m200_low ? [stroke([[low, high]], INK, 1.2), shape("circle", { cx, cy, r: 3, fill: INK })] : [text(...limit, "▼")];
    });
    const outline = [...line("m200_low"), ...line("m200_high").reverse()];
    return [stroke([outline], "none", 0, { fill: ANSWER, opacity: 0.22 }), stroke([line("m200")], ANSWER, 2), ...marks];
  });
}

function redshiftRange(redshifts) {
  const sorted = redshifts.toSorted((a, b) => a - b).map((z) => format(z));
  return sorted.length ? `The masses rest on the targets' redshifts, which run from ${sorted[0]} to ${sorted.at(-1)}, and on those of the galaxies behind each.` : "";
}

const sampleSection = (sample) => [
  card("Mean mass of the targets", sample.masses, { id: "sample", className: "answer", note: redshiftRange(sample.redshifts) }),
  card(`How mass follows ${sample.by}`, sample.relation),
  ...warningLines(sample.notes),
  grid([...(sample.band.length ? [relationChart(sample)] : []), ...sample.stacks.map(([title, rings]) => profileChart(title, rings))]),
];
