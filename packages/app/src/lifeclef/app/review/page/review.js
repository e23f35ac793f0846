// The keys, and what each does. The page moves on only when the server has stored a decision.

import {
  byId,
  count,
  element,
  keyButton,
  keyName,
  nameOf,
  quiet,
  say,
  setButtons,
} from "./parts.js";
import { pick } from "./picker.js";
import { ask, fetchAhead, run } from "./server.js";
import { QUEUES, buildSidebar, showSidebar, total } from "./sidebar.js";
import { describe, offer, showSite } from "./site.js";
import * as stage from "./stage.js";
import { openTraining } from "./training.js";

const NOTHING = { picture: "No organism", sound: "Only noise", video: "Not a fish" }[run.medium];
const CLOSER = { picture: "Enlarge", sound: "Play", video: "Play" }[run.medium];
const START = { queue: "species", label: null, precision: 0.9 };

// A tab remembers its place and its own decisions, through a reload and a restart of the server.
const tab = JSON.parse(sessionStorage.getItem(run.edition)) ?? {
  place: START,
  made: [],
  lastName: "",
};
let view = null;
let work = Promise.resolve();
let pending = 0;

// Steps run one after another.
function enqueue(step) {
  pending += 1;
  document.body.ariaBusy = "true";
  work = work
    .then(step)
    .catch((error) => say(error.message, true))
    .finally(() => {
      document.body.ariaBusy = String(--pending > 0);
      sessionStorage.setItem(run.edition, JSON.stringify(tab));
    });
}

// A verdict is for the record that was in sight when its key was pressed, or for none.
const onClaim = (step) => () => {
  const seen = view?.claim;
  if (seen) enqueue(() => view.claim?.number === seen.number && step(seen));
};

async function send(path, body, changes = {}) {
  const place = { ...tab.place, first: null, ...changes };
  const answer = await ask(path, path === "view" ? place : { ...body, place });
  const figure = await stage.prepare(answer.claim);
  [tab.place, view] = [place, answer];
  show(figure);
  return answer;
}

function go(changes) {
  enqueue(async () => {
    const leaving = tab.place.queue === "like" ? { queue: "species" } : {};
    const wanted = typeof changes === "function" ? changes() : changes;
    say("");
    await send("view", null, { before: null, last: null, ...leaving, ...wanted });
  });
}

async function decide(claim, verdict, species = "") {
  const from = { ...tab.place, first: claim.number };
  const isRevisit = ["skipped", "decided"].includes(from.queue) && claim.outcome;
  const before = isRevisit ? claim.outcome.decision : from.before;
  const decision = { claim: claim.number, verdict, species };
  const { made } = await send("decide", decision, { before, last: claim.number });
  tab.made = [...tab.made.slice(-999), { number: made.number, from }];
  tab.lastName = made.species || tab.lastName;
  const elsewhere = made.replaced && !claim.outcome;
  const note = elsewhere ? ` In another tab it had been ${told(made.replaced)}.` : "";
  const isLess = verdict === "nothing" && made.verdict === "rejected";
  const why = isLess ? " It is too long to be taken for noise throughout." : "";
  say(`Saved: ${claim.file}, ${told(made)}.${why}${note}`);
  showChoices();
}

const told = ({ verdict, species }) =>
  ({
    confirmed: `confirmed as ${species}`,
    corrected: `named ${species}`,
    nothing: NOTHING.toLowerCase(),
  })[verdict] ?? verdict;

// The picker opens at once, whatever is under way: the letters that follow are no commands.
function correct() {
  const claim = view?.claim;
  if (!claim) return;
  const likely = claim.choices.map(([name]) => name);
  const names = [...new Set([...likely, ...view.given, ...run.names])];
  const others = [...names.filter((name) => name !== claim.species), claim.species].filter(Boolean);
  pick("What is it?", others, (name) => nameAs(() => name)(), {
    mayBeNew: true,
    onPoint: stage.showExamples,
    onClose: () => stage.showExamples(compared()),
  });
}

async function undo() {
  const last = tab.made.at(-1);
  if (!last) return say("This tab has nothing to undo. The queue Decided has earlier decisions.");
  await send("undo", { decision: last.number }, last.from);
  tab.made.pop();
  say(`Undone: ${view.claim.file}.`);
}

async function setThreshold() {
  const action = view.site && offer(view.site);
  if (!action) return say("Check more of this species' sample first.");
  const { label, name, estimate } = view.site;
  await send("threshold", { label, use: action === "use" }, { first: view.claim?.number });
  const rule = action === "use" ? describe(estimate.threshold) : "every score";
  say(`Saved: ${name} counts with ${rule}.`);
}

function findSpecies() {
  const named = new Map(run.species.map(({ name, label }) => [nameOf(name), label]));
  pick("Go to a species", [...named.keys()], (name) => go({ label: named.get(name) }));
}

function step(field, values, by) {
  const next = () => values.at((values.indexOf(tab.place[field]) + by) % values.length);
  return () => go(() => ({ [field]: next() }));
}

// The name that "again" gives: that of the search's first record, or else the last one given.
const again = () => view.sought || tab.lastName;
const compared = () =>
  (tab.place.queue === "like" && view.sought) || view.claim?.species || again();
