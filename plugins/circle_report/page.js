// Sorts and filters the table of layers. The page is complete without it.
const table = document.getElementById("layers");
const rows = [...table.tBodies[0].rows];
const search = document.querySelector("input[type=search]");

function sortBy(heading) {
  // The first click puts the worst first: the keys are made so that these are the least.
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const compare = (a, b) =>
    "key" in a.dataset ? a.dataset.key - b.dataset.key : a.textContent.localeCompare(b.textContent);
  const cell = (row) => row.cells[heading.cellIndex];
  table.tBodies[0].append(...[...rows].sort((a, b) => sign * compare(cell(a), cell(b))));
}

function filter() {
  const words = search.value.toLowerCase().split(/\s+/);
  for (const row of rows) {
    const text = `${row.dataset.names} ${row.textContent}`.toLowerCase();
    row.hidden = !words.every((word) => text.includes(word));
  }
}

for (const heading of table.tHead.rows[0].cells) heading.onclick = () => sortBy(heading);
search.oninput = filter;
for (const link of document.links) {
  link.onclick = () => { search.value = ""; filter(); }; // or its row might be hidden
}
