// The record under review, and the known examples beside it.

import { byId, count, element, nameOf, percent, quiet } from "./parts.js";
import { ask, commonNames, media, pictureOf, request, run } from "./server.js";

const stage = byId("stage");
const audio = new Audio();
const playhead = element("div", { className: "playhead" });
const isSound = run.medium === "sound";
let shown = null;
let plays = true;
let examplesAsked = 0;
let nextExample = 0;

// Loads the picture first, so that a name is never seen above another record.
export async function prepare(claim) {
  if (!claim || claim.number === shown?.number) return null;
  const picture = Object.assign(pictureOf(claim.number), { alt: claim.file });
  try {
    await picture.decode();
    return isSound ? spectrogram(picture, claim.number, "large") : picture;
  } catch {
    const reason = await request(picture.src).catch((error) => error.message);
    return element("p", {}, typeof reason === "string" ? reason : "This cannot be shown.");
  }
}

export function showClaim(claim, figure) {
  const common = commonNames.get(claim.species);
  const scores = [
    common !== claim.species && common,
    claim.probability !== null && claim.probability.toFixed(2),
    claim.unknown >= 0.1 && `none of the species: ${percent(claim.unknown)}`,
  ];
  byId("proposed").textContent = nameOf(claim.species);
  byId("scores").textContent = scores.filter(Boolean).join(" · ");
  byId("source").textContent = [claim.file, whereIn(claim)].filter(Boolean).join(" · ");
  if (figure) {
    audio.pause();
    stage.className = "";
    stage.replaceChildren(figure);
    if (figure.matches(".sound")) addAxes(figure, plays);
  }
  shown = claim;
  stage.dataset.claim = claim.number;
}

export function showNothing(title, advice) {
  audio.pause();
  shown = null;
  delete stage.dataset.claim;
  byId("proposed").textContent = title;
  byId("scores").textContent = byId("source").textContent = "";
  stage.className = "";
  stage.replaceChildren(element("p", {}, advice));
}

// Plays the sound, runs the track as a film, or enlarges the photo.
export function lookCloser() {
  const figure = stage.firstElementChild;
  if (!figure?.matches("img")) return figure?.click();
  const isClose = figure.src.includes("/close/");
  figure.src = media(shown.number, isClose ? "large" : "close");
  if (run.medium === "picture") {
    stage.className = isClose ? "" : "close";
    figure.onload = () => figure.scrollIntoView({ block: "center", inline: "center" });
  }
}

export function showWhole() {
  if (!stage.querySelector(".sound")) return;
  const picture = element("img", { src: media(shown.number, "close"), alt: shown.file });
  stage.replaceChildren(spectrogram(picture, shown.number, "close"));
  addAxes(stage.firstElementChild, true);
}

export function toggleAutoplay() {
  plays = !plays;
  return plays;
}

export function playExample() {
  const sounds = byId("examples").querySelectorAll(".sound");
  sounds[nextExample++ % sounds.length]?.click();
}

export async function showExamples(species) {
  const turn = ++examplesAsked;
  const query = new URLSearchParams({ species, ...(shown && { but: shown.number }) });
  const examples = species ? await ask(`examples?${query}`).catch(() => []) : [];
  const key = JSON.stringify([species, examples]);
  if (turn !== examplesAsked || byId("examples").dataset.key === key) return;
  const none = "None yet. Those that you name appear here, as do those of --examples.";
  byId("examples-title").textContent = `Known examples${species && ` of ${species}`}`;
  byId("examples").dataset.key = key;
  byId("examples").replaceChildren(...examples.map(example));
  if (!examples.length) byId("examples").append(element("p", { className: "quiet" }, none));
  nextExample = 0;
}

function example({ number, is_yours: isYours }) {
  const picture = element("img", { src: media(number, "small"), alt: "A known example" });
  const figure = element("figure", {}, isSound ? spectrogram(picture, number, "small") : picture);
  if (isYours) figure.append(element("figcaption", { className: "quiet" }, "yours"));
  picture.onerror = () => figure.remove();
  return figure;
}

function whereIn({ span, frames }) {
  if (frames) return `frames ${count(frames[0])} to ${count(frames[1])}`;
  if (!span) return "";
  const part =
    span[1] - span[0] > run.seconds ? ` (its loudest ${run.seconds} s; W plays it whole)` : "";
  return `${clock(span[0])} to ${clock(span[1])}${part}`;
}

const clock = (seconds) =>
  new Date(1000 * seconds).toISOString().slice(seconds < 3600 ? 14 : 11, seconds % 1 ? 21 : 19);

function spectrogram(picture, number, look) {
  const figure = element("div", { className: "sound", title: "Play" }, picture);
  figure.load = () => {
    audio.src = media(number, look, "sound");
    audio.onloadedmetadata = null;
    figure.append(playhead);
  };
  figure.onclick = () => {
    if (playhead.parentNode === figure && !audio.paused) return audio.pause();
    if (playhead.parentNode !== figure) figure.load();
    audio.play().catch(() => {});
  };
  return figure;
}

function addAxes(figure, andPlay) {
  const axis = (name, labels) =>
    element("div", { className: `axis ${name}` }, ...labels.map((label) => quiet(label)));
  figure.append(axis("hertz", ["12 kHz", "9", "6", "3", "0"]));
  figure.load();
  audio.onloadedmetadata = () =>
    figure.append(axis("time", ["0", `${audio.duration.toFixed(0)} s`]));
  if (andPlay) audio.play().catch(() => {}); // a browser stays silent until the first key
}

audio.onplay = function follow() {
  playhead.hidden = audio.paused;
  playhead.style.left = `${(100 * audio.currentTime) / audio.duration}%`;
  if (!audio.paused) requestAnimationFrame(follow);
};
playhead.hidden = true;