const nameAs = (name) => onClaim((claim) => name() && decide(claim, "corrected", name()));
const verdict = (word) => onClaim((claim) => decide(claim, word));
const confirm = () => (view?.claim?.species ? verdict("confirmed")() : correct());
const reject = onClaim((claim) => decide(claim, claim.species ? "rejected" : "nothing"));
const like = (number) => number !== undefined && go({ queue: "like", label: null, like: number });
const labels = [null, ...run.species.map((one) => one.label)];
const toggleAutoplay = () => say(stage.toggleAutoplay() ? "Sounds play unasked." : "Space plays.");

// Each key's action, and its line of help.
const KEYS = new Map([
  ["y", [confirm, "Yes, it is the species proposed"]],
  ["n", [reject, "No, it is not that species"]],
  ["c", [correct, "Name it: any species, or a new one"]],
  ["x", [verdict("nothing"), `${NOTHING}: training learns this too`]],
  ["s", [verdict("skipped"), "Leave it for later"]],
  ["u", [() => enqueue(undo), "Take back this tab's last decision, and those before"]],
  [" ", [stage.lookCloser, CLOSER]],
  ["m", [() => like(view?.claim?.number), "Find more like this one"]],
  ["l", [() => like(tab.made.at(-1)?.from.first), "Find more like the last one decided"]],
  ["a", [nameAs(again), "Give it the last name again (1 to 9 give the names on offer)"]],
  ...(run.medium === "sound"
    ? [
        ["w", [stage.showWhole, "Show and play all of a long sound, up to five minutes"]],
        ["k", [stage.playExample, "Play the known examples, one after another"]],
        ["p", [toggleAutoplay, "Play each sound unasked, or stop doing so"]],
      ]
    : []),
  ["arrowright", [step("queue", run.queues, 1), "The next queue"]],
  ["arrowleft", [step("queue", run.queues, -1), "The queue before"]],
  ["arrowdown", [step("label", labels, 1), "The next species"]],
  ["arrowup", [step("label", labels, -1), "The species before"]],
  ["f", [findSpecies, "Find a species by its name"]],
  ["t", [() => enqueue(setThreshold), "Use the species' threshold, or stop using it"]],
  ["e", [() => enqueue(openTraining), "Export the decisions, and train on them"]],
  ["?", [() => byId("help").showModal(), "These keys"]],
]);
const button = (key, label) => keyButton(key, KEYS.get(key)[0], label);
const choose = (place) => nameAs(() => view.claim.choices[place]?.[0]);

const isComparing = () => view?.compared != null && view.compared < total && !view.problem;

function show(figure) {
  const { claim, left, compared: done, problem } = view;
  if (problem) say(problem, true);
  if (claim) stage.showClaim(claim, figure);
  else if (isComparing()) stage.showNothing("Comparing…", "The first search reads every record.");
  else stage.showNothing("Nothing is left here", "→ leads to the next queue, and E to training.");
  const earlier = claim?.outcome ? ` · this one was ${told(claim.outcome)}` : "";
  byId("question").textContent = QUEUES[tab.place.queue][1] + earlier;
  byId("left").textContent = isComparing()
    ? `compared ${count(done)} of ${count(total)}`
    : `${count(left)} left`;
  byId("precision").value = tab.place.precision;
  showSidebar(tab.place, view);
  showSite(view.site, tab.place.precision, KEYS.get("t")[0]);
  showChoices();
  stage.showExamples(compared());
  fetchAhead(view.ahead);
}

function showChoices() {
  const buttons = (view.claim?.choices ?? []).map(([name, probability], place) =>
    keyButton(`${place + 1}`, choose(place), name, " ", quiet(probability?.toFixed(2) ?? "")),
  );
  byId("looks").hidden = !view.claim;
  if (view.claim && again() && again() !== view.claim.species)
    buttons.unshift(button("a", again()));
  setButtons("choices", buttons);
  const judging = view.claim?.species
    ? [button("y", "Confirm"), button("n", "Reject"), button("c", "Correct")]
    : [button("c", "Name it")];
  const others = [button("x", NOTHING), button("s", "Skip")];
  setButtons("actions", [...(view.claim ? [...judging, ...others] : []), button("u", "Undo")]);
}

// Catches up with other tabs and with the search, but keeps the record in sight.
function refresh(changes = {}) {
  if (pending || document.querySelector("dialog[open]")) return;
  enqueue(() => send("view", null, { first: view?.claim?.number, ...changes }));
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("dialog")) return;
  if (document.querySelector("dialog[open]") || event.target.matches("select")) return;
  const key = event.key.toLowerCase();
  const action = /^[1-9]$/.test(key) ? choose(key - 1) : KEYS.get(key)?.[0];
  if (!action) return;
  event.preventDefault();
  if (!event.repeat) action(); // a key that is held down must not judge a whole queue
});
document.addEventListener("click", (event) => {
  if (event.detail && !event.target.closest("dialog, select, label")) document.activeElement.blur();
});
byId("precision").onchange = ({ target }) => {
  refresh({ precision: Number(target.value) });
  target.blur();
};
window.addEventListener("focus", () => refresh());
setInterval(() => isComparing() && refresh(), 500);

for (const [key, [, help]] of KEYS) {
  byId("keys").append(element("dt", {}, element("kbd", {}, keyName(key))), element("dd", {}, help));
}
byId("looks").append(button(" ", CLOSER), button("m", "More like this"));
byId("more").append(button("e", "Export and train"), button("?", "Keys"));
byId("store").textContent = `Each decision is saved in ${run.store} before the page moves on.`;
buildSidebar(go);
enqueue(() => send("view"));
