// The page is whole without this: it adds sorting, searching and a neater player.
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

for (const heading of all(".sheet th:not(.spark)")) {
  const sort = () => {
    const table = heading.closest("table");
    const isText = heading.matches(".text, .species");
    const sign = { ascending: -1, descending: 1 }[heading.ariaSort] ?? (isText ? 1 : -1);
    const rows = [...table.tBodies[0].rows].map((row) => {
      const text = row.cells[heading.cellIndex].textContent.trim();
      return { row, text, number: parseFloat(text.replaceAll(",", "")) };
    });
    const compare = isText
      ? (a, b) => a.text.localeCompare(b.text, undefined, { numeric: true })
      : (a, b) => a.number - b.number;
    rows.sort((a, b) => !a.text - !b.text || sign * compare(a, b) || 0);
    table.tBodies[0].append(...rows.map(({ row }) => row));
    for (const other of all("th", table)) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
  };
  heading.addEventListener("click", sort);
  heading.addEventListener("keydown", (event) => event.key === "Enter" && sort());
}

for (const field of all(".search")) {
  const section = field.closest("section");
  field.hidden = false;
  field.addEventListener("input", () => {
    const wanted = field.value.toLowerCase();
    for (const row of all("tbody tr", section)) {
      row.hidden = !row.cells[0].textContent.toLowerCase().includes(wanted);
    }
    for (const dot of all("circle", section)) {
      const species = dot.dataset.species.split(" ");
      dot.classList.toggle("empty", wanted ? !species.includes(wanted) : !species[0]);
    }
  });
}

for (const sound of all("audio")) {
  const button = document.createElement("button");
  const follow = () => {
    const isPlaying = !sound.paused && !sound.ended;
    button.classList.toggle("playing", isPlaying);
    button.style.setProperty("--at", sound.currentTime / sound.duration || 0);
    if (isPlaying) requestAnimationFrame(follow);
  };
  button.ariaLabel = "Play or stop";
  sound.controls = false;
  sound.after(button);
  sound.addEventListener("play", follow);
  button.addEventListener("click", () => {
    const wasPaused = sound.paused;
    for (const other of all("audio")) if (!other.paused) other.pause();
    sound.currentTime = 0;
    if (wasPaused) sound.play();
  });
}
