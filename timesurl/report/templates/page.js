// A link into a folded part opens it.
function reveal(hash) {
  const target = document.getElementById(hash.slice(1));
  for (let part = target; part; part = part.parentElement) if (part.tagName === "DETAILS") part.open = true;
  target?.scrollIntoView();
}
addEventListener("click", (event) => event.target.hash && reveal(event.target.hash));
reveal(location.hash);

// Rows are sorted within their block, since blocks cover different data. Entries without a number go last.
function sort(table, heading) {
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  const text = (row) => row.cells[heading.cellIndex].textContent;
  const number = (row) => parseFloat(text(row).replace("[", ""));
  const byNumber = (a, b) => isNaN(number(a)) - isNaN(number(b)) || sign * (number(a) - number(b)) || 0;
  const byText = (a, b) => sign * text(a).localeCompare(text(b), undefined, { numeric: true });
  const numeric = heading.classList.contains("n") || heading.textContent.includes("interval");
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  for (const body of table.tBodies) {
    const rows = [...body.rows].sort(numeric ? byNumber : byText);
    const head = (i) => rows[i]?.cells[0].textContent;
    rows.forEach((row, i) => row.cells[0].classList.toggle("again", head(i) === head(i - 1)));
    body.append(...rows);
  }
}
for (const table of document.querySelectorAll("table.sortable")) {
  for (const heading of table.tHead.lastElementChild.cells) {
    const button = document.createElement("button");
    button.append(...heading.childNodes);
    button.onclick = () => sort(table, heading);
    heading.append(button);
  }
}
