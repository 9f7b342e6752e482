// The progress, the latest verdicts and the precision.
"use strict";

const PAST_TENSE = { accept: "accepted", reject: "rejected", relabel: "relabelled", skip: "skipped" };

const countText = (count) => Math.round(count).toLocaleString("en");
const shareText = (share) => `${Math.round(100 * share)}%`;

function drawProgress(counts) {
  const total = counts.accepted + counts.rejected + counts.skipped + counts.waiting;
  const parts = [];
  for (const status of ["accepted", "rejected", "skipped"]) {
    document.querySelector(`#progress .${status}`).style.width = percent(counts[status] / total);
    parts.push(`${countText(counts[status])} ${status}`);
  }
  byId("counts").textContent = `${parts.join(", ")}, ${countText(counts.waiting)} to go`;
}

function drawLatest(verdicts) {
  const items = verdicts.map((verdict) => {
    const item = element("li");
    const name = verdict.file.split("/").at(-1);
    item.append(element("b", PAST_TENSE[verdict.decision], verdict.decision));
    item.append(`${verdict.label}, ${name} at ${clockText(verdict.onset)}`);
    return item;
  });
  byId("latest").replaceChildren(...items);
}

function intervalBar(row) {
  const interval = element("div", "", "interval");
  interval.style.left = percent(row.low);
  interval.style.right = percent(1 - row.high);
  const estimate = element("div", "", "estimate");
  estimate.style.left = percent(row.correct / row.drawn);
  const track = element("div", "", "track");
  track.append(interval, estimate);
  const cell = element("td");
  cell.append(track);
  return cell;
}

function thresholdTexts(rows, hasScores) {
  const areHundredths = rows.every(({ threshold }) => threshold === Number(threshold.toFixed(2)));
  return rows.map((row) => (hasScores ? row.threshold.toFixed(areHundredths ? 2 : 4) : "any"));
}

function precisionLine(row, thresholdText) {
  const line = element("tr");
  line.append(
    element("td", thresholdText),
    element("td", countText(row.detections)),
    element("td", `${row.correct} / ${row.drawn}`),
  );
  if (!row.drawn) {
    line.append(element("td"), element("td"), element("td"));
    return line;
  }
  const bounds = `${shareText(row.low)} to ${shareText(row.high)}`;
  const unseen = row.detections - row.drawn;
  const fewest = countText(row.correct + row.low * unseen);
  const most = countText(row.correct + row.high * unseen);
  line.append(
    intervalBar(row),
    element("td", `${shareText(row.correct / row.drawn)} (${bounds})`),
    element("td", fewest === most ? most : `${fewest} to ${most}`),
  );
  return line;
}

function drawPrecision(rows, hasScores) {
  const drawn = rows.at(-1).drawn;
  byId("sample").textContent = drawn
    ? `From ${countText(drawn)} drawn at random.`
    : "Only verdicts given in the order “At random” count here, and there are none yet.";
  byId("precision").hidden = !drawn;
  const thresholds = thresholdTexts(rows, hasScores);
  const lines = rows.map((row, index) => precisionLine(row, thresholds[index]));
  byId("precision").tBodies[0].replaceChildren(...lines);
}
