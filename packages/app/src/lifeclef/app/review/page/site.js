// A species' precision at this site, and the threshold that follows from it.

import { byId, count, element, keyButton, nameOf, percent, quiet } from "./parts.js";

const [LEFT, RIGHT, TOP, BOTTOM] = [34, 312, 20, 116];
const x = (place) => LEFT + place * (RIGHT - LEFT);
const y = (share) => BOTTOM - share * (BOTTOM - TOP);
const score = (number) => number.toFixed(3);

export function showSite(site, precision, setThreshold) {
  byId("site").hidden = !site;
  if (!site) return;
  const { estimate, sample, in_force: inForce } = site;
  byId("site-title").textContent = `${nameOf(site.name)} at this site`;
  const right = sample.filter(([, isRight]) => isRight).length;
  const skipped = site.skipped ? `, with ${site.skipped} skipped taken as wrong` : "";
  const checked = `${right} of ${sample.length} right in the sample${skipped}`;
  byId("site-chart").toggleAttribute("hidden", !estimate);
  if (estimate) {
    const [mean, low, high] = estimate.precision.map(percent);
    byId("site-precision").replaceChildren(
      element("b", {}, mean),
      ` of ${count(site.total)} are right `,
      quiet(`(${low} to ${high}; ${checked})`),
    );
    drawChart(site, precision);
  } else {
    byId("site-precision").textContent =
      `Check ${site.least - sample.length} more in the sample of the scores, ` +
      `to learn how often it is right.`;
  }
  byId("site-threshold").parentNode.hidden = !estimate;
  byId("site-threshold").replaceChildren(...(estimate ? advice(site) : []));
  const state = inForce ? [quiet(`In force: ${describe(inForce.threshold)}. `)] : [];
  if (offer(site)) {
    const label = offer(site) === "use" ? "Use this in counts and exports" : "Stop using it";
    state.push(keyButton("t", setThreshold, label));
  }
  byId("site-action").replaceChildren(...state);
}

// What the key for thresholds would do now.
export function offer({ estimate, is_settled: isSettled, in_force: inForce }) {
  if (isSettled && inForce?.threshold !== estimate.threshold) return "use";
  return inForce ? "drop" : "";
}

export const describe = (threshold) =>
  threshold === null ? "only what you confirm" : `scores from ${score(threshold)}`;

function advice({ estimate, is_settled: isSettled, total }) {
  if (!isSettled) {
    const guess = estimate.guess === null ? "no score" : estimate.guess.toFixed(2);
    return [`perhaps ${guess} is enough. It takes a larger sample to be sure.`];
  }
  if (estimate.threshold === null) return ["no score is enough."];
  const kept = `, which keeps ${count(estimate.kept)} of ${count(total)}.`;
  return ["threshold ", element("b", {}, score(estimate.threshold)), kept];
}

function drawChart({ estimate: { curve, threshold }, sample }, precision) {
  const along = (column) => curve.map((point) => `${x(point[0])},${y(point[column])}`);
  const level = (share, kind) =>
    shape("line", { class: kind, x1: LEFT, x2: RIGHT, y1: y(share), y2: y(share) });
  const label = (text, at, down, anchor) =>
    shape("text", { x: at, y: down, "text-anchor": anchor }, text);
  const ticks = [0, 0.33, 0.66, 0.97].map(
    (at) => curve.findLast(([place]) => place <= at) ?? curve[0],
  );
  const cut = curve.find((point) => point[1] === threshold);
  byId("site-chart").replaceChildren(
    ...[0, 0.5, 1].flatMap((share) => [
      level(share, "grid"),
      label(percent(share), LEFT - 4, y(share) + 3, "end"),
    ]),
    shape("polygon", { class: "band", points: [...along(3), ...along(4).reverse()].join(" ") }),
    level(precision, "aim"),
    shape("polyline", { class: "curve", points: along(2).join(" ") }),
    ...(cut
      ? [shape("line", { class: "cut", x1: x(cut[0]), x2: x(cut[0]), y1: TOP, y2: BOTTOM })]
      : []),
    ...sample.map(([place, isRight]) =>
      shape("circle", {
        class: isRight ? "right" : "wrong",
        cx: x(place),
        cy: isRight ? TOP - 9 : BOTTOM - 7,
        r: 3,
      }),
    ),
    ...[...new Set(ticks)].map(([at, value]) =>
      label(value.toFixed(2), x(at), BOTTOM + 13, "middle"),
    ),
    label("precision above each threshold", x(0.5), BOTTOM + 28, "middle"),
  );
}

function shape(tag, attributes, ...children) {
  const made = document.createElementNS(byId("site-chart").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}
