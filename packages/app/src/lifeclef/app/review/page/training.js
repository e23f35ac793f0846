// Exporting the decisions, and training on them.

import { byId, count, element } from "./parts.js";
import { ask } from "./server.js";

const MOST_SHOWN = 12;
const [method, start, state, output] = ["method", "start", "state", "output"].map((part) =>
  byId(`training-${part}`),
);

export async function openTraining() {
  const { counts, lacking, table, command, methods } = await ask("export", {
    method: method.value,
  });
  const species = Object.entries(counts).sort(([, a], [, b]) => b - a);
  const some = species.slice(0, MOST_SHOWN).map(([name, number]) => `${count(number)} ${name}`);
  if (species.length > MOST_SHOWN) some.push(`and ${species.length - MOST_SHOWN} more species`);
  const notes = [" A species is scored only if it comes from several recordings or observations."];
  if (lacking.length)
    notes.push(
      ` Left out: ${count(lacking.length)} files that this run lacks, such as ${lacking[0]}.`,
    );
  byId("training-counts").replaceChildren(
    element("b", {}, table),
    ` has ${some.join(", ")}.`,
    ...notes,
  );
  byId("training-command").textContent = command;
  if (!method.length)
    method.append(new Option("as usual", ""), ...methods.map((name) => new Option(name)));
  if (!byId("training").open) byId("training").showModal();
}

async function follow(asking) {
  try {
    const progress = await asking;
    byId("training-command").textContent = progress.command;
    start.disabled = progress.status === null;
    state.textContent =
      { null: `Training for ${progress.seconds} s; it may take minutes…`, 0: "Done.", 3: "Done." }[
        progress.status
      ] ?? "It failed.";
    Object.assign(output, { textContent: progress.output, hidden: !progress.output });
    if (start.disabled) setTimeout(() => follow(ask("train")), 500);
  } catch (error) {
    fail(error);
  }
}

function fail(error) {
  state.textContent = error.message;
  start.disabled = false;
}

start.onclick = () => follow(ask("train", { method: method.value }));
method.onchange = () => openTraining().catch(fail);
